"""Smooth the rules' class distributions over the graph in which features that share a row meet.

Distributions are held as leanings, their differences from the uniform one, so that a feature of
which nothing is known adds exactly nothing to a sum.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from skseed._typing import Array
from skseed.numerics.decision_lists import (
    ABSTAIN,
    SEED_STRENGTH,
    DecisionList,
    Incidence,
    Rules,
    make_rules,
    seed_weights,
)


class ListPropagator:
    """Whitney and Sarkar's step: a feature averages its rule and `weight` of each neighbour's.

    The graph is walked and never stored, as it has an edge for each pair of features in a row.
    """

    def __init__(self, data: Incidence, weight: float) -> None:
        self._X, self._graph = data.matrix.astype(np.float64), (*data.by_column, *data.by_row)
        everything = np.arange(data.n_columns, dtype=np.int32), np.ones((data.n_columns, 1))
        self._weight = weight
        self._scale = 1 / (1 + weight * _neighbour_sums(*self._graph, *everything))

    def sums(self, rules: DecisionList) -> Array:
        """Return the summed leanings of each row's features, once the list's have spread."""
        own, columns = rules.distributions(), rules.rules.columns
        own -= 1 / own.shape[1]
        leanings = _neighbour_sums(*self._graph, columns, self._weight * own)
        leanings[columns] += own
        leanings *= self._scale
        return self._X @ leanings


@njit(cache=True, nogil=True)
def _neighbour_sums(
    starts: Array, rows: Array, row_starts: Array, features: Array, columns: Array, values: Array
) -> Array:
    """Add the values of each of `columns` to every other feature that shares a row with it."""
    sums = np.zeros((len(starts) - 1, values.shape[1]))
    last_giver = np.full(len(starts) - 1, -1, dtype=np.int32)
    for i, column in enumerate(columns):
        last_giver[column] = column
        for row in rows[starts[column] : starts[column + 1]]:
            for entry in range(row_starts[row], row_starts[row + 1]):
                feature = features[entry]
                if last_giver[feature] != column:
                    last_giver[feature] = column
                    for k in range(values.shape[1]):
                        sums[feature, k] += values[i, k]
    return sums


class Smoother:
    """Learns a distribution for every feature, and mixes in `weight` of its neighbours' mean."""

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

    def sums(self, labels: Array) -> Array:
        """Return the summed leanings of each row's features."""
        return self._X @ self.leanings(labels)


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
        rules = make_rules(columns, self.leanings[columns].argmax(axis=1)).take(order)
        first = np.full(len(self.seeds.columns), SEED_STRENGTH)
        return self.seeds.extend(rules), {"strength": np.append(first, strengths[order])}
