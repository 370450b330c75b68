"""Abney's Greedy Agreement: grow two voting classifiers, one rule at a time, so that they agree.

Where both classifiers answer, let D rows be disagreements and M the fewest rows that one of them
gives to a class. Its error bound δ/(μ − δ) is then D/(M − D), so the cost needs only counts, and
a candidate rule changes them only on the rows that it matches.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from skseed._typing import Array
from skseed.numerics.decision_lists import (
    ABSTAIN,
    Counts,
    Incidence,
    Ranking,
    Rules,
    Run,
    Seeds,
    make_rules,
)

# While there is no bound, pairs are ranked above this by how many rows they lack for one.
_UNBOUNDED = 2.0**48


class Votes:
    """The votes that rules cast on each row, and the label that wins there. A tie abstains."""

    def __init__(self, data: Incidence, n_classes: int) -> None:
        self.data = data
        self.table = np.zeros((data.n_rows, n_classes), dtype=np.int32)
        self.most = np.zeros(data.n_rows, dtype=np.int32)
        self.labels = np.full(data.n_rows, ABSTAIN)

    def cast(self, rules: Rules) -> None:
        """Add one vote from each rule."""
        _cast(*self.data.by_column, *rules, self.table, self.most, self.labels)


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


class _Memory(NamedTuple):
    """What each feature's rules would have changed when they were last scored.

    A feature has `used` entries of `effects` from `slots` on, one for each label: that label,
    rows answered, disagreements removed, and rows that both would newly answer, in all and in
    disagreement. `drift` counts the changes to
    its rows since. Together they bound a rule's cost without a look at those rows.
    """

    slots: Array
    used: Array
    effects: Array
    drift: Array

    @classmethod
    def of(cls, data: Incidence, n_classes: int) -> "_Memory":
        slots = data.slots(n_classes)
        used, drift = np.zeros(data.n_columns, np.int32), np.ones(data.n_columns, np.int32)
        return cls(slots, used, np.zeros((slots[-1], 5), np.int32), drift)


def first_rules(data: Incidence, views: tuple[Array, Array], seeds: Seeds) -> Rules:
    """Return the seed rules, and rules drawn from the seeds for what each view lacks.

    A view gets the strongest rule for each class it has no seed rule for, and for each labelled
    row the strongest rule that matches it.
    """
    counts, rules = Counts(data, seeds.n_classes), seeds.rules
    counts.update(seeds.labels(data))
    counts.total[seeds.rules.columns] = 0
    for view in views:
        columns = np.flatnonzero(view & (counts.total > 0))
        strength = Ranking(1.0, seeds.n_classes).strength(counts, columns)
        columns = columns[np.lexsort((-data.frequency[columns], -strength))]
        ranked = make_rules(columns, counts.label[columns])
        labels, firsts = np.unique(ranked.labels, return_index=True)
        seeded = seeds.rules.within(view).labels
        right = (seeds.given != ABSTAIN) & (data.apply(ranked) == seeds.given)
        chosen = np.union1d(firsts[~np.isin(labels, seeded)], data.first_match(ranked)[right])
        rules = rules.extend(ranked.take(chosen))
    return rules


class _Pair:
    """The two classifiers, kept current at a cost that follows the rows of each new rule."""

    def __init__(self, data: Incidence, views: tuple[Array, Array], n_classes: int) -> None:
        self.data, self.views, self.n_classes = data, views, n_classes
        self.sides = [Votes(data, n_classes) for _ in views]
        self.tally = self._count(slice(None))
        self._candidates = [np.flatnonzero(view & (data.frequency > 0)) for view in views]
        self._memory = _Memory.of(data, n_classes)

    def _count(self, rows: Array | slice) -> Tally:
        return Tally.of(self.sides[0].labels[rows], self.sides[1].labels[rows], self.n_classes)

    def add(self, rules: Rules, rows: Array) -> None:
        """Give each view its share of `rules`, which match no rows but `rows`."""
        before = self._count(rows)
        for side, view in zip(self.sides, self.views, strict=True):
            side.cast(rules.within(view))
        changes: Any = zip(self.tally, before, self._count(rows), strict=True)
        self.tally = Tally._make(total - old + new for total, old, new in changes)
        _note_changes(*self.data.by_column, *self.data.by_row, rules.columns, self._memory.drift)

    def cheapest(self, side: int, least_gain: float) -> Rules | None:
        """Return the rule for one view that lowers the cost most, if by more than `least_gain`."""
        own, other = self.sides[side], self.sides[1 - side]
        column, label = _cheapest(
            *self.data.by_column,
            self._candidates[side],
            *self._memory,
            least_gain,
            own.table,
            own.most,
            own.labels,
            other.labels,
            self.tally.swapped() if side else self.tally,
        )
        return make_rules([column], [label]) if column >= 0 else None


def greedy_agreement(
    data: Incidence, views: tuple[Array, Array], seeds: Seeds, tol: float, max_iter: float
) -> Run:
    """Extend the views in turn until neither can lower the cost by more than `tol` a row.

    Each entry of the run's `rules` holds only what that round added.
    """
    run, pair = Run.of(data.n_rows), _Pair(data, views, seeds.n_classes)
    together, least_gain = Votes(data, seeds.n_classes), tol * data.n_rows
    rules, rows, turn, n_rules = first_rules(data, views, seeds), np.arange(data.n_rows), 0, 0
    while True:
        pair.add(rules, rows)
        together.cast(rules)
        run.rules.append(rules)
        n_rules += len(rules.columns)
        labels = np.where(seeds.given[rows] == ABSTAIN, together.labels[rows], seeds.given[rows])
        run.amend(rows, labels, n_rules=n_rules, **pair.tally.figures())
        for side in (1 - turn, turn):
            if found := pair.cheapest(side, least_gain):
                break
        if found is None:
            run.stop_reason = "no_improvement"
        if found is None or len(run.history) > max_iter:
            return run
        turn, rules, rows = side, found, data.rows_with(found.columns[0])


@njit(cache=True, nogil=True, inline="always")
def _after_vote(votes: int, most: int, winner: int, label: int) -> int:
    """Return a row's winner once `label`, which has `votes` there, gets one more."""
    return label if votes == most else ABSTAIN if votes + 1 == most else winner


