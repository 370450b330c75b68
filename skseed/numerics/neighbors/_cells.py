"""An index of rows that are more than a tenth full: k-means cells, of which a query reads a few.

Rows are rounded to integers small enough that float32 arithmetic on them is exact. BLAS then gives
the same bits whatever its number of threads and whatever else is in the batch. Sparse rows
stay sparse, and are spread out a tile at a time.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skseed._typing import Array, Matrix
from skseed.numerics.neighbors._ranking import empty_heaps, make_key, offer, positions_of
from skseed.numerics.threads import slices, structure, thread_map

#: About how many rows a query reads. The search is exact up to this many.
BUDGET = 5000
_MIN_PROBES = 4
# A dot product of rounded unit rows stays below 2**24, as does each of its partial sums.
_SCALE = np.float32(3900)
_TILE = 512
_BLOCK = 4096


class Cells:
    """`rows`, rounded and grouped by their nearest centre."""

    def __init__(self, rows: Matrix, rng: np.random.Generator) -> None:
        self.rows, n_rows = rows, rows.shape[0]
        self.exact = n_rows <= BUDGET
        centres = _rounded(rows[:1]) if self.exact else _k_means(rows, math.isqrt(n_rows), rng)
        used, cells = np.unique(_nearest_centre(rows, centres), return_inverse=True)
        self.centres = centres[used]
        self.order = np.argsort(cells, kind="stable")
        self.starts = np.append(0, np.cumsum(np.bincount(cells)))
        tiles = (_rounded(rows, self.order[tile]) for tile in slices(0, n_rows, _TILE))
        self.squares = np.concatenate([np.empty(0, np.int64), *map(_squares, tiles)])
        if sparse.issparse(rows):
            # Once short rows are padded to length 1, distance ranks as the dot product does.
            lacks = 1 - row_norms(rows, squared=True)[self.order]
            self.squares += np.where(lacks > 1e-4, lacks * _SCALE**2, 0).astype(np.int64)

    @staticmethod
    def for_blocks(function: Callable[[Array], None], which: Array) -> None:
        size = min(_BLOCK, max(_TILE, -(-len(which) // 2)))
        thread_map(function, [which[block] for block in slices(0, len(which), size)])

    def shortlist(self, queries: Matrix, salts: Array, k: int) -> Array:
        """Return rows that are likely to include each query's `k` nearest, padded with -1."""
        queries = _rounded(queries)
        heaps = empty_heaps(len(queries), k + 8)
        for cell, asking in enumerate(self._askers(queries, salts)):
            tiles = slices(self.starts[cell], self.starts[cell + 1], _TILE)
            for number, tile in enumerate(tiles if len(asking) else []):
                # Near copies can fill a cell of any size, so the salt picks a part of it.
                readers = asking[(salts[asking] + number) % len(tiles) * _TILE < BUDGET]
                dots = queries[readers] @ _rounded(self.rows, self.order[tile]).T
                _offer_nearest(dots, self.squares[tile], self.order[tile], readers, salts, heaps)
        return positions_of(heaps, salts)

    def _askers(self, queries: Array, salts: Array) -> list[Array]:
        """Return, for each cell, the queries that read it."""
        cells = np.arange(len(self.centres))
        n_probes = max(_MIN_PROBES, BUDGET * len(cells) // len(self.order))
        heaps = empty_heaps(len(queries), n_probes)
        dots = queries @ self.centres.T
        _offer_nearest(dots, _squares(self.centres), cells, np.arange(len(queries)), salts, heaps)
        probes = positions_of(heaps, salts).ravel()
        order = np.argsort(probes)
        return np.split(order // heaps.shape[1], np.searchsorted(probes[order], cells))[1:]


def _rounded(rows: Matrix, which: Array | slice = slice(None)) -> Array:
    """Return these rows, dense and rounded."""
    if sparse.issparse(rows):
        which = np.arange(*which.indices(rows.shape[0])) if isinstance(which, slice) else which
        scaled = _spread(rows.data, *structure(rows), which, rows.shape[1])
    else:
        scaled = rows[which] * _SCALE
    return np.rint(scaled, out=scaled)


@njit(cache=True, nogil=True)
def _spread(data: Array, indices: Array, indptr: Array, which: Array, width: int) -> Array:
    # SciPy's indexing would take longer than the product with a few queries.
    out = np.zeros((len(which), width), np.float32)
    for i, row in enumerate(which):
        for entry in range(indptr[row], indptr[row + 1]):
            out[i, indices[entry]] = data[entry] * _SCALE
    return out


def _squares(rounded: Array) -> Array:
    return np.einsum("ij,ij->i", rounded, rounded).astype(np.int64)


def _nearest_centre(rows: Matrix, centres: Array) -> Array:
    halves = (_squares(centres) / 2).astype(np.float32)
    cells = thread_map(
        lambda tile: (_rounded(rows, tile) @ centres.T - halves).argmax(axis=1),
        slices(0, rows.shape[0], _TILE),
    )
    return np.concatenate([np.empty(0, np.intp), *cells])


def _k_means(rows: Matrix, n_cells: int, rng: np.random.Generator) -> Array:
    """Return rough centres of unit length. scikit-learn's depend on the number of threads."""
    size = min(rows.shape[0], 32 * n_cells)
    sample = rows[rng.choice(rows.shape[0], size, replace=False)]
    centres, ones = _rounded(sample[:n_cells]), np.ones(size, np.float32)
    for _ in range(4):
        members = sparse.csr_array((ones, (_nearest_centre(sample, centres), np.arange(size))))
        sums = safe_sparse_dot(members, sample, dense_output=True)
        lengths = np.linalg.norm(sums, axis=1)
        centres = _rounded(sums[lengths > 0] / lengths[lengths > 0, None])
    return centres


@njit(cache=True, nogil=True)
def _offer_nearest(
    dots: Array, squares: Array, positions: Array, readers: Array, salts: Array, heaps: Array
) -> None:
    """Rank by distance, which rounding disturbs far less than it does the dot product."""
    for i in range(len(readers)):
        heap, salt = heaps[readers[i]], salts[readers[i]]
        floor = heap[0] >> 32
        for j in range(len(positions)):
            score = 2 * np.int64(dots[i, j]) - squares[j]
            if score >= floor:
                offer(heap, make_key(score, positions[j], salt))
                floor = heap[0] >> 32
