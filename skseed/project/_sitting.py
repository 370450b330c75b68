"""Label one row at a time, working out what comes next while the user reads."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from skseed.project._advisor import Question
from skseed.project._names import fold
from skseed.project._project import Project
from skseed.project._store import Answers

if TYPE_CHECKING:
    from skseed.project._model import Model

ORIGIN = "terminal"
#: Labels between two checks of how far the labelling has come: in a pause, and at most.
_CHECK_EVERY, _CHECK_AT_LATEST = 10, 30
#: Seconds without a key before guessing starts, since a wrong guess holds up the real work.
_IDLE = 0.1


class Check(NamedTuple):
    """The estimated accuracy with its interval, and whether the predictions have settled."""

    accuracy: tuple[float, float, float]
    settled: bool


class Sitting:
    """The row on show, and what can be done with it.

    A second thread finds the question that would follow each likely answer. Once it has started,
    only that thread replaces the model. A third checks the progress, which takes many fits.
    """

    def __init__(self, project: Project) -> None:
        self._project, self._store, self._advisor = project, project._store, project._advisor
        self._worker, self._pressed = ThreadPoolExecutor(1), Event()
        self._checker = ThreadPoolExecutor(1)
        self._foreseen: list[tuple[Answers, Future[Question | None]]] = []
        self._checks: list[Future[Check | None]] = []
        self._checked_at: int | None = None
        #: Ids from a search, of which the first is on show.
        self.matches: list[str] = []
        with self._store.reading() as tables:
            self._answers = tables.answers()
            # Undo leaves alone whatever another command stores while this one runs.
            self._steps = [step for step, origin in tables.steps().items() if origin == ORIGIN]
        self._shown: dict[int, Question] = {}
        self._current: Future[Question | None] | Question | None
        self._current = self._advisor.question(self._answers)

    @property
    def question(self) -> Question | None:
        """The row to show, or None if every row has an answer."""
        return self._current.result() if isinstance(self._current, Future) else self._current

    @property
    def counts(self) -> Counter[str]:
        """The labels of each class, in the order in which the classes were named."""
        return Counter(filter(None, self._answers.values()))

    @property
    def check(self) -> Check | None:
        """The latest check that has finished."""
        finished = (check.result() for check in reversed(self._checks) if check.done())
        return next(filter(None, finished), None)

    def think(self) -> None:
        """Start on what may be needed next. Call it once the question is on show."""
        if (question := self.question) is None:
            return
        likely, counts = [name for name, _ in question.ranking], self.counts
        self._pressed = Event()
        self._worker.submit(self._pressed.wait, _IDLE)
        self._foresee(question, likely[:1])
        is_due = self._checked_at is None or abs(counts.total() - self._checked_at) >= _CHECK_EVERY
        if len(counts) > 1 and is_due:
            model = self._worker.submit(self._advisor.model, self._answers)
            check = self._checker.submit(self._check, model, counts.total(), self._pressed)
            self._checks.append(check)
        self._foresee(question, likely[1:2])
        self._worker.submit(self._note, self._answers, self._pressed)
        self._foresee(question, [None, *likely[2:]])

    def expect(self, question: Question, typed: str) -> None:
        """Think only about the class whose name is being typed, once it is clear which."""
        names = [name for name in self.counts if fold(typed) in fold(name)]
        exact = [name for name in names if fold(typed) == fold(name)]
        self._focus(question, names if len(names) == 1 else exact)

    def _focus(self, question: Question, labels: Sequence[str | None]) -> None:
        """Drop the guesses that have not started, and start on these."""
        self._foreseen = [pair for pair in self._foreseen if not pair[1].cancel()]
        self._pressed.set()
        self._foresee(question, labels)

    def _foresee(self, question: Question, labels: Sequence[str | None]) -> None:
        with self._store.reading() as tables:
            (row,) = tables.positions([question.id])
        for more in ({row: label} for label in labels):
            if all(answers != self._answers | more for answers, _ in self._foreseen):
                future = self._worker.submit(self._advisor.question_after, self._answers, more)
                self._foreseen.append((self._answers | more, future))

    def _note(self, answers: Answers, pressed: Event) -> None:
        """In a pause, leave the next sitting a quick start even if this one is killed."""
        if not pressed.is_set():
            self._advisor.note_row(answers)

    def _check(self, model: "Future[Model]", n_labels: int, pressed: Event) -> Check | None:
        """Give way to someone who answers quickly, unless the last check is long past."""
        is_overdue = self._checked_at is None or n_labels - self._checked_at >= _CHECK_AT_LATEST
        if not is_overdue and pressed.wait(3 * _IDLE):
            return None
        self._checked_at, selector = n_labels, model.result().selector
        return Check(selector.estimate_accuracy(), selector.has_settled())

    def answer(self, question: Question, label: str) -> bool:
        """Store a label, and return whether its class is new."""
        self._focus(question, [label] if label in self.counts else [])  # while the disk is busy
        taught = self._project.teach([question.id], [label], origin=ORIGIN)
        self._stored(taught.step, question)
        return bool(taught.new_classes)

    def skip(self, question: Question) -> None:
        """Never ask for the row again; in a search, just go to the next match."""
        if self.matches:
            self._move(self.matches[1:])
        else:
            self._stored(self._project.skip([question.id], origin=ORIGIN), question)

    def undo(self) -> str | None:
        """Take back the last answer from a terminal, show its row again, and return that label."""
        with self._store.reading() as tables:
            left = tables.steps().keys() & self._steps
        if not left:
            raise ValueError("There is nothing to undo.")
        ((id, label),) = self._project.undo(step := max(left)).items()
        self._restart()
        self.matches, self._current = [], self._shown.pop(step, None) or self._ask(id)
        return label

    def search(self, words: str) -> None:
        self._move(self._project.search(words))

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._pressed.set()
        self._checker.shutdown(cancel_futures=True)

    def _stored(self, step: int | None, question: Question) -> None:
        if step is not None:
            self._steps.append(step)
            self._shown[step] = question
        self._move([])

    def _move(self, matches: list[str]) -> None:
        """Go to the first of the `matches`, or else to the row to label next."""
        foreseen, self.matches = self._restart(), matches
        self._current = self._ask(matches[0]) if matches else foreseen or self._ask(None)

    def _restart(self) -> Future[Question | None] | None:
        """Read the answers again, and drop the work that supposed others."""
        self._answers, kept = self._store.answers(), None
        for answers, future in self._foreseen:
            if answers == self._answers:
                kept = future
            else:
                future.cancel()
        self._foreseen = []
        self._pressed.set()
        return kept

    def _ask(self, id: str | None) -> Future[Question | None]:
        return self._worker.submit(self._project.question, id)
