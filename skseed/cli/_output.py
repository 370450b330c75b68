"""Write users' text to a terminal without letting it drive the terminal."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

# Control codes but tab and line feed, and the marks that reorder what follows them.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def say(text: str = "") -> None:
    """Print a result."""
    click.echo(printable(text))


def note(text: str) -> None:
    """Print one line that is no part of the result."""
    click.echo(printable(" ".join(text.splitlines())), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def console(*, stderr: bool = False) -> Any:
    """Return a Rich console that finds no markup in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.table import Column, Table

    columns = (Column(one_line(name), overflow="fold") for name in header)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(one_line(str(cell)) for cell in row))
    console().print(table)


def show_csv(table: Any) -> None:
    """Print a frame as CSV: as it is into a file or a pipe, and made harmless for a terminal."""
    from skseed.project._writing import as_csv

    text = as_csv(table)
    click.echo(printable(text) if sys.stdout.isatty() else text.encode(), nl=False)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows a stage's name and the share of all work done, on a terminal."""
    from rich import progress

    screen = console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=screen,
        transient=True,
        refresh_per_second=4,
        disable=not screen.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


class Notes(logging.Handler):
    """Shows what the library logs, such as the lines it passed over in a file."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())
