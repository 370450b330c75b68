"""Compiled products with a CSR matrix whose rows are scaled: Z = diag(scale)·X."""

import numpy as np
from numba import njit

from skseed._typing import Array
from skseed.numerics.tables import add_outer, add_product


@njit(cache=True, nogil=True, forceinline=True)
def _dot(data: Array, indices: Array, start: np.uint64, stop: np.uint64, vector: Array) -> float:
    # Four sums, because one would wait for each addition before it could start the next.
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    a = b = c = d = 0.0
    while start + four <= stop:
        a += data[start] * vector[indices[start]]
        b += data[start + one] * vector[indices[start + one]]
        c += data[start + two] * vector[indices[start + two]]
        d += data[start + three] * vector[indices[start + three]]
        start += four
    for entry in range(start, stop):
        a += data[entry] * vector[indices[entry]]
    return (a + b) + (c + d)


@njit(cache=True, nogil=True)
def project(data: Array, indices: Array, indptr: Array, scale: Array, v: Array, out: Array) -> None:
    """Write Zv into `out`."""
    for row in range(len(scale)):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        out[row] = scale[row] * _dot(data, indices, start, stop, v)


@njit(cache=True, nogil=True)
def project_pair(
    data: Array, indices: Array, indptr: Array, scale: Array, pair: Array, out: Array
) -> None:
    """Write the product of Z with the two columns of `pair` into those of `out`."""
    one, two, flat = np.uint64(1), np.uint64(2), pair.ravel()
    for row in range(len(scale)):
        at, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        a = b = c = d = 0.0
        while at + two <= stop:
            i, j = two * indices[at], two * indices[at + one]
            a, b = a + data[at] * flat[i], b + data[at] * flat[i + one]
            c, d = c + data[at + one] * flat[j], d + data[at + one] * flat[j + one]
            at += two
        if at < stop:
            a, b = a + data[at] * pair[indices[at], 0], b + data[at] * pair[indices[at], 1]
        out[row, 0], out[row, 1] = scale[row] * (a + c), scale[row] * (b + d)


@njit(cache=True, nogil=True, fastmath=False)
def _scale_twice(value: float, scale: float) -> float:
    return scale * value * scale  # in this order, since the square of a scale can overflow


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def there_and_back(data: Array, indices: Array, indptr: Array, scale: Array, v: Array) -> Array:
    """Return ZᵀZv, using each row of Z twice while it is in the processor's cache."""
    # Side by side, so that reading an entry of v also fetches the entry of the result.
    both = np.zeros((len(v), 2))
    for column in range(len(v)):  # assigning a slice would take two seconds to compile
        both[column, 0] = v[column]
    for row in range(len(scale)):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry] * both[indices[entry], 0]
        total = _scale_twice(total, scale[row])
        for entry in range(indptr[row], indptr[row + 1]):
            both[indices[entry], 1] += total * data[entry]
    return both[:, 1]


@njit(cache=True, nogil=True)
def table_there_and_back(
    data: Array, indices: Array, indptr: Array, scale: Array, table: Array, out: Array
) -> None:
    """Add ZᵀZ·table to the table `out`. Eight columns cost little more than two one by one."""
    totals = np.zeros((1, table.shape[1]))
    for row in range(len(scale)):
        add_product(data, indices, indptr[row], indptr[row + 1], table, totals, 0)
        for k in range(table.shape[1]):
            totals[0, k] = _scale_twice(totals[0, k], scale[row])
        add_outer(data, indices, indptr[row], indptr[row + 1], totals, 0, out)
        for k in range(table.shape[1]):
            totals[0, k] = 0


@njit(cache=True, nogil=True)
def gram_forms(
    data: Array, indices: Array, indptr: Array, by_column: tuple[Array, Array, Array], width: int
) -> Array:
    """Return the part of zᵀZᵀZz, for each row z, that comes from some columns of Z.

    Here the data are Z's own. ZᵀZ is made a row at a time and never stored, at a cost of the sum
    of the rows' squared lengths.
    """
    values, rows, starts = by_column
    out, gram_row = np.zeros(len(indptr) - 1), np.zeros(width)
    for column in range(len(starts) - 1):
        members = range(starts[column], starts[column + 1])
        for i in members:
            for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
                gram_row[indices[entry]] += values[i] * data[entry]
        for i in members:
            start, stop = np.uint64(indptr[rows[i]]), np.uint64(indptr[rows[i] + 1])
            out[rows[i]] += values[i] * _dot(data, indices, start, stop, gram_row)
        for i in members:
            for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
                gram_row[indices[entry]] = 0
    return out
