"""Excel workbooks, read as their cells show and written so that text stays text."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import IO, Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from skseed.project import _limits
from skseed.project._names import fold, listing

_MOST_ROWS, _MOST_CHARACTERS = 1_048_575, 32_767
# What XML cannot hold, and text that looks like Excel's escape for it.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def read_sheets(path: Path, name: str | None) -> dict[str, list[list[Any]]]:
    """Return the rows of the sheet called `name`, or else of every visible sheet."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    _limits.check(size, _limits.FILE_BYTES, path, "bytes when unpacked", "Split it.")
    with warnings.catch_warnings(action="ignore"), _workbook(path) as book:
        titles = [
            sheet.title
            for sheet in book.worksheets
            if (sheet.sheet_state == "visible" if name is None else fold(sheet.title) == fold(name))
        ]
        if not titles:
            raise ValueError(f"{path} has no sheet {name!r}, only {listing(book.sheetnames)}.")
        return {title: _read_sheet(path, book[title]) for title in titles}


def _workbook(path: Path, *, results: bool = False) -> closing[Any]:
    return closing(openpyxl.load_workbook(path, read_only=True, data_only=results))


def _cells(sheet: Any) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the rows short
    return enumerate(sheet.iter_rows())


def _read_sheet(path: Path, sheet: Any) -> list[list[Any]]:
    rows = []
    formulas: set[tuple[int, int]] = set()
    for i, cells in _cells(sheet):
        rows.append([_shown(cell) for cell in cells])
        formulas.update((i, j) for j, cell in enumerate(cells) if cell.data_type == "f")
    if formulas:
        with _workbook(path, results=True) as book:
            for i, cells in _cells(book[sheet.title]):
                for j, cell in enumerate(cells):
                    # A formula that never ran is text which a script wrote with a leading "=".
                    if (i, j) in formulas and (cell.value is not None or cell.data_type == "str"):
                        rows[i][j] = _shown(cell)
    return rows


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return value


def write_sheet(table: pd.DataFrame, file: IO[bytes]) -> None:
    remedy = "Excel holds no more: write a CSV file."
    _limits.check(len(table), _MOST_ROWS, "The table", "rows", remedy)
    rows = [list(table.columns), *table.astype(object).where(table.notna(), None).values.tolist()]
    longest = max(len(value) for row in rows for value in row if isinstance(value, str))
    _limits.check(longest, _MOST_CHARACTERS, "A cell", "characters", remedy)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for row in rows:
        sheet.append([_text(sheet, value) if isinstance(value, str) else value for value in row])
    book.save(file)


def _text(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda c: f"_x{ord(c[0]):04X}_", text) or None)
    cell.data_type, cell.number_format = "s", "@"
    return cell
