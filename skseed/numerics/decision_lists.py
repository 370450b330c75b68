"""Count, select and apply: the core that every decision-list learner shares."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix

ABSTAIN = -1
SEED_STRENGTH = 0.9999


class Rules(NamedTuple):
    """Rules "feature, so label". In a decision list the first one that matches decides."""

    columns: Array
    labels: Array

    def take(self, which: Array | slice) -> "Rules":
        """Return the rules that `which` indexes."""
        return Rules(self.columns[which], self.labels[which])

    def within(self, view: Array) -> "Rules":
        """Return the rules on the features in the mask `view`."""
        return self.take(view[self.columns])

    def extend(self, other: "Rules") -> "Rules":
        """Return these rules, followed by the others."""
        return Rules(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


def make_rules(columns: Array | list[int], labels: Array | list[int]) -> Rules:
    """Return rules in the compact form in which a list is kept for every round."""
    return Rules(np.asarray(columns, dtype=np.int32), np.asarray(labels, dtype=np.int32))


class Seeds(NamedTuple):
    """The seed rules, and the label given to each row (-1 for none)."""

    rules: Rules
    given: Array
    n_classes: int

    def impose(self, labels: Array) -> Array:
        """Return `labels`, overruled by the given ones."""
        return np.where(self.given == ABSTAIN, labels, self.given)

    def labels(self, data: "Incidence") -> Array:
        """Return the label that the seeds give each row, -1 for none."""
        return self.impose(data.apply(self.rules))


@dataclass
class Run:
    """What a learner did: each round's rules and figures, its last labels, and why it stopped."""

    labels: Array
    rules: list[Rules] = field(default_factory=list)
    history: list[dict[str, float]] = field(default_factory=list)
    stop_reason: str = "max_iter"
    n_labelled: Any = 0

    @classmethod
    def of(cls, n_rows: int) -> "Run":
        """Return a run with no round yet."""
        return cls(np.full(n_rows, ABSTAIN))

    def record(self, labels: Array, rules: Rules | None = None, **figures: float) -> None:
        """Add a round that left these labels."""
        if rules is not None:
            self.rules.append(rules)
            figures = {"n_rules": len(rules.columns), **figures}
        self.n_labelled = np.count_nonzero(labels != ABSTAIN)
        self._note(np.count_nonzero(labels != self.labels), figures)
        self.labels = labels

    def amend(self, rows: Array, labels: Array, **figures: float) -> None:
        """Add a round that touched only `rows`, at a cost that follows their number."""
        old, self.labels[rows] = self.labels[rows], labels
        self.n_labelled += np.count_nonzero(old == ABSTAIN) - np.count_nonzero(labels == ABSTAIN)
        self._note(np.count_nonzero(old != labels), figures)

    def _note(self, n_changed: Any, figures: dict[str, float]) -> None:
        coverage = self.n_labelled / len(self.labels)
        self.history.append({"coverage": coverage, "n_changed": n_changed, **figures})


class Incidence:
    """Which features each row has, and which rows have each feature."""

    def __init__(self, X: Matrix) -> None:
        X = sp.csr_array(X)
        # One index type, so that each kernel is compiled once.
        self.by_row = X.indptr.astype(np.int64), X.indices.astype(np.int32)
        self.matrix = sp.csr_array((np.ones(X.nnz, dtype=bool), X.indices, X.indptr), X.shape)
        transposed = self.matrix.tocsc()
        self.by_column = transposed.indptr.astype(np.int64), transposed.indices.astype(np.int32)
        self.n_rows, self.n_columns = X.shape
        self.frequency = np.diff(self.by_column[0])

    def rows_with(self, column: int) -> Array:
        """Return the rows that have a feature."""
        starts, rows = self.by_column
        return rows[starts[column] : starts[column + 1]]

    def slots(self, n_classes: int) -> Array:
        """Lay out a slot for each class that a feature could meet: no more than it has rows."""
        return np.append(0, np.cumsum(np.minimum(self.frequency, n_classes)))

    def within(self, view: Array) -> "Incidence":
        """Return the features in the mask `view` alone, under the same column numbers."""
        kept = self.matrix.copy()
        kept.data = view[kept.indices]
        kept.eliminate_zeros()
        return Incidence(kept)

    def first_match(self, rules: Rules) -> Array:
        """Return the position of the rule that decides each row, -1 where none matches."""
        return _paint(*self.by_column, rules.columns, np.arange(len(rules.columns)), self.n_rows)

    def apply(self, rules: Rules) -> Array:
        """Return the label that a decision list gives each row, -1 where it abstains."""
        return _paint(*self.by_column, rules.columns, rules.labels.astype(np.int64), self.n_rows)


