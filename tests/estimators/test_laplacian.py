import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skseed import LaplacianLabelPropagation, emr_goodness
from tests.reference import Paper, first_labels, topics

BETAS = [0.001, 0.01, 1, 100, 1000]


def chain(length):
    """Rows in a line, each sharing one pattern with the next."""
    return sp.csr_array(np.eye(length, length + 1) + np.eye(length, length + 1, 1))


@pytest.mark.usefixtures("solver_path")
@pytest.mark.parametrize("beta", BETAS)
@pytest.mark.parametrize(
    "shape", [(90, 60, 3, 8), (150, 600, 4, 4), (200, 6, 2, 2), (1100, 30, 3, 8)]
)
def test_scores_and_probabilities_follow_the_paper(beta, shape):
    X, truth = topics(*shape)
    y = first_labels(truth, 7)
    model, paper = LaplacianLabelPropagation(beta).fit(X, y), Paper(X, y, beta)
    assert_allclose(model.scores_, paper.scores, rtol=1e-8)
    assert_allclose(model.label_distributions_, paper.proba, rtol=1e-8)
    assert_allclose(model.predict_proba(X[7:]), paper.proba[7:], rtol=1e-8)
    assert_array_equal(model.transduction_, model.label_distributions_.argmax(axis=1))
    assert_array_equal(model.transduction_[7:], model.predict(X[7:]))


@pytest.mark.parametrize("beta", BETAS)
def test_looser_tolerance_of_large_input_is_still_exact(beta):
    X, truth = topics(1200, 9000, 4, 450)
    y = first_labels(truth, 9)
    assert X.nnz > 400_000
    model = LaplacianLabelPropagation(beta).fit(X, y)
    assert_allclose(model.scores_, Paper(X, y, beta).scores, rtol=1e-6)


@pytest.mark.usefixtures("solver_path")
@pytest.mark.parametrize("beta", BETAS)
def test_rows_far_from_every_seed_keep_their_digits(beta):
    y = np.array([0, *[-1] * 28, 1])
    model = LaplacianLabelPropagation(beta).fit(chain(30), y)
    assert_allclose(model.scores_, Paper(chain(30), y, beta).scores, rtol=1e-6)
    assert not model.lacks_evidence_.any()


@given(
    X=arrays(float, (9, 5), elements=st.sampled_from([0, 0, 0.5, 1, 7])),
    y=arrays(int, 7, elements=st.integers(-1, 2)),
    beta=st.sampled_from(BETAS),
)
def test_any_small_matrix_follows_the_paper(X, y, beta):
    y = np.append(y, [0, 2])
    model = LaplacianLabelPropagation(beta).fit(X, y)
    assert_allclose(model.scores_, Paper(X, y, beta).scores, rtol=1e-7, atol=1e-15)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


@pytest.mark.usefixtures("solver_path")
@pytest.mark.parametrize("beta", [0.01, 100])
def test_empty_columns_change_nothing_and_cost_no_memory(beta):
    X, truth = topics(90, 60, 3, 8)
    wide = sp.csr_array((X.data, 17_000 * X.indices, X.indptr), shape=(90, 2**20))
    y = first_labels(truth[:80], 7)
    narrow = LaplacianLabelPropagation(beta).fit(X[:80], y)
    tracemalloc.start()
    model = LaplacianLabelPropagation(beta).fit(wide[:80], y)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2**23  # one vector over all the columns
    assert_allclose(model.predict_proba(wide[80:]), narrow.predict_proba(X[80:]))
    assert_allclose(emr_goodness(model, wide[7:80]), emr_goodness(narrow, X[7:80]))
    assert model.top_patterns(1)[0][0][0] == 17_000 * narrow.top_patterns(1)[0][0][0]


