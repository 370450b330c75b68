"""Set equal rows aside before a search, and put them back among its results."""

import numpy as np
from numba import njit
from scipy import sparse

from skseed._typing import Array, Matrix, Scalar
from skseed.numerics.neighbors._ranking import no_neighbors


@njit(cache=True, nogil=True)
def _scramble(value: Scalar) -> Scalar:
    """Return 63 well-mixed bits."""
    bits = np.uint64(value)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))


@njit(cache=True, nogil=True)
def _hash_entry(column: int, value: float, resolution: float) -> int:
    return _scramble(((np.int64(column) + 1) << 32) + np.int64(np.rint(value * resolution)))


@njit(cache=True, nogil=True)
def _hash_sparse(indptr: Array, indices: Array, data: Array, resolution: float, out: Array) -> None:
    for i in range(len(out)):
        for p in range(indptr[i], indptr[i + 1]):
            out[i] ^= _hash_entry(indices[p], data[p], resolution)


@njit(cache=True, nogil=True)
def _hash_dense(rows: Array, resolution: float, out: Array) -> None:
    for i in range(len(out)):
        total = 0
        for column in range(rows.shape[1]):
            total ^= _hash_entry(column, rows[i, column], resolution) * (rows[i, column] != 0)
        out[i] = total


def hash_rows(rows: Matrix, resolution: float) -> Array:
    """Hash each row's values, rounded to multiples of 1 / `resolution`. An empty row gives 0."""
    hashes = np.zeros(rows.shape[0], np.int64)
    if sparse.issparse(rows):
        _hash_sparse(rows.indptr, rows.indices, rows.data, resolution, hashes)
    else:
        _hash_dense(rows, resolution, hashes)
    return hashes


class Copies:
    """The groups of equal rows that are not empty, numbered in order of first appearance."""

    def __init__(self, rows: Matrix, rng: np.random.Generator) -> None:
        hashes = hash_rows(rows, 2.0**30)
        filled = np.flatnonzero(hashes)
        _, firsts, groups = np.unique(hashes[filled], return_index=True, return_inverse=True)
        self.firsts, groups = np.unique(filled[firsts][groups], return_inverse=True)
        # Shuffled, so that the links within a group say nothing of the order of the rows.
        self.members = filled[np.argsort(groups << 32 | rng.permutation(len(groups)))]
        self.starts = np.append(0, np.cumsum(np.bincount(groups)))

    def expand_graph(self, found: tuple[Array, Array], n_rows: int, k: int) -> tuple[Array, Array]:
        """Turn the nearest groups of each group into the `k` nearest other rows of each row."""
        out = no_neighbors(n_rows, k)
        _expand_graph(self.members, self.starts, *found, *out)
        return out

    def expand_queries(self, found: tuple[Array, Array], salts: Array) -> tuple[Array, Array]:
        """Turn the nearest groups of each query into as many nearest rows."""
        out = no_neighbors(*found[0].shape)
        _expand_queries(self.members, self.starts, salts, *found, *out)
        return out


@njit(cache=True, nogil=True)
def _take(
    group: Array,
    first: int,
    size: int,
    cosine: Scalar,
    count: Scalar,
    indices: Array,
    cosines: Array,
) -> Scalar:
    """Fill free places with members of `group`, from the `size` that begin at `first` and wrap.

    The first of them is always taken, so copies that each begin at the next one form a ring and
    stay connected. The rest are scattered, which keeps paths short and makes no row a hub.
    """
    taken = min(size, len(indices) - count)
    for j in range(taken):
        low, high = j * size // taken, (j + 1) * size // taken
        offset = low + _scramble(first * taken + j) % (high - low) if j else 0
        indices[count + j] = group[(first + offset) % len(group)]
        cosines[count + j] = cosine
    return count + taken


@njit(cache=True, nogil=True)
def _expand_graph(
    members: Array, starts: Array, near: Array, values: Array, indices: Array, cosines: Array
) -> None:
    for own in range(len(near)):
        copies = members[starts[own] : starts[own + 1]]
        for place in range(len(copies)):
            row = copies[place]
            out = indices[row], cosines[row]
            count = _take(copies, place + 1, len(copies) - 1, np.float32(1), np.int64(0), *out)
            first = _scramble(row) >> 32
            for j in range(near.shape[1]):
                if near[own, j] >= 0 and near[own, j] != own:
                    group = members[starts[near[own, j]] : starts[near[own, j] + 1]]
                    count = _take(group, first, len(group), values[own, j], count, *out)


@njit(cache=True, nogil=True)
def _expand_queries(
    members: Array,
    starts: Array,
    salts: Array,
    near: Array,
    values: Array,
    indices: Array,
    cosines: Array,
) -> None:
    for i in range(len(near)):
        count = np.int64(0)
        for j in range(near.shape[1]):
            if near[i, j] >= 0:
                group = members[starts[near[i, j]] : starts[near[i, j] + 1]]
                count = _take(
                    group, salts[i], len(group), values[i, j], count, indices[i], cosines[i]
                )
