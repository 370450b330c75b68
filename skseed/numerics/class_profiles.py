"""Weigh every pattern for every class, from a guess at the class of each row of the pool."""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.threads import row_ranges, structure, thread_map

#: Added to each pattern's total in an average class, so that rare patterns count for less.
_PRIOR = 1.0
#: The number of non-zeros from which a product of our own is worth compiling.
_LARGE = 1_000_000


@njit(cache=True, nogil=True)
def _sum_classes(data: Array, indices: Array, indptr: Array, codes: Array, out: Array) -> None:
    for row, code in enumerate(codes):
        if code >= 0:
            sums = out[code]
            for entry in range(indptr[row], indptr[row + 1]):
                sums[indices[entry]] += data[entry]


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _squares_times(data: Array, indices: Array, indptr: Array, v: Array) -> Array:
    out = np.empty(len(indptr) - 1, dtype=np.float32)
    for row in range(len(out)):
        total = np.float32(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry] * data[entry] * v[indices[entry]]
        out[row] = total
    return out


@cache
def _multiplier(width: int) -> Callable[..., None]:
    """Compile a product for one width, so that a row's sums can stay in the registers."""

    @njit(cache=True, nogil=True, fastmath={"contract"})
    def multiply(data: Array, indices: Array, indptr: Array, flat: Array, out: Array) -> None:
        sums, step = np.empty(width, dtype=np.float32), np.uint64(width)
        for row in range(len(out)):
            sums[:] = 0
            at, stop = np.int64(indptr[row]), np.int64(indptr[row + 1])
            while at + 4 <= stop:
                a, b, c, d = data[at], data[at + 1], data[at + 2], data[at + 3]
                h, i = indices[at] * step, indices[at + 1] * step
                j, m = indices[at + 2] * step, indices[at + 3] * step
                for k in range(step):
                    sums[k] += (a * flat[h + k] + b * flat[i + k]) + (
                        c * flat[j + k] + d * flat[m + k]
                    )
                at += 4
            for last in range(at, stop):
                for k in range(step):
                    sums[k] += data[last] * flat[indices[last] * step + k]
            for k in range(out.shape[1]):
                out[row, k] = sums[k]

    return multiply


def _times(X: Matrix, weights: Array) -> Array:
    """Return X·weights; for a large sparse X and few classes, twice as fast and on threads."""
    n_classes = weights.shape[1]
    if not sp.issparse(X) or X.nnz < _LARGE or n_classes > 32:
        return X @ weights
    padded = np.zeros((len(weights), n_classes + -n_classes % 8), dtype=np.float32)
    padded[:, :n_classes] = weights
    out, multiply = np.empty((X.shape[0], n_classes), np.float32), _multiplier(padded.shape[1])

    def fill(rows: slice) -> None:
        multiply(X.data, *structure(X, rows), padded.ravel(), out[rows])

    thread_map(fill, row_ranges(X.indptr))
    return out


class Profiles:
    """Scores of classes by their profiles, given each row's class in `codes`, or -1.

    A class's profile is the sum of its rows, scaled to a total of 1. A pattern's weight is its
    value in that profile over its mean size in all the profiles.

    Attributes
    ----------
    weights
        As patterns × classes.
    own
        Each row's own part in the score of its class.
    """

    def __init__(self, X: Matrix, codes: Array, n_classes: int) -> None:
        self._codes = codes
        if sp.issparse(X):
            parts = X.data, *structure(X)
            sums = np.zeros((n_classes, X.shape[1]), dtype=np.float32)
            _sum_classes(*parts, codes, sums)
        else:
            sums = np.equal.outer(range(n_classes), codes).astype(np.float32) @ X
        sizes = abs(sums)
        totals = np.maximum(sizes.sum(axis=1), 1e-6)
        rarity = 1 / ((1 / totals) @ sizes / n_classes + _PRIOR / totals.mean())
        sums /= totals[:, None]
        self.weights = np.multiply(sums.T, rarity[:, None], out=sizes.reshape(sums.T.shape))
        if sp.issparse(X):
            self.own = _squares_times(*parts, rarity)
        else:
            self.own = np.einsum("ij,ij,j->i", X, X, rarity)
        self.own *= (codes >= 0) / totals[codes]

    def scale(self, factor: float) -> None:
        """Multiply all scores by `factor`."""
        self.weights *= factor
        self.own *= factor

    def score(self, patterns: Matrix, rows: Array | slice) -> Array:
        """Score these rows, whose `patterns` are given, each without its part in a profile."""
        scores = _times(patterns, self.weights)
        scores[np.arange(len(scores)), self._codes[rows]] -= self.own[rows]
        return scores
