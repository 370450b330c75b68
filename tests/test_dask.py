"""A cluster of two worker processes on loopback gives the in-memory answers."""

import os
import signal
from unittest import mock

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

import skseed
from skseed import LaplacianLabelPropagation, SeedSelector, WithPool, emr_sampling, margin_sampling
from tests.reference import first_labels, topics

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")

X, TRUTH = topics(300, 2100, length=40)
X, TRUTH = sp.vstack([X, X[100:150], X[:1] * 0], format="csr"), np.r_[TRUTH, TRUTH[100:150], 0]
Y = first_labels(TRUTH, 7)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def blocks(matrix):
    return da.from_array(matrix, chunks=(180, -1), asarray=False)


@pytest.mark.parametrize(("width", "beta"), [(2100, 0.01), (60, 100)])
def test_scores_and_picks_equal_the_in_memory_ones(client, width, beta):
    rows = blocks(X[:, :width])
    model = LaplacianLabelPropagation(beta).fit(rows, Y)
    local = LaplacianLabelPropagation(beta).fit(X[:, :width], Y)
    assert_allclose(model.scores_, local.scores_, rtol=1e-9)
    assert_array_equal(model.transduction_, local.transduction_)
    assert_allclose(model.predict_proba(rows).compute(), local.predict_proba(X[:, :width]))
    assert_array_equal(model.predict(rows).compute(), local.predict(X[:, :width]))
    for strategy in (emr_sampling, margin_sampling):
        positions, goodness = strategy(local, X[7:, :width], 2)
        picked = strategy(model, rows, 2)
        assert_array_equal(picked[0], positions + 7)
        assert_allclose(picked[1], goodness, rtol=1e-7)
    assert margin_sampling(model, rows[7:])[0] == positions[0]


def test_a_shortlisted_batch_equals_the_in_memory_one(client, monkeypatch):
    monkeypatch.setattr("skseed.numerics.criteria.EXACT_BATCH", 1)
    narrow = X[:, :200]
    remote, local = (
        SeedSelector(LaplacianLabelPropagation()).fit(x, Y) for x in (blocks(narrow), narrow)
    )
    assert_array_equal(remote.query(3), local.query(3))


def test_a_worker_killed_in_the_middle_of_a_solve_changes_nothing(client):
    from skseed.numerics.dask_graph import DaskGraph

    remote, local = (SeedSelector(LaplacianLabelPropagation()).fit(x, Y) for x in (blocks(X), X))
    holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
    victims, gram = [client.run(os.getpid)[holder]], DaskGraph.gram

    def gram_then_kill(self, V):
        product = gram(self, V)
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return product

    with mock.patch.object(DaskGraph, "gram", gram_then_kill):
        picks = remote.query(2)
    assert not victims
    assert_array_equal(picks, local.query(2))
    for selector in (remote, local):
        selector.teach(picks, TRUTH[picks])
    assert_allclose(remote.label_distributions_, local.label_distributions_, rtol=1e-9)


@pytest.mark.parametrize(("value", "cause"), [(-1, "Negative"), (np.nan, "NaN")])
def test_a_bad_block_is_named(client, value, cause):
    bad = X.copy()
    bad.data[-100] = value
    with pytest.raises(ValueError, match=cause):
        LaplacianLabelPropagation().fit(blocks(bad), Y)


def test_searches_and_simulations_run_on_joblibs_dask_backend(client):
    def run():
        grid = {"estimator__beta": [0.01, 1]}
        search = GridSearchCV(WithPool(LaplacianLabelPropagation(), X), grid, cv=2, n_jobs=2)
        selectors = {"EMR": SeedSelector(LaplacianLabelPropagation())}
        result = skseed.simulate(
            X, TRUTH, selectors, budgets=8, n_trials=2, n_jobs=2, random_state=0
        )
        return search.fit(X[:12], TRUTH[:12]).cv_results_["mean_test_score"], result.curves()

    with joblib.parallel_config(backend="dask"):
        scores, curves = run()
    with joblib.parallel_config(backend="sequential"):
        expected = run()
    assert_array_equal(scores, expected[0])
    assert curves.equals(expected[1])
