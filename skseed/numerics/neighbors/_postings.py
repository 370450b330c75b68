"""An inverted index of sparse rows that does a bounded amount of work for each query.

A query reads only part of each column: most of those where its own weight is large, and from each
the entries that add most to a dot product. The partial sums pick a shortlist.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.neighbors._ranking import LOW_HALF, empty_heaps, make_key, offer, positions_of
from skseed.numerics.prefetch import prefetch
from skseed.numerics.threads import slices, thread_map

#: The search is exact if comparing all pairs of rows reads no more entries than this.
EXACT_WORK = 250_000_000
# A column this short is read whole, so it need not be sorted.
_SHORT = 16
_BLOCK = 1024


class Postings:
    """The columns of `rows`, each sorted by weight."""

    def __init__(self, rows: Matrix) -> None:
        self.rows = rows
        self.order = np.arange(rows.shape[0])
        columns = rows.tocsc()
        self.starts = columns.indptr.astype(np.int64)
        # An entry has its weight in the high half and its row in the low half.
        self.entries = _fixed_point(columns.data).astype(np.int64)
        self.entries <<= 32
        self.entries |= columns.indices
        lengths = np.diff(self.starts)
        for column in np.flatnonzero(lengths > _SHORT):
            self.entries[self.starts[column] : self.starts[column + 1]].sort()
        self.exact = np.square(lengths, dtype=float).sum() <= EXACT_WORK
        self.budget = rows.nnz if self.exact else _budget(rows.shape[0])

    @staticmethod
    def for_blocks(function: Callable[[Array], None], which: Array) -> None:
        thread_map(function, [which[block] for block in slices(0, len(which), _BLOCK)])

    def shortlist(self, queries: Matrix, salts: Array, k: int) -> Array:
        """Return rows that are likely to include each query's `k` nearest, padded with -1."""
        heaps = empty_heaps(len(salts), k + 16 if self.exact else 3 * k + 48)
        scores = np.zeros(self.rows.shape[0], np.int32)
        columns, weights = queries.indices.astype(np.int64), _fixed_point(queries.data)
        starts, stops = self.starts[columns], self.starts[columns + 1]
        indptr = queries.indptr.astype(np.int64)
        _scan(indptr, starts, stops, weights, salts, self.entries, self.budget, scores, heaps)
        return positions_of(heaps, salts)


def _budget(n_rows: int) -> int:
    """Return how many entries a query reads: more in a small index, which the cache holds."""
    return max(4000, int(280_000 / n_rows ** (1 / 3)))


def _fixed_point(values: Array) -> Array:
    """Scale so that dot products of unit rows fit an int32 and small values do not vanish."""
    return np.copysign(np.ceil(np.abs(values) * 2**15), values).astype(np.int32)


@njit(cache=True, nogil=True)
def _share(weight: int) -> float:
    """A column's claim on the budget. Recall on text rises with the power, up to about four."""
    return float(weight) ** 4


@njit(cache=True, nogil=True)
def _entries_per_share(starts: Array, stops: Array, weights: Array, budget: int) -> float:
    """Divide the budget among columns, passing on what the short ones do not use."""
    rate = 0.0
    while True:
        left, claims = budget, 0.0
        for j in range(len(weights)):
            if stops[j] - starts[j] <= rate * _share(weights[j]):
                left -= stops[j] - starts[j]
            else:
                claims += _share(weights[j])
        if claims == 0 or left / claims <= rate:
            return rate
        rate = left / claims


@njit(cache=True, nogil=True)
def _bisect(entries: Array, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if entries[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _best_spans(
    entries: Array, start: int, stop: int, quota: int, positive: bool, salt: int
) -> tuple[int, int, int, int]:
    """Return two spans that hold a column's `quota` largest entries (smallest, unless `positive`).

    The second span is a part, chosen by the salt, of the entries that tie for last place.
    """
    if quota >= stop - start:
        return start, stop, 0, 0
    level = entries[stop - quota if positive else start + quota - 1] & ~LOW_HALF
    low = _bisect(entries, start, stop, level)
    high = _bisect(entries, low, stop, level | LOW_HALF)
    start, stop = (high, stop) if positive else (start, low)
    quota -= stop - start
    low += (high - low - quota + 1) * salt >> 32
    return start, stop, low, low + quota


@njit(cache=True, nogil=True)
def _offer_best(scored: Array, salt: int, heap: Array) -> None:
    # A histogram of half the scores gives a floor that spares the heap most of the rest.
    tally = np.zeros(1024, np.int32)
    for entry in scored[::2]:
        tally[entry >> 53] += 1
    floor, above = len(tally), 0
    while floor > 0 and above < len(heap):
        floor -= 1
        above += tally[floor]
    for entry in scored:
        if entry >> 53 >= floor:
            offer(heap, make_key(entry >> 32, entry & LOW_HALF, salt))


@njit(cache=True, nogil=True)
def _scan(
    indptr: Array,
    starts: Array,
    stops: Array,
    weights: Array,
    salts: Array,
    entries: Array,
    budget: int,
    scores: Array,
    heaps: Array,
) -> None:
    """Fill each query's heap with the rows of highest partial score. `scores` is left zero."""
    spans = np.empty((len(weights), 4), np.int64)
    scored = np.empty(len(scores) + 1, np.int64)
    for i in range(len(heaps)):
        first, last = indptr[i], indptr[i + 1]
        rate = _entries_per_share(
            starts[first:last], stops[first:last], weights[first:last], budget
        )
        for j in range(first, last):
            quota = int(min(rate * _share(weights[j]), budget)) + _SHORT
            span = _best_spans(entries, starts[j], stops[j], quota, weights[j] > 0, salts[i])
            spans[j, 0], spans[j, 1], spans[j, 2], spans[j, 3] = span
            for position in range(span[0], min(span[1], span[0] + 64), 8):
                prefetch(entries, position)
        for j in range(first, last):
            weight = weights[j]
            for part in (0, 2):
                for entry in entries[spans[j, part] : spans[j, part + 1]]:
                    scores[entry & LOW_HALF] += weight * (entry >> 32)
        count = np.int64(0)
        for j in range(first, last):
            for part in (0, 2):
                for entry in entries[spans[j, part] : spans[j, part + 1]]:
                    row = entry & LOW_HALF
                    score, scores[row] = scores[row], 0
                    scored[count] = np.int64(score) << 32 | row
                    count += score > 0
        _offer_best(scored[:count], salts[i], heaps[i])
