"""Compiled products with a CSR matrix whose rows are scaled: Z = diag(scale)·X."""

import numpy as np
from numba import njit

from skseed._typing import Array


@njit(cache=True, nogil=True, inline="always")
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


@njit(cache=True, nogil=True, fastmath=False)
def _scale_twice(value: float, scale: float) -> float:
    return scale * value * scale  # in this order, since the square of a scale can overflow


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def there_and_back(data: Array, indices: Array, indptr: Array, scale: Array, v: Array) -> Array:
    """Return ZᵀZv, using each row of Z twice while it is in the processor's cache."""
    # Side by side, so that reading an entry of v also fetches the entry of the result.
    both = np.zeros((len(v), 2))
    both[:, 0] = v
    for row in range(len(scale)):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += data[entry] * both[indices[entry], 0]
        total = _scale_twice(total, scale[row])
        for entry in range(indptr[row], indptr[row + 1]):
            both[indices[entry], 1] += total * data[entry]
    return both[:, 1]


@njit(cache=True, nogil=True)
def there_and_back_by_four(
    data: Array, indices: Array, indptr: Array, scale: Array, V: Array
) -> Array:
    """Return ZᵀZV for exactly four columns, which costs as much as two one by one."""
    out = np.zeros(V.shape)
    for row in range(len(scale)):
        a = b = c = d = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            x, j = data[entry], indices[entry]
            a, b, c, d = a + x * V[j, 0], b + x * V[j, 1], c + x * V[j, 2], d + x * V[j, 3]
        s = scale[row]
        a, b, c, d = s * a * s, s * b * s, s * c * s, s * d * s
        for entry in range(indptr[row], indptr[row + 1]):
            x, j = data[entry], indices[entry]
            out[j, 0] += x * a
            out[j, 1] += x * b
            out[j, 2] += x * c
            out[j, 3] += x * d
    return out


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
