import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from skseed import (
    GraphSmoothedClassifier,
    SeedSelector,
    WithPool,
    emr_sampling,
    load_scipy_docstrings,
    margin_sampling,
    text_vectorizer,
    variance_sampling,
)
from skseed.numerics.new_rows import LinearMap
from tests.reference import first_labels, topics

X, TRUTH = topics(240, 90, noise=0.5)
Y = first_labels(TRUTH, 9)
STRATEGIES = [variance_sampling, margin_sampling, emr_sampling]


@pytest.fixture(scope="module")
def model():
    return GraphSmoothedClassifier().fit(X, Y)


@pytest.fixture(scope="module")
def docstrings():
    texts, truth = load_scipy_docstrings(return_X_y=True)
    return text_vectorizer().fit_transform(texts), truth


def label(selector, truth, rounds, size):
    for _ in range(rounds):
        rows = selector.query(size)
        selector.teach(rows, truth[rows])
    return selector


def test_forty_chosen_labels_beat_a_hundred_random_ones_on_real_text(docstrings):
    X, truth = docstrings
    selector = label(SeedSelector().fit(X), truth, 8, 5)
    peer = LogisticRegression(C=100).fit(X[:100], truth[:100])
    assert len(selector.classes_) >= 9
    assert np.mean(selector.transduction_ == truth) > peer.score(X, truth) + 0.03


@pytest.mark.parametrize("noise", [0.5, 0.8])
def test_confidence_follows_accuracy(noise):
    counts, truth = topics(900, 150, 5, length=14, noise=noise)
    X = TfidfTransformer().fit_transform(counts)
    model = GraphSmoothedClassifier().fit(X, first_labels(truth, 100))
    confidence = model.label_distributions_[100:].max(axis=1).mean()
    assert confidence == pytest.approx(np.mean((model.transduction_ == truth)[100:]), abs=0.1)


def test_labels_that_follow_no_pattern_give_little_confidence():
    y = first_labels(np.random.default_rng(0).permutation(TRUTH), 120)
    assert GraphSmoothedClassifier().fit(X, y).label_distributions_[120:].max(axis=1).mean() < 0.5


def test_fitted_rows_are_predicted_as_transduced_even_beside_a_labelled_twin():
    doubled, y = sp.vstack([X, X[:20]]), np.append(Y, [-1] * 20)
    model = GraphSmoothedClassifier().fit(doubled, y)
    free = y < 0
    assert_allclose(model.predict_proba(doubled)[free], model.label_distributions_[free], atol=1e-6)
    assert_array_equal(model.scores_.argmax(axis=1), model.transduction_)


@pytest.mark.parametrize("n_patterns", [None, 45, 90])
def test_new_rows_are_predicted_alone_as_in_a_batch_and_about_as_well(n_patterns):
    rows, truth = make_blobs(400, 20, centers=3, cluster_std=7, random_state=0)
    if not (dense := n_patterns is None):
        rows, truth = topics(400, n_patterns, noise=0.5)
    model = GraphSmoothedClassifier().fit(rows[:240], first_labels(truth[:240], 12))
    proba = model.predict_proba(rows[200:])
    assert_allclose(proba[[3, 70]], model.predict_proba(rows[[203, 270]]), atol=1e-5)
    other_form = sp.csr_array(rows[200:]) if dense else rows[200:].toarray()
    assert_allclose(proba, model.predict_proba(other_form), atol=1e-5)
    transduced = np.mean(model.transduction_ == truth[:240])
    assert isinstance(model.graph_.feature_map, LinearMap) == (n_patterns == 90)
    assert model.score(rows[240:], truth[240:]) > max(0.8, transduced - 0.06)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_teaching_in_any_order_equals_a_fresh_fit(strategy):
    taught = SeedSelector(strategy=strategy).fit(X)
    for row in (8, 2, 5, 0, 1, 7, 3, 6, 4):
        taught.teach(row, TRUTH[row])
    fresh = SeedSelector(strategy=strategy).fit(X, Y)
    assert_array_equal(taught.label_distributions_, fresh.label_distributions_)
    assert_array_equal(taught.query(6), fresh.query(6))


def test_the_seed_decides_the_features(model):
    same, other = (GraphSmoothedClassifier(random_state=seed).fit(X, Y) for seed in (0, 1))
    assert_array_equal(same.scores_, model.scores_)
    assert not np.array_equal(other.scores_, model.scores_)


def test_a_batch_with_no_labels_takes_a_row_of_each_topic():
    counts, truth = topics(300, 100, 5, noise=0.1)
    assert sorted(truth[SeedSelector().fit(counts).query(5)]) == [0, 1, 2, 3, 4]


def test_unused_columns_change_nothing(model):
    wide = GraphSmoothedClassifier().fit(sp.hstack([sp.csr_array((240, 1000)), X]), Y)
    assert_array_equal(wide.scores_, model.scores_)
    assert wide.top_patterns(1)[0] == [(1000 + j, weight) for j, weight in model.top_patterns(1)[0]]


def test_the_order_of_a_new_rows_entries_changes_nothing(model):
    new = sp.csr_array(X[:20] + X[20:40])
    new.sort_indices()
    ends = new.indptr[-1] - new.indptr[::-1]
    backwards = sp.csr_array((new.data[::-1], new.indices[::-1], ends), new.shape)
    assert_allclose(model.predict_proba(backwards)[::-1], model.predict_proba(new), atol=1e-5)


