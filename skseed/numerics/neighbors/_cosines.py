"""The exact similarities of queries to their candidates, for either way of storing rows."""

import numpy as np
from numba import njit
from scipy import sparse

from skseed._typing import Array, Matrix
from skseed.numerics.prefetch import prefetch
from skseed.numerics.threads import structure


def cosines_of(queries: Matrix, rows: Matrix, candidates: Array) -> Array:
    """Return the dot product of each query with each of its `candidates` among the `rows`."""
    out = np.zeros(candidates.shape, np.float32)
    if sparse.issparse(rows):
        asking, indexed = ((X.data, *structure(X)) for X in (queries, rows))
        _sparse_dots(asking, indexed, candidates, np.zeros(rows.shape[1], np.float32), out)
    else:
        _dense_dots(queries, rows, candidates, out)
    return out


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _dense_dots(queries: Array, rows: Array, candidates: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(out.shape[1]):
            row = candidates[i, j]
            if row >= 0:
                total = 0.0
                for column in range(rows.shape[1]):
                    total += np.float64(queries[i, column]) * rows[row, column]
                out[i, j] = total


@njit(cache=True, nogil=True)
def _sparse_dots(
    queries: tuple[Array, ...],
    rows: tuple[Array, ...],
    candidates: Array,
    spread: Array,
    out: Array,
) -> None:
    query_data, query_indices, query_indptr = queries
    data, indices, indptr = rows
    for i in range(len(out)):
        for p in range(query_indptr[i], query_indptr[i + 1]):
            spread[query_indices[p]] = query_data[p]
        for j in range(out.shape[1]):
            # Waiting for scattered rows would otherwise take most of the time on large input.
            if j + 16 < out.shape[1]:
                prefetch(indptr, candidates[i, j + 16])
            if j + 8 < out.shape[1] and candidates[i, j + 8] >= 0:
                start = np.int64(indptr[candidates[i, j + 8]])
                for position in (start, start + 16):
                    prefetch(indices, position)
                    prefetch(data, position)
            row = candidates[i, j]
            if row >= 0:
                total = 0.0
                for p in range(indptr[row], indptr[row + 1]):
                    total += np.float64(data[p]) * spread[indices[p]]
                out[i, j] = total
        for p in range(query_indptr[i], query_indptr[i + 1]):
            spread[query_indices[p]] = 0
