"""The files that a project writes, which replace nothing that could not be made again."""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skseed.project._answers import check_batch, read_batch
from skseed.project._reading import read_table
from skseed.project._results import BATCH_COLUMNS
from skseed.project._store import Store
from skseed.project._writing import check_writable, write_table

Destination = str | os.PathLike[str] | None

logger = logging.getLogger(__name__)


def deliver(
    make: Callable[[], pd.DataFrame],
    store: Store,
    path: Destination,
    overwrite: bool,
    inputs: Sequence[Any] = (),
) -> pd.DataFrame:
    """Return the table that `make` computes, after writing it to `path` if there is one."""
    if path is None:
        return make()
    path = Path(path)
    check_writable(path, overwrite=True, inputs=[store.path, *inputs])
    check_writable(path, overwrite=overwrite or _is_expendable(store, path))
    stamp = _stamp(path)
    table = make()
    # Someone may have saved their work there in the meantime.
    write_table(table, path, overwrite=overwrite or _stamp(path) == stamp)
    if path.is_file():
        store.keep(*_receipt(path), [b""])
    return table


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


def _receipt(path: Path) -> tuple[str, str]:
    """Return the name and the key under which a project notes that it wrote this very file."""
    with path.open("rb") as file:
        return f"wrote {path.name!a}", hashlib.file_digest(file, "sha256").hexdigest()


def _is_expendable(store: Store, path: Path) -> bool:
    """Tell whether a file is as the project wrote it, or is a batch that was taught in full."""
    if not path.is_file() or not path.stat().st_size:
        return True
    receipt = _receipt(path)
    with store.reading() as tables:
        if list(tables.cached(*receipt)):
            return True
    try:
        table = read_table(path)
    except ValueError:
        return False
    if table.columns.tolist() != BATCH_COLUMNS:
        return False
    with store.reading() as tables:
        stored, batch = tables.answers(), read_batch(table, tables.columns())
        try:
            answers = check_batch(tables, batch, stored)
        except ValueError:
            return False
    if not answers.items() <= stored.items():
        raise FileExistsError(
            f"{path} holds answers that are not in the project. Store them with skseed teach, "
            "choose another name, or use --force."
        )
    if answers:
        logger.info("Replacing %s, whose answers are all in the project.", path)
    return bool(answers)
