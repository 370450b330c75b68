"""Read seeds that come as labelled rows, as rules, or as both."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skseed._typing import Array
from skseed.estimators._columns import Columns
from skseed.estimators._labels import Labels, read_labels, read_seeds
from skseed.estimators._suggest import listed
from skseed.numerics.decision_lists import ABSTAIN, Incidence, Seeds, make_rules


def read_rule_seeds(
    data: Incidence, columns: Columns, y: Any, seed_rules: Any, missing_label: Any
) -> tuple[Array, Seeds]:
    """Return the classes that `y` and the rules name, and both kinds of seed in their terms."""
    seed_rules = {} if seed_rules is None else seed_rules
    if not isinstance(seed_rules, Mapping):
        raise ValueError(f"seed_rules must be a dict of feature: label, not {seed_rules!r}.")
    if y is None and not seed_rules:
        raise ValueError(
            "fit requires y to be passed, but the target y is None. Pass it, or set seed_rules."
        )
    if seed_rules:
        given = read_labels(np.full(data.n_rows, None) if y is None else y, missing_label)
    else:
        given = read_seeds(data.matrix, y, missing_label)
    if len(given.codes) != data.n_rows:
        raise ValueError(f"X has {data.n_rows:,} rows, but y has {len(given.codes):,} labels.")

    keys = list(seed_rules)
    labels = np.fromiter(seed_rules.values(), dtype=object, count=len(keys))
    named = read_labels(np.concatenate([labels, given.classes]), missing_label, warn=False)
    codes, recode = np.split(named.codes, [len(keys)])
    if blank := [keys[i] for i in np.flatnonzero(codes == ABSTAIN)]:
        raise ValueError(
            f"The seed rule for {listed(blank)} has the label that marks unlabelled rows. "
            "If that is a class, set missing_label=None."
        )
    rules = make_rules(columns.find(keys, "seed_rules"), codes)
    seeds = Seeds(rules, np.append(recode, ABSTAIN)[given.codes], len(named.classes))
    _check_coverage(data, seeds, keys)
    _check_consistency(data, seeds, keys, Labels(named.classes, seeds.given))
    _, firsts = np.unique(rules.columns, return_index=True)
    return named.classes, seeds._replace(rules=rules.take(np.sort(firsts)))


def _check_coverage(data: Incidence, seeds: Seeds, keys: list[Any]) -> None:
    if idle := [keys[i] for i in np.flatnonzero(data.frequency[seeds.rules.columns] == 0)]:
        raise ValueError(
            f"The seed rule for {listed(idle)} covers no row of X. Remove it, or choose a "
            "feature that occurs."
        )
    rows = np.flatnonzero(seeds.given != ABSTAIN)
    if not keys and not np.diff(data.by_row[0])[rows].any():
        raise ValueError(
            f"The seeds cover no row: the labelled rows {listed(rows.tolist())} have no feature. "
            "Label rows that have some."
        )


def _check_consistency(data: Incidence, seeds: Seeds, keys: list[Any], given: Labels) -> None:
    """Refuse a rule that the other seeds overrule. One that only has exceptions may stay."""
    match, names = data.first_match(seeds.rules), given.classes.tolist()
    said = [f"{key!r}: {names[code]!r}" for key, code in zip(keys, seeds.rules.labels, strict=True)]
    for position, (column, label) in enumerate(zip(*seeds.rules, strict=True)):
        rows = data.rows_with(column)
        if not (seeds.rules.labels[match[rows]] == label).any():
            raise ValueError(
                f"The seed rules {said[match[rows[0]]]} and {said[position]} contradict each "
                "other wherever the second matches. Remove one, or list the narrower first."
            )
        rows = rows[(given.codes[rows] != ABSTAIN) & (match[rows] == position)]
        against = rows[given.codes[rows] != label]
        if 2 * len(against) > len(rows):
            raise ValueError(
                f"The seed rule {said[position]} contradicts most labelled rows that it matches: "
                f"{listed(against.tolist())}. Row {against[0]} is labelled "
                f"{names[given.codes[against[0]]]!r}. Remove the rule, or correct the labels."
            )
