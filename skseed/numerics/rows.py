"""Recognise equal rows by 64-bit keys of their content."""

from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numba import njit
from scipy.spatial import KDTree

from skseed._typing import Array, Matrix
from skseed.numerics.threads import row_ranges, slices, structure, thread_map

#: The key of a row of zeros.
EMPTY_KEY = 0
#: Entries this close, relatively, differ only by single-precision rounding.
_ROUNDING = 1e-6


@njit(cache=True, nogil=True, inline="always")
def _entry_key(column: np.uint64, bits: np.uint64) -> np.uint64:
    # Without its last 16 bits a value nearly always survives another order of arithmetic.
    rounded = (bits + np.uint64(1 << 15)) >> np.uint64(16)
    key = (rounded + column * np.uint64(0x9E3779B97F4A7C15)) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0x94D049BB133111EB)
    return (key ^ (key >> np.uint64(29))) if rounded << np.uint64(17) else np.uint64(0)


@njit(cache=True, nogil=True)
def _sparse_keys(bits: Array, indices: Array, indptr: Array, keys: Array) -> None:
    for row in range(len(keys)):
        key = np.uint64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            key += _entry_key(np.uint64(indices[entry]), bits[entry])
        keys[row] = key


@njit(cache=True, nogil=True)
def _ascending(indices: Array, indptr: Array) -> bool:
    # Count the falls in one sweep, which is quick for short rows too, less those between rows.
    falls, one = 0, np.uintp(1)
    for entry in range(np.uintp(indptr[0]) + one, np.uintp(indptr[-1])):
        falls += indices[entry] <= indices[entry - one]
    for row in range(1, len(indptr) - 1):
        if indptr[0] < indptr[row] < indptr[row + 1]:
            falls -= indices[indptr[row]] <= indices[np.uintp(indptr[row]) - one]
    return falls == 0


@njit(cache=True, nogil=True)
def _repeats(indices: Array, indptr: Array, width: int) -> bool:
    if _ascending(indices, indptr):
        return False
    last_row, repeated = np.full(width, -1, dtype=np.int32), False
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            repeated |= last_row[indices[entry]] == row
            last_row[indices[entry]] = row
    return repeated


def repeats_a_column(X: Matrix) -> bool:
    """Tell whether a row of CSR `X` holds a column twice. SciPy would sort the rows to find out."""
    return any(
        thread_map(lambda rows: _repeats(*structure(X, rows), X.shape[1]), row_ranges(X.indptr))
    )


@njit(cache=True, nogil=True)
def _dense_keys(bits: Array, keys: Array) -> None:
    for row in range(len(keys)):
        key = np.uint64(0)
        for column in range(bits.shape[1]):
            key += _entry_key(np.uint64(column), bits[row, column])
        keys[row] = key


def matrix_keys(X: Matrix, *, distinct_columns: bool = False) -> Array:
    """Return a key for each row that depends on its values alone, not on how they are stored.

    `distinct_columns` promises that no row of a sparse `X` holds a column twice.
    """
    keys = np.empty(X.shape[0], dtype=np.uint64)
    if not sp.issparse(X):

        def fill(rows: slice) -> None:
            _dense_keys(np.ascontiguousarray(X[rows], np.float64).view(np.uint64), keys[rows])

        thread_map(fill, slices(0, len(X), max(1, 2**19 // max(1, X.shape[1]))))
        return keys
    X = X.tocsr()
    if not distinct_columns and repeats_a_column(X):
        X = X.tocoo().tocsr()
    bits = np.ascontiguousarray(X.data, dtype=np.float64).view(np.uint64)
    thread_map(
        lambda rows: _sparse_keys(bits, *structure(X, rows), keys[rows]), row_ranges(X.indptr)
    )
    return keys


@njit(cache=True, nogil=True)
def _match(wanted: Array, groups: Array, n_groups: int, free: Array) -> Array:
    # Chain the free rows of each group in order, then hand them out from the front.
    first, following = np.full(n_groups, -1), np.full(len(groups), -1)
    for row in range(len(groups) - 1, -1, -1):
        if free[row]:
            following[row], first[groups[row]] = first[groups[row]], row
    found = np.full(len(wanted), -1)
    for i, group in enumerate(wanted):
        if group >= 0 and first[group] >= 0:
            found[i] = first[group]
            first[group] = following[found[i]]
    return found


class RowIndex:
    """Rows known by their keys; `groups` numbers the distinct ones in order of appearance."""

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self.groups, distinct = pd.factorize(keys)
        self.distinct = pd.Index(distinct)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def firsts(self) -> Array:
        """The first row of each group."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.groups), prepend=-1))

    def find(self, keys: Array) -> Array:
        """Return the first row with each key, or -1."""
        groups = self.groups if np.array_equal(keys, self.keys) else self.distinct.get_indexer(keys)
        return np.where(groups < 0, -1, self.firsts[groups]) if len(self) else groups

    def match(self, keys: Array, free: Array | None = None) -> Array:
        """Give each key a row of its own among the `free` ones, or -1 when none is left."""
        free = np.ones(len(self), dtype=bool) if free is None else free
        if len(keys) == np.count_nonzero(free) and np.array_equal(keys, self.keys[free]):
            return np.flatnonzero(free)  # as in each round of a loop that drops the taught rows
        return _match(self.distinct.get_indexer(keys), self.groups, len(self.distinct), free)


class NearRows:
    """Find the rows of `X` that equal others up to rounding, which keys can miss."""

    def __init__(self, X: Matrix, rows: Array) -> None:
        self._X, self._rows = X, rows
        self._tree = KDTree(self._sketch(X)[rows], balanced_tree=False)

    @staticmethod
    def _sketch(X: Matrix) -> Array:
        return np.nan_to_num(X @ np.random.default_rng(0).standard_normal((X.shape[1], 3)))

    def find(self, X: Matrix) -> Array:
        """Return, for each row of `X`, a stored row with the same entries, or -1."""
        distance, nearest = self._tree.query(self._sketch(X))
        found = self._rows[np.where(np.isfinite(distance), nearest, 0)]
        ours, theirs = (sp.csr_array(A, dtype=np.float64, copy=True) for A in (self._X[found], X))
        excess = abs(ours - theirs) - _ROUNDING * abs(ours)
        row_of_entry = np.repeat(np.arange(len(found)), np.diff(excess.indptr))
        found[row_of_entry[~(excess.data <= 0)]] = -1
        return found
