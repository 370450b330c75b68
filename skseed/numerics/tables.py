"""Products of rows with a *table*: a matrix with a row of a few weights for each of their columns.

A table is in C order and padded with zeros to whole registers. The compiled loops check no
bounds, so tables come from `new_table` or `as_table`, and rows of results are as wide as they.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.lanes import BYTES, add_scaled, load, store
from skseed.numerics.threads import blocks, structure, thread_map

_CACHE_LINE = 64


def new_table(n_rows: int, n_columns: int, dtype: Any = np.float32) -> Array:
    """Return a table of zeros that starts on a cache line, so that its rows straddle fewest."""
    size = np.dtype(dtype).itemsize
    width = n_columns + -n_columns % (BYTES // size)
    memory = np.zeros(n_rows * width + _CACHE_LINE // size, dtype)
    start = -memory.__array_interface__["data"][0] % _CACHE_LINE // size
    return memory[start : start + n_rows * width].reshape(n_rows, width)


def as_table(weights: Array) -> Array:
    """Return a copy of `weights` as a table."""
    table = new_table(len(weights), weights.shape[1], weights.dtype)
    table[:, : weights.shape[1]] = weights
    return table


@njit(cache=True, nogil=True, forceinline=True)
def add_product(
    data: Array, indices: Array, start: int, stop: int, table: Array, out: Array, row: int
) -> None:
    """Add to a `row` of `out` the product with `table` of the entries from `start` to `stop`."""
    width, lanes = table.shape[1], BYTES // table.itemsize
    entries, column = range(np.uintp(start), np.uintp(stop)), 0
    while column + lanes < width:
        at = row * width + column
        left, right = load(out, at), load(out, at + lanes)
        for entry in entries:
            x, source = data[entry], np.intp(indices[entry]) * width + column
            left = add_scaled(left, x, load(table, source))
            right = add_scaled(right, x, load(table, source + lanes))
        store(out, at, left)
        store(out, at + lanes, right)
        column += 2 * lanes
    if column < width:
        last = load(out, row * width + column)
        for entry in entries:
            source = np.intp(indices[entry]) * width + column
            last = add_scaled(last, data[entry], load(table, source))
        store(out, row * width + column, last)


@njit(cache=True, nogil=True, forceinline=True)
def add_outer(
    data: Array, indices: Array, start: int, stop: int, steps: Array, row: int, table: Array
) -> None:
    """Add a `row` of `steps`, times each entry from `start` to `stop`, to that entry's weights."""
    width = table.shape[1]
    for column in range(0, width, BYTES // table.itemsize):
        step = load(steps, row * width + column)
        for entry in range(np.uintp(start), np.uintp(stop)):
            at = np.intp(indices[entry]) * width + column
            store(table, at, add_scaled(load(table, at), data[entry], step))


@njit(cache=True, nogil=True)
def _add_products(data: Array, indices: Array, indptr: Array, table: Array, out: Array) -> None:
    for row in range(len(out)):
        add_product(data, indices, indptr[row], indptr[row + 1], table, out, row)


@njit(cache=True, nogil=True)
def _add_outers(data: Array, indices: Array, indptr: Array, steps: Array, table: Array) -> None:
    for row in range(len(steps)):
        add_outer(data, indices, indptr[row], indptr[row + 1], steps, row, table)


def times(X: Matrix, table: Array) -> Array:
    """Return X·table for dense or CSR `X`, as a table."""
    out = new_table(X.shape[0], table.shape[1], table.dtype)

    def fill(rows: slice) -> None:
        if sp.issparse(X):
            _add_products(X.data, *structure(X, rows), table, out[rows])
        else:
            out[rows] = X[rows] @ table

    thread_map(fill, blocks(len(out), X.size * table.shape[1]))
    return out


def transposed_times(X: Matrix, table: Array) -> Array:
    """Return Xᵀ·table, as a table."""

    def share(rows: slice) -> Array:
        if not sp.issparse(X):
            return X[rows].T @ table[rows]
        out = new_table(X.shape[1], table.shape[1], table.dtype)
        _add_outers(X.data, *structure(X, rows), table[rows], out)
        return out

    # Each share is as large as the result, so there are two at most.
    total, *others = thread_map(share, blocks(len(table), X.size * table.shape[1], most=2))
    for other in others:
        total += other
    return total
