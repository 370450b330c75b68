"""Criteria for rows that the labels say nothing about yet."""

import copy

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from skseed._typing import Array, Matrix
from skseed.numerics.criteria import Criterion

_SAMPLE = 1000


def _sample(rows: Array, size: int, seed: int) -> Array:
    return rows if len(rows) <= size else np.random.default_rng(seed).choice(rows, size, False)


class Coverage(Criterion):
    """How much closer a row would bring the data to its nearest `seen` row, by cosine.

    This is greedy facility location. Of a large pool, only a sample is covered and only a sample
    of the `candidates`, enough for a batch of `size`, is scored; the others score 0.
    """

    def __init__(self, X: Matrix, seen: Array, candidates: Array, size: int, seed: int) -> None:
        self._n_rows = X.shape[0]
        self._scored = _sample(candidates, max(_SAMPLE, min(2 * size, 4 * _SAMPLE)), seed)
        self._X, self._targets = X, self._unit(X, _sample(np.arange(self._n_rows), _SAMPLE, seed)).T
        self._similarity = self._similarities(self._scored)
        self._covered = np.zeros(self._similarity.shape[1], dtype=np.float32)
        if len(seen):
            self._covered = self._similarities(_sample(seen, 4 * _SAMPLE, seed)).max(axis=0)
        self._gains = self._gain(slice(None))

    @staticmethod
    def _unit(X: Matrix, rows: Array) -> Matrix:
        return normalize(X[rows].astype(np.float64)).astype(np.float32)

    def _similarities(self, rows: Array) -> Array:
        unit = self._unit(self._X, rows)
        return np.maximum(safe_sparse_dot(unit, self._targets, dense_output=True), 0)

    def _gain(self, targets: Array | slice) -> Array:
        gain = np.maximum(self._similarity[:, targets] - self._covered[targets], 0)
        return gain.sum(axis=1, dtype=np.float64) / len(self._covered)

    def values(self) -> Array:
        values = np.zeros(self._n_rows)
        values[self._scored] = np.maximum(self._gains, 0)
        return values

    def assume(self, row: int) -> None:
        place = np.flatnonzero(self._scored == row)
        similarity = self._similarity[place[0]] if len(place) else self._covered
        closer = np.flatnonzero(similarity > self._covered)
        self._gains -= self._gain(closer)
        self._covered[closer] = similarity[closer]
        self._gains += self._gain(closer)

    def shortlist(self, rows: Array, values: Array, size: int) -> Array:
        scored = np.isin(rows, self._scored)
        return np.flatnonzero(scored | (np.cumsum(~scored) <= size))

    def narrowed(self, rows: Array) -> Criterion:
        self.assume(int(rows[-1]))
        new = copy.copy(self)
        _, new._scored, kept = np.intersect1d(rows, self._scored, return_indices=True)
        new._n_rows, new._similarity, new._gains = (
            len(rows),
            self._similarity[kept],
            self._gains[kept],
        )
        return new


def central_rows(X: Matrix, rows: Array, skipped: Array, min_size: int) -> Array:
    """Group `rows` by shared patterns; return each sizeable group's centre, largest group first.

    `skipped` marks those of the rows that may not be returned. Three of them rule out their group.
    """
    if len(rows) < min_size:
        return rows[:0]
    links = sp.csr_array(X[rows]).astype(bool).astype(np.float64)
    both = sp.block_array([[None, links], [links.T, None]])
    group = connected_components(both, directed=False)[1][: len(rows)]
    sizes, skips = np.bincount(group), np.bincount(group, skipped)
    sizes[(skips >= 3) | (skips == sizes)] = 0
    unit = normalize(links)
    closeness = np.where(skipped, -1, unit @ (unit.T @ np.ones(len(rows))))
    sizeable = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= min_size)]
    return rows[[np.where(group == g, closeness, -1).argmax() for g in sizeable]]
