"""Time LaplacianLabelPropagation and EMR beside their peers, from 5 seeds a class."""

import tracemalloc
from unittest import mock

import graphlearning as gl
import numpy as np
from _common import (
    compare,
    items,
    margin_round,
    matrix,
    modal_round,
    neighbor_graph,
    parser,
    seconds,
    seed_labels,
    selector_round,
    svc_margin_sampling,
    svc_scores,
)
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import LinearSVC
from sknetwork.classification import DiffusionClassifier

from skseed import LaplacianLabelPropagation, SeedSelector, WithPool, emr_sampling

ROUNDS = 30


def time_fit(X, y):
    ours = seconds(lambda: LaplacianLabelPropagation().fit(X, y).transduction_)
    diffusion = seconds(lambda: DiffusionClassifier().fit(X, labels_row=y), 3)
    compare("fit", ours, "DiffusionClassifier", diffusion)
    spreading = seconds(lambda: LabelSpreading(kernel="knn").fit(X, y), 1, warm_up=False)
    compare("fit", ours, "LabelSpreading", spreading)


def time_rounds(X, y, truth):
    selector = SeedSelector(LaplacianLabelPropagation()).fit(X, y)
    ours = seconds(selector_round(selector, truth), ROUNDS)
    svc = seconds(margin_round(svc_scores(X), y, truth), ROUNDS)
    compare("EMR round", ours, "LinearSVC + margin", svc)
    graph = neighbor_graph(X)
    # Its default solver diverges on a graph in several parts.
    solver = "conjugate_gradient" if connected_components(graph)[0] == 1 else "gradient_descent"
    poisson = gl.ssl.poisson(graph, solver=solver)
    compare("EMR round", ours, "Poisson + margin", seconds(margin_round(poisson.fit, y, truth), 1))

    model = WithPool(LaplacianLabelPropagation(), X)
    ours = seconds(modal_round(model, emr_sampling, X, y, truth), ROUNDS)
    svc = seconds(modal_round(LinearSVC(), svc_margin_sampling, X, y, truth), ROUNDS)
    compare("EMR round in modAL", ours, "LinearSVC + margin", svc)


def solve_per_candidate(X, beta, sample=5):
    """Return the time to solve (I + βL)f = e for every row, judged from a sample of them."""
    scale = 1 / np.sqrt(X @ (X.T @ np.ones(X.shape[0])))
    system = LinearOperator(
        (X.shape[0],) * 2, lambda f: (1 + beta) * f - beta * scale * (X @ (X.T @ (scale * f)))
    )
    rows = iter(np.random.default_rng(0).integers(X.shape[0], size=sample + 1))
    one = seconds(lambda: cg(system, np.arange(X.shape[0]) == next(rows), rtol=1e-8), sample)
    return one * X.shape[0]


def time_queries(X, y, truth, beta):
    selector, times = SeedSelector(LaplacianLabelPropagation(beta)).fit(X, y), []
    for _ in range(ROUNDS):
        times.append(seconds(selector.query, 1, warm_up=False))
        rows = selector.query()
        selector.teach(rows, truth[rows])
    naive = solve_per_candidate(X, beta)
    compare(f"first EMR query, beta={beta}", times[0], "a solve per candidate", naive)
    compare(f"later EMR query, beta={beta}", np.median(times[1:]), "a solve per candidate", naive)


def measure_memory(X, y):
    tracemalloc.start()
    selector = SeedSelector(LaplacianLabelPropagation()).fit(X, y)
    selector.query()
    scores = selector.label_distributions_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    needed = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes + scores.nbytes
    print(f"peak memory of fit, query and probabilities: {peak / needed:.1f}x X and the scores")


def count_search_work(raw, truth):
    seeds = np.flatnonzero(seed_labels(truth, 5) >= 0)
    model = WithPool(make_pipeline(TfidfVectorizer(min_df=2), LaplacianLabelPropagation()), raw)
    grid = {"estimator__laplacianlabelpropagation__beta": np.logspace(-3, 1.5, 10)}

    def counted(owner, name):
        return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))

    with (
        counted(TfidfVectorizer, "fit_transform") as vectorise,
        counted(LaplacianLabelPropagation, "_make_graph") as build,
    ):
        search = GridSearchCV(model, grid, cv=5)
        taken = seconds(lambda: search.fit([raw[i] for i in seeds], truth[seeds]), 1, False)
    print(
        f"search over 10 betas and 5 folds: {taken:.1f} s, "
        f"{vectorise.call_count} vectorisation, {build.call_count} graph"
    )


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data
    for name, n_classes in [("20ng", None), *[("nell995_entities", 23)] * bool(folder)]:
        X, truth = matrix(name, folder, max_classes=n_classes)
        y = seed_labels(truth, 5)
        print(f"\n{name}: {X.shape[0]:,} x {X.shape[1]:,}, {X.nnz:,} non-zeros")
        time_fit(X, y)
        time_rounds(X, y, truth)
        for beta in (0.01, 100):
            time_queries(X, y, truth, beta)
        measure_memory(X, y)
        if name == "20ng":
            count_search_work(*items(name, folder))
