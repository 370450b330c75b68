"""Work out which columns of a table hold the text, the ids and the labels."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import pandas as pd

from skseed.project._classes import class_key, unify
from skseed.project._names import COMMON_NAMES, TEXT_NAMES, fold, listing, tidy
from skseed.project._reading import Source, name_of, read_table

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(uu)?id)|.*[a-z](Id|ID)")
_NUMBER = re.compile(r"[-+]?[0-9][0-9.,:/ -]*")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?")
_OFTEN_MISSING = "-1", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"

logger = logging.getLogger(__name__)


class Columns(NamedTuple):
    """The names of a table's columns, and of those with a role."""

    names: list[str]
    text: list[str]
    id: str | None
    label: str | None


class Items(NamedTuple):
    """The rows to label."""

    table: pd.DataFrame
    columns: Columns
    ids: list[str]
    texts: list[str]
    labels: list[str | None]


def read_items(
    source: Source,
    text: str | Sequence[str] = (),
    id: str | None = None,
    label: str | None = None,
    *,
    missing: Collection[str] = (),
    like: Columns | None = None,
    **reading: Any,
) -> Items:
    """Read the rows of a file or a frame.

    A column that is not named is taken from `like` if the table has it, or else inferred. An empty
    `id` or `label` means that there is none. Labels in `missing` count as blank.
    """
    where, text = name_of(source), [text] if isinstance(text, str) else [*text]
    expected = [*text, id, label, *([*like.text, like.id] if like else [])]
    table = read_table(source, [name for name in expected if name], **reading)
    if table.empty:
        raise ValueError(f"There are no rows below the header of {where}.")
    if like and not text and all(find_column(table, name) for name in like.text):
        text = like.text
    if like and like.id and id is None:
        id = find_column(table, like.id)
    if not text:
        _check_header(table, where)
    id = _infer_id(table) if id is None else id and need_column(table, id, where)
    label = (
        find_column(table, "label") if label is None else label and need_column(table, label, where)
    )
    text = [need_column(table, name, where) for name in text] or [
        _infer_text(table.drop(columns=[name for name in {id, label} if name]), where)
    ]
    table = _without_total(table, text, where)
    texts = ["\n".join(cells) for cells in zip(*(table[name] for name in text), strict=True)]
    if blank := [n for n, cell in zip(table.index, texts, strict=True) if not cell.strip()]:
        logger.info("%d row(s) of %s have no text, first row %d.", len(blank), where, blank[0])
    return Items(
        table,
        Columns(table.columns.tolist(), text, id or None, label or None),
        _read_ids(table[id], where) if id else [str(n + 1) for n in range(len(table))],
        texts,
        _read_labels(table, label, missing, where) if label else [None] * len(table),
    )


def find_column(table: pd.DataFrame, name: str) -> str | None:
    return name if name in table else next((c for c in table if fold(c) == fold(name)), None)


def need_column(table: pd.DataFrame, name: str, where: str) -> str:
    """Return the column with this name, or with this number, counted from 1."""
    found = find_column(table, name)
    if found is None and name.isdecimal() and 1 <= int(name) <= table.shape[1]:
        return table.columns[int(name) - 1]
    if found is None:
        raise ValueError(f"There is no column {name!r} in {where}, only {listing(table)}.")
    return found


def predicted_rows(table: pd.DataFrame) -> "pd.Series[bool]":
    """Return which rows of a table that skseed exported hold a prediction, not an answer."""
    source = find_column(table, "source")
    if source is None or find_column(table, "confidence") is None:
        return pd.Series(False, index=table.index)
    return table[source] == "predicted"


def _without_total(table: pd.DataFrame, text: list[str], where: str) -> pd.DataFrame:
    last = table.iloc[-1]
    if len(table) > 1 and _TOTAL.fullmatch(fold(last.iloc[0])) and not tidy("".join(last[text])):
        logger.info("Row %d of %s is a total, and was left out.", last.name, where)
        return table.iloc[:-1]
    return table


def _is_prose(cells: Sequence[str]) -> bool:
    """Tell phrases from names, dates and codes. In unspaced scripts, two letters are a word."""
    filled = [cell[:200] for cell in cells[:1000] if cell.strip()]
    words = sum(
        len(re.findall(r"(?<!\S)[^\W\d]|[\u0e00-\u0eff\u3040-\u9fff]{2}", cell)) for cell in filled
    )
    return words >= 2.5 * len(filled) > 0


def _check_header(table: pd.DataFrame, where: str) -> None:
    names = table.columns.tolist()
    if COMMON_NAMES.isdisjoint(map(fold, names)) and any(
        _NUMBER.fullmatch(name) or _is_prose([name]) for name in names
    ):
        raise ValueError(
            f"The first row of {where} looks like data: {listing(names, 4)}. If it is, use "
            "--no-header; if it is the header, name the text column with --text."
        )


def _infer_text(table: pd.DataFrame, where: str) -> str:
    if (exact := find_column(table, "text")) or table.shape[1] == 1:
        return exact or table.columns[0]
    prose = [name for name in table if _is_prose(table[name].tolist())]
    named = [name for name in table if fold(name) in TEXT_NAMES]
    # A likely name settles it, unless the sentences are all elsewhere.
    likely = [name for name in named if name in prose] or (prose + named)
    if len(likely) != 1:
        raise ValueError(
            f"Cannot tell which column of {where} holds the text. Name it with --text: "
            f"{listing(likely or table) or 'it has no other column'}."
        )
    return likely[0]


def _infer_id(table: pd.DataFrame) -> str | None:
    if exact := find_column(table, "id"):
        return exact
    columns = (table[name].map(tidy) for name in table if _ID_NAME.fullmatch(name))
    usable = [cells.name for cells in columns if cells.is_unique and (cells != "").all()]
    return usable[0] if len(usable) == 1 else None


def _read_ids(cells: "pd.Series[str]", where: str) -> list[str]:
    rows: dict[str, int] = {}
    remedy = "Correct it, choose another column with --id, or number the rows with --id=''."
    for number, cell in zip(cells.index, map(tidy, cells), strict=True):
        if not cell:
            raise ValueError(f"Row {number} of {where} has no id. {remedy}")
        if (first := rows.setdefault(cell, number)) != number:
            raise ValueError(
                f"Row {number} of {where} repeats the id {cell!r} of row {first}. {remedy}"
            )
    return list(rows)


def _read_labels(
    table: pd.DataFrame, column: str, missing: Collection[str], where: str
) -> list[str | None]:
    cells = table[column]
    if fold(column) == "label" and (predicted := predicted_rows(table)).any():
        logger.info("%d labels are marked as predicted, and were left out.", predicted.sum())
        cells = cells.mask(predicted, "")
    if missing:
        return unify(cells.mask(cells.map(class_key).isin([*map(class_key, missing)]), "").tolist())
    labels = unify(cells.tolist())
    counts = Counter(labels)
    for name, count in counts.items():
        if name and class_key(name) in _OFTEN_MISSING:
            if None not in counts and count > len(labels) / 2:
                raise ValueError(
                    f"Most rows of {where} have the label {name!r}. If it means unlabelled, use "
                    f"--missing={name}; if it is a class, --missing=''."
                )
            logger.warning("The label %r was read as a class; --missing makes it a blank.", name)
    return labels
