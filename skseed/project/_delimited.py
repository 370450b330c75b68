"""Split CSV and its relatives into cells, refusing rows that could be read in two ways."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

from skseed.project import _limits
from skseed.project._formulas import unguard
from skseed.project._layout import SAMPLE_ROWS, Row, filled_rows, find_header, width
from skseed.project._names import TEXT_NAMES, fold

_SAMPLE_CHARACTERS = 2 * _limits.CELL_CHARACTERS
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def sample_rows(text: str, delimiter: str) -> list[Row]:
    # The csv module has one limit for the whole process, by default below a long document.
    csv.field_size_limit(max(csv.field_size_limit(), _limits.FILE_BYTES))
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    return list(islice(filled_rows(csv.reader(lines, delimiter=delimiter)), SAMPLE_ROWS))


def find_delimiter(text: str, names: Collection[str], usual: str) -> str:
    """Return the delimiter that shows most `names` in the header, or else the most even rows."""

    def merit(delimiter: str) -> tuple[int, float, float]:
        if not (rows := sample_rows(text, delimiter)):
            return 0, 0, 0
        count, place = find_header(rows, names)
        sizes = [len(cells) for _, cells in rows[place:]]
        even = sizes.count(sizes[0]) / len(sizes)
        return count, even if sizes[0] > 1 and even >= 0.5 else 0, even

    return max(dict.fromkeys(usual + ",;\t|"), key=merit)


def split_rows(text: str, delimiter: str, names: Collection[str], source: object) -> Iterator[Row]:
    """Yield the filled rows, without the apostrophes that guard formulas."""
    sample = sample_rows(text, delimiter)
    header = sample[find_header(sample, names)[1]][1] if sample else []
    spaced = len(header) > 1 and all(cell[:1] == " " for cell in header[1:])
    reader: Iterator[list[str]]
    if delimiter == "\t" and _is_one_row_a_line(text):
        # Many programs write tabs with no quoting, so a quotation mark may be a part of the text.
        reader = ([*map(_unquote, line.split("\t"))] for line in split_lines(text))
    else:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    number = 0
    try:
        for number, cells in filled_rows(reader):
            yield number, [*map(unguard, cells)]
    except csv.Error:
        raise ValueError(
            f"Row {number + 1} of {source} has a quotation mark that does not close at the end of "
            'its cell. Put such a cell in quotes and double the marks inside: "say ""hi"" now".'
        ) from None


def split_lines(text: str) -> Iterator[str]:
    """Unlike `str.splitlines`, leave form feeds and Unicode's separators inside their line."""
    return (line.removesuffix("\n") for line in io.StringIO(text, newline=None))


def _is_one_row_a_line(text: str) -> bool:
    tabs = {line.count("\t") for line in split_lines(text) if line.strip()}
    return len(tabs) == 1 and tabs != {0}


def _unquote(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def check_widths(header: list[str], rows: list[Row], source: object) -> None:
    """Refuse a row with cells to spare, or one that ends before its text."""
    size = len(header)
    # Some programs end every row but the header with a delimiter.
    most = max(size, min((len(cells) for _, cells in rows), default=0))
    least = max((j for j, name in enumerate(header, 1) if fold(name) in TEXT_NAMES), default=0)
    for number, cells in rows:
        if len(cells) != size and not (least <= len(cells) <= most and width(cells) <= size):
            raise ValueError(
                f"Row {number} of {source} has {len(cells)} cell(s) where the header has {size}. "
                "Put quotes around text that holds the delimiter or a line break, and delete "
                "rows that are no part of the table."
            )
