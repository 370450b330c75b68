"""Find the table in rows of cells: the header below any title, and the columns' names."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from statistics import median_low

import pandas as pd

from skseed.project import _limits
from skseed.project._names import fold, tidy

#: A row's number as a spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20

logger = logging.getLogger(__name__)


def filled_rows(rows: Iterable[list[str]]) -> Iterator[Row]:
    return (row for row in enumerate(rows, 1) if any(map(str.strip, row[1])))


def width(cells: list[str]) -> int:
    """Count the cells up to the last one that is filled."""
    return next((j for j in range(len(cells), 0, -1) if cells[j - 1].strip()), 0)


def find_header(rows: list[Row], names: Collection[str]) -> tuple[int, int]:
    """Return how many of the likely `names` the header has, and its place among the `rows`."""
    sample = [cells for _, cells in rows[:SAMPLE_ROWS]]
    if not sample:
        return 0, 0
    counts = []
    for i, cells in enumerate(sample[:_MOST_TITLE_ROWS]):
        found = {j: cell for j, cell in enumerate(cells) if len(cell) < 500 and fold(cell) in names}
        # A lone word that comes again in its column is a value, like "text" under "channel".
        again = (row[j : j + 1] == [cell] for j, cell in found.items() for row in sample[i + 1 :])
        is_value = i > 0 and len(found) == 1 and any(again)
        counts.append(0 if is_value else len(set(map(fold, found.values()))))
    if any(counts):
        return max(counts), counts.index(max(counts))
    usual = min(median_low(map(width, sample)), 3)
    return 0, next(i for i, cells in enumerate(sample) if width(cells) >= usual)


def split_header(
    rows: list[Row], names: Collection[str], source: object
) -> tuple[list[str], list[Row]]:
    """Return the header's cells and the rows below it."""
    place = find_header(rows, names)[1]
    number, header = rows[place]
    if place:
        logger.info("Row %d of %s is the header; what is above it was left out.", number, source)
    # Files that were joined end to end repeat their header.
    return header, [row for row in rows[place + 1 :] if row[1] != header or len(header) == 1]


def as_table(
    header: list[str], rows: list[Row], names: Collection[str], source: object
) -> pd.DataFrame:
    """Return a frame indexed by row number, without columns that have neither name nor content."""
    size = max([len(header), *(len(cells) for _, cells in rows)])
    _limits.check(size, _limits.COLUMNS, source, "columns", "Keep only those you need.")
    padded = [cells + [""] * (size - len(cells)) for cells in [header, *(row[1] for row in rows)]]
    columns: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    for j, (name, *cells) in enumerate(zip(*padded, strict=True), 1):
        if not tidy(name) and not any(map(str.strip, cells)):
            continue
        name = tidy(name) or f"column {j}"
        seen[fold(name)] += 1
        if seen[fold(name)] > 1 and fold(name) in names:
            raise ValueError(f"{source} has two columns called {name!r}. Rename or delete one.")
        while name in columns:
            name += f" ({j})"
        if max(map(len, cells), default=0) > _limits.CELL_CHARACTERS:
            number, cell = max(zip(rows, cells, strict=True), key=lambda pair: len(pair[1]))
            subject = f"A cell in row {number[0]} of {source}"
            _limits.check(len(cell), _limits.CELL_CHARACTERS, subject, "characters", "Shorten it.")
        columns[name] = cells
    return pd.DataFrame(columns, index=[number for number, _ in rows], dtype=object)
