import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit, ndtri
from sklearn.linear_model import LogisticRegression

from skseed import GraphSmoothedClassifier, LaplacianLabelPropagation, SeedSelector
from skseed.numerics.reliability import Reliability, agreement_by_class
from tests.reference import first_labels, topics

for_each_model = pytest.mark.parametrize(
    "model",
    [LaplacianLabelPropagation(), GraphSmoothedClassifier(), LogisticRegression(C=10)],
    ids=lambda model: type(model).__name__,
)
CLEAR, TRUTH = topics(300, noise=0.1, length=12)


def test_the_interval_holds_the_truth_though_only_hard_rows_were_labelled():
    rng, held, naive = np.random.default_rng(0), [], []
    for _ in range(20):
        ranks = (np.arange(2000) + 0.5) / 2000
        proba = np.column_stack([1 + ranks, 1 - ranks]) / 2
        right = rng.random(2000) < expit(rng.normal(1, 1) + 1.2 * ndtri(ranks))
        hard = rng.choice(600, 100, replace=False)
        reliability = Reliability(proba, proba[hard], right[hard])
        low, high = reliability.accuracy(proba, np.array([0.05, 0.95]))
        held.append(low <= right.mean() <= high and high - low < 0.3)
        naive.append(right[hard].mean() >= low)
    assert np.mean(held) >= 0.85
    assert np.mean(naive) <= 0.15


@for_each_model
def test_the_estimate_follows_how_hard_the_pool_is(model):
    for X, least, most in [(CLEAR, 0.85, 1), (topics(300, noise=1)[0], 0.3, 0.7)]:
        selector = SeedSelector(model).fit(X, first_labels(TRUTH, 60))
        estimate, low, high = selector.estimate_accuracy()
        assert low <= estimate <= high
        assert least < estimate <= most
        wide = selector.estimate_accuracy(0.99)
        assert wide.low < low
        assert wide.high >= high


@for_each_model
@pytest.mark.parametrize("n_labels", [0, 1, 3])
def test_too_few_labels_promise_nothing(model, n_labels):
    selector = SeedSelector(model).fit(CLEAR, first_labels(TRUTH, n_labels))
    assert selector.estimate_accuracy()[1:] == (n_labels / 300, 1)
    assert not selector.has_settled()
    assert not len(selector.suspect_labels()[0])


@for_each_model
def test_a_wrong_label_is_found_and_right_ones_are_left_alone(model):
    selector = SeedSelector(model).fit(CLEAR, first_labels(TRUTH, 60))
    assert not len(selector.suspect_labels()[0])
    rows, suggested = selector.teach(7, 0).suspect_labels()
    assert (rows[0], suggested[0]) == (7, TRUTH[7])
    assert len(rows) <= 2


@for_each_model
def test_predictions_settle_until_a_new_class_appears(model):
    selector = SeedSelector(model).fit(CLEAR, first_labels(TRUTH, 60))
    before = selector.transduction_
    assert selector.has_settled()
    assert_array_equal(selector.transduction_, before)
    assert not selector.teach(100, 3).has_settled()


def test_ten_positives_giving_way_to_ten_others_is_not_stable():
    before, after = np.zeros((2, 1000), dtype=int)
    before[:10] = after[10:20] = 1
    assert np.mean(before == after) == 0.98
    assert agreement_by_class(before, after) < 0.5
    assert agreement_by_class(before, before) == 1


def test_a_confidence_in_percent_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        SeedSelector().fit(CLEAR).estimate_accuracy(90)
