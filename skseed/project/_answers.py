"""Check a batch of answers against a project before any of it is stored."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skseed.project._classes import unify
from skseed.project._items import Columns, find_column, need_column, predicted_rows
from skseed.project._names import fold, tidy
from skseed.project._reading import Source, name_of, read_table
from skseed.project._store import Answers, Transaction


class Batch(NamedTuple):
    """Answers as they were typed. `place` words where the i-th one stands, for a message."""

    ids: Sequence[str]
    labels: Sequence[str]
    place: Callable[[int], str]
    texts: Sequence[str] | None = None


class Taught(NamedTuple):
    """What a batch changed. `step` is its number for `undo`, or None if it changed nothing."""

    step: int | None
    added: int
    corrected: int
    new_classes: list[str]


def read_batch(source: Source, columns: Columns, **reading: Any) -> Batch:
    """Read ids and labels, from columns called as in a batch or as in the project's own file."""
    where, own = name_of(source), {"id": columns.id, "label": columns.label}
    table = read_table(source, [*filter(None, own.values())], lines=False, **reading)
    if predicted_rows(table).any():
        raise ValueError(
            f"{where} is an export, and its predictions would become answers. Keep only the rows "
            "that you checked, and delete its 'source' column."
        )
    ids, labels = (
        table[
            find_column(table, name)
            or find_column(table, own[name] or name)
            or need_column(table, name, where)
        ].tolist()
        for name in own
    )
    text = find_column(table, "text")
    texts = table[text].tolist() if text else None
    return Batch(ids, labels, lambda i: f"Row {table.index[i]} of {where}", texts)


def store_batch(tables: Transaction, batch: Batch, origin: str) -> Taught:
    """Store the answers that are new, as one step."""
    before = tables.answers()
    classes = {label for label in before.values() if label is not None}
    changes = {
        row: label
        for row, label in check_batch(tables, batch, before).items()
        if before.get(row) != label
    }
    corrected = sum(before.get(row) is not None for row in changes)
    new_classes = sorted({label for label in changes.values() if label} - classes)
    return Taught(
        tables.add_step(changes, origin), len(changes) - corrected, corrected, new_classes
    )


def check_batch(tables: Transaction, batch: Batch, before: Answers) -> Answers:
    """Return the labels that are not blank, spelt as the project spells them."""
    labels = unify(batch.labels, filter(None, set(before.values())))
    seen: dict[int, int] = {}
    for i, (id, label) in enumerate(zip(map(tidy, batch.ids), labels, strict=True)):
        if not id and label is None:
            continue
        if (row := tables.position(id)) is None:
            raise ValueError(f"{batch.place(i)} {_unknown(tables, id)} Nothing was stored.")
        if (first := seen.setdefault(row, i)) != i:
            earlier = batch.place(first).partition(" of ")[0].lower()
            raise ValueError(
                f"{batch.place(i)} repeats the id {id!r} of {earlier}. Nothing was stored."
            )
    answered = {row: i for row, i in seen.items() if labels[i] is not None}
    if batch.texts is not None:
        _check_texts(tables, batch, {row: (i, batch.texts[i]) for row, i in answered.items()})
    return {row: labels[i] for row, i in answered.items()}


def _unknown(tables: Transaction, id: str) -> str:
    if not id:
        return "has a label but no id."
    hint = ""
    padded = id.isdecimal() and any(known.lstrip("0") == id for known in tables.column("id"))
    if padded or "E+" in id:
        hint = " A spreadsheet seems to have made a number of it; a batch in .xlsx prevents that."
    return f"has the id {id!r}, which is not in the project.{hint}"


def _gist(text: str) -> str:
    """Return what stays of a text's start when a spreadsheet has had it."""
    return "".join(filter(str.isalnum, fold(text[:200])))[:60]


def _check_texts(tables: Transaction, batch: Batch, typed: dict[int, tuple[int, str]]) -> None:
    """Refuse another project's batch, or one whose columns were sorted apart. Edits are let be."""
    odd = {
        i: gist
        for row, (i, text) in typed.items()
        if (gist := _gist(text)) and gist != _gist(tables.item(row)[1])
    }
    if odd and not len(odd) == len(typed) >= 5:
        known = set(map(_gist, tables.column("text")))
        odd = {i: gist for i, gist in odd.items() if gist in known}
    if odd:
        i = next(iter(odd))
        raise ValueError(
            f"{batch.place(i)} does not have the text of the id {batch.ids[i]!r}. Is the batch "
            "another project's, or was one column sorted alone? If the ids are right, delete the "
            "text column. Nothing was stored."
        )
