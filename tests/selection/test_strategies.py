from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skseed import (
    LaplacianLabelPropagation,
    emr_goodness,
    emr_sampling,
    margin_goodness,
    margin_sampling,
    random_sampling,
    variance_sampling,
)
from tests.reference import Paper, documents, first_labels, topics

PAPER = [(emr_sampling, emr_goodness, Paper.emr), (margin_sampling, margin_goodness, Paper.margin)]
STRATEGIES = [emr_sampling, margin_sampling, random_sampling]


@pytest.mark.usefixtures("solver_path")
@pytest.mark.parametrize("beta", [0.001, 0.01, 1, 3, 100, 1000])
@pytest.mark.parametrize("shape", [(90, 60, 3, 8), (120, 400, 4, 4)])
@pytest.mark.parametrize(("sampling", "goodness", "literal"), PAPER)
def test_goodness_and_batches_follow_the_paper(beta, shape, sampling, goodness, literal):
    X, truth = topics(*shape)
    y = first_labels(truth, 8)
    model = LaplacianLabelPropagation(beta).fit(X, y)
    positions, values = sampling(model, X[8:], 4)
    assert_allclose(goodness(model, X[8:]), literal(Paper(X, y, beta))[8:], rtol=1e-6, atol=1e-11)
    for row, value in zip(positions + 8, values, strict=True):
        paper = Paper(X, y, beta)
        expected = literal(paper)
        assert value == pytest.approx(expected[row], rel=1e-6, abs=1e-11)
        assert expected[row] > expected[y < 0].max() - 1e-7
        y[row] = paper.proba[row].round(9).argmax()


@pytest.mark.parametrize(("sampling", "goodness", "literal"), PAPER)
def test_a_large_batch_needs_few_solves_and_tends_to_the_paper_at_small_beta(
    sampling, goodness, literal
):
    X, truth = topics(200, 300, 4)
    y = first_labels(truth, 8)
    model = LaplacianLabelPropagation(1e-5).fit(X, y)
    with mock.patch.object(model.graph_, "gram", wraps=model.graph_.gram) as gram:
        positions, values = sampling(model, X[8:], 48)
    assert gram.call_count < 48
    assert positions[0] == sampling(model, X[8:])[0][0]
    for row, value in zip(positions + 8, values, strict=True):
        paper = Paper(X, y, 1e-5)
        expected = literal(paper)
        near = pytest.approx(value, abs=1e-3 * np.ptp(expected[y < 0]))
        assert (y[row], expected[row], expected[y < 0].max()) == (-1, near, near)
        y[row] = paper.proba[row].argmax()


@pytest.mark.parametrize("sampling", [emr_sampling, margin_sampling])
@pytest.mark.parametrize("n_kinds", [0, 1, 5])
@pytest.mark.parametrize("beta", [0.01, 1000])
def test_a_large_batch_takes_copies_and_then_empty_rows_last(sampling, n_kinds, beta):
    X = topics(8, 12)[0].toarray()
    candidates = np.vstack([np.zeros((40, 12)), *[X[3 : 3 + n_kinds]] * 7])
    model = LaplacianLabelPropagation(beta).fit(X[:3], [0, 1, 2])
    positions, values = sampling(model, candidates, 40)
    assert len(set(positions)) == 40
    assert len(np.unique(candidates[positions[:n_kinds]], axis=0)) == n_kinds
    assert (positions[: 7 * n_kinds] >= 40).all()
    assert np.isfinite(values).all()


