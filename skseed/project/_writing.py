"""Write a table to a file, whole or not at all."""

import codecs
import errno
import gzip
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from skseed.project._formulas import guard
from skseed.project._reading import DELIMITERS, JSON_SUFFIXES, suffix_of

_SUFFIXES = *DELIMITERS, *JSON_SUFFIXES, ".xlsx", ".parquet", ".pq", ".txt", ""


def check_writable(
    path: Path, *, overwrite: bool, inputs: Iterable[Any] = (), suffixes: Sequence[str] = _SUFFIXES
) -> None:
    """Raise now what would stop `write_table` after a long computation."""
    for used in inputs:
        if isinstance(used, str | os.PathLike) and path.exists() and path.samefile(used):
            raise FileExistsError(f"{path} is an input of this command. Choose another name.")
    if suffix_of(path) not in suffixes:
        raise ValueError(f"Cannot write {path}: end it in one of {' '.join(suffixes).strip()}")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(path.parent))
    if path.is_file() and not overwrite:
        raise FileExistsError(f"{path} already exists. Choose another name, or use --force.")


def write_table(
    table: pd.DataFrame, path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write `table` in the format that the suffix of `path` names, CSV by default."""
    path = Path(path)
    check_writable(path, overwrite=overwrite)
    try:
        with _replacing(path) as file:
            if path.suffix.lower() == ".gz":
                with gzip.open(file, "wb") as packed:
                    _write(table, packed, suffix_of(path))  # type: ignore[arg-type]
            else:
                _write(table, file, suffix_of(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def as_csv(table: pd.DataFrame, delimiter: str = ",") -> str:
    """Return CSV in which no cell is a formula to a spreadsheet."""
    safe = table.map(lambda cell: guard(cell) if isinstance(cell, str) else cell)
    header = [guard(str(name)) for name in table.columns]
    # Only with this line ending does the csv module quote a cell that holds a lone CR.
    return safe.to_csv(index=False, header=header, sep=delimiter, lineterminator="\r\n")


def _write(table: pd.DataFrame, file: IO[bytes], suffix: str) -> None:
    if suffix == ".xlsx":
        from skseed.project._excel import write_sheet

        write_sheet(table, file)
    elif suffix in (".parquet", ".pq"):
        table.to_parquet(file, index=False)
    elif suffix in JSON_SUFFIXES:
        records = table.astype(object).where(table.notna(), None).to_dict("records")
        values = [records] if suffix == ".json" else records
        file.writelines(f"{json.dumps(value, ensure_ascii=False)}\n".encode() for value in values)
    else:
        text = as_csv(table, DELIMITERS.get(suffix, ","))
        # Excel reads UTF-8 only after this mark, which ASCII does without.
        file.writelines([b"" if text.isascii() else codecs.BOM_UTF8, text.encode()])


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".skseed-{uuid.uuid4().hex}.part")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