class Counts:
    """How many rows of each class have each feature, kept current as labels change.

    `label` is a feature's commonest class, `hits` that class's count, and `total` the count of all.
    """

    def __init__(self, data: Incidence, n_classes: int) -> None:
        self.data, self.n_classes = data, n_classes
        starts = data.slots(n_classes)
        self._slots = starts, np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.int32)
        self.label, self.hits, self.total = np.zeros((3, data.n_columns), dtype=np.int32)
        self.row_labels = np.full(data.n_rows, ABSTAIN)

    def relabel(self, rows: Array, labels: Array) -> None:
        """Give `rows` new labels, at a cost that follows their features alone."""
        changes = rows.astype(np.int64), self.row_labels[rows], labels.astype(np.int64)
        _move(*self.data.by_row, *changes, *self._slots, self.label, self.hits, self.total)
        self.row_labels[rows] = labels

    def update(self, labels: Array) -> int:
        """Count under a new label for every row, and return how many changed."""
        rows = np.flatnonzero(labels != self.row_labels)
        self.relabel(rows, labels[rows])
        return len(rows)

    def table(self, columns: Array) -> Matrix:
        """Return the counts of some features as a sparse matrix, with a column for each class."""
        starts, classes, counts = self._slots
        table = sp.csr_array((counts, classes, starts), (self.data.n_columns, self.n_classes))
        table = table[columns]
        table.eliminate_zeros()
        return table


class Ranking(NamedTuple):
    """Rule strength: (hits + alpha) / (total + alpha * outcomes).

    With an outcome for each class this is the smoothed precision. With two, the label and the
    rest, its log-odds are the smoothed log-likelihood ratio.
    """

    alpha: float
    outcomes: int

    def strength(self, counts: Counts, columns: Array) -> Array:
        """Return the strength of the best rule on each of `columns`."""
        hits, total = counts.hits[columns], counts.total[columns]
        return (hits + self.alpha) / (total + self.alpha * self.outcomes)

    def rate(self, counts: Counts, columns: Array, seeds: Rules) -> tuple[Rules, Array]:
        """Return the seeds and the best rule on each other one of `columns`, with strengths.

        Here the seeds count as infinitely strong: a feature in over a thousand rows can pass
        their nominal strength, and must not overrule them for that.
        """
        learnt = np.ones(counts.data.n_columns, dtype=bool)
        learnt[seeds.columns] = False
        columns = columns[learnt[columns]]
        strengths = np.full(len(seeds.columns), np.inf), self.strength(counts, columns)
        return seeds.extend(make_rules(columns, counts.label[columns])), np.concatenate(strengths)


def strongest_first(rules: Rules, strengths: Array) -> tuple[Rules, Array]:
    """Sort rules into a decision list. Equally strong ones keep their order."""
    order = np.argsort(-strengths, kind="stable")
    return rules.take(order), strengths[order]


class DecisionList(NamedTuple):
    """A finished list, with the counts behind each rule. Its first `n_seeds` rules are seeds."""

    rules: Rules
    strengths: Array
    counts: Matrix
    n_seeds: int
    alpha: float

    @classmethod
    def of(cls, rules: Rules, counts: Counts, ranking: Ranking, n_seeds: int) -> "DecisionList":
        """Rate `rules` by the counts that they were learnt from."""
        strengths = ranking.strength(counts, rules.columns)
        strengths[:n_seeds] = SEED_STRENGTH
        return cls(rules, strengths, counts.table(rules.columns), n_seeds, ranking.alpha)

    def distributions(self, positions: Array | None = None) -> Array:
        """Return the smoothed class distribution of the rules at `positions`, or of all."""
        positions = np.arange(len(self.strengths)) if positions is None else positions
        shares = self.counts[positions].toarray() + self.alpha
        shares /= shares.sum(axis=1, keepdims=True)
        seeds = positions < self.n_seeds
        shares[seeds] = seed_weights(self.rules.labels[positions[seeds]], shares.shape[1])
        return shares

    def weights(self, data: Incidence) -> Array:
        """Return the distribution of each row's deciding rule; zeros if it has none."""
        match = data.first_match(self.rules)
        weights = np.zeros((data.n_rows, self.counts.shape[1]))
        weights[match != ABSTAIN] = self.distributions(match[match != ABSTAIN])
        return weights

    def describe(self) -> tuple[Rules, dict[str, Array]]:
        """Return the rules in order, and figures on each."""
        return self.rules, {"strength": self.strengths, "count": self.counts.sum(axis=1)}


