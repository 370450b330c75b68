"""Weigh every pattern for every class, from a guess at the class of each row of the pool."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.tables import add_product, new_table
from skseed.numerics.threads import blocks, structure, thread_map

#: Added to each pattern's total in an average class, so that rare patterns count for less.
_PRIOR = 1.0


@njit(cache=True, nogil=True)
def _sum_sparse(X: tuple[Array, Array, Array], codes: Array, first: int, out: Array) -> None:
    data, indices, indptr = X
    for row in range(len(codes)):
        k = codes[row] - first
        if 0 <= k < len(out):
            for entry in range(indptr[row], indptr[row + 1]):
                out[np.uintp(k), indices[entry]] += data[entry]


@njit(cache=True, nogil=True)
def _sum_dense(X: Array, codes: Array, first: int, out: Array) -> None:
    for row in range(len(codes)):
        k = codes[row] - first
        if 0 <= k < len(out):
            for column in range(X.shape[1]):
                out[k, column] += X[row, column]


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _weigh(sums: Array, weights: Array) -> tuple[Array, Array]:
    """Fill in `weights`. Return one over each class's total, and over each pattern's mean size."""
    n_classes, n_patterns = sums.shape
    shares, rarity = np.empty(n_classes, np.float32), np.zeros(n_patterns, np.float32)
    all_classes = 0.0
    for k in range(n_classes):
        total = np.float32(0)
        for j in range(n_patterns):
            total += abs(sums[k, j])
        shares[k] = share = np.float32(1 / max(float(total), 1e-6))
        all_classes += 1 / float(share)
        for j in range(n_patterns):
            rarity[j] += share * abs(sums[k, j])
    prior = np.float32(_PRIOR * n_classes / all_classes)
    for j in range(n_patterns):
        rarity[j] = np.float32(1) / (rarity[j] / np.float32(n_classes) + prior)
    for j in range(n_patterns):
        for k in range(n_classes):
            weights[j, k] = sums[k, j] * shares[k] * rarity[j]
    return shares, rarity


@njit(cache=True, nogil=True)
def _score_sparse(
    X: tuple[Array, Array, Array], rows: Array, weights: Array, rarity: Array, out: Array
) -> Array:
    data, indices, indptr = X
    own = np.empty(len(rows), np.float32)
    for i, row in enumerate(rows):
        add_product(data, indices, indptr[row], indptr[row + 1], weights, out, i)
        total = np.float32(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry] * data[entry] * rarity[indices[entry]]
        own[i] = total
    return own


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _dense_own(X: Array, rarity: Array) -> Array:
    own = np.empty(len(X), np.float32)
    for row in range(len(X)):
        total = np.float32(0)
        for column in range(X.shape[1]):
            total += X[row, column] * X[row, column] * rarity[column]
        own[row] = total
    return own


@njit(cache=True, nogil=True)
def _take_out(own: Array, codes: Array, shares: Array, out: Array) -> None:
    for row, code in enumerate(codes):
        own[row] *= shares[code] if code >= 0 else 0
        out[row, max(code, 0)] -= own[row]


class Profiles:
    """Scores of classes by their profiles, given each row's class in `codes`, or -1.

    A class's profile is the sum of its rows, scaled to a total of 1. A pattern's weight is its
    value in that profile over its mean size in all the profiles.

    Attributes
    ----------
    weights
        A table of patterns × classes.
    """

    def __init__(self, X: Matrix, codes: Array, n_classes: int) -> None:
        self._X, self._codes = (X.data, *structure(X)) if sp.issparse(X) else X, codes
        sums = np.zeros((n_classes, X.shape[1]), dtype=np.float32)
        add_up: Any = _sum_sparse if sp.issparse(X) else _sum_dense
        thread_map(
            lambda classes: add_up(self._X, codes, classes.start, sums[classes]),
            blocks(n_classes, 16 * X.size),
        )
        self.weights = new_table(X.shape[1], n_classes)
        self._shares, self._rarity = _weigh(sums, self.weights)

    def scale(self, factor: float) -> None:
        """Multiply all scores by `factor`."""
        self.weights *= np.float32(factor)
        self._shares *= np.float32(factor)

    def add_scores(self, rows: Array | slice, out: Array) -> Array:
        """Add these rows' scores to the table `out`, less their own parts, which are returned."""
        if isinstance(self._X, tuple):
            rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
            own = _score_sparse(self._X, rows, self.weights, self._rarity, out)
        else:
            X = self._X[rows]
            out += X @ self.weights
            own = _dense_own(X, self._rarity)
        _take_out(own, self._codes[rows], self._shares, out)
        return own
