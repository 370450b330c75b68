"""An index of dense rows: k-means cells, of which a query reads the nearest few.

Rows are rounded to integers small enough that float32 arithmetic on them is exact. BLAS then gives
the same bits whatever its number of threads and whatever else is in the batch.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from scipy import sparse

from skseed._typing import Array, Matrix
from skseed.numerics.neighbors._ranking import empty_heaps, make_key, offer, positions_of
from skseed.numerics.threads import slices, thread_map

#: About how many rows a query reads. The search is exact up to this many.
BUDGET = 5000
_MIN_PROBES = 4
# A dot product of rounded unit rows stays below 2**24, as does each of its partial sums.
_SCALE = 3900
_TILE = 512
_BLOCK = 4096


class Cells:
    """`rows`, rounded and grouped by their nearest centre."""

    def __init__(self, rows: Array, rng: np.random.Generator) -> None:
        self.rows = rows
        self.exact = len(rows) <= BUDGET
        centres = _rounded(rows[:1]) if self.exact else _k_means(rows, math.isqrt(len(rows)), rng)
        used, cells = np.unique(_nearest_centre(rows, centres), return_inverse=True)
        self.centres = centres[used]
        self.order = np.argsort(cells, kind="stable")
        self.starts = np.append(0, np.cumsum(np.bincount(cells)))
        self.rounded = np.empty(rows.shape, np.int16)
        self.squares = np.empty(len(rows), np.int64)
        for tile in slices(0, len(rows), _TILE):
            self.rounded[tile] = rounded = _rounded(rows[self.order[tile]])
            self.squares[tile] = _squares(rounded)

    @staticmethod
    def convert(X: Matrix) -> Array:
        return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float32)

    @staticmethod
    def for_blocks(function: Callable[[Array], None], which: Array) -> None:
        size = min(_BLOCK, max(_TILE, -(-len(which) // 2)))
        thread_map(function, [which[block] for block in slices(0, len(which), size)])

    def shortlist(self, queries: Array, salts: Array, k: int, effort: int) -> Array:
        """Return rows that are likely to include each query's `k` nearest, padded with -1."""
        queries = _rounded(queries)
        heaps = empty_heaps(len(queries), k + 8)
        budget = BUDGET * effort
        for cell, asking in enumerate(self._askers(queries, salts, budget)):
            tiles = slices(self.starts[cell], self.starts[cell + 1], _TILE)
            for number, tile in enumerate(tiles if len(asking) else []):
                # Near copies can fill a cell of any size, so the salt picks a part of it.
                readers = asking[(salts[asking] + number) % len(tiles) * _TILE < budget]
                dots = queries[readers] @ self.rounded[tile].astype(np.float32).T
                _offer_nearest(dots, self.squares[tile], self.order[tile], readers, salts, heaps)
        return positions_of(heaps, salts)

    def _askers(self, queries: Array, salts: Array, budget: int) -> list[Array]:
        """Return, for each cell, the queries that read it."""
        cells = np.arange(len(self.centres))
        n_probes = max(_MIN_PROBES, budget * len(cells) // len(self.rows))
        heaps = empty_heaps(len(queries), n_probes)
        dots = queries @ self.centres.T
        _offer_nearest(dots, _squares(self.centres), cells, np.arange(len(queries)), salts, heaps)
        probes = positions_of(heaps, salts).ravel()
        order = np.argsort(probes)
        return np.split(order // heaps.shape[1], np.searchsorted(probes[order], cells))[1:]

    def similarities(self, queries: Array, candidates: Array) -> Array:
        """Return the dot product of each query with each of its candidates."""
        out = np.zeros(candidates.shape, np.float32)
        _dots(queries, self.rows, candidates, out)
        return out


def _rounded(rows: Array) -> Array:
    return np.rint(rows * np.float32(_SCALE))


def _squares(rounded: Array) -> Array:
    return np.einsum("ij,ij->i", rounded, rounded).astype(np.int64)


def _nearest_centre(rows: Array, centres: Array) -> Array:
    halves = (_squares(centres) / 2).astype(np.float32)
    tiles = [rows[tile] for tile in slices(0, len(rows), _TILE)]
    cells = thread_map(lambda tile: (_rounded(tile) @ centres.T - halves).argmax(axis=1), tiles)
    return np.concatenate([np.empty(0, np.intp), *cells])


def _k_means(rows: Array, n_cells: int, rng: np.random.Generator) -> Array:
    """Return rough centres of unit length. scikit-learn's depend on the number of threads."""
    sample = rows[rng.choice(len(rows), min(len(rows), 32 * n_cells), replace=False)]
    centres = _rounded(sample[:n_cells])
    ones, positions = np.ones(len(sample), np.float32), np.arange(len(sample))
    for _ in range(4):
        sums = sparse.csr_array((ones, (_nearest_centre(sample, centres), positions))) @ sample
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


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _dots(queries: Array, rows: Array, candidates: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(out.shape[1]):
            row = candidates[i, j]
            if row >= 0:
                total = 0.0
                for column in range(rows.shape[1]):
                    total += np.float64(queries[i, column]) * rows[row, column]
                out[i, j] = total
