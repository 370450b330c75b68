import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from skseed import Project
from skseed.cli import app
from skseed.project._reading import read_table
from skseed.project._writing import write_table
from tests.project.samples import TICKETS, fill_in, read_csv

PAIRS = "Vega,star X,3\nAltair,star X,1\nDeneb,star X,2\nDeneb,X shines,1\nParis,city of X,7\n"


def test_from_a_file_to_a_labelled_file(skseed):
    source = TICKETS.assign(Topic=TICKETS["label"][:2]).drop(columns="label")
    source.to_csv("in.csv", index=False, sep=";", encoding="utf-16")
    made = skseed("init", "p.skseed", "in.csv", "--label", "topic", "--encoding", "utf-16")
    assert "60 rows" in made.out
    assert "Labels: 2 in 2 classes, from 'Topic'" in made.out
    assert skseed("next", "p.skseed", "-n", 12, "-o", "batch.csv").status == 0
    fill_in("batch.csv")
    taught = skseed("teach", "p.skseed", "batch.csv")
    assert taught.out == "Stored 12 new labels.\nNew classes: 'login'\n"
    assert "Nothing to store" in skseed("teach", "p.skseed", "batch.csv").out
    assert json.loads(skseed("status", "p.skseed", "--json").out)["labelled"] == 14
    assert "Estimated accuracy" in skseed("status", "p.skseed").out
    assert "14 given, 46 predicted" in skseed("export", "p.skseed", "-o", "out.csv").err
    assert read_csv("out.csv")[[*TICKETS]].equals(TICKETS)
    Path("new.txt").write_text("stolen wallet\npassword reset\n")
    predicted = read_csv(io.StringIO(skseed("predict", "p.skseed", "new.txt").out))
    assert predicted["label"].tolist() == ["card", "login"]
    assert skseed("undo", "p.skseed").out == "Took back 12 answers.\n"


@pytest.mark.parametrize("batch", ["batch.csv", "batch.xlsx"])
def test_ids_texts_and_labels_like_formulas_survive_a_batch(skseed, batch):
    Path("in.csv").write_text("id,text,label\n=a,+lost card,@card\n+1,-lost wallet,\n")
    skseed("init", "p.skseed", "in.csv")
    skseed("next", "p.skseed", "-o", batch)
    table = read_table(batch)
    write_table(table.assign(label=table["suggested"]), batch, overwrite=True)
    assert skseed("teach", "p.skseed", batch).out == "Stored 1 new label.\n"
    assert Project("p.skseed").answers == {"=a": "@card", "+1": "@card"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("frobnicate", "No such command"),
        ("init", "Missing argument"),
        ("init q.skseed absent.csv", "absent.csv: No such file"),
        ("init p.skseed in.csv", "already exists"),
        ("init in.csv p.skseed", "already exists"),
        ("init nowhere/q.skseed in.csv", "no such folder"),
        ("init q.skseed in.csv --text body", "no column 'body'"),
        ("init q.skseed in.csv --encoding klingon", "no text encoding"),
        ("init q.skseed in.csv --delimiter ab", "one character"),
        ("label p.skseed", "needs a terminal"),
        ("next absent.skseed", "skseed init makes one"),
        ("next p.skseed -n 0", "from 1 to 10,000"),
        ("next p.skseed -o in.csv", "--force"),
        ("next p.skseed -o batch.pdf", ".xlsx"),
        ("teach in.csv p.skseed", "not a skseed project"),
        ("teach p.skseed pairs.csv", "no column 'id'"),
        ("undo p.skseed", "nothing to undo"),
        ("export p.skseed -o out.csv", "No row has a label"),
        ("expand pairs.csv --seeds Vgea", "Vgea"),
        ("expand pairs.csv --seeds Vega -o pairs.csv --force", "input of this command"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(skseed, project, folder, command, cause):
    TICKETS.to_csv("in.csv", index=False)
    Path("pairs.csv").write_text(PAIRS)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = skseed(*command.split())
    assert (status > 0, out, err.count("\n")) == (True, "", 1)
    assert err.startswith("Error: ")
    assert cause in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_project_that_was_cut_short_is_called_damaged(skseed, project):
    Path("p.skseed").write_bytes(Path("p.skseed").read_bytes()[:20_000])
    assert "p.skseed is damaged" in skseed("status", "p.skseed").err


def test_control_characters_never_reach_the_terminal(skseed, monkeypatch):
    evil = "\x1b]0;title\x07\x9b2J\u202e[bold]"
    source = (TICKETS + evil).assign(label=TICKETS["label"][:6] + evil)
    source.rename(columns={"text": f"text{evil}"}).to_csv("in.csv", index=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    for command in ["init", "in.csv"], ["status"], ["next"], ["export"], ["label"]:
        status, out, err = skseed(command[0], "p.skseed", *command[1:], keys="\rusq")
        assert status == 0
        assert r"\x1b]0;title\x07" in out
        assert not set(out + err) & set("\x1b\x07\x9b\u202e")


def test_expand_ranks_what_shares_patterns_with_the_seeds(skseed):
    Path("pairs.csv").write_text(PAIRS)
    status, out, _ = skseed("expand", "pairs.csv", "--seeds", "vega", "Altair", "-n", 1)
    assert (status, read_csv(io.StringIO(out))["instance"].tolist()) == (0, ["Deneb"])
    assert skseed("expand", "-n", 1, "--seeds", "Vega", "Altair", "pairs.csv").out == out


@pytest.mark.parametrize("command", app.commands)
def test_every_command_has_help(skseed, command):
    assert f"skseed {command}" in skseed(command, "--help").out


def test_help_and_a_prepared_batch_import_nothing_slow(project):
    script = """if True:
        import sys
        from skseed.cli import main
        assert main(["--help"]) == 0 and not {"numpy", "rich"} & {*sys.modules}
        assert main(["next", "p.skseed"]) == 0 and not {"sklearn", "numba"} & {*sys.modules}
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
