"""The commands that take a file to a labelled file. Each is a thin layer on `Project`."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skseed
from skseed.cli._app import PATH, app, output_options, reading_options
from skseed.cli._output import counted, note, progress_bar, say, show_csv
from skseed.cli._report import show_status
from skseed.project._names import label_like, listing

if TYPE_CHECKING:
    import pandas as pd

_project = click.argument("project", type=PATH)


def _column_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--header/--no-header", default=True, help="Whether a row names the columns."),
        click.option("--id", metavar="COL", help="The column of ids; '' numbers the rows."),
        click.option(
            "--text",
            metavar="COL",
            multiple=True,
            help="The column of text. Repeat it to join more.",
        ),
    ):
        command = option(command)
    return command


def _command_line(*words: Any) -> str:
    return shlex.join(["skseed", *map(str, words)])


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _deliver(table: "pd.DataFrame", output: Path | None, detail: str = "") -> None:
    if output is None:
        show_csv(table)
    else:
        note(f"Wrote {counted(len(table), 'row')} to {output}. {detail}".strip())


@app.command()
@_project
@click.argument("file", type=PATH)
@_column_options
@click.option("--label", metavar="COL", help="The column of labels known so far; '' for none.")
@click.option("--missing", metavar="LABEL", multiple=True, help="A label that means unlabelled.")
@reading_options
@click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), default=0, help="Seeds the model."
)
def init(project: Path, file: Path, **options: Any) -> None:
    """Make a project from a file of texts.

    FILE is CSV, TSV, JSON Lines, Excel, Parquet, or plain text with one item a line. Columns are
    given by name or number, and inferred where that is unambiguous.
    """
    with progress_bar() as progress:
        made = skseed.Project.create(project, file, progress=progress, **options)
    columns, counts = made.columns, Counter(made.answers.values())
    say(f"Made {project} from {counted(len(made), 'row')}.")
    say(f"  Text:   {listing(columns.text)}")
    say(f"  Ids:    {listing([columns.id]) if columns.id else 'numbered from 1'}")
    if counts:
        classes = counted(len(counts), "class")
        say(f"  Labels: {counts.total():,} in {classes}, from {columns.label!r}")
    elif options["label"] is None and (likely := label_like(columns.names)):
        say(f"  Labels: none. If {likely!r} holds them, make the project with --label.")
    else:
        say("  Labels: none")
    say(f"Next: {_command_line('label', project)}")


@app.command()
@_project
def label(project: Path) -> None:
    """Label rows in the terminal, one key each."""
    opened = skseed.Project(project)
    if not _at_terminal():
        raise ValueError("skseed label needs a terminal. Elsewhere, use skseed next and teach.")
    from skseed.cli._labelling import label_in_terminal

    label_in_terminal(opened)
    export = _command_line("export", project, "-o", "out.csv")
    say(f"Your answers are saved. For all rows: {export}")
    opened.prepare()


@app.command("next")
@_project
@click.option("-n", "size", default=20, show_default=True, help="How many rows.")
@output_options
def next_batch(project: Path, size: int, output: Path | None, force: bool) -> None:
    """Write the rows to label next, for a spreadsheet."""
    batch = skseed.Project(project).next_batch(size, output, overwrite=force)
    then = f"Fill in the label column, then: {_command_line('teach', project, output)}"
    _deliver(batch, output, then if len(batch) else "Every row has an answer.")


@app.command()
@_project
@click.argument("answers", type=PATH)
@reading_options
def teach(project: Path, answers: Path, **reading: Any) -> None:
    """Store the answers in a file.

    ANSWERS has the columns id and label, in any order. Blank labels are ignored. If an id is
    unknown or repeated, nothing is stored.
    """
    opened = skseed.Project(project)
    taught = opened.teach_file(answers, **reading)
    if taught.step is None:
        say(f"Nothing to store: the labels in {answers} are blank, or in the project already.")
        return
    corrected = f" and corrected {taught.corrected:,}" if taught.corrected else ""
    say(f"Stored {counted(taught.added, 'new label')}{corrected}.")
    if taught.new_classes:
        say(f"New classes: {listing(taught.new_classes, most=100)}")
    opened.prepare()


@app.command()
@_project
def undo(project: Path) -> None:
    """Take back the last answer, or the last file taught."""
    opened = skseed.Project(project)
    say(f"Took back {counted(len(opened.undo()), 'answer')}.")
    opened.prepare()


@app.command()
@_project
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for scripts.")
def status(project: Path, as_json: bool) -> None:
    """Show the classes, the accuracy and doubtful labels."""
    report = skseed.Project(project).status()
    if as_json:
        click.echo(json.dumps(report, indent=2, allow_nan=False))
    else:
        show_status(report)


@app.command()
@_project
@output_options
def export(project: Path, output: Path | None, force: bool) -> None:
    """Write every row with a given or predicted label."""
    table = skseed.Project(project).export(output, overwrite=force)
    given = int((table["source"] == "given").sum())
    _deliver(table, output, f"Labels: {given:,} given, {len(table) - given:,} predicted.")


@app.command()
@_project
@click.argument("file", type=PATH)
@output_options
@_column_options
@reading_options
def predict(project: Path, file: Path, output: Path | None, force: bool, **reading: Any) -> None:
    """Label the rows of another file."""
    _deliver(skseed.Project(project).predict(file, output, overwrite=force, **reading), output)
