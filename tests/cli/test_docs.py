"""Run the commands that the documentation shows, and compare any output that it shows."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from skseed.cli import app
from tests.project.samples import TICKETS, fill_in, tickets

ROOT = Path(__file__).parents[2]
BLOCKS = {
    "README.md": r"(?s)```console\n(.*?)```",
    "docs/command_line.rst": r"code-block:: console\n\n((?:   .*\n)+)",
}
PAIRS = "Vega,star X,3\nAltair,star X,1\nDeneb,star X,2\nParis,city of X,7\n"
#: Someone at `skseed label` names three classes.
KEYS = "/card\rncard\r/refund\rnrefund\r/login\rnlogin\rq"


@pytest.mark.parametrize("page", BLOCKS)
def test_the_documented_commands_run(skseed, page):
    TICKETS[["id", "text"]].to_csv("tickets.csv", index=False)
    tickets(5, seed=1)[["id", "text"]].to_csv("new_tickets.csv", index=False)
    Path("pairs.csv").write_text(PAIRS)
    blocks = re.findall(BLOCKS[page], (ROOT / page).read_text(encoding="utf-8"))
    commands = [found for b in blocks for found in re.findall(r"\$ skseed (.*)\n([^$]*)", b)]
    assert commands
    for line, expected in commands:
        name, *arguments = shlex.split(line, comments=True)
        if name in ("demo", "simulate"):  # test_evaluate.py runs them, on fewer rows
            app.commands[name].make_context(name, arguments)
            continue
        if name == "teach":
            fill_in(arguments[1])
        status, out, err = skseed(name, *arguments, keys=KEYS)
        assert status == 0, err
        if expected.strip() and name != "label":
            wanted, got = " ".join(expected.split()), " ".join((out + err).split())
            assert doctest.OutputChecker().check_output(wanted, got, doctest.ELLIPSIS), got
