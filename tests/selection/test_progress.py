import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from skseed import (
    GraphSmoothedClassifier,
    LaplacianLabelPropagation,
    SeedSelector,
    margin_sampling,
    random_sampling,
)
from skseed.numerics.reliability import agreement_by_class, deal
from skseed.selection._progress import _held_out
from tests.reference import first_labels, topics

for_each_model = pytest.mark.parametrize(
    "model",
    [LaplacianLabelPropagation(), GraphSmoothedClassifier(), LogisticRegression(C=10)],
    ids=lambda model: type(model).__name__,
)
CLEAR, TRUTH = topics(300, noise=0.1, length=12)


@pytest.mark.parametrize("strategy", [margin_sampling, random_sampling])
def test_the_interval_holds_the_truth_however_the_rows_were_chosen(strategy):
    held, errors, plain_errors = [], [], []
    for seed in range(8):
        X, truth = topics(1000, 90, length=10, noise=0.55, seed=seed)
        selector = SeedSelector(None, strategy, seed).fit(X, first_labels(truth, 6))
        for _ in range(12):
            rows = selector.query(5)
            selector.teach(rows, truth[rows])
        accuracy, held_out = np.mean(selector.transduction_ == truth), _held_out(selector._current)
        estimate, low, high = selector.estimate_accuracy()
        held.append(low <= accuracy <= high and high - low < 0.35)
        errors.append(estimate - accuracy)
        plain_errors.append(np.mean(held_out.predicted == held_out.given) - accuracy)
    assert np.mean(held) >= 0.75
    assert abs(np.mean(errors)) < 0.05
    assert (np.mean(plain_errors) < -0.1) == (strategy is margin_sampling)


@given(st.lists(st.integers(0, 3), min_size=1), st.integers(2, 5))
def test_folds_are_even_within_each_class(codes, n_folds):
    codes = np.array(codes)
    folds = deal(codes, n_folds, np.random.default_rng(0))
    assert all(np.ptp(np.bincount(folds[codes == k], minlength=n_folds)) <= 1 for k in range(4))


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
    assert (rows.tolist(), suggested.tolist()) == ([7], [TRUTH[7]])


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
