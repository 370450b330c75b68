import re
import signal
import sys

import pandas as pd
import pytest

from skseed import Project
from skseed.project._sitting import Sitting
from skseed.project._store import Transaction
from tests.project.samples import TICKETS, TRUTH, teach, think


def shown(out):
    return re.findall(r"\| id (\S+)", out)


def test_a_session_in_a_real_terminal_survives_kill_9(project):
    pexpect = pytest.importorskip("pexpect")

    def start():
        arguments = ["-m", "skseed", "label", "p.skseed"]
        return pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120)

    def next_id():
        terminal.expect(r"\| id (\d+).*q quit")
        return terminal.match[1]

    terminal = start()
    first = next_id()
    terminal.send("n")
    terminal.expect("Class")
    terminal.send("卡 card\r")
    second = next_id()
    assert project.answers == {first: "卡 card"}  # on disk before the next row shows
    terminal.send("\x1b[A\x1b[200~sss\x1b[201~\r")  # an arrow and a paste do nothing
    third = next_id()
    terminal.send("s")
    next_id()
    terminal.send("u")
    assert next_id() == third
    terminal.send("/")
    terminal.expect("Search")
    terminal.send("password\r")
    found = next_id()
    terminal.send("nlogin\r")
    last = next_id()
    terminal.kill(signal.SIGKILL)
    terminal.close()
    assert TRUTH[found] == "login"
    assert project.answers == {first: "卡 card", second: "卡 card", found: "login"}

    project.prepare()
    terminal = start()
    assert next_id() == last
    terminal.sendintr()
    terminal.expect("Your answers are saved")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    assert terminal.getecho()
    terminal.close()


def test_a_row_shows_with_its_suggestion_and_enter_accepts_it(skseed, seeded):
    question = seeded.question()
    out = skseed("label", "p.skseed", keys="\rq").out
    assert question.text in out
    assert re.search(
        rf"Suggested: {question.ranking[0][0]} \(\d+%\), from: {question.words[0]}", out
    )
    assert re.findall(r"(\d+) of 60 labelled, 3 classes", out) == ["6", "7"]
    assert seeded.answers[question.id] == question.ranking[0][0]


def test_digits_keep_their_classes_and_a_typed_name_joins_its_class(skseed, project):
    out = skseed("label", "p.skseed", keys="\r1ncard\rnrefund\rn CARD \rn\r213q").out
    assert [*project.answers.values()] == ["card", "refund", "card", "refund", "card"]
    assert out.count("(new class)") == 2


def test_with_many_classes_the_digits_are_the_likeliest(skseed, project):
    project.teach(TICKETS["id"][:12], [*"abcdefghijkl"])
    question = project.question()
    skseed("label", "p.skseed", keys="9q")
    assert project.answers[question.id] == question.ranking[8][0]


def test_undo_reaches_earlier_sittings_but_no_taught_file(skseed, seeded):
    before = seeded.answers
    ids = shown(skseed("label", "p.skseed", keys="1sq").out)
    out = skseed("label", "p.skseed", keys="uuuq").out
    assert shown(out) == [ids[2], ids[1], ids[0], ids[0]]
    assert "nothing to undo" in out
    assert seeded.answers == before


def test_passing_over_a_search_match_stores_nothing(skseed, seeded):
    matches = seeded.search("wallet")
    out = skseed("label", "p.skseed", keys="/wallet\rs/zebra\rq").out
    assert shown(out)[1:] == [*matches[:2], shown(out)[0]]
    assert "Found 'zebra' in 0 unanswered rows" in out
    assert len(seeded.answers) == 6


def test_an_answer_that_cannot_be_stored_is_asked_again(skseed, seeded, monkeypatch):
    def full(*arguments):
        raise OSError("The disk is full.")

    monkeypatch.setattr(Transaction, "add_step", full)
    out = skseed("label", "p.skseed", keys="\rsq").out
    assert out.count("Not saved: The disk is full.") == 2
    assert "Saved:" not in out
    assert len(set(shown(out))) == 1


def test_it_says_when_labels_have_stopped_helping_and_when_none_are_left(
    skseed, project, monkeypatch
):
    monkeypatch.setattr(Sitting, "think", think)  # keys never wait for the check, so the user must
    teach(project, *TICKETS["id"][:56])
    out = skseed("label", "p.skseed", keys="\r\r\r\ru\rq").out
    assert "good place to stop" in out
    assert out.count("Every row has an answer") == 2
    assert project.answers == TRUTH


def test_a_long_text_is_cut_until_more_is_asked_for(skseed):
    Project.create("p.skseed", pd.DataFrame({"text": ["line\n" * 500 + "the end"]}))
    assert "the end" not in skseed("label", "p.skseed", keys="q").out
    assert "the end" in skseed("label", "p.skseed", keys="mq").out
