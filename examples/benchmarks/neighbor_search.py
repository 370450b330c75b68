"""Measure what the approximate neighbour search costs the default model in accuracy."""

from unittest import mock

import numpy as np
from _common import matrix, parser, seconds, seed_labels, synthetic

from skseed import GraphSmoothedClassifier, WithPool


def fit(X, truth, trials=10):
    """Return the time of a first fit, and the mean accuracy from 5 labels a class."""
    model, times, accuracies = WithPool(GraphSmoothedClassifier(), X), [], []
    for trial in range(trials):
        seeds = np.flatnonzero(seed_labels(truth, 5, trial) >= 0)
        times.append(seconds(lambda s=seeds: model.fit(X[s], truth[s]), 1, warm_up=False))
        accuracies.append(np.mean(model.transduction_ == truth))
    return times[0], np.mean(accuracies)


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data
    for name, (X, truth) in {
        "20ng": matrix("20ng", folder),
        "synthetic": synthetic(100_000),
    }.items():
        bounded = fit(X, truth)
        with mock.patch("skseed.numerics.neighbors._postings.EXACT_WORK", np.inf):
            exact = fit(X, truth)
        print(
            f"{name}, {len(truth):,} rows: accuracy {bounded[1]:.2%} in {bounded[0]:.1f} s; "
            f"with an exact search {exact[1]:.2%} in {exact[0]:.1f} s",
            flush=True,
        )
