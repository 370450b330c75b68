"""The command that grows a list of instances from a few seeds."""

from os.path import isfile
from pathlib import Path
from typing import Any

import click

import skseed
from skseed.cli._app import PATH, app, output_options, reading_options
from skseed.cli._output import counted, note, show_csv

_LISTS = "--seeds", "--negative-seeds"
_OUTPUT = ["-o"], ["--output"]


class _TakesLists(click.Command):
    """Reads ``--seeds a b`` as ``--seeds a --seeds b``, which is all that click knows."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt: list[str] = []
        option = None
        # A file after the list is not one of its names.
        if args and args[0].startswith("-") and isfile(args[-1]) and args[-2:-1] not in _OUTPUT:
            args = [args[-1], *args[:-1]]
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in _LISTS and spelt[-1] != option:
                spelt.append(option)
            spelt.append(argument)
        return super().parse_args(ctx, spelt)


@app.command(cls=_TakesLists)
@click.argument("file", type=PATH)
@click.option(
    "--seeds", metavar="NAME...", multiple=True, required=True, help="What you want more of."
)
@click.option("--negative-seeds", metavar="NAME...", multiple=True, help="What you do not want.")
@click.option("-n", "size", type=click.IntRange(1), help="Keep only the best so many.")
@output_options
@click.option("--header/--no-header", default=None, help="Whether a row names the columns.")
@reading_options
def expand(
    file: Path,
    seeds: tuple[str, ...],
    negative_seeds: tuple[str, ...],
    size: int | None,
    output: Path | None,
    force: bool,
    **reading: Any,
) -> None:
    """Rank instances by how like the seeds they are.

    FILE has rows of instance, pattern and, optionally, count: in that order, or under those names.
    """
    from skseed.project._pairs import read_pairs, respell
    from skseed.project._writing import check_writable, write_table

    if output:
        check_writable(output, overwrite=force, inputs=[file])
    pairs = read_pairs(file, **reading)
    ranking = skseed.harvest(pairs, respell(seeds, pairs), respell(negative_seeds, pairs), n=size)
    ranking["patterns"] = ["; ".join(patterns) for patterns in ranking["patterns"]]
    ranking["score"] = [float(f"{score:.4g}") for score in ranking["score"]]
    if ranking.empty:
        note("No other instance shares a pattern with the seeds.")
    if output:
        write_table(ranking, output, overwrite=force)
        note(f"Wrote {counted(len(ranking), 'instance')} to {output}.")
    else:
        show_csv(ranking)
