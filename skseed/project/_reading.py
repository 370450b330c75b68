"""Read a file of any supported kind as a table in which every cell is text."""

import gzip
import json
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import webencodings

from skseed.project import _delimited, _limits
from skseed.project._layout import Row, as_table, filled_rows, find_header, split_header
from skseed.project._names import COMMON_NAMES, fold, listing

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
JSON_SUFFIXES = ".jsonl", ".ndjson", ".json"
_UNREADABLE = ".xls", ".xlsb", ".ods", ".numbers", ".zip", ".pdf", ".doc", ".docx", ".skseed"
_SURROGATE = re.compile("[\ud800-\udfff]")


def name_of(source: Source) -> str:
    return "the table" if isinstance(source, pd.DataFrame) else os.fspath(source)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(
    source: Source,
    names: Collection[str] = (),
    *,
    header: bool = True,
    lines: bool = True,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    most_rows: int | None = None,
) -> pd.DataFrame:
    """Return a frame of strings, indexed by row number, without the empty rows.

    `names` are columns that the caller expects, which help to find the header. `header` is False
    if a CSV or Excel file has none. With `lines`, a file of no known kind may be plain text.
    """
    likely, where = COMMON_NAMES | set(map(fold, names)), name_of(source)
    most = most_rows or _limits.ROWS

    def bounded(rows: Iterable[Row]) -> list[Row]:
        kept = list(islice(rows, most + 2))
        _limits.check(len(kept) - 1, most, where, "rows", "Split it, or use a sample.")
        if not kept:
            raise ValueError(f"There are no rows in {where}.")
        return kept

    def below_header(rows: Iterable[Row]) -> tuple[list[str], list[Row]]:
        return split_header(bounded(rows), likely, where) if header else ([], bounded(rows))

    path = Path(where)
    suffix = suffix_of(path)
    if isinstance(source, pd.DataFrame):
        columns = [*map(str, source.columns)]
        rows = bounded(_as_rows(source.itertuples(index=False, name=None)))
    elif suffix in _UNREADABLE:
        raise ValueError(f"skseed does not read {suffix} files. Save {where} as .xlsx or .csv.")
    elif suffix in (".xlsx", ".xlsm"):
        columns, rows = below_header(_read_excel(path, sheet, likely))
    elif suffix in (".parquet", ".pq"):
        columns, values = _read_parquet(path, most)
        rows = bounded(_as_rows(values))
    elif suffix in JSON_SUFFIXES:
        columns = []
        rows = bounded(_read_json(_read_text(path, encoding), columns, where))
    else:
        text, given = _read_text(path, encoding), _check_delimiter(delimiter)
        delimiter = given or _delimited.find_delimiter(text, likely, DELIMITERS.get(suffix, "\t"))
        if suffix in DELIMITERS or given or not lines or _has_header(text, delimiter, likely):
            columns, rows = below_header(_delimited.split_rows(text, delimiter, likely, where))
            if header:
                _delimited.check_widths(columns, rows, where)
        else:
            columns, rows = (
                ["text"],
                bounded(filled_rows([x] for x in _delimited.split_lines(text))),
            )
    return as_table(columns, rows, likely, where)


def as_text(value: Any) -> str:
    """Return a cell as a person would type it."""
    if isinstance(value, str):
        # JSON can hold half an emoji, which no encoding can.
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    if pd.isna(value) is True:
        return ""
    # A column of integers turns into floats when it has a gap.
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return str(int(value) if whole else value)


def as_texts(values: Any) -> list[str]:
    """Return one value or several as a list of cells."""
    alone = isinstance(values, str) or not isinstance(values, Iterable)
    return [*map(as_text, [values] if alone else values)]


def _as_rows(values: Iterable[Iterable[Any]]) -> Iterator[Row]:
    return filled_rows([*map(as_text, row)] for row in values)


def _check_size(size: int, path: Path) -> None:
    _limits.check(size, _limits.FILE_BYTES, path, "bytes", "Split it, or use a sample.")


