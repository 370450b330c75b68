"""The cost of a pair of voting classifiers, and the search for the rule that lowers it most.

Where both classifiers answer, let D rows be disagreements and M the fewest rows that one of them
gives to a class. Its error bound δ/(μ − δ) is then D/(M − D), so the cost needs only counts, and
a candidate rule changes them only on the rows that it matches.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from skseed._typing import Array
from skseed.numerics.decision_lists import ABSTAIN, Incidence

# While there is no bound, pairs are ranked above this by how many rows they lack for one.
_UNBOUNDED = 2.0**48
# A vote settles a tie, or makes one where the classifiers agreed or differed. Such rows are counted
# by the other classifier's label; those where they differed are also counted by this one's.
_SETTLED, _AGREED, _DIFFERED, _OURS = range(4)


class Tally(NamedTuple):
    """All that the cost of a pair depends on."""

    n_rows: int
    answered: int
    other_answered: int
    disagreed: int
    sizes: Array
    other_sizes: Array

    @classmethod
    def of(cls, labels: Array, other: Array, n_classes: int) -> "Tally":
        """Count two labellings. Class sizes are over the rows that both label."""
        return cls(len(labels), *_tally(labels, other, n_classes))

    def swapped(self) -> "Tally":
        """Return the same counts from the other classifier's side."""
        n_rows, answered, other_answered, disagreed, sizes, other_sizes = self
        return Tally(n_rows, other_answered, answered, disagreed, other_sizes, sizes)

    def figures(self) -> dict[str, float]:
        """Return the agreement, μ, and the cost and the bound δ/(μ − δ) averaged over the pair."""
        both, smallest = int(self.sizes.sum()), (int(self.sizes.min()), int(self.other_sizes.min()))
        bounded = min(smallest) > self.disagreed
        bounds = (self.disagreed / (size - self.disagreed) for size in smallest)
        return {
            "agreement": 1 - self.disagreed / both if both else np.nan,
            "minority": min(smallest) / both if both else np.nan,
            "cost": _cost(*self) if bounded else np.inf,
            "error_bound": sum(bounds) / 2 if bounded else np.inf,
        }


class Memory(NamedTuple):
    """What each feature's rules would have changed when they were last scored.

    A feature has `used` entries of `effects` from `slots` on, one for each label: that label,
    rows answered, disagreements removed, and rows that both would newly answer, in all and in
    disagreement. `drift` counts the changes to its rows since. Together they bound a rule's cost
    without a look at those rows.
    """

    slots: Array
    used: Array
    effects: Array
    drift: Array

    @classmethod
    def of(cls, data: Incidence, n_classes: int) -> "Memory":
        slots = data.slots(n_classes)
        used, drift = np.zeros(data.n_columns, np.int32), np.ones(data.n_columns, np.int32)
        return cls(slots, used, np.zeros((slots[-1], 5), np.int32), drift)

    def note(self, data: Incidence, columns: Array) -> None:
        """Record that rules on these features were added."""
        _note_changes(*data.by_column, *data.by_row, columns, self.drift)


@njit(cache=True, nogil=True)
def _tally(labels: Array, other: Array, n_classes: int) -> tuple[int, int, int, Array, Array]:
    answered = other_answered = disagreed = 0
    sizes, other_sizes = np.zeros(n_classes, np.int64), np.zeros(n_classes, np.int64)
    for row in range(len(labels)):
        answered += labels[row] != ABSTAIN
        other_answered += other[row] != ABSTAIN
        if labels[row] != ABSTAIN and other[row] != ABSTAIN:
            disagreed += labels[row] != other[row]
            sizes[labels[row]] += 1
            other_sizes[other[row]] += 1
    return answered, other_answered, disagreed, sizes, other_sizes


@njit(cache=True, nogil=True, inline="always")
def _one_way(n_rows: int, answered: int, disagreed: int, smallest: int) -> float:
    if smallest <= disagreed:
        return _UNBOUNDED
    return disagreed / (smallest - disagreed) * answered + (n_rows - answered)


@njit(cache=True, nogil=True)
def _cost(
    n_rows: int, answered: int, other_answered: int, disagreed: int, sizes: Array, others: Array
) -> float:
    smallest, other_smallest, lacking = n_rows, n_rows, 0
    for k in range(len(sizes)):
        smallest, other_smallest = min(smallest, sizes[k]), min(other_smallest, others[k])
        lacking += max(disagreed + 1 - sizes[k], 0) + max(disagreed + 1 - others[k], 0)
    if lacking:
        return _UNBOUNDED + lacking
    own = _one_way(n_rows, answered, disagreed, smallest)
    return (own + _one_way(n_rows, other_answered, disagreed, other_smallest)) / 2


@njit(cache=True, nogil=True)
def _note_changes(
    starts: Array, rows: Array, row_starts: Array, features: Array, columns: Array, drift: Array
) -> None:
    for column in columns:
        for row in rows[starts[column] : starts[column + 1]]:
            for feature in features[row_starts[row] : row_starts[row + 1]]:
                drift[feature] += 1


