"""The forms in which the smoothed model reads a row, all in single precision."""

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.threads import row_ranges, structure, thread_map

#: A centred unit row shorter than this is mostly rounding error, and is not scaled up to length 1.
_TINY = 1e-4
#: Rows that share this many patterns with others, on average, are short or long.
_SHORT_ROWS, _LONG_ROWS = 6, 12
#: A short row counts as if it had this many more patterns that nothing matches.
_UNMATCHED = 10


def to_length(A: Array, length: float) -> Array:
    """Scale the rows of `A` in place."""
    A *= length / np.maximum(np.sqrt(np.einsum("ij,ij->i", A, A)), _TINY)[:, None]
    return A


def unit_rows(X: Matrix, kept: Array | None = None) -> Matrix:
    """Return the rows at length 1, and then only the `kept` columns of them."""
    if sp.issparse(X):
        counts = np.diff(X.indptr)
        starts, counts = X.indptr[:-1][counts > 0], counts[counts > 0]
        # By the largest entry first, or squares could overflow or vanish.
        data = X.data / np.repeat(np.maximum.reduceat(abs(X.data), starts), counts)
        data /= np.repeat(np.sqrt(np.add.reduceat(data * data, starts)), counts)
        unit = sp.csr_array((data.astype(np.float32), X.indices, X.indptr), X.shape)
    else:
        largest = np.maximum(X.max(axis=1), -X.min(axis=1))[:, None]
        unit = np.zeros(X.shape, dtype=np.float32)
        to_length(np.divide(X, largest, out=unit, where=largest > 0, casting="same_kind"), 1)
    return unit if kept is None or len(kept) == X.shape[1] else unit[:, kept]


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _roots(
    data: Array, indices: Array, indptr: Array, places: Array, roots: Array, columns: Array
) -> None:
    for row in range(len(indptr) - 1):
        entries, total = range(indptr[row], indptr[row + 1]), 0.0
        for entry in entries:
            columns[entry] = places[indices[entry]]
        for entry in entries:
            total += abs(data[entry]) if columns[entry] >= 0 else 0.0
        for entry in entries:
            root = np.sqrt(np.float32(abs(data[entry]) / total))
            roots[entry] = np.copysign(root, data[entry]) if columns[entry] >= 0 else 0
            columns[entry] = max(columns[entry], 0)


def pattern_rows(X: Matrix, kept: Array, places: Array) -> Matrix:
    """Return the signed square roots of the `kept` columns, scaled to length 1 in each row.

    Roots give frequent patterns back some weight. `places` has each column's position among the
    kept ones, or -1. In a sparse result an entry of another column is a stored zero.
    """
    if not sp.issparse(X):
        unit = unit_rows(X, kept)
        return np.ascontiguousarray(to_length(np.copysign(np.sqrt(abs(unit)), unit), 1))
    out = np.empty(X.nnz, np.float32), np.empty_like(X.indices)
    thread_map(lambda rows: _roots(X.data, *structure(X, rows), places, *out), row_ranges(X.indptr))
    # A copy, since SciPy merges the stored zeros in place and `X` may be the caller's.
    return sp.csr_array((*out, X.indptr.copy()), (X.shape[0], len(kept)))


class SearchRows:
    """Discount matches on one or two frequent patterns, which short rows often have by chance.

    Attributes
    ----------
    shortness, emphasis
        From 0 if the pool's `unit` rows are long to 1 if short, and the columns' weights.
    """

    def __init__(self, unit: Matrix) -> None:
        self.shortness, self.emphasis = 0.0, np.ones(unit.shape[1], dtype=np.float32)
        if sp.issparse(unit):
            uses = np.bincount(unit.indices, minlength=unit.shape[1])
            length = uses[uses > 1].sum() / max(1, np.count_nonzero(np.diff(unit.indptr)))
            self.shortness = float(np.interp(length, [_SHORT_ROWS, _LONG_ROWS], [1, 0]))
            self.emphasis[:] = (1 + np.log(unit.shape[0] / np.maximum(uses, 1))) ** self.shortness

    def __call__(self, unit: Matrix) -> Matrix:
        if not self.shortness:
            return unit
        parts = unit.data * self.emphasis[unit.indices], unit.indices, unit.indptr
        rows, counts = unit_rows(sp.csr_array(parts, unit.shape)), np.diff(unit.indptr)
        rows.data *= np.repeat(np.sqrt(counts / (counts + _UNMATCHED * self.shortness)), counts)
        return rows


def similarities(found: tuple[Array, Array], width: int) -> Matrix:
    """Return the squared cosines of a neighbour search as a sparse matrix."""
    indices, cosines = found
    starts = np.zeros(len(indices) + 1, dtype=np.int32 if indices.size < 2**31 else np.int64)
    np.cumsum((indices >= 0).sum(axis=1), out=starts[1:])
    parts = cosines[indices >= 0] ** 2, indices[indices >= 0], starts
    return sp.csr_array(parts, (len(indices), width))