def test_scores_are_the_margins_of_a_ridge_regression():
    X, truth = topics(30, 12)
    y, beta = first_labels(truth, 6), 0.5
    paper = Paper(X, y, beta)
    values, vectors = np.linalg.eigh(paper.L)
    phi = vectors * np.sqrt(values.clip(0))
    weights = np.linalg.solve(beta * phi.T @ phi + np.eye(30), phi.T @ paper.Y)
    scores = LaplacianLabelPropagation(beta).fit(X, y).scores_
    assert_allclose(weights, phi.T @ scores, atol=1e-12)
    assert_allclose(scores, paper.Y - beta * phi @ weights, atol=1e-12)


@pytest.mark.parametrize("beta", [1e-300, 1e-12, 1e7, 1e300])
@pytest.mark.usefixtures("solver_path")
def test_extreme_beta_separates_components(beta):
    X, truth = topics(noise=0)
    model = LaplacianLabelPropagation(beta).fit(X, first_labels(truth, 15))
    assert np.isfinite(model.scores_).all()
    assert_array_equal(model.transduction_, truth)


@pytest.mark.parametrize("scale", [1e-170, 100, 1e170])
def test_scale_and_seed_counts_do_not_decide(scale):
    X, truth = topics(60, 20, 2, noise=0.05)
    y = np.full(60, -1)
    y[0:18:2], y[1] = 0, 1
    model = LaplacianLabelPropagation().fit(X * scale, y)
    assert_allclose(model.scores_, LaplacianLabelPropagation().fit(X, y).scores_)
    assert_array_equal(model.transduction_, truth)


def test_unreached_and_empty_rows_are_uniform_and_marked():
    X = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]])
    model = LaplacianLabelPropagation().fit(X, [0, 1, -1, -1])
    assert_array_equal(model.label_distributions_[2:], 0.5)
    assert_array_equal(model.predict_proba(X[2:]), 0.5)
    assert model.lacks_evidence_.tolist() == [False, False, True, True]
    assert model.lacks_evidence(X).tolist() == [False, False, True, True]


def test_patterns_name_each_class_and_explain_a_row():
    X = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 1, 1]])
    names = ["bright", "the", "mayor", "of"]
    model = LaplacianLabelPropagation().fit(X, ["star", "city", -1, -1])
    top = model.top_patterns(1, names)
    assert [top[name][0][0] for name in ("star", "city")] == ["bright", "mayor"]
    (pattern, contribution), *_ = model.explain([3, 0, 1, 0], feature_names=names)
    assert (pattern, contribution) == ("bright", pytest.approx(3 * top["star"][0][1]))
    with pytest.raises(ValueError, match="one row"):
        model.explain(X)


def test_memory_follows_the_non_zeros_when_all_rows_share_a_pattern():
    X, truth = topics(200_000, 30_000, 4, 9)
    X, y = sp.hstack([X, np.ones((200_000, 1))], format="csr"), first_labels(truth, 8)
    LaplacianLabelPropagation().fit(X[:300], y[:300])
    tracemalloc.start()
    scores = LaplacianLabelPropagation().fit(X, y).scores_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * (X.data.nbytes + X.indices.nbytes + scores.nbytes)


def test_a_solver_that_runs_out_of_iterations_says_so(monkeypatch):
    monkeypatch.setattr("skseed.numerics.solvers.MAX_ITERATIONS", 3)
    with pytest.warns(ConvergenceWarning, match="Lower beta"):
        LaplacianLabelPropagation().fit(chain(400), [0, *[-1] * 398, 1])


@pytest.mark.parametrize("beta", [0, -1, np.nan, np.inf, "0.1", None, True])
def test_bad_beta_is_refused(beta):
    with pytest.raises(ValueError, match="beta must be a positive"):
        LaplacianLabelPropagation(beta).fit(np.eye(2), [0, 1])


def test_signed_features_are_sent_to_the_other_estimator():
    with pytest.raises(ValueError, match=r"Negative values.*GraphSmoothedClassifier"):
        LaplacianLabelPropagation().fit([[1, -1], [0, 1]], [0, 1])
