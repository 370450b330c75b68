"""The rounds of Yarowsky's algorithm, of its variants, and of co-training with decision lists."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from skseed._typing import Array
from skseed.numerics.decision_lists import (
    ABSTAIN,
    Counts,
    DecisionList,
    Incidence,
    Ranking,
    Rules,
    Run,
    Seeds,
    agreement,
    heaviest,
    make_rules,
    select_frequent,
    select_strong,
    strongest_first,
)
from skseed.numerics.rule_smoothing import ListPropagator, SmoothedRules, Smoother

MAX_ROUNDS = 500


class Schedule(NamedTuple):
    """Which rules a round keeps. Without `rules_per_round`, all that are strong enough."""

    ranking: Ranking
    threshold: float
    rules_per_round: int | None
    max_iter: int

    def decision_list(self, counts: Counts, seeds: Rules, number: int) -> tuple[Rules, Array, bool]:
        """Return round `number`'s list, its strengths, and whether caution held a rule back."""
        if self.rules_per_round is None:
            columns, held_back = select_strong(counts, self.ranking, self.threshold), False
        else:
            quota = self.rules_per_round * number
            columns, held_back = select_frequent(counts, self.threshold, quota)
        return *strongest_first(*self.ranking.rate(counts, columns, seeds)), held_back


class _Settling:
    """Notices when labels come back, after which further rounds can only repeat themselves."""

    def __init__(self) -> None:
        self._seen: list[bytes] = []

    def verdict(self, labels: Array, held_back: bool) -> str | None:
        if held_back:
            self._seen.clear()
            return None
        digest = xxh3_128_digest(labels.data)
        if digest in self._seen:
            return "converged" if digest == self._seen[-1] else "cycle"
        self._seen.append(digest)
        return None


def _start(data: Incidence, seeds: Seeds) -> Run:
    run = Run.of(data.n_rows)
    run.record(seeds.labels(data), seeds.rules)
    return run


def _finish(run: Run, counts: Counts, seeds: Seeds, ranking: Ranking) -> tuple[Run, Counts]:
    """Add the last round: a list of every feature that the labels reach, with no threshold."""
    counts.update(run.labels)
    rules, _ = strongest_first(*ranking.rate(counts, np.flatnonzero(counts.total), seeds.rules))
    run.record(seeds.impose(counts.data.apply(rules)), rules)
    return run, counts


def _self_train(
    data: Incidence,
    seeds: Seeds,
    schedule: Schedule,
    score: Callable[[Rules, Counts, Array], Array] | None = None,
) -> tuple[Run, Counts]:
    """Label the rows that each round's list matches: as it says, or with their best `score`."""
    run, counts, settling = _start(data, seeds), Counts(data, seeds.n_classes), _Settling()
    seeded = run.labels
    for number in range(1, schedule.max_iter + 1):
        counts.update(run.labels)
        rules, _, held_back = schedule.decision_list(counts, seeds.rules, number)
        labels = seeds.impose(data.apply(rules))
        if score:
            free = (labels != ABSTAIN) & (seeded == ABSTAIN)
            labels = np.where(free, score(rules, counts, labels).argmax(axis=1), labels)
        run.record(labels, rules)
        if verdict := settling.verdict(labels, held_back):
            run.stop_reason = verdict
            break
    return run, counts


def yarowsky(data: Incidence, seeds: Seeds, schedule: Schedule) -> tuple[Run, Counts]:
    """Relabel the rows with a list rebuilt each round. Return the run and the last counts."""
    return _finish(*_self_train(data, seeds, schedule), seeds, schedule.ranking)


def propagated_yarowsky(
    data: Incidence, seeds: Seeds, schedule: Schedule, weight: float
) -> tuple[Run, Counts]:
    """Spread each round's list to neighbouring features, and label its rows with their sum."""
    graph, n_seeds = ListPropagator(data, weight), len(seeds.rules.columns)

    def score(rules: Rules, counts: Counts, labels: Array) -> Array:
        return graph.sums(DecisionList.of(rules, counts, schedule.ranking, n_seeds))

    return _finish(*_self_train(data, seeds, schedule, score), seeds, schedule.ranking)


