"""Abney's Greedy Agreement: grow two voting classifiers, one rule at a time, so that they agree."""

from typing import Any

import numpy as np
from numba import njit

from skseed._typing import Array
from skseed.numerics.cheapest_rule import Memory, Tally, cheapest_rule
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
        self._memory = Memory.of(data, n_classes)

    def _count(self, rows: Array | slice) -> Tally:
        return Tally.of(self.sides[0].labels[rows], self.sides[1].labels[rows], self.n_classes)

    def add(self, rules: Rules, rows: Array) -> None:
        """Give each view its share of `rules`, which match no rows but `rows`."""
        before = self._count(rows)
        for side, view in zip(self.sides, self.views, strict=True):
            side.cast(rules.within(view))
        changes: Any = zip(self.tally, before, self._count(rows), strict=True)
        self.tally = Tally._make(total - old + new for total, old, new in changes)
        self._memory.note(self.data, rules.columns)

    def cheapest(self, side: int, least_gain: float) -> Rules | None:
        """Return the rule for one view that lowers the cost most, if by more than `least_gain`."""
        own, other = self.sides[side], self.sides[1 - side]
        column, label = cheapest_rule(
            self.data.by_column,
            self._candidates[side],
            self._memory,
            least_gain,
            (own.table, own.most, own.labels),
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
            if table[row, label] == most[row]:
                winners[row] = label
            elif table[row, label] + 1 == most[row]:
                winners[row] = ABSTAIN
            table[row, label] += 1
            most[row] = max(most[row], table[row, label])
