"""Smooth the rules' class distributions over the graph in which features that share a row meet."""

from typing import NamedTuple

import numpy as np

from skseed._typing import Array
from skseed.numerics.decision_lists import ABSTAIN, SEED_STRENGTH, Incidence, Rules, seed_weights


class Smoother:
    """Learns a distribution for every feature, mixed by `weight` with its neighbours' mean.

    Distributions are held as leanings, their differences from the uniform one, so that a feature
    that no label reaches adds exactly nothing to a sum.
    """

    def __init__(self, data: Incidence, n_classes: int, weight: float) -> None:
        self._X, self._n_classes = data.matrix.astype(np.float64), n_classes
        self._per_row = 1 / np.maximum(np.diff(data.by_row[0]), 1)[:, None]
        self._per_feature = weight / np.maximum(data.frequency, 1)[:, None]
        self._own = 1 - weight

    def leanings(self, labels: Array) -> Array:
        """Return the smoothed leanings, features by classes, under these labels of the rows."""
        X, n_classes = self._X, self._n_classes
        # Each class gets the same mass, or the largest would swallow the others.
        sizes = np.maximum(np.bincount(labels + 1, minlength=n_classes + 1)[1:], 1)
        masses = np.eye(n_classes + 1, n_classes) * (sizes.mean() / sizes)
        counts = X.T @ masses.take(labels, axis=0)
        totals = (counts @ np.ones(n_classes))[:, None]
        own = (counts - totals / n_classes) / (totals + n_classes)
        return self._own * own + self._per_feature * (X.T @ (X @ own * self._per_row))

    def relabel(self, labels: Array) -> Array:
        """Give each labelled row the class that its features lean to in sum."""
        sums = self._X @ self.leanings(labels)
        return np.where(labels == ABSTAIN, ABSTAIN, sums.argmax(axis=1))


class SmoothedRules(NamedTuple):
    """A classifier in which the seed rules decide, and elsewhere all the features vote."""

    seeds: Rules
    leanings: Array

    def weights(self, data: Incidence) -> Array:
        """Return the mean distribution of each row's features; zeros if labels reached none."""
        n_classes = self.leanings.shape[1]
        n_reached = data.matrix @ self.leanings.any(axis=1).astype(np.float64)
        weights = data.matrix @ self.leanings + n_reached[:, None] / n_classes
        labels = data.apply(self.seeds)
        weights[labels != ABSTAIN] = seed_weights(labels[labels != ABSTAIN], n_classes)
        return weights

    def describe(self) -> tuple[Rules, dict[str, Array]]:
        """Return the seeds and each other reached feature's best rule, strongest first."""
        columns = np.setdiff1d(np.flatnonzero(self.leanings.any(axis=1)), self.seeds.columns)
        strengths = self.leanings[columns].max(axis=1) + 1 / self.leanings.shape[1]
        order = np.argsort(-strengths, kind="stable")
        rules = Rules(columns, self.leanings[columns].argmax(axis=1)).take(order)
        first = np.full(len(self.seeds.columns), SEED_STRENGTH)
        return self.seeds.extend(rules), {"strength": np.append(first, strengths[order])}