def voting_yarowsky(
    data: Incidence, seeds: Seeds, schedule: Schedule, weight: float
) -> tuple[Run, SmoothedRules]:
    """Let each round's list choose the rows to label, and all the features vote on their labels."""
    smoother = Smoother(data, seeds.n_classes, weight)
    run, _ = _self_train(data, seeds, schedule, lambda rules, counts, labels: smoother.sums(labels))
    model = SmoothedRules(seeds.rules, smoother.leanings(run.labels))
    run.record(seeds.impose(heaviest(model.weights(data))), model.describe()[0])
    return run, model


def co_train(
    data: Incidence, views: tuple[Array, Array], seeds: Seeds, schedule: Schedule
) -> tuple[Run, Counts]:
    """Let each view's list label the rows for the other's. `views` are masks of the columns."""
    run, settling = _start(data, seeds), _Settling()
    sides = [
        (Counts(data.within(view), seeds.n_classes), seeds.rules.within(view)) for view in views
    ]
    # The view with fewer seed rules has more to learn, so it goes first.
    sides.sort(key=lambda side: len(side[1].columns))
    lesson = run.labels
    for number in range(1, schedule.max_iter + 1):
        held_back, lists, strengths, answers = False, [], [], []
        for counts, seed_rules in sides:
            counts.update(lesson)
            rules, strength, more = schedule.decision_list(counts, seed_rules, number)
            held_back |= more
            lists.append(rules)
            strengths.append(strength)
            answers.append(data.apply(rules))
            lesson = seeds.impose(answers[-1])
        both, _ = strongest_first(lists[0].extend(lists[1]), np.concatenate(strengths))
        run.record(seeds.impose(data.apply(both)), both, agreement=agreement(*answers))
        if verdict := settling.verdict(lesson, held_back):
            run.stop_reason = verdict
            break
    counts = Counts(data.within(views[0] | views[1]), seeds.n_classes)
    return _finish(run, counts, seeds, schedule.ranking)


def append_rules(data: Incidence, seeds: Seeds, schedule: Schedule) -> tuple[Run, Counts]:
    """Abney's variant: append the strongest precise rule that matches a new row, each round."""
    run, counts = _start(data, seeds), Counts(data, seeds.n_classes)
    counts.update(run.labels)
    starts, features = data.by_row
    unmatched = data.first_match(seeds.rules) == ABSTAIN
    # An entry is out of date once its feature's total has grown, and a newer one is queued then.
    queue: list[tuple[float, int, int]] = []

    def offer(columns: Array) -> None:
        columns = columns[counts.hits[columns] / counts.total[columns] > schedule.threshold]
        parts = -schedule.ranking.strength(counts, columns), columns, counts.total[columns]
        for entry in zip(*(part.tolist() for part in parts), strict=True):
            heapq.heappush(queue, entry)

    offer(np.flatnonzero(counts.total))
    columns, labels = seeds.rules.columns.tolist(), seeds.rules.labels.tolist()
    run.stop_reason = "no_rule_left"
    while queue:
        _, column, total = heapq.heappop(queue)
        if total != counts.total[column]:
            continue
        rows = data.rows_with(column)
        if not unmatched[rows].any():
            continue
        if len(run.history) > schedule.max_iter:
            run.stop_reason = "max_iter"
            break
        columns.append(column)
        labels.append(counts.label[column])
        unmatched[rows] = False
        rows = rows[counts.row_labels[rows] == ABSTAIN]
        if len(rows):
            counts.relabel(rows, np.full(len(rows), labels[-1]))
            offer(np.unique(np.concatenate([features[starts[r] : starts[r + 1]] for r in rows])))
        run.amend(rows, counts.row_labels[rows], n_rules=len(columns))
    rules = make_rules(columns, labels)
    run.rules = [rules.take(slice(int(figures["n_rules"]))) for figures in run.history]
    return run, counts
