"""Corpora and timing for the benchmarks.

A corpus is a file NAME.jsonl.gz in the folder given by --data, with one JSON object a line:
`label`, and `text`, `features`, or `view1` and `view2`. Without --data, "20ng" comes from
scikit-learn's downloader.
"""

import argparse
import gzip
import json
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, help="folder of NAME.jsonl.gz corpora")
    return arguments


def records(name, folder):
    """Return a corpus as a list of dictionaries."""
    if folder is None:
        if name != "20ng":
            raise SystemExit(f"The corpus {name} needs --data FOLDER.")
        news = fetch_20newsgroups(subset="all", remove=("headers",))
        return [
            {"text": text, "label": news.target_names[target]}
            for text, target in zip(news.data, news.target, strict=True)
        ]
    with gzip.open(Path(folder) / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def items(name, folder, max_rows=None, max_classes=None):
    """Return shuffled texts, or lists of patterns, of the largest classes, and integer labels."""
    rows = [row for row in records(name, folder) if row["label"] is not None]
    largest = {label for label, _ in Counter(r["label"] for r in rows).most_common(max_classes)}
    rows = [row for row in rows if row["label"] in largest]
    rows = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))[:max_rows]]
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    if "text" in rows[0]:
        return [row["text"].replace("<EMAIL>", "") for row in rows], labels
    return [row.get("features") or row["view1"] + row["view2"] for row in rows], labels


def matrix(name, folder, max_rows=None, max_classes=None):
    """Return a corpus as TF-IDF rows, none of them empty, and integer labels."""
    raw, labels = items(name, folder, max_rows, max_classes)
    analyzer = "word" if isinstance(raw[0], str) else list
    X = TfidfVectorizer(analyzer=analyzer, min_df=2, sublinear_tf=True).fit_transform(raw)
    kept = np.flatnonzero(X.getnnz(axis=1))
    return X[kept], labels[kept]


def seed_labels(truth, per_class, seed=0):
    """Return `truth` with -1 for all but `per_class` random rows of each class."""
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for label in np.unique(truth):
        y[rng.permutation(np.flatnonzero(truth == label))[:per_class]] = label
    return y


def seconds(function, repeats=5, warm_up=True):
    """Return the median wall time of `function`, after a call that loads compiled code."""
    if warm_up:
        function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_memory():
    """Return the most memory that this process has held, in GiB."""
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def compare(what, ours, peer_name, peer):
    """Print our time and a peer's, in seconds, and their ratio."""
    print(
        f"{what:34}{ours * 1e3:10.1f} ms   {peer_name:28}{peer * 1e3:12.1f} ms{peer / ours:10.1f}x",
        flush=True,
    )


def neighbor_graph(X):
    """Return the symmetric cosine 15-nearest-neighbour graph that graph peers are given."""
    graph = kneighbors_graph(X, 15, mode="distance", metric="cosine")
    graph.data = np.maximum(1 - graph.data, 1e-6)
    return sp.csr_matrix((graph + graph.T) / 2)


def selector_round(selector, truth, size=1):
    """Return a function that queries, teaches and reads the predictions."""

    def one_round():
        rows = selector.query(size)
        return selector.teach(rows, truth[rows]).transduction_

    return one_round


def margins(scores):
    return abs(scores) if scores.ndim == 1 else np.ptp(np.partition(scores, -2)[:, -2:], axis=1)


def margin_round(score, y, truth, size=1):
    """Like `selector_round` for a peer, whose `score(rows, labels)` refits and scores the pool."""
    y = y.copy()

    def one_round():
        seeds = np.flatnonzero(y >= 0)
        scores = score(seeds, y[seeds])
        gaps = margins(scores)
        gaps[seeds] = np.inf
        rows = np.argpartition(gaps, size)[:size]
        y[rows] = truth[rows]
        return scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)

    return one_round


def svc_scores(X):
    return lambda rows, labels: LinearSVC().fit(X[rows], labels).decision_function(X)


def svc_margin_sampling(learner, X, n_instances=1):
    """Margin sampling in modAL for a classifier that has no probabilities."""
    gaps = margins(learner.estimator.decision_function(X))
    rows = np.argpartition(gaps, n_instances)[:n_instances]
    return rows, -gaps[rows]


def modal_round(estimator, strategy, X, y, truth, size=1):
    """Return a round of modAL's textbook loop: query, teach, drop from the pool, predict."""
    from modAL.models import ActiveLearner

    seeds, left = np.flatnonzero(y >= 0), np.flatnonzero(y < 0)
    learner = ActiveLearner(estimator, strategy, X_training=X[seeds], y_training=y[seeds])

    def one_round():
        nonlocal left
        positions, rows = learner.query(X[left], n_instances=size)
        learner.teach(rows, truth[left[positions]])
        left = np.delete(left, positions)
        return learner.predict(X)

    return one_round


def synthetic(n_rows, n_patterns=200_000, n_classes=20, length=20, seed=0):
    """Return unit rows of `length` patterns with Zipf's frequencies, half of them the class's."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n_rows)
    columns = np.empty((n_rows, length), dtype=np.int32)
    for place in range(length):
        # Each place has patterns of its own, so that no row holds one twice.
        width = n_patterns // length
        rank = (width ** rng.random(n_rows)).astype(np.int32) - 1
        shift = truth * (width // n_classes) * (rng.random(n_rows) < 0.5)
        columns[:, place] = place * width + (rank + shift) % width
    idf = np.log(n_rows / (1 + np.bincount(columns.ravel(), minlength=n_patterns))) + 1
    values = normalize(idf[columns], copy=False)
    starts = np.arange(0, columns.size + 1, length, dtype=np.int32)
    return sp.csr_matrix((values.ravel(), columns.ravel(), starts), (n_rows, n_patterns)), truth
