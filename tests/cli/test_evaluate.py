import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skseed
from skseed.cli import main
from tests.reference import documents, topics

X, TRUTH = topics(noise=0.5)
TICKETS = pd.DataFrame({"text": documents(X), "topic": np.array(["atm", "card", "fee"])[TRUTH]})
QUICK = "simulate tickets.csv --label topic --strategy paper-emr --budget 12 --trials 2"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds tickets.csv."""
    monkeypatch.chdir(tmp_path)
    TICKETS.to_csv("tickets.csv", index=False)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def rows_of(name, out):
    return [line.split()[1:] for line in out.splitlines() if line.startswith(f"{name} ")]


def test_demo_prints_both_scores_for_each_strategy(run):
    status, out, _ = run("demo --trials 1 --plot demo.svg")
    assert status == 0
    assert re.findall(r"(?m)^(.*) by labels spent", out) == ["Accuracy", "Mean reciprocal rank"]
    for name in "default", "paper-emr", "paper-margin", "paper-random", "logistic-random":
        accuracy, rank = np.array(rows_of(name, out), dtype=float)
        assert (accuracy <= rank).all()
        assert accuracy[0] < accuracy[-1]
    ours, theirs = (float(rows_of(name, out)[0][3]) for name in ("default", "logistic-random"))
    assert ours > theirs
    right, total = re.search(r"got (\S+) of the other (\S+)", out.replace(",", "")).groups()
    assert int(right) > 0.7 * int(total)
    assert max(map(len, out.splitlines())) <= 80
    assert "paper-emr" in Path("demo.svg").read_text()


def test_simulate_reports_what_the_library_finds(run):
    options = "--strategy paper-random --batch 2 --seed 3 --metric mrr --target 0.8 -o scores.csv"
    status, out, _ = run(f"{QUICK} {options}")
    model = skseed.LaplacianLabelPropagation()
    selectors = {
        "paper-emr": model,
        "paper-random": skseed.SeedSelector(model, skseed.random_sampling),
    }
    settings = {"budgets": 12, "n_trials": 2, "batch_size": 2, "random_state": 3}
    result = skseed.simulate(TICKETS.text, TRUTH, selectors, scoring="mrr", **settings)
    assert status == 0
    np.testing.assert_allclose(pd.read_csv("scores.csv")["mrr"], result.scores["mrr"])
    test = result.compare().iloc[0]
    for name, needed in result.labels_needed(0.8).items():
        scores, _, verdict = rows_of(name, out)
        assert scores[:3] == [f"{s:.3f}" for s in result.curves()["mean"][name][[5, 10, 12]]]
        expected = "over 12" if np.isnan(needed) else f"{needed:.0f}"
        expected += " best" if name == test.better else f" {test.difference:.3f} {test.p_value:.2g}"
        assert " ".join(verdict) == expected


def test_one_default_target_is_reached_and_a_missed_one_gets_advice(run):
    assert int(rows_of("paper-emr", run(QUICK)[1])[-1][0]) <= 12
    assert "raise --budget" in run(f"{QUICK} --target 1")[1]


def test_minus_one_in_a_file_is_a_class(run):
    TICKETS.assign(topic=TRUTH - 1).to_csv("tickets.csv", index=False)
    assert "90 rows in 3 classes" in run(QUICK)[1]


def test_the_manuals_commands_run(run):
    page = (Path(__file__).parents[2] / "docs" / "evaluation.rst").read_text(encoding="utf-8")
    lines = re.findall(r"\$ skseed (simulate .*)", page.replace("\\\n", ""))
    assert lines
    assert [run(line)[0] for line in lines] == [0] * len(lines)


def test_a_picture_is_saved_and_replaces_none(run):
    Path("learning-curves.png").write_text("mine")
    assert "learning-curves-2.png" in run(QUICK)[2]
    assert Path("learning-curves-2.png").read_bytes().startswith(b"\x89PNG")
    assert Path("learning-curves.png").read_text() == "mine"
    assert run(f"{QUICK} --plot learning-curves.png --force")[0] == 0
    assert Path("learning-curves.png").read_bytes().startswith(b"\x89PNG")


def test_without_matplotlib_only_a_named_picture_is_an_error(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = run(QUICK)
    assert (status, "Accuracy" in out, "No curves were drawn" in err) == (0, True, True)
    assert run(f"{QUICK} --plot curves.png")[:2] == (1, "")


@pytest.mark.parametrize(
    ("options", "last_label", "message"),
    [
        ("--budget 500", "fee", "500 labels is larger than the pool: 66 rows"),
        ("--budget 2", "fee", "the least is 3"),
        ("", "rare", "'rare' has only one member"),
        ("", "", "1 row without a label, first row 91"),
        ("--missing=-1", "-1", "1 row without a label"),
        ("--label ''", "fee", "--label 'topic'"),
        ("--label colour", "fee", "no column 'colour'"),
        ("--text topic", "fee", "both --label and --text"),
        ("--strategy luck", "fee", "'luck' is not one of"),
        ("--target nan", "fee", "--target"),
        ("--plot curves.txt", "fee", ".png"),
        ("--plot nowhere/curves.png", "fee", "no such folder"),
        ("--plot mine.png", "fee", "already exists"),
        ("-o tickets.csv --force", "fee", "is an input"),
    ],
)
def test_bad_input_is_one_line_before_any_work(run, monkeypatch, options, last_label, message):
    monkeypatch.setattr(skseed.SeedSelector, "fit", lambda *_: pytest.fail("work had started"))
    TICKETS.assign(topic=[*TICKETS.topic[:-1], last_label]).to_csv("tickets.csv", index=False)
    Path("mine.png").write_text("mine")
    status, out, err = run(f"{QUICK} {options}")
    assert (status > 0, out, err.count("\n")) == (True, "", 1)
    assert message in err
    assert sorted(path.name for path in Path().iterdir()) == ["mine.png", "tickets.csv"]
