"""The group that commands join, and the options that they share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from skseed import __version__

PATH = click.Path(dir_okay=False, path_type=Path)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="skseed")
@click.pass_context
def app(context: click.Context) -> None:
    """Label a few rows of a file, and have the rest labelled for you.

    \b
      skseed init tickets.skseed tickets.csv
      skseed label tickets.skseed
      skseed export tickets.skseed -o labelled.csv
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the keyword arguments of `read_table` that say how a file was saved."""
    for name, metavar, text in [
        ("--sheet", "NAME", "The sheet to read, in an Excel file with several."),
        ("--delimiter", "CHAR", "What separates the cells, or 'tab'. Inferred by default."),
        ("--encoding", "NAME", "The file's encoding, such as cp1252, if it is not Unicode."),
    ]:
        command = click.option(name, metavar=metavar, help=text)(command)
    return command


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `output`, which is None for standard output, and `force`."""
    command = click.option("--force", is_flag=True, help="Replace the file, whatever it holds.")(
        command
    )
    return click.option(
        "-o",
        "--output",
        type=PATH,
        callback=lambda context, option, path: None if path == Path("-") else path,
        help="A .csv, .tsv, .xlsx, .jsonl or .parquet file. By default, CSV on standard output.",
    )(command)