@pytest.mark.parametrize("beta", [0.01, 0.5, 1, 2.5, 10, 1000])
@pytest.mark.parametrize("copies", [1, 3])
def test_bounds_hold_and_loose_solves_are_exact(beta, copies, monkeypatch):
    monkeypatch.setattr("skseed.numerics.propagation.DENSE_LIMIT", 0)
    X, truth = topics(600 // copies, 5000, 4, 380 * copies)
    X = sp.vstack([X] * copies, format="csr")
    y = first_labels(np.tile(truth, copies), 9)
    criterion = LaplacianLabelPropagation(beta).fit(X, y)._criterion("emr")
    expected = Paper(X, y, beta).emr()
    assert (criterion.values()[9:] > expected[9:] - 1e-9).all()
    assert_allclose(criterion.exact(np.arange(9, 30)), expected[9:30], rtol=1e-7)


@pytest.mark.parametrize("beta", [0.01, 1, 100])
def test_emr_solves_for_few_rows_of_a_large_pool(beta):
    X, truth = topics(5000, 8000, 5, 30)
    model = LaplacianLabelPropagation(beta).fit(X, first_labels(truth, 25))
    emr_sampling(model, X[25:])
    assert len(model._rotations._solved) < 50


@pytest.mark.parametrize(("sampling", "goodness", "literal"), PAPER)
def test_unseen_candidates_join_the_graph(sampling, goodness, literal):
    X, truth = topics()
    X, y = sp.vstack([X, X[:1]], format="csr"), np.append(first_labels(truth, 6), -1)
    expected = literal(Paper(X, y, 0.01))[6:]
    for n_fitted in (6, 40):
        model = LaplacianLabelPropagation().fit(X[:n_fitted], y[:n_fitted])
        before = model.scores_
        assert_allclose(goodness(model, X[6:]), expected, rtol=1e-6)
        assert sampling(model, X[6:])[0] == expected.argmax()
        assert_array_equal(model.scores_, before)


@pytest.mark.usefixtures("solver_path")
@pytest.mark.parametrize("beta", [0.01, 100, 1000])
def test_a_seed_that_shares_nothing_leaves_goodness_finite(beta):
    X, truth = topics(30, 12, 2)
    X = sp.block_diag([X, [[3]], [[5]]], format="csr")
    y = np.append(first_labels(truth, 4), [2, -1])
    values = emr_goodness(LaplacianLabelPropagation(beta).fit(X, y), X[y < 0])
    assert_allclose(values[:-1], Paper(X[:30], y[:30], beta).emr()[4:], rtol=1e-6)
    assert values[-1] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("sampling", STRATEGIES)
class TestBatches:
    X = topics(12, 9)[0].toarray()
    model = LaplacianLabelPropagation().fit(X[:6], [0, 1, 2] * 2)

    @pytest.mark.parametrize("size", [1, 2, 6])
    def test_positions_are_distinct(self, sampling, size):
        positions, values = sampling(self.model, self.X[6:], size)
        assert len(set(positions) & set(range(6))) == len(values) == size

    @pytest.mark.parametrize("size", [7, 0, -1, 1.5])
    def test_impossible_sizes_are_refused(self, sampling, size):
        with pytest.raises(ValueError, match="n_instances"):
            sampling(self.model, self.X[6:], size)

    def test_copies_wait_for_different_rows_and_empty_rows_for_all(self, sampling):
        pool = np.vstack([np.zeros((2, 9)), self.X[6:10].repeat(5, axis=0)])
        positions, _ = sampling(self.model, pool, 22)
        assert set((positions[:4] - 2) // 5) == {0, 1, 2, 3}
        assert set(positions[-2:]) == {0, 1}

    def test_ties_go_by_position_or_by_the_seed(self, sampling):
        pool = self.X[6:7].repeat(30, axis=0)
        picks = [int(sampling(self.model, pool, 1, True, seed)[0][0]) for seed in (0, 0, 1, 2, 3)]
        assert picks[0] == picks[1]
        assert len(set(picks)) > 2
        if sampling is not random_sampling:
            assert sampling(self.model, pool)[0] == 0


@pytest.mark.parametrize("sampling", [emr_sampling, margin_sampling])
def test_cold_starts_spread_over_sorted_topics(sampling):
    X, truth = topics(noise=0.1)
    X, truth = X[np.argsort(truth, kind="stable")], np.sort(truth)
    model = LaplacianLabelPropagation()
    assert set(truth[sampling(model, X, 3)[0]]) == {0, 1, 2}
    assert set(truth[sampling(make_pipeline(TfidfVectorizer(), model), documents(X), 3)[0]]) == {
        0,
        1,
        2,
    }
    assert set(truth[1:][sampling(model.fit(X[:1], [0]), X[1:], 2)[0]]) == {1, 2}


def test_margin_takes_any_probabilistic_classifier():
    X, truth = topics()
    assert set(truth[margin_sampling(LogisticRegression(), X, 3)[0]]) == {0, 1, 2}
    model = LogisticRegression().fit(X[:9], truth[:9])
    ordered = np.sort(model.predict_proba(X), axis=1)
    assert_array_equal(
        margin_sampling(model, X, 3)[0], np.argsort(ordered[:, 2] - ordered[:, 1])[:3]
    )


@pytest.mark.parametrize(
    ("sampling", "model"),
    [
        (emr_sampling, LogisticRegression()),
        (margin_sampling, LinearSVC()),
        (variance_sampling, LaplacianLabelPropagation()),
    ],
)
def test_a_pair_that_cannot_work_is_refused_by_name(sampling, model):
    X, truth = topics()
    with pytest.raises(TypeError, match=f"{sampling.__name__} .* {type(model).__name__}"):
        sampling(model.fit(X, truth), X)


@pytest.mark.parametrize(
    ("candidates", "cause"),
    [
        ([[1, -1]], "Negative"),
        ([[1, np.nan]], "NaN"),
        ([[np.inf, 1]], "infinity"),
        ([[1]], "features"),
    ],
)
def test_bad_candidates_name_the_cause(candidates, cause):
    with pytest.raises(ValueError, match=cause):
        emr_sampling(LaplacianLabelPropagation().fit(np.eye(2), [0, 1]), candidates)
