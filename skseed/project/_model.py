"""A `SeedSelector` on a project's texts, whose costly part can be stored."""

import copy
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from skseed._typing import Array, Matrix
from skseed.estimators import _smoothed  # noqa: F401  (unpacking finds the graph's class there)
from skseed.estimators._text import text_vectorizer
from skseed.project._fingerprint import code_key
from skseed.project._packing import pack, unpack
from skseed.project._store import Answers, Store
from skseed.selection._selector import SeedSelector

#: Told the name of each stage as it starts, and the share of the work done before it.
Progress = Callable[[str, float], None]
#: A row, its likeliest classes with their probabilities, and the words behind the first.
Suggestion = tuple[int, list[tuple[str, float]], list[str]]

logger = logging.getLogger(__name__)


class _Stored(NamedTuple):
    """All that is learnt without labels. `words` is the vocabulary in UTF-8, one word a line."""

    words: Array
    idf: Array
    X: Matrix
    graph: Any


class Model:
    """The model for one set of `answers`, at first none. `given` returns another."""

    def __init__(self, stored: _Stored, random_state: int) -> None:
        self.answers: Answers = {}
        self.selector = SeedSelector(random_state=random_state, missing_label=None)
        self._blank = self.selector._fit(stored.X, None, stored.graph)
        self._stored = stored._replace(graph=self.selector.estimator_.graph_)

    @classmethod
    def build(cls, texts: list[str], random_state: int, progress: Progress) -> Self:
        def watched() -> Iterator[str]:
            for done, text in enumerate(texts):
                if not done % 500:
                    progress("Counting words", 0.1 + 0.35 * done / len(texts))
                yield text

        vectorizer = text_vectorizer()
        if not any(map(vectorizer.build_analyzer(), texts)):
            raise ValueError("The text holds no words. Check its column (--text) and --encoding.")
        X = vectorizer.fit_transform(watched())
        X.sum_duplicates()
        words = np.frombuffer("\n".join(vectorizer.get_feature_names_out()).encode(), np.uint8)
        progress("Linking similar rows", 0.5)
        return cls(_Stored(words, vectorizer.idf_, X, None), random_state)

    @classmethod
    def open(cls, store: Store) -> Self:
        """Load the model that this very code stored, or else build it again from the texts."""
        with store.reading() as tables:
            random_state, stored = tables.setting("random_state"), None
            with suppress(ValueError):
                stored = unpack(tables.cached("model", code_key()))
            fits = isinstance(stored, _Stored) and stored.X.shape[0] == tables.size()
            texts = [] if fits else tables.column("text")
        if stored and fits:
            return cls(stored, random_state)
        logger.info("Building the model of %s again for this version of skseed.", store.name)
        model = cls.build(texts, random_state, lambda stage, done: None)
        store.keep("model", *model.packed())
        return model

    def packed(self) -> tuple[str, Iterator[bytes | memoryview]]:
        """Return the key and the parts that `open` looks for."""
        return code_key(), pack(self._stored)

    def given(self, answers: Answers) -> Self:
        """Return the model for other answers, updating this one where they only add to its own."""
        if answers == self.answers:
            return self
        adds = self.answers.items() <= answers.items()
        start, known = (self.selector, self.answers) if adds else (self._blank, {})
        rows = [row for row in answers if row not in known]
        taught = [row for row in rows if answers[row] is not None]
        new = copy.copy(self)
        new.answers, new.selector = answers, copy.copy(start)
        new.selector.skip([row for row in rows if answers[row] is None])
        new.selector.teach(taught, [answers[row] for row in taught])
        return new

    @cached_property
    def words(self) -> list[str]:
        return self._stored.words.tobytes().decode().split("\n")

    def vectorizer(self) -> Any:
        vectorizer = text_vectorizer().set_params(vocabulary=self.words)
        vectorizer.idf_ = self._stored.idf
        return vectorizer

    def query(self, size: int) -> list[int]:
        """Return up to `size` rows to label."""
        size = min(size, self._stored.X.shape[0] - len(self.answers))
        return self.selector.query(size).tolist() if size else []

    def suggest(self, rows: list[int]) -> list[Suggestion]:
        """Rank the classes for each row. The first row gets its words too."""
        classes = self.selector.classes_.tolist()
        if not classes or not rows:
            return [(row, [], []) for row in rows]
        words = {rows[0]: self._named(self.selector.explain(rows[0], 6))}
        rankings = (
            [(classes[k], float(p[k])) for k in np.argsort(-p, kind="stable")[:9]]
            for p in self.selector.predict_proba(self._stored.X[rows])
        )
        return [(row, top, words.get(row, [])) for row, top in zip(rows, rankings, strict=True)]

    def top_words(self, size: int) -> dict[str, list[str]]:
        return {name: self._named(top) for name, top in self.selector.top_patterns(size).items()}

    def _named(self, patterns: list[tuple[int, float]]) -> list[str]:
        return [self.words[column] for column, _ in patterns]
