"""What a selection criterion is, and the one loop that picks a batch by any of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from skseed._typing import Array
from skseed.numerics.propagation import TIE
from skseed.numerics.rows import EMPTY_KEY

#: A row whose bound beats the best exact goodness by less than this is not solved for.
_SLACK = 5e-8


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


class Fixed(Criterion):
    """Goodness that earlier picks do not change."""

    def __init__(self, values: Array, floor: float = 0.0) -> None:
        self._values, self.floor = values, floor

    def values(self) -> Array:
        return self._values

    def assume(self, row: int) -> None:
        pass


class Mean(Criterion):
    """The mean of one or more criteria, each given with the candidates' rows in its model."""

    def __init__(self, members: Sequence[tuple[Criterion, Array]]) -> None:
        self._members = members
        self.floor = min(criterion.floor for criterion, _ in members)
        self.bounded = any(criterion.bounded for criterion, _ in members)

    def values(self) -> Any:
        return sum(c.values()[own] for c, own in self._members) / len(self._members)

    def exact(self, rows: Array) -> Array:
        return np.mean([c.exact(own[rows]) for c, own in self._members], axis=0)

    def assume(self, row: int) -> None:
        for criterion, own in self._members:
            criterion.assume(int(own[row]))


def top_two_gap(*columns: Array) -> Array:
    """Return the largest column's lead over the second at each place; 0 for a tie."""
    best, second = np.maximum(*columns[:2]), np.minimum(*columns[:2])
    for column in columns[2:]:
        np.maximum(second, np.minimum(best, column), out=second)
        np.maximum(best, column, out=best)
    gap = best - second
    return np.where(gap > TIE * abs(best), gap, 0)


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
        tied = due >= top - TIE * abs(top)
        if self._rank is None:
            return int(tied.argmax()), top
        rows = np.asarray(np.flatnonzero(tied))
        return int(rows[self._rank[rows].argmin()]), top

    def above(self, values: Any, threshold: float) -> tuple[Array, Array]:
        """Return one row of each kind that is due with a value over `threshold`, and the values."""
        rows = np.asarray(np.flatnonzero(self._due & (values > threshold)))
        if not len(rows):
            return rows, np.empty(0)
        if self._rank is not None:
            rows = rows[np.argsort(self._rank[rows])]
        rows = rows[np.sort(np.unique(np.asarray(self._keys[rows]), return_index=True)[1])]
        return rows, np.asarray(values[rows])

    def take(self, row: int) -> bool:
        """Remove a picked row, and return whether it is empty."""
        key = np.asarray(self._keys[row])[()]
        self._left[row] = False
        self._due &= self._keys != key
        return bool(key == EMPTY_KEY)


def _best_exact(criterion: Criterion, candidates: Candidates) -> tuple[int, float]:
    values = criterion.values()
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


def pick_batch(criterion: Criterion, candidates: Candidates, size: int) -> tuple[Array, Array]:
    """Return `size` rows and their goodness, in the order picked."""
    rows, goodness = np.empty(size, dtype=np.intp), np.empty(size)
    for i in range(size):
        if i:
            criterion.assume(int(rows[i - 1]))
        row, value = _best_exact(criterion, candidates)
        rows[i], goodness[i] = row, criterion.floor if candidates.take(row) else value
    return rows, goodness