def seed_weights(labels: Array, n_classes: int) -> Array:
    """Return the class distributions of seed rules with these labels."""
    rest = (1 - SEED_STRENGTH) / max(n_classes - 1, 1)
    return np.where(labels[:, None] == np.arange(n_classes), SEED_STRENGTH, rest)


def heaviest(weights: Array) -> Array:
    """Return each row's class of largest weight, -1 where all are zero."""
    return np.where(weights.any(axis=1), weights.argmax(axis=1), ABSTAIN)


def agreement(first: Array, second: Array) -> float:
    """Return how often two labellings agree where neither abstains; NaN if that is nowhere."""
    both = (first != ABSTAIN) & (second != ABSTAIN)
    n_both = np.count_nonzero(both)
    return np.count_nonzero(both & (first == second)) / n_both if n_both else np.nan


def select_strong(counts: Counts, ranking: Ranking, threshold: float) -> Array:
    """Return the features whose best rule is stronger than `threshold`."""
    seen = np.flatnonzero(counts.total)
    return seen[ranking.strength(counts, seen) > threshold]


def select_frequent(counts: Counts, threshold: float, quota: int) -> tuple[Array, bool]:
    """Return each class's `quota` most counted features of unsmoothed precision over `threshold`.

    Also say whether the quota left any out. Ties go to the lower column.
    """
    summary = counts.label, counts.hits, counts.total
    return _select_frequent(*summary, counts.n_classes, float(threshold), quota)


@njit(cache=True, nogil=True)
def _paint(starts: Array, rows: Array, columns: Array, values: Array, n_rows: int) -> Array:
    """Give each row the value of the first of `columns` that it has."""
    painted = np.full(n_rows, ABSTAIN)
    for position in range(len(columns) - 1, -1, -1):
        column, value = columns[position], values[position]
        for entry in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
            painted[np.uint64(rows[entry])] = value
    return painted


@njit(cache=True, nogil=True)
def _move(
    starts: Array,
    columns: Array,
    rows: Array,
    old: Array,
    new: Array,
    slots: Array,
    slot_class: Array,
    slot_count: Array,
    label: Array,
    hits: Array,
    total: Array,
) -> None:
    for i, row in enumerate(rows):
        for column in columns[starts[row] : starts[row + 1]]:
            first, last = slots[column], slots[column + 1]
            target = -1
            for slot in range(first, last):
                if slot_count[slot] and slot_class[slot] == old[i]:
                    slot_count[slot] -= 1
                # The slot that holds the new class, or else a free one.
                if slot_class[slot] == new[i] if slot_count[slot] else target < 0:
                    target = slot
            if new[i] != ABSTAIN:
                slot_class[target] = new[i]
                slot_count[target] += 1
            best, most, seen = 0, 0, 0
            for slot in range(first, last):
                count = slot_count[slot]
                seen += count
                if count > most or (count == most and slot_class[slot] < best):
                    best, most = slot_class[slot], count
            label[column], hits[column], total[column] = best, most, seen


@njit(cache=True, nogil=True)
def _select_frequent(
    label: Array, hits: Array, total: Array, n_classes: int, threshold: float, quota: int
) -> tuple[Array, bool]:
    passed: Array = np.empty(len(total), dtype=np.int64)
    n_passed = largest = 0
    for column in range(len(total)):
        passed[n_passed] = column
        n_passed += hits[column] / max(total[column], 1) > threshold
        largest = max(largest, total[column])
    # A counting sort, most counted first.
    place = np.zeros(largest + 2, dtype=np.int64)
    for column in passed[:n_passed]:
        place[largest - total[column] + 1] += 1
    for i in range(largest):
        place[i + 1] += place[i]
    ordered: Array = np.empty(n_passed, dtype=np.int64)
    for column in passed[:n_passed]:
        ordered[place[largest - total[column]]] = column
        place[largest - total[column]] += 1
    taken = np.zeros(n_classes, dtype=np.int64)
    n_kept = 0
    for column in ordered:
        if taken[label[column]] < quota:
            taken[label[column]] += 1
            passed[n_kept] = column
            n_kept += 1
    return passed[:n_kept], n_kept < n_passed
