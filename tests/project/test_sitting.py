from contextlib import closing
from threading import Event

import pytest

from skseed import Project, SeedSelector
from skseed.project._model import Model
from skseed.project._sitting import Sitting
from tests.project.samples import TICKETS, TRUTH, teach, think


@pytest.fixture
def sitting(seeded):
    with closing(Sitting(seeded)) as sitting:
        yield sitting


@pytest.mark.parametrize("label", ["card", "login", "refund", None])
def test_the_question_after_any_likely_answer_is_ready_and_right(sitting, monkeypatch, label):
    think(sitting)
    with monkeypatch.context() as patch:
        patch.delattr(Model, "query")
        sitting.answer(sitting.question, label) if label else sitting.skip(sitting.question)
        shown = sitting.question
    assert shown.id == Project("p.skseed").question().id


def test_so_is_the_question_after_a_class_that_is_being_typed(sitting, monkeypatch):
    sitting.expect(sitting.question, "REF")
    sitting._worker.submit(int).result()
    monkeypatch.delattr(Model, "query")
    sitting.answer(first := sitting.question, "refund")
    assert sitting.question.id != first.id


@pytest.mark.parametrize("words", [None, "wallet"])
def test_after_a_kill_in_a_pause_the_next_row_needs_no_model(sitting, monkeypatch, words):
    sitting.answer(sitting.question, "card")
    expected = sitting.question
    if words:
        sitting.search(words)
        assert sitting.question != expected
    think(sitting)
    monkeypatch.delattr(Model, "open")
    assert Project("p.skseed").question().id == expected.id


def test_answers_from_another_program_count_at_once_and_are_not_undone(sitting):
    think(sitting)
    first, other = sitting.question, Project("p.skseed")
    teach(other, *(id for id in TICKETS["id"][:59] if id != first.id))
    sitting.answer(first, "card")
    assert sitting.question == other.question()
    other.teach(["000"], ["late"])
    assert (sitting.undo(), sitting.question) == ("card", first)
    with pytest.raises(ValueError, match="nothing to undo"):
        sitting.undo()
    assert other.answers["000"] == "late"


def test_it_notices_when_labels_stop_helping(sitting):
    think(sitting)
    assert not sitting.check.settled
    for _ in range(24):
        sitting.answer(sitting.question, TRUTH[sitting.question.id])
    think(sitting)
    assert sitting.check.settled


def test_a_slow_check_holds_up_no_answer_and_shows_once_it_ends(sitting, monkeypatch):
    may_end = Event()
    monkeypatch.setattr(SeedSelector, "has_settled", lambda self: may_end.wait(60))
    for _ in range(3):
        sitting.think()
        sitting.answer(sitting.question, TRUTH[sitting.question.id])
    before = sitting.check
    may_end.set()
    think(sitting)
    assert before is None
    assert sitting.check.settled
