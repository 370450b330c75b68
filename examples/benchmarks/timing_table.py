"""Time each estimator and strategy on synthetic inputs of many shapes, beside the fastest peer."""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from _common import (
    margin_round,
    modal_round,
    seconds,
    seed_labels,
    selector_round,
    svc_margin_sampling,
    svc_scores,
    synthetic,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import LinearSVC
from sknetwork.classification import DiffusionClassifier

import skseed
from skseed import GraphSmoothedClassifier, LaplacianLabelPropagation, SeedSelector, WithPool


def duplicates():
    X, truth = synthetic(1000, 10_000, 10)
    rows = np.random.default_rng(0).integers(1000, size=20_000)
    return X[rows], truth[rows]


def shared_pattern():
    X, truth = synthetic(20_000, 18_000, 5, 9)
    return normalize(sp.hstack([X, np.full((20_000, 1), 0.3)], format="csr")), truth


def embeddings():
    X, truth = synthetic(20_000, 2000, 10)
    return normalize(X @ np.random.default_rng(0).standard_normal((2000, 384))), truth


def activations():
    X, truth = embeddings()
    return normalize(sp.csr_matrix(X * (X > 0.02))), truth


def hashed():
    X, truth = synthetic(20_000, 20_000, 10)
    places = np.sort(np.random.default_rng(0).choice(2**20, 20_000, replace=False))
    return sp.csr_matrix((X.data, places[X.indices], X.indptr), (20_000, 2**20)), truth


def usual():
    return synthetic(20_000, 20_000, 10, 40)


#: Each input's maker, and what differs from 5 labels a class, single queries and beta=0.01.
INPUTS = {
    "200 rows, 2 classes": (partial(synthetic, 200, 1000, 2), {}),
    "2,000 rows": (partial(synthetic, 2000, 8000, 5, 40), {}),
    "short rows, 77 classes": (partial(synthetic, 20_000, 8000, 77, 8), {}),
    "long rows": (partial(synthetic, 10_000, 90_000, 10, 300), {}),
    "268 classes": (partial(synthetic, 20_000, 10_000, 268, 5), {}),
    "20 copies of each row": (duplicates, {}),
    "a pattern in every row": (shared_pattern, {}),
    "hashed to a million columns": (hashed, {}),
    "a third full": (activations, {}),
    "dense, 384 columns": (embeddings, {}),
    "beta=1,000": (usual, {"beta": 1000}),
    "batches of 500": (usual, {"size": 500}),
    "5,000 labels": (usual, {"per_class": 500}),
    "200,000 rows": (partial(synthetic, 200_000), {}),
    "2,000,000 rows": (partial(synthetic, 2_000_000), {}),
}
#: This one takes over ten minutes, so it is run only when named.
LARGEST = "2,000,000 rows"

RULE_LEARNERS = {
    "PMI": skseed.PMITransformer(),
    "Espresso": skseed.SimpleBootstrapping(),
    "Yarowsky": skseed.YarowskyClassifier(),
    "co-training": skseed.CoTrainingClassifier(),
    "agreement": skseed.GreedyAgreementClassifier(max_iter=200),
}


def timed(function):
    """Return the median time of the calls that fit in a second, after one that may compile."""
    first = seconds(function, 1, warm_up=False)
    if first > 30:
        return first
    return seconds(function, int(min(15, 3 + 0.5 / first)) if first < 2 else 1, warm_up=False)


def cell(ours, ratio):
    """Format a time in milliseconds, and a ratio if there is one."""
    digits = (ratio < 10) + (ratio < 1) + (ratio < 0.01)
    brackets = "" if np.isnan(ratio) else f" ({ratio:,.{digits}f})"
    return f"{ours * 1e3:,.{int(ours < 0.01)}f}{brackets}"


def as_texts(X):
    return np.array([" ".join(f"w{j}" for j in row.indices) for row in X], dtype=object)


def measure(wanted, X, truth, beta=0.01, size=1, per_class=5):
    """Yield a model's name, an operation, its time, and the peer's time."""
    if "rules" in wanted and sp.issparse(X) and (beta, size) == (0.01, 1):
        yield from measure_rules(X, truth, per_class)
    y = seed_labels(truth, per_class)
    svc = LinearSVC().fit(X[y >= 0], y[y >= 0])
    peer_round = timed(margin_round(svc_scores(X), y, truth, size))
    peer_modal = timed(modal_round(LinearSVC(), svc_margin_sampling, X, y, truth, size))
    new = X[:2000] + X[-2000:]
    peer_predict, models, peer_fit = timed(lambda: svc.predict(new)), {}, {}
    if "default" in wanted and beta == 0.01:
        models["default"] = GraphSmoothedClassifier(), ["variance", "emr", "margin", "random"]
        # Comparing every pair of more rows takes too long.
        spreading = partial(LabelSpreading(kernel="knn").fit, X, y)
        peer_fit["default"] = timed(spreading) if len(y) <= 20_000 else np.nan
    if "paper" in wanted and sp.issparse(X):
        models["paper"] = LaplacianLabelPropagation(beta), ["emr", "margin", "random"]
        peer_fit["paper"] = timed(lambda: DiffusionClassifier().fit(X, labels_row=y))
    for name, (model, strategies) in models.items():
        yield name, "fit", timed(lambda m=model: m.fit(X, y).transduction_), peer_fit[name]
        if name == "default":
            yield name, "first predict", seconds(partial(model.predict, new), 1, False), np.nan
        yield name, "predict", timed(partial(model.predict, new)), peer_predict
        if name == "default" and not sp.issparse(X):
            peer = timed(partial(spreading().predict, new))
            yield name, "predict, beside LabelSpreading", timed(partial(model.predict, new)), peer
        selector = SeedSelector(model).fit(X, y)
        functions = [getattr(skseed, f"{strategy}_sampling") for strategy in strategies]
        for strategy, function in zip(strategies, functions, strict=True):
            selector.set_params(strategy=function).query()
            yield name, strategy, timed(selector_round(selector, truth, size)), peer_round
            while selector.labelled_.sum() > (y >= 0).sum():
                selector.undo()
        one_round = modal_round(WithPool(model, X), functions[0], X, y, truth, size)
        one_round()
        yield name, "modAL", timed(one_round), peer_modal


def measure_rules(X, truth, per_class=5):
    """Yield the fits of the bootstrapping estimators, beside one pass over X and back."""
    y, vector = seed_labels(truth, per_class), np.ones(X.shape[1])
    one_pass = timed(lambda: X.T @ (X @ vector))
    for name, model in RULE_LEARNERS.items():
        yield "rules", name, timed(partial(model.fit, X, y)), one_pass


def measure_text(wanted):
    """Yield what `measure` does for a pipeline on raw text."""
    X, truth = usual()
    y, texts = seed_labels(truth, 5), as_texts(X)
    svc = make_pipeline(TfidfVectorizer(), LinearSVC())
    peer_modal = timed(modal_round(svc, svc_margin_sampling, texts, y, truth))
    peers = {
        "default": lambda X: LabelSpreading(kernel="knn").fit(X, y),
        "paper": lambda X: DiffusionClassifier().fit(X, labels_row=y),
    }
    pairs = {
        "default": (GraphSmoothedClassifier(), skseed.variance_sampling),
        "paper": (LaplacianLabelPropagation(), skseed.emr_sampling),
    }
    for name in pairs.keys() & wanted:
        model, strategy = pairs[name]
        pipeline = make_pipeline(TfidfVectorizer(), model)
        peer_fit = timed(lambda name=name: peers[name](TfidfVectorizer().fit_transform(texts)))
        yield name, "fit", timed(partial(pipeline.fit, texts, y)), peer_fit
        one_round = modal_round(WithPool(pipeline, texts), strategy, texts, y, truth)
        one_round()
        yield name, "modAL", timed(one_round), peer_modal


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("only", nargs="?", default="", help="a part of an input's name")
    arguments.add_argument("--models", nargs="+", default=["default", "paper", "rules"])
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    cells = {}
    names = [name for name in [*INPUTS, "pipeline on raw text"] if options.only in name]
    for name in names if options.only else [name for name in names if name != LARGEST]:
        if name in INPUTS:
            make, settings = INPUTS[name]
            results = measure(options.models, *make(), **settings)
        else:
            results = measure_text(options.models)
        for model, operation, ours, peer in results:
            text = cell(ours, ours / peer if model == "rules" else peer / ours)
            cells.setdefault(model, {}).setdefault(name, {})[operation] = text
            print(f"{name:28}{model:9}{operation:32}{text}", flush=True)
    for model, rows in cells.items():
        unit = "passes over X" if model == "rules" else "times faster than the peer"
        print(f"\n{model}: milliseconds ({unit})")
        print(pd.DataFrame.from_dict(rows, orient="index").fillna("").to_string())
