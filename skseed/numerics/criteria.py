"""What a selection criterion is, and how a batch is picked by any of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skseed._typing import Array
from skseed.numerics.propagation import TIE
from skseed.numerics.rows import EMPTY_KEY

#: A row whose bound beats the best exact goodness by less than this is not solved for.
_SLACK = 5e-8
#: By default a batch up to this size follows every row.
EXACT_BATCH = 32


class Criterion(ABC):
    """The goodness of labelling each row; higher is better.

    A criterion lives for one batch. It never changes the model it was made from.
    """

    #: No row's goodness is lower. Empty rows are given this value.
    floor = 0.0
    #: Whether `values` are only upper bounds, which `exact` refines.
    bounded = False

    @abstractmethod
    def values(self) -> Any:
        """Return every row's goodness, or an upper bound on it. The caller does not change it."""

    def exact(self, rows: Array) -> Array:
        """Return the goodness of these rows."""
        return self.values()[rows]

    @abstractmethod
    def assume(self, row: int) -> None:
        """Go on as if `row` had been labelled as predicted, which keeps a batch diverse."""

    def needs_shortlist(self, n_rows: int, size: int) -> bool:
        """Tell whether a batch of `size` costs too much if it follows all of `n_rows`."""
        return size > EXACT_BATCH

    def shortlist(self, rows: Array, values: Array, size: int) -> Array:
        """Return the positions of the `rows`, of these `values`, that a batch should follow."""
        return np.argsort(-values, kind="stable")[:size]

    def narrowed(self, rows: Array) -> "Criterion":
        """In place of the first `assume`, of `rows[-1]`, return a criterion on `rows` alone.

        It may be approximate. By default it takes no account of the picks.
        """
        return Fixed(self.exact(rows), self.floor)


class Fixed(Criterion):
    """Goodness that earlier picks do not change."""

    def __init__(self, values: Array, floor: float = 0.0) -> None:
        self._values, self.floor = values, floor

    def values(self) -> Array:
        return self._values

    def assume(self, row: int) -> None:
        pass


def _mean(values: list[Any]) -> Any:
    return sum(values) / len(values) if values[1:] else values[0]


class Mean(Criterion):
    """The mean of one or more criteria, each given with the candidates' rows in its model."""

    def __init__(self, members: Sequence[tuple[Criterion, Array]]) -> None:
        self._members = members
        self.floor = min(criterion.floor for criterion, _ in members)
        self.bounded = any(criterion.bounded for criterion, _ in members)

    def values(self) -> Any:
        return _mean([c.values()[own] for c, own in self._members])

    def exact(self, rows: Array) -> Array:
        return _mean([c.exact(own[rows]) for c, own in self._members])

    def assume(self, row: int) -> None:
        for criterion, own in self._members:
            criterion.assume(int(own[row]))

    def needs_shortlist(self, n_rows: int, size: int) -> bool:
        return self._members[0][0].needs_shortlist(n_rows, size)

    def shortlist(self, rows: Array, values: Array, size: int) -> Array:
        first, own = self._members[0]
        return first.shortlist(own[rows], values, size)

    def narrowed(self, rows: Array) -> Criterion:
        narrowed = [criterion.narrowed(own[rows]) for criterion, own in self._members]
        return Mean([(c, np.arange(len(rows))) for c in narrowed]) if narrowed[1:] else narrowed[0]


def top_two_gap(*columns: Array) -> Array:
    """Return the largest column's lead over the second at each place; 0 for a tie."""
    best, second = np.maximum(*columns[:2]), np.minimum(*columns[:2])
    for column in columns[2:]:
        np.maximum(second, np.minimum(best, column), out=second)
        np.maximum(best, column, out=best)
    gap = best - second
    return np.where(gap > TIE * abs(best), gap, 0)


def _ties(values: Any, top: float) -> Any:
    return values >= top - TIE * abs(top)


