import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from skseed.numerics.neighbors import NeighborIndex
from tests.reference import topics


def largest_cosines(queries, rows, k, *, others_only=False):
    cosines = safe_sparse_dot(queries, rows.T, dense_output=True).clip(0)
    if others_only:
        np.fill_diagonal(cosines, 0)
    return -np.sort(-np.pad(cosines, ((0, 0), (0, k))), axis=1)[:, :k]


def assert_cosines_are_true(queries, rows, found):
    indices, cosines = found
    true = safe_sparse_dot(queries, rows.T, dense_output=True)
    assert_allclose(cosines, np.take_along_axis(true, indices, 1) * (indices >= 0), atol=1e-6)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in indices)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("padding", [0, 60], ids=["full", "thin"])
@given(
    X=arrays(float, (12, 5), elements=st.sampled_from([0, 0, 0, 1, 2, -1])), k=st.integers(1, 14)
)
def test_small_input_is_searched_exactly(store, padding, X, k):
    X = normalize(np.pad(X, ((0, 0), (0, padding))))
    index = NeighborIndex(store(X))
    graph, answers = index.graph(k), index.query(X[::-1], k)
    assert_allclose(graph[1], largest_cosines(X, X, k, others_only=True), atol=1e-6)
    assert_allclose(answers[1], largest_cosines(X[::-1], X, k), atol=1e-6)
    assert_cosines_are_true(X, X, graph)
    assert_cosines_are_true(X[::-1], X, answers)
    assert (graph[0] != np.arange(12)[:, None]).all()


@pytest.fixture(params=["sparse", "dense", "half full"])
def approximated(request, monkeypatch):
    """Rows of which a query reads about a fifth."""
    monkeypatch.setattr("skseed.numerics.neighbors._postings.EXACT_WORK", 0)
    monkeypatch.setattr("skseed.numerics.neighbors._postings._budget", lambda n_rows: 300)
    monkeypatch.setattr("skseed.numerics.neighbors._cells.BUDGET", 400)
    X = topics(2000, 600, 20, 20)[0]
    if request.param != "sparse":
        X = X @ np.random.default_rng(0).standard_normal((600, 32))
    return normalize(sp.csr_array(X * (X > 0)) if request.param == "half full" else X)


def test_a_bounded_search_finds_nearly_the_best(approximated):
    index = NeighborIndex(approximated)
    found, best = index.graph(10), largest_cosines(approximated, approximated, 10, others_only=True)
    assert not index._index.exact
    assert_cosines_are_true(approximated, approximated, found)
    assert found[1].sum() > 0.98 * best.sum()


def test_new_rows_that_are_a_third_full_find_their_nearest():
    rng = np.random.default_rng(0)
    pixels = rng.standard_normal((6100, 6)) @ rng.standard_normal((6, 200))
    X = normalize(sp.csr_array(pixels * (pixels > 1)))
    index = NeighborIndex(X[:6000])
    assert sp.issparse(index._index.rows)
    best = largest_cosines(X[6000:], X[:6000], 10)
    assert_allclose(index.query(X[6000:], 10)[1], best, atol=1e-4)


def test_full_rows_of_unequal_length_are_ranked_by_dot_product():
    rng = np.random.default_rng(0)
    X = sp.csr_array(normalize(rng.random((300, 8))) * rng.uniform(0.3, 1, (300, 1)))
    best = largest_cosines(X, X, 5, others_only=True)
    assert_allclose(NeighborIndex(X).graph(5)[1], best, atol=1e-6)


def test_an_answer_depends_on_neither_the_batch_nor_the_threads(approximated, monkeypatch):
    index = NeighborIndex(approximated[:1900])
    together, graph = index.query(approximated[1900:], 5)[0], index.graph(5)[0]
    assert_array_equal(index.query(approximated[1950:1951], 5)[0][0], together[50])
    monkeypatch.setattr("skseed.numerics.threads.n_threads", lambda: 3)
    assert_array_equal(NeighborIndex(approximated[:1900]).graph(5)[0], graph)


def test_copies_stay_connected_and_none_becomes_a_hub():
    indices, _ = NeighborIndex(np.tile([0.6, 0.8], (500, 1))).graph(5)
    links = sp.csr_array((np.ones(2500), indices.ravel(), np.arange(0, 2501, 5)))
    assert connected_components(links)[0] == 1
    assert np.bincount(indices.ravel()).max() < 20
