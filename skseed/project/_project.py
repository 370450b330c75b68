"""A pool of texts and the answers so far, kept in one file."""

import copy
import os
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from skseed.project import _limits, _results
from skseed.project._advisor import Advisor, Question
from skseed.project._answers import Batch, Taught, read_batch, store_batch
from skseed.project._items import Columns, read_items
from skseed.project._outputs import Destination, deliver
from skseed.project._reading import Source, as_texts
from skseed.project._search import search
from skseed.project._status import summarise
from skseed.project._store import Store

if TYPE_CHECKING:
    from skseed.project._model import Model, Progress
    from skseed.selection._selector import SeedSelector


class Project:
    """Open a project: a pool of texts and the answers so far, in one file.

    This is the file that the ``skseed`` command works on. Every change is on disk when its method
    returns, and every method sees what other programs have stored. There is nothing to close.

    Parameters
    ----------
    path : str or path-like
        A file made by `create` or ``skseed init``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from skseed import Project
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "tickets.skseed")
    >>> texts = ["card lost", "lost my card", "new card", "refund now", "late refund", "a refund"]
    >>> project = Project.create(path, pd.DataFrame({"text": texts}))
    >>> project.teach(["1", "4"], ["card", "refund"]).new_classes
    ['card', 'refund']
    >>> Project(path).export()["label"].tolist()
    ['card', 'card', 'card', 'refund', 'refund', 'refund']
    >>> folder.cleanup()
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._store = Store(path)
        self._store.check_format()
        self._advisor = Advisor(self._store)

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        source: Source,
        *,
        text: str | Sequence[str] = (),
        id: str | None = None,
        label: str | None = None,
        missing: Collection[str] = (),
        random_state: int = 0,
        progress: "Progress | None" = None,
        **reading: Any,
    ) -> Self:
        """Make a project from a file or a data frame.

        Parameters
        ----------
        path : str or path-like
            The file to make, which must not exist.
        source : str, path-like or DataFrame
            CSV, TSV, JSON Lines, Excel, Parquet, or plain text with one item a line.
        text : str or list of str, default=()
            The column of text, or several to join. Inferred by default.
        id, label : str, default=None
            The columns of ids and of the labels known so far. Inferred by default; "" for none.
            Without ids, rows are numbered from "1".
        missing : list of str, default=()
            Labels that mean unlabelled, as a blank does.
        random_state : int, default=0
            Seeds the model.
        progress : callable, default=None
            Called with the name of a stage and the share of the work done.
        **reading
            `encoding`, `delimiter`, `sheet`, or ``header=False``, if the file needs them.

        Returns
        -------
        Project
            The new project.
        """
        store = Store(path)
        store.check_vacant()
        progress = progress or (lambda stage, done: None)
        progress("Reading", 0.0)
        items = read_items(source, text, id, label, missing=missing, **reading)
        from skseed.project._model import Model

        model = Model.build(items.texts, random_state, progress)
        progress("Saving", 0.9)
        with store.creating() as tables:
            tables.create(items, random_state)
            tables.cache("model", *model.packed())
        project = cls(path)
        project._advisor = Advisor(store, model)
        progress("Choosing the first rows", 0.95)
        project.prepare()
        return project

    def __len__(self) -> int:
        with self._store.reading() as tables:
            return tables.size()

    def __repr__(self) -> str:
        return f"Project({self._store.name!r})"

    @cached_property
    def columns(self) -> Columns:
        """The `names` of the source's columns, and which of them are `text`, `id` and `label`."""
        with self._store.reading() as tables:
            return tables.columns()

    @property
    def answers(self) -> dict[str, str | None]:
        """The given label of each answered id, or None where the row was skipped."""
        with self._store.reading() as tables:
            return {tables.item(row)[0]: label for row, label in tables.answers().items()}

    @property
    def selector(self) -> "SeedSelector":
        """A `SeedSelector` on the output of `vectorizer`. What it is taught is not stored."""
        return copy.copy(self._model().selector)

    @property
    def vectorizer(self) -> Any:
        """The fitted `text_vectorizer`."""
        return self._model().vectorizer()

    def _model(self) -> "Model":
        return self._advisor.model(self._store.answers())

    def prepare(self) -> None:
        """Choose the next rows now and note them in the file, so that asking later is instant."""
        self._advisor.batch(self._store.answers(), 1)

    def next_batch(
        self, n: int = 20, path: Destination = None, *, overwrite: bool = False
    ) -> pd.DataFrame:
        """Return the rows to label next. Until an answer is stored, they stay the same.

        Parameters
        ----------
        n : int, default=20
            How many rows to pick, if that many are left.
        path : str or path-like, default=None
            A file to write them to as well.
        overwrite : bool, default=False
            Replace the file even if it holds something that the project could not make again.

        Returns
        -------
        DataFrame
            The columns `id`, `text`, `suggested`, `confidence` and an empty `label`.
        """
        if not 1 <= n <= _limits.BATCH:
            raise ValueError(f"A batch has from 1 to {_limits.BATCH:,} rows, not {n:,}.")

        def make() -> pd.DataFrame:
            return _results.batch_table(self._advisor.batch(self._store.answers(), int(n)))

        return deliver(make, self._store, path, overwrite)

    def question(self, id: str | None = None) -> Question | None:
        """Return one row with what the model makes of it.

        Parameters
        ----------
        id : str, default=None
            The row; by default the one to label next.

        Returns
        -------
        Question or None
            Its `id`, `text`, `ranking` of up to nine (class, probability) pairs, and `words`.
            None if every row has an answer.
        """
        with self._store.reading() as tables:
            answers, row = tables.answers(), None if id is None else tables.positions([str(id)])[0]
        return self._advisor.question(answers, row)

    def search(self, words: str) -> list[str]:
        """Find rows without an answer that hold all of some words, to seed a rare class.

        Parameters
        ----------
        words : str
            Words or parts of words, in any order and case.

        Returns
        -------
        list of str
            Ids, first those of the texts that are most about the words.
        """
        with self._store.reading() as tables:
            return search(tables, words)

    def teach(self, ids: Iterable[Any], labels: Iterable[Any], *, origin: str = "python") -> Taught:
        """Store labels, or correct them. If any id is unknown or repeated, none is stored.

        Parameters
        ----------
        ids : list of str
            Any rows of the project.
        labels : list of str
            A label for each. Blanks are ignored, and so are differences in case and spacing.
        origin : str, default="python"
            A note in the file of where the answers came from.

        Returns
        -------
        Taught
            The `step` for `undo`, how many labels were `added` and `corrected`, and `new_classes`.
        """
        batch = Batch(as_texts(ids), as_texts(labels), lambda i: f"Answer {i}")
        if len(batch.ids) != len(batch.labels):
            raise ValueError(f"Got {len(batch.ids)} ids but {len(batch.labels)} labels.")
        with self._store.writing() as tables:
            return store_batch(tables, batch, origin)

    def teach_file(self, source: Source, **reading: Any) -> Taught:
        """Store the answers in a table with the columns `id` and `label`, as `teach` does.

        Parameters
        ----------
        source : str, path-like or DataFrame
            The table, such as a batch whose labels were filled in.
        **reading
            `encoding`, `delimiter` or `sheet`, if the file needs them.

        Returns
        -------
        Taught
            What changed.
        """
        batch = read_batch(source, self.columns, **reading)
        with self._store.writing() as tables:
            return store_batch(tables, batch, "file")

    def skip(self, ids: Iterable[Any], *, origin: str = "python") -> int | None:
        """Never ask for these rows again. They are still predicted.

        Parameters
        ----------
        ids : list of str
            Rows of the project. Any that have an answer keep it.
        origin : str, default="python"
            A note in the file of where the answers came from.

        Returns
        -------
        int or None
            The step for `undo`, or None if nothing changed.
        """
        with self._store.writing() as tables:
            rows = set(tables.positions(as_texts(ids))) - tables.answers().keys()
            return tables.add_step(dict.fromkeys(rows), origin)

    def undo(self, step: int | None = None) -> dict[str, str | None]:
        """Take back one `teach` or `skip`, whichever program stored it.

        Parameters
        ----------
        step : int, default=None
            Which one; by default the last. Labels that came with the source stay.

        Returns
        -------
        dict
            The answers that were removed, by id.
        """
        with self._store.writing() as tables:
            steps = tables.steps()
            if not steps or step not in (None, *steps):
                raise ValueError("There is nothing to undo.")
            removed = tables.remove_step(step or max(steps))
            return {tables.item(row)[0]: label for row, label in removed.items()}

    def status(self) -> dict[str, Any]:
        """Report how far the labelling has come.

        Returns
        -------
        dict
            What ``skseed status --json`` prints: the counts `rows`, `labelled` and `skipped`,
            and `classes`, `accuracy`, `settled` and `suspects`.
        """
        return summarise(self._model(), self._store)

    def export(self, path: Destination = None, *, overwrite: bool = False) -> pd.DataFrame:
        """Return every row, in the source's order, with a given or predicted label.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write them to as well.
        overwrite : bool, default=False
            Replace the file even if it holds something that the project could not make again.

        Returns
        -------
        DataFrame
            `id`, `label`, `confidence`, `source` ("given" or "predicted") and the original columns.
        """

        def make() -> pd.DataFrame:
            return _results.export_table(self._taught(), self._store)

        return deliver(make, self._store, path, overwrite)

    def predict(
        self, source: Source, path: Destination = None, *, overwrite: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """Label new rows, leaving the project as it is.

        Parameters
        ----------
        source : str, path-like or DataFrame
            The rows, in any form that `create` takes.
        path : str or path-like, default=None
            A file to write the result to as well.
        overwrite : bool, default=False
            Replace the file even if it holds something that the project could not make again.
        **reading
            As for `create`. `text` and `id` are by default the project's own columns.

        Returns
        -------
        DataFrame
            The same columns as from `export`.
        """

        def make() -> pd.DataFrame:
            items = read_items(source, label="", like=self.columns, **reading)
            return _results.prediction_table(self._taught(), items)

        return deliver(make, self._store, path, overwrite, [source])

    def _taught(self) -> "Model":
        return _results.taught_model(self._advisor, self._store.answers())