@njit(cache=True, nogil=True, forceinline=True)
def _least_cost(
    effects: Array, slot: int, slack: int, tally: Tally, rarest: tuple[Any, Any]
) -> float:
    """Return a floor on the cost after a remembered rule, each of whose effects may be `slack` off.

    It holds for any cost that has a bound. `rarest` is each classifier's smallest class.
    """
    n_rows, answered, other_answered, disagreed, sizes, other_sizes = tally
    label, fewest = effects[slot, 0], max(disagreed - effects[slot, 2] - slack, 0)
    # The rarest class grows only by the rows that it is given.
    size = sizes[rarest[0]] + (effects[slot, 3] + slack) * (label == rarest[0])
    grown = effects[slot, 3] if label == rarest[1] else effects[slot, 4]
    # With an error bound above 1, it pays to answer less.
    hoped = answered + effects[slot, 1] + (slack if size >= 2 * fewest else -slack)
    other_way = _one_way(n_rows, other_answered, fewest, other_sizes[rarest[1]] + grown + slack)
    return (_one_way(n_rows, hoped, fewest, size) + other_way) / 2


@njit(cache=True, nogil=True)
def _count_changes(
    rows: Array, votes: tuple[Array, Array, Array], other: Array, changes: Array, met: Array
) -> None:
    """Count the `rows` that a vote would change, by kind of change, class and the vote's label.

    `met` marks the classes that get counts, the other classifier's and then this one's. In both
    arrays the last class stands for abstention.
    """
    table, most, winners = votes
    for row in rows:
        old, theirs = winners[row], other[row]
        level = most[row] if old == ABSTAIN else most[row] - np.int32(1)
        kind = _SETTLED if old == ABSTAIN else _AGREED if old == theirs else _DIFFERED
        met[0, theirs] = True
        for label in range(table.shape[1]):
            changes[kind, theirs, label] += table[row, label] == level
        if kind == _DIFFERED and theirs != ABSTAIN:
            met[1, old] = True
            for label in range(table.shape[1]):
                changes[_OURS, old, label] += table[row, label] == level


@njit(cache=True, nogil=True, forceinline=True)
def _effects_of(
    label: int, changes: Array, classes: Array, tally: Tally, sizes: Array, other_sizes: Array
) -> tuple[int, int, int, int, int]:
    """Return an entry for `Memory`, and write the new sizes of the `classes` that have changes."""
    gained = lost = fewer = 0
    for k in classes:
        settled, agreed = changes[_SETTLED, k, label], changes[_AGREED, k, label]
        differed = changes[_DIFFERED, k, label]
        sizes[k] = tally.sizes[k] - agreed - changes[_OURS, k, label]
        other_sizes[k] = tally.other_sizes[k] + settled - agreed - differed
        gained, lost, fewer = gained + settled, lost + agreed + differed, fewer + differed
    sizes[label] += gained
    disputed = gained - changes[_SETTLED, label, label]
    alone = changes[_SETTLED, ABSTAIN, label] - changes[_DIFFERED, ABSTAIN, label]
    return label, gained - lost + alone, fewer - disputed, gained, disputed


@njit(cache=True, nogil=True)
def cheapest_rule(
    by_column: tuple[Array, Array],
    candidates: Array,
    memory: Memory,
    least_gain: float,
    votes: tuple[Array, Array, Array],
    other: Array,
    tally: Tally,
) -> tuple[int, int]:
    """Return the rule that lowers the cost most, or -1. Ties go to the earlier candidate.

    The `other` classifier must give a rule's label to at least one of the rows that it matches.
    """
    (starts, rows), (slots, used, effects, drift) = by_column, memory
    n_rows, answered, other_answered, disagreed, sizes, other_sizes = tally
    now = _cost(n_rows, answered, other_answered, disagreed, sizes, other_sizes)
    best, best_column, best_label = now - least_gain if now < _UNBOUNDED else now, -1, -1
    n_classes, n_short, rarest = len(sizes), 0, (sizes.argmin(), other_sizes.argmin())
    for k in range(n_classes):
        n_short += (sizes[k] <= disagreed) + (other_sizes[k] <= disagreed)
    changes = np.zeros((4, n_classes + 1, n_classes), dtype=np.int32)
    met, classes = np.zeros((2, n_classes + 1), dtype=np.bool_), np.empty(n_classes, np.intp)
    new_sizes, new_others = sizes.copy(), other_sizes.copy()

    for column in candidates:
        start, stop, slack = starts[column], starts[column + 1], 2 * drift[column]
        # A change may have brought a label that has no entry yet.
        hopeful = slack > 0 and used[column] < n_classes
        remembered = range(slots[column], slots[column] + used[column])
        if best < _UNBOUNDED:
            for slot in remembered:
                hopeful |= _least_cost(effects, slot, slack, tally, rarest) < best
        else:
            # One disagreement fewer helps every class that is short; one agreement more helps two.
            for slot in remembered:
                gain = n_short * (effects[slot, 2] + slack) + 2 * effects[slot, 3] + slack
                hopeful |= now - gain < best
            hopeful &= now - max(n_short, 2) * (stop - start) < best
        if not hopeful:
            continue

        used[column] = drift[column] = n_met = 0
        _count_changes(rows[start:stop], votes, other, changes, met)
        for k in range(n_classes):
            classes[n_met] = k
            n_met += met[0, k] | met[1, k]
        for label in classes[:n_met]:
            if not met[0, label]:
                continue
            entry = _effects_of(label, changes, classes[:n_met], tally, new_sizes, new_others)
            for i, effect in enumerate(entry):
                effects[slots[column] + used[column], i] = effect
            used[column] += 1
            more, fewer = entry[1:3]
            cost = _cost(
                n_rows, answered + more, other_answered, disagreed - fewer, new_sizes, new_others
            )
            if cost < best:
                best, best_column, best_label = cost, column, label
        for k in classes[:n_met]:
            new_sizes[k], new_others[k] = sizes[k], other_sizes[k]
            changes[:, k], met[:, k] = 0, False
        changes[:, ABSTAIN] = 0
    return best_column, best_label