def test_patterns_of_a_class_are_its_own(model):
    for name, top in model.top_patterns(5).items():
        assert [column // 30 for column, _ in top] == [name] * 5
    assert {column for column, _ in model.explain(X[20])} <= set(X[20].indices)


@pytest.fixture(scope="module")
def cited():
    """Rows that say little, and one-way links within each class."""
    rng = np.random.default_rng(0)
    sources = np.tile(np.arange(240), 4)
    targets = rng.integers(80, size=len(sources)) * 3 + TRUTH[sources]
    links = sp.coo_array((np.ones(len(sources)), (sources, targets)), (240, 240))
    return topics(240, 90, noise=0.8)[0], links


def test_a_given_graph_helps_through_every_wrapper(cited):
    X, links = cited
    model = GraphSmoothedClassifier(graph=links)
    predicted = clone(model).fit(X, Y).transduction_
    without = GraphSmoothedClassifier().fit(X, Y).transduction_
    assert np.mean(predicted == TRUTH) > np.mean(without == TRUTH) + 0.15
    assert_array_equal(SeedSelector(model).fit(X, Y).transduction_[9:], predicted[9:])
    assert_array_equal(clone(WithPool(model, X)).fit(X[:9], Y[:9]).predict(X), predicted)
    rescaled = GraphSmoothedClassifier(graph=1e6 * links.toarray().T)
    assert_array_equal(rescaled.fit(X, Y).transduction_, predicted)


def test_a_given_link_carries_evidence_to_a_row_that_shares_no_pattern():
    links = sp.coo_array(([1.0, 1.0], ([2, 3], [1, 0])), (5, 5))
    model = GraphSmoothedClassifier(graph=links).fit(np.eye(5), [0, 1, -1, -1, -1])
    assert model.transduction_[:4].tolist() == [0, 1, 1, 0]
    assert model.lacks_evidence_.tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"graph": np.ones((5, 5))}, r"shape \(5, 5\), but 240 rows"),
        ({"graph": [(0, 1), (1, 2)]}, r"shape \(2, 2\), but 240 rows"),
        ({"graph": -sp.eye(240)}, "negative weights"),
        ({"graph": np.nan * sp.eye(240)}, "graph contains NaN"),
        ({"n_neighbors": 0}, "n_neighbors must be an integer from 1"),
        ({"n_components": 2.5}, "n_components must be an integer"),
        ({"smoothing": 1}, "smoothing must be a number from 0 to 0.999"),
        ({"alpha": np.nan}, "alpha must be a number"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        GraphSmoothedClassifier(**params).fit(X, Y)


def test_a_pool_beyond_memory_is_refused_before_the_search(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 2**27}))
    with pytest.raises(MemoryError, match="Smoothing 100,000 rows needs"):
        SeedSelector().fit(sp.eye(100_000, format="csr"))


def test_equal_rows_go_to_the_class_with_most_labels():
    model = GraphSmoothedClassifier().fit(np.ones((30, 4)), [1, 0, 1, 1] + [-1] * 26)
    assert_array_equal(model.transduction_, 1)


def test_a_single_label_labels_everything(model):
    single = GraphSmoothedClassifier().fit(X, first_labels(TRUTH, 1))
    assert_array_equal(single.label_distributions_, 1)


def test_many_copies_of_a_row_are_still_reached_through_its_patterns():
    rows = sp.vstack([X, *[X[[100]]] * 40])
    model = GraphSmoothedClassifier().fit(rows, np.append(Y, [-1] * 40))
    assert not model.lacks_evidence_.any()
    assert_array_equal(model.transduction_[240:], TRUTH[100])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(1, 9), st.integers(1, 4)).flatmap(
        lambda shape: arrays(float, shape, elements=st.sampled_from([0, 0, 1, -1, 2, 1e-60, 1e60]))
    ),
    st.sampled_from(STRATEGIES),
)
def test_any_small_pool_is_labelled_to_the_end_with_finite_answers(rows, strategy):
    selector = SeedSelector(strategy=strategy).fit(rows)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        while left := int(np.sum(~selector.labelled_)):
            label(selector, np.arange(len(rows)) % 3, 1, min(2, left))
            for proba in (
                selector.estimator_.label_distributions_,
                selector.predict_proba(1 - rows),
            ):
                assert_allclose(proba.sum(axis=1), 1)


@pytest.mark.parametrize("n_patterns", [45, 90])
def test_new_rows_with_unknown_patterns_are_left_as_they_were(n_patterns):
    rows, truth = topics(200, n_patterns)
    pool = sp.hstack([rows[:150], sp.csr_array((150, 2))], format="csr")
    new = sp.hstack([rows[150:], sp.csr_array(np.ones((50, 2)))], format="csr")
    model, before = GraphSmoothedClassifier().fit(pool, first_labels(truth[:150], 9)), new.copy()
    proba = model.predict_proba(new)
    for part in "data", "indices", "indptr":
        assert_array_equal(getattr(new, part), getattr(before, part))
    assert_array_equal(model.predict_proba(new), proba)
