"""Corpora and timing for the benchmarks.

A corpus is a file NAME.jsonl.gz in the folder given by --data, with one JSON object a line:
`label`, and `text`, `features`, or `view1` and `view2`. Without --data, "20ng" comes from
scikit-learn's downloader.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import TfidfVectorizer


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


def compare(what, ours, peer_name, peer):
    """Print our time and a peer's, in seconds, and their ratio."""
    print(
        f"{what:34}{ours * 1e3:10.1f} ms   {peer_name:28}{peer * 1e3:12.1f} ms{peer / ours:10.1f}x",
        flush=True,
    )