@njit(cache=True, nogil=True)
def _cast(
    starts: Array,
    rows: Array,
    columns: Array,
    labels: Array,
    table: Array,
    most: Array,
    winners: Array,
) -> None:
    for i, label in enumerate(labels):
        for row in rows[starts[columns[i]] : starts[columns[i] + 1]]:
            winners[row] = _after_vote(table[row, label], most[row], winners[row], label)
            table[row, label] += 1
            most[row] = max(most[row], table[row, label])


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


@njit(cache=True, nogil=True)
def _cheapest(
    starts: Array,
    rows: Array,
    candidates: Array,
    slots: Array,
    used: Array,
    effects: Array,
    drift: Array,
    least_gain: float,
    table: Array,
    most: Array,
    winners: Array,
    other: Array,
    tally: Tally,
) -> tuple[int, int]:
    """Return the rule that lowers the cost most, or -1. Ties go to the earlier candidate.

    The other classifier must give a rule's label to at least one of the rows that it matches.
    """
    n_rows, answered, other_answered, disagreed, sizes, other_sizes = tally
    best = _cost(n_rows, answered, other_answered, disagreed, sizes, other_sizes)
    if best < _UNBOUNDED:
        best -= least_gain
    best_column = best_label = -1
    rarest, other_rarest = sizes.argmin(), other_sizes.argmin()
    new_sizes, new_others = sizes.copy(), other_sizes.copy()
    supported = np.zeros(len(sizes) + 1, dtype=np.bool_)  # The last entry takes the abstentions.

    for column in candidates:
        start, stop, slack = starts[column], starts[column + 1], 2 * drift[column]
        # A change may have brought a label that has no entry yet.
        hopeful = best >= _UNBOUNDED or (slack > 0 and used[column] < len(sizes))
        for slot in range(slots[column], slots[column] + used[column]):
            label, fewest = effects[slot, 0], max(disagreed - effects[slot, 2] - slack, 0)
            # The rarest class grows only by the rows that it is given.
            size = sizes[rarest] + (effects[slot, 3] + slack) * (label == rarest)
            grown = effects[slot, 3] if label == other_rarest else effects[slot, 4]
            other_size = other_sizes[other_rarest] + grown + slack
            # With an error bound above 1, it pays to answer less.
            hoped = answered + effects[slot, 1] + (slack if size >= 2 * fewest else -slack)
            own = _one_way(n_rows, hoped, fewest, size)
            other_way = _one_way(n_rows, other_answered, fewest, other_size)
            hopeful |= own + other_way < 2 * best
        if not hopeful:
            continue
        used[column] = drift[column] = 0
        for entry in range(start, stop):
            supported[other[rows[entry]]] = True
        for label in range(len(sizes)):
            if not supported[label]:
                continue
            supported[label] = False
            for k in range(len(sizes)):
                new_sizes[k], new_others[k] = sizes[k], other_sizes[k]
            more, fewer, gained, disputed = 0, 0, 0, 0
            for entry in range(start, stop):
                row = rows[entry]
                old, theirs = winners[row], other[row]
                new = _after_vote(table[row, label], most[row], old, label)
                if new == old:
                    continue
                # A vote either settles a tie for `label`, or makes one.
                step = 1 if old == ABSTAIN else -1
                more += step
                if theirs != ABSTAIN:
                    fewer -= step * (theirs != max(old, new))
                    gained += step > 0
                    disputed += step > 0 and theirs != label
                    new_sizes[max(old, new)] += step
                    new_others[theirs] += step
            slot = slots[column] + used[column]
            for i, effect in enumerate((label, more, fewer, gained, disputed)):
                effects[slot, i] = effect
            used[column] += 1
            now_answered, now_disagreed = answered + more, disagreed - fewer
            cost = _cost(n_rows, now_answered, other_answered, now_disagreed, new_sizes, new_others)
            if cost < best:
                best, best_column, best_label = cost, column, label
    return best_column, best_label
