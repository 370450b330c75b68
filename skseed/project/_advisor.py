"""Say what a project should ask next: from its file where that is noted, or else from a model."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple

from skseed.project._fingerprint import answers_key
from skseed.project._store import Answers, Store

if TYPE_CHECKING:  # scikit-learn takes a second to import, which a noted question does without
    from skseed.project._model import Model

#: Rows picked ahead of time. Any smaller batch is the start of this one.
_NOTED_ROWS = 500


class Question(NamedTuple):
    """A row, its likeliest classes with their probabilities, and the words behind the first."""

    id: str
    text: str
    ranking: list[tuple[str, float]]
    words: list[str]


class Advisor:
    """Keeps the latest model. What it returns depends on the rows and the `answers` alone."""

    def __init__(self, store: Store, model: "Model | None" = None) -> None:
        self._store, self._latest = store, model
        self._supposed: Model | None = None

    def model(self, answers: Answers) -> "Model":
        from skseed.project._model import Model

        if self._supposed and self._supposed.answers == answers:
            self._latest = self._supposed
        self._latest = (self._latest or Model.open(self._store)).given(answers)
        return self._latest

    def question(self, answers: Answers, row: int | None = None) -> Question | None:
        """Return a row, by default the one to label next. None means that no row is left."""
        is_first = row is None and self._latest is None
        if is_first and (noted := self._noted("batch", answers) or self._noted("row", answers)):
            return self._first(noted)
        model = self.model(answers)
        return self._first(model.suggest(model.query(1) if row is None else [row]))

    def question_after(self, answers: Answers, more: Answers) -> Question | None:
        """Return the row to label next if there were `more` answers."""
        model = self._supposed = self.model(answers).given(answers | more)
        return self._first(model.suggest(model.query(1)))

    def batch(self, answers: Answers, size: int) -> list[Question]:
        """Return the rows to label next, and note them in the file for the next program."""
        batch = self._noted("batch", answers) if size <= _NOTED_ROWS else None
        if batch is None:
            model = self.model(answers)
            batch = model.suggest(model.query(max(size, _NOTED_ROWS)))
            if size <= _NOTED_ROWS:
                self._note("batch", answers, batch)
        return self._questions(batch[:size])

    def note_row(self, answers: Answers) -> None:
        """Note only the row to label next, which costs far less than a batch."""
        model = self.model(answers)
        self._note("row", answers, model.suggest(model.query(1)))

    def _note(self, name: str, answers: Answers, suggestions: list[Any]) -> None:
        self._store.keep(name, answers_key(answers), [json.dumps(suggestions).encode()])

    def _noted(self, name: str, answers: Answers) -> list[Any] | None:
        with self._store.reading() as tables:
            return json.loads(b"".join(tables.cached(name, answers_key(answers))) or "null")

    def _first(self, suggestions: list[Any]) -> Question | None:
        return next(iter(self._questions(suggestions[:1])), None)

    def _questions(self, suggestions: list[Any]) -> list[Question]:
        with self._store.reading() as tables:
            return [
                Question(*tables.item(row), [(name, p) for name, p in ranking], words)
                for row, ranking, words in suggestions
            ]