class Candidates:
    """The rows that a batch may still take, in the order that is due to them.

    Rows equal to an earlier pick wait while different ones remain, and empty rows wait for all
    others. Ties go to the lowest `rank`, by default the position. `available`, `keys` and the
    values may be Dask arrays, of which only what is converted to NumPy leaves the workers.
    """

    def __init__(self, available: Any, keys: Any, rank: Array | None = None) -> None:
        self._left, self._keys, self._rank = available.copy(), keys, rank
        self._due = available & (keys != EMPTY_KEY)

    def best(self, values: Any) -> tuple[int, float]:
        """Return the row that is due with the highest value, and that value."""
        due = np.where(self._due, values, -np.inf)
        if (top := float(due.max())) == -np.inf and not self._due.any():
            filled = self._left & (self._keys != EMPTY_KEY)
            self._due = filled if filled.any() else self._left.copy()
            due = np.where(self._due, values, -np.inf)
            top = float(due.max())
        tied = _ties(due, top)
        if self._rank is None:
            return int(tied.argmax()), top
        rows = np.asarray(np.flatnonzero(tied))
        return int(rows[self._rank[rows].argmin()]), top

    def above(self, values: Any, threshold: float) -> tuple[Array, Array]:
        """Return one row of each kind that is due with a value over `threshold`, and the values."""
        rows = np.asarray(np.flatnonzero(self._due & (values > threshold)))
        if not len(rows):
            return rows, np.empty(0)
        rows = self._one_of_each(rows, np.asarray(self._keys[rows]))
        return rows, np.asarray(values[rows])

    def __len__(self) -> int:
        return len(self._keys)

    def distinct(self) -> Array:
        """Return one row of each kind that is due, in the order in which they win ties."""
        rows = np.flatnonzero(np.asarray(self._due))
        return self._one_of_each(rows, np.asarray(self._keys)[rows])

    def _one_of_each(self, rows: Array, keys: Array) -> Array:
        order = slice(None) if self._rank is None else np.argsort(self._rank[rows])
        return rows[order][~pd.Index(keys[order]).duplicated()]

    def take_all(self, rows: Array) -> None:
        """Remove picked rows."""
        self._left[rows] = False
        self._due &= ~np.isin(self._keys, np.asarray(self._keys[rows]))

    def take(self, row: int) -> bool:
        """Remove a picked row, and return whether it is empty."""
        key = np.asarray(self._keys[row])[()]
        self._left[row] = False
        self._due &= self._keys != key
        return bool(key == EMPTY_KEY)


def _best_exact(criterion: Criterion, candidates: Candidates, values: Any) -> tuple[int, float]:
    best, goodness = candidates.best(values)
    if not criterion.bounded:
        return best, goodness
    # Solve only for rows whose bound could still win, the most promising first.
    goodness = float(criterion.exact(np.array([best]))[0])
    rivals, bounds = candidates.above(values, goodness + _SLACK)
    order = np.argsort(-bounds.round(12), kind="stable")
    size = 1
    while len(order := order[bounds[order] > goodness + _SLACK]):
        rows, order, size = rivals[order[:size]], order[size:], 2 * size
        for row, exact in zip(rows.tolist(), criterion.exact(rows).tolist(), strict=True):
            if exact > goodness + TIE * abs(goodness):
                best, goodness = row, exact
    return best, goodness


def _take_best(criterion: Criterion, candidates: Candidates, values: Any) -> tuple[int, float]:
    row, goodness = _best_exact(criterion, candidates, values)
    return row, criterion.floor if candidates.take(row) else goodness


def _pick(criterion: Criterion, candidates: Candidates, size: int) -> list[tuple[int, float]]:
    picks: list[tuple[int, float]] = []
    for _ in range(size):
        if picks:
            criterion.assume(picks[-1][0])
        picks.append(_take_best(criterion, candidates, criterion.values()))
    return picks


def _pick_from_shortlist(
    criterion: Criterion, candidates: Candidates, size: int
) -> list[tuple[int, float]]:
    """Pick the best row, then follow only a shortlist. Copies and empty rows make up the rest."""
    values = criterion.values()
    picks = [_take_best(criterion, candidates, values)]
    rows, at_first = candidates.distinct(), np.asarray(values)
    rows = rows[np.sort(criterion.shortlist(rows, at_first[rows], size))]
    narrowed, place = criterion.narrowed(np.append(rows, picks[0][0])), len(rows)
    closed = np.zeros(len(rows) + 1)
    for count in range(min(size - 1, len(rows))):
        if count:
            narrowed.assume(place)
        closed[place] = -np.inf
        values = narrowed.values() + closed
        place = int(_ties(values, values.max()).argmax())
        picks.append((int(rows[place]), float(values[place])))
    if len(picks) < size:
        candidates.take_all(np.array([row for row, _ in picks]))
        picks += _pick(Fixed(at_first, criterion.floor), candidates, size - len(picks))
    return picks


def pick_batch(criterion: Criterion, candidates: Candidates, size: int) -> tuple[Array, Array]:
    """Return `size` rows and their goodness, in the order picked."""
    shortlisted = criterion.needs_shortlist(len(candidates), size)
    picks = (_pick_from_shortlist if shortlisted else _pick)(criterion, candidates, size)
    return np.array([row for row, _ in picks], np.intp), np.array([value for _, value in picks])
