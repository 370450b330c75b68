"""Read rows of instance, pattern and count."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from skseed.project import _limits
from skseed.project._names import fold, tidy
from skseed.project._reading import Source, name_of, read_table

_NAMES = {
    "instance": ("instance", "instances", "entity"),
    "pattern": ("pattern", "patterns", "context", "feature"),
    "count": ("count", "counts", "frequency", "freq", "weight"),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
_COUNT = re.compile(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
# "1.200" is a thousand times larger in some countries than in others.
_MAYBE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")


def read_pairs(source: Source, header: bool | None = None, **reading: Any) -> pd.DataFrame:
    """Return the columns `instance`, `pattern` and `count`. The file may have no header."""
    where, options = name_of(source), {"lines": False, "most_rows": _limits.PAIRS, **reading}
    table = read_table(source, _ROLES, header=False, **options)
    if header is None:
        header = _has_header(table)
    if header:
        table = read_table(source, _ROLES, **options)
    named = {_ROLES[fold(name)]: name for name in reversed(table.columns) if fold(name) in _ROLES}
    if {"instance", "pattern"} <= named.keys() and ("count" in named or table.shape[1] != 3):
        table = table[[named[role] for role in _NAMES if role in named]]
    elif "count" in named and table.shape[1] == 2:
        raise ValueError(f"{where} has counts, but not both an instance and a pattern column.")
    if table.shape[1] not in (2, 3) or table.empty:
        raise ValueError(
            f"{where} must have rows of instance, pattern and optionally count, but it has "
            f"{table.shape[1]} column(s) and {len(table)} row(s)."
        )
    pairs = pd.DataFrame(
        {role: table[name].map(tidy) for role, name in zip(_NAMES, table, strict=False)}
    )
    for role in "instance", "pattern":
        if len(blank := pairs.index[pairs[role] == ""]):
            raise ValueError(f"Row {blank[0]} of {where} has no {role}. Fill it in or delete it.")
    counts = pairs["count"].replace("", "1") if "count" in pairs else pd.Series("1", pairs.index)
    return pairs.assign(count=_as_numbers(counts, where))


def _as_numbers(counts: "pd.Series[str]", where: str) -> "pd.Series[float]":
    typed = counts.unique()
    odd = [count for count in typed if not _COUNT.fullmatch(count)]
    with_point = [count for count in typed if "." in count]
    if not odd and all(map(_MAYBE_THOUSANDS.fullmatch, with_point)):
        odd = with_point
    if odd:
        raise ValueError(
            f"Row {(counts == odd[0]).idxmax()} of {where} has the count {odd[0]!r}. Write a "
            "number that is not negative and has no mark between thousands, as in 1200 or 1.2."
        )
    return counts.astype(float)


def _has_header(table: pd.DataFrame) -> bool:
    rows = table.head(20).to_numpy().tolist()
    if any(len(_ROLES.keys() & map(fold, cells)) >= 2 for cells in rows):
        return True
    return len(rows[0]) == 3 and rows[0][2].strip()[:1].isalpha()


def respell(seeds: Sequence[str], pairs: pd.DataFrame) -> list[str]:
    """Spell each seed as the file does, if exactly one instance differs from it only in case."""
    instances = set(pairs["instance"])

    def spelt(seed: str) -> str:
        if seed in instances:
            return seed
        alike = [name for name in instances if fold(name) == fold(seed)]
        return alike[0] if len(alike) == 1 else seed

    return [*map(spelt, seeds)]