def _read_text(path: Path, encoding: str | None) -> str:
    _check_size(path.stat().st_size, path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(_limits.FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a complete gzip file: {error}.") from error
    _check_size(len(data), path)
    try:
        # Unless the encoding is named, a byte-order mark may name it.
        text = (
            data.decode(encoding) if encoding else webencodings.decode(data, "utf-8", "strict")[0]
        )
    except LookupError:
        raise ValueError(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text (line {line}). Name its encoding, as in "
            "--encoding cp1252 (Excel on Windows), or save it as UTF-8."
        ) from None
    return text.removeprefix("\ufeff")


def _check_delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("tab", r"\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"The delimiter must be one character or 'tab', not {delimiter!r}.")
    return delimiter


def _has_header(text: str, delimiter: str, names: Collection[str]) -> bool:
    """Tell a table from plain text, one of whose lines may happen to be a word like "review"."""
    rows = _delimited.sample_rows(text, delimiter)
    count, place = find_header(rows, names)
    if count != 1:
        return count > 1
    sizes = {len(cells) for _, cells in rows[place:]}
    return len(sizes) == 1 and sizes != {1}


def _read_json(text: str, columns: list[str], where: str) -> Iterator[Row]:
    """Yield the rows of JSON Lines or of one array, adding each new key to `columns`."""

    def parse(line: str, number: int) -> Any:
        try:
            return json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"Line {number + getattr(error, 'lineno', 1) - 1} of {where} is not valid JSON "
                f"({getattr(error, 'msg', error)}). Write one whole object on each line."
            ) from None

    records: Iterable[tuple[int, Any]]
    if re.match(r"\s*\[\s*\{", text):
        records = enumerate(parse(text, 1), 1)
    else:
        lines = enumerate(_delimited.split_lines(text), 1)
        records = ((number, parse(line, number)) for number, line in lines if line.strip())
    known: set[str] = set()
    for number, record in records:
        if isinstance(record, str | list):
            record = {"text": record} if isinstance(record, str) else _numbered(record)
        if not isinstance(record, dict):
            raise ValueError(f'Row {number} of {where} is not an object like {{"text": "..."}}.')
        if not known.issuperset(record):
            columns += [key for key in record if key not in known]
            known.update(record)
            _limits.check(len(columns), _limits.COLUMNS, where, "keys", "Keep only those you need.")
        cells = [as_text(record.get(key, "")) for key in columns]
        if any(map(str.strip, cells)):
            yield number, cells


def _numbered(values: list[Any]) -> dict[str, Any]:
    return {f"column {j}": value for j, value in enumerate(values, 1)}


def _read_excel(path: Path, sheet: str | None, names: Collection[str]) -> list[Row]:
    from skseed.project._excel import read_sheets

    _check_size(path.stat().st_size, path)
    try:
        values = read_sheets(path, sheet)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise ValueError(
            f"{path} is not a readable Excel workbook ({error}). Save it again, with no password."
        ) from error
    sheets = {title: rows for title in values if (rows := list(_as_rows(values[title])))}
    if len(sheets) > 1:
        tables = [title for title, rows in sheets.items() if find_header(rows, names)[0]]
        if len(tables) != 1:
            raise ValueError(f"{path} has the sheets {listing(sheets)}. Choose one with --sheet.")
        return sheets[tables[0]]
    return next(iter(sheets.values()), [])


def _read_parquet(path: Path, most_rows: int) -> tuple[list[str], Iterable[Iterable[Any]]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    _check_size(path.stat().st_size, path)
    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            _limits.check(about.num_rows, most_rows, path, "rows", "Split it, or use a sample.")
            groups = map(about.row_group, range(about.num_row_groups))
            _check_size(sum(group.total_byte_size for group in groups), path)
            table = file.read()
    except pa.ArrowException as error:
        raise ValueError(f"{path} is not a readable Parquet file: {error}") from error
    columns = [name for name in table.column_names if not name.startswith("__index_level_")]
    # Some programs store text as bytes.
    cells = (
        (cells.cast(pa.string()) if pa.types.is_binary(cells.type) else cells).to_pylist()
        for cells in table.select(columns).columns
    )
    return columns, zip(*cells, strict=True)
