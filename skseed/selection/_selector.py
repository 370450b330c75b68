"""Iterative seeding on one pool, with row positions that never shift."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_consistent_length, get_tags
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Data, Seed
from skseed.estimators._base import GraphClassifier
from skseed.estimators._labels import Labels, PartlyLabelledMixin, read_labels
from skseed.estimators._smoothed import GraphSmoothedClassifier
from skseed.estimators._text import split_words, text_vectorizer
from skseed.estimators._validation import is_dask
from skseed.numerics.cache import Cache
from skseed.numerics.coverage import central_rows
from skseed.numerics.criteria import pick_batch
from skseed.numerics.rows import EMPTY_KEY
from skseed.selection._choice import (
    candidates_in,
    check_batch_size,
    check_pair,
    criterion_for,
    draw_seed,
    feature_keys,
)
from skseed.selection._data import as_rows, is_text, n_rows, take
from skseed.selection._pool import WithPool
from skseed.selection._pool_fit import Pool, PoolFit, missing_label_of, split_pipeline
from skseed.selection._progress import ProgressMixin
from skseed.selection._strategies import CRITERIA


class _Change(NamedTuple):
    """Some rows, with the labels and skip marks that they had before a `teach` or `skip`."""

    rows: Array
    labels: Array
    skipped: Array


class _State(NamedTuple):
    """All that answers change. It is replaced in one step, so no failure leaves it half changed."""

    fit: PoolFit
    skipped: Array
    history: tuple[_Change, ...]


def _unseeded_topics(fit: PoolFit, skipped: Array) -> Array:
    """Return the centre of each group that no label reaches and that holds 1% of the rows."""
    if not (isinstance(fit.final, GraphClassifier) and fit.is_fitted) or is_dask(fit.features):
        return np.empty(0, dtype=np.intp)
    unreached = np.flatnonzero(fit.final.lacks_evidence_ & (feature_keys(fit) != EMPTY_KEY))
    return central_rows(fit.final.X_, unreached, skipped[unreached], max(3, len(skipped) // 100))


def _refuse_other_than_text(X: Data) -> None:
    if odd := next(((i, row) for i, row in enumerate(X) if not isinstance(row, str)), None):
        raise ValueError(
            f"Row {odd[0]} is {odd[1]!r}, not text. Drop such rows, or replace them with ''."
        )


class SeedSelector(ProgressMixin, PartlyLabelledMixin, BaseEstimator):
    """Say which rows to label next, and label the rest.

    The graph is built once, in `fit`. Each answer then updates the model, with the result of a
    fresh fit on all the labels so far. Classes are added as they are named.

    Parameters
    ----------
    estimator : estimator, default=None
        A classifier, or a pipeline that ends in one; by default `GraphSmoothedClassifier`. If the
        rows are strings and it does not take them, `text_vectorizer` is put before it.
    strategy : callable, default=None
        One of the ``*_sampling`` functions, or your own ``strategy(estimator, X, n_instances)``.
        By default `variance_sampling` for `GraphSmoothedClassifier`, `emr_sampling` for
        `LaplacianLabelPropagation` and `margin_sampling` for other classifiers.
    random_state : int, RandomState instance or None, default=None
        Seeds the default estimator and the strategy.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, as None and NaN always do. Left at -1, it follows
        the estimator's.

    Attributes
    ----------
    transduction_ : ndarray of shape (n_samples,)
        A label for every row: the given one, or else the predicted one. Before the first label,
        `missing_label`.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        Class probabilities of every row; a given label has probability 1.
    classes_ : ndarray of shape (n_classes,)
        The classes so far, sorted.
    labelled_, skipped_ : ndarray of shape (n_samples,)
        Masks of the rows that were labelled, and of those that were skipped.
    estimator_ : estimator
        The estimator, fitted on the pool and the labels so far.

    Examples
    --------
    >>> from skseed import SeedSelector
    >>> texts = ["card lost", "lost my card", "new card", "refund now", "late refund", "a refund"]
    >>> truth = ["card"] * 3 + ["refund"] * 3
    >>> selector = SeedSelector(random_state=0).fit(texts)
    >>> positions = selector.query(2)
    >>> selector = selector.teach(positions, [truth[i] for i in positions])
    >>> selector.transduction_.tolist() == truth
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        strategy: Callable[..., Any] | None = None,
        random_state: Seed = None,
        *,
        missing_label: Any = -1,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.random_state = random_state
        self.missing_label = missing_label

    def fit(self, X: Data, y: Any = None) -> Self:
        """Take in the pool, and any labels it has already.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Strings, a matrix, or whatever `estimator` takes.
        y : array-like of shape (n_samples,), default=None
            Labels; `missing_label`, None or NaN where there is none.

        Returns
        -------
        self
            The selector, ready for `query`.
        """
        return self._fit(X, y)

    def _fit(self, X: Data, y: Any, graph: Any = None) -> Self:
        """Fit, with the `graph_` that an earlier fit on the same rows made, if there is one."""
        X = as_rows(X)
        if not n_rows(X):
            raise ValueError("X has no rows. Pass the pool to label.")
        labels = None if y is None else read_labels(y, self._marker)
        check_consistent_length(X, None if labels is None else labels.codes)
        estimator = self._estimator_for(X)
        self._criterion_name(split_pipeline(estimator)[1])
        fit = PoolFit(estimator, Pool.of(X), Cache(0), graph)
        fit = fit.with_labels(fit.labels if labels is None else labels)
        state = _State(fit, np.zeros(len(fit.pool), dtype=bool), ())
        repeatable = self.random_state is None and self._criterion_name(fit.final) != "random"
        self._seed, self.state_ = 0 if repeatable else draw_seed(self.random_state), state
        return self

    @property
    def _marker(self) -> Any:
        is_default = isinstance(self.missing_label, int) and self.missing_label == -1
        return missing_label_of(self.estimator) if is_default else self.missing_label

    def _estimator_for(self, X: Data) -> Any:
        estimator = (
            self.estimator.estimator if isinstance(self.estimator, WithPool) else self.estimator
        )
        if estimator is None:
            seed = None if self.random_state is None else draw_seed(self.random_state)
            estimator = GraphSmoothedClassifier(random_state=seed)
        steps, final = split_pipeline(estimator)
        if steps or get_tags(final).input_tags.string or not is_text(X):
            return estimator
        _refuse_other_than_text(X)
        return make_pipeline(text_vectorizer(), estimator)

    def _criterion_name(self, final: Any) -> str | None:
        """Return the name of the built-in strategy in use, or None for the user's own."""
        if self.strategy is not None and not callable(self.strategy):
            raise TypeError(
                f"strategy must be a function like emr_sampling, not {self.strategy!r}."
            )
        default = getattr(final, "_criteria", ("margin",))[0]
        name = default if self.strategy is None else CRITERIA.get(self.strategy)
        if name is not None:
            check_pair(name, final)
        return name

    @property
    def _state(self) -> _State:
        check_is_fitted(self)
        return self.state_

    @property
    def _taught(self) -> PoolFit:
        if not self._current.is_fitted:
            raise NotFittedError("No row has a label yet. Call query and teach first.")
        return self.state_.fit

    def query(self, n_instances: int = 1) -> Array:
        """Return the rows to label next. Nothing changes, so asking again gives the same rows.

        Parameters
        ----------
        n_instances : int, default=1
            How many rows to pick, from those neither labelled nor skipped.

        Returns
        -------
        ndarray of shape (n_instances,)
            Positions in the pool, in the order picked.
        """
        fit, skipped, _ = self._state
        available = ~(fit.labels.known | skipped)
        rows = np.flatnonzero(available)
        size = check_batch_size(n_instances, len(rows), "n_instances")
        name = self._criterion_name(split_pipeline(fit.template)[1])
        if name is None and self.strategy is not None and len(fit.classes) >= 2:
            picked = self.strategy(fit.estimator, take(fit.pool.data, rows), n_instances=size)
            return rows[np.ravel(picked[0] if isinstance(picked, tuple) else picked)]
        candidates = candidates_in(fit, available)
        # These criteria can ignore a topic without a seed for dozens of queries.
        first = _unseeded_topics(fit, skipped)[:size] if name in ("emr", "margin") else rows[:0]
        for row in first:
            candidates.take(row)
        criterion = criterion_for(name or "margin", fit, rows, size, self._seed)
        return np.concatenate([first, pick_batch(criterion, candidates, size - len(first))[0]])

    def teach(self, positions: Any, labels: Any) -> Self:
        """Label rows, or correct their labels, and update the model.

        Parameters
        ----------
        positions : int or array-like of int
            Any rows of the pool, queried or not.
        labels : label or array-like
            A label for each, of a known class or a new one.

        Returns
        -------
        self
            The updated selector. If anything is wrong, it is left as it was.
        """
        rows = self._check_positions(positions)
        given = read_labels([labels] if np.ndim(labels) == 0 else labels, self._marker, warn=False)
        if len(given.codes) != len(rows):
            raise ValueError(f"Got {len(rows)} positions but {len(given.codes)} labels.")
        if not given.known.all():
            raise ValueError(
                f"The label for row {rows[~given.known][0]} means 'unlabelled'. Use skip for a row "
                "you cannot label, or missing_label=None if -1 is a class."
            )
        answers: dict[int, int] = {}
        for row, code in zip(rows.tolist(), given.codes.tolist(), strict=True):
            if answers.setdefault(row, code) != code:
                raise ValueError(f"Row {row} is given two different labels. Give it one.")
        return self._answer(rows, given.decode(), np.zeros(len(rows), dtype=bool))

    def skip(self, positions: Any) -> Self:
        """Leave rows without a label, and never ask for them again. They are still predicted.

        Parameters
        ----------
        positions : int or array-like of int
            Rows of the pool that have no label.

        Returns
        -------
        self
            The updated selector.
        """
        rows = self._check_positions(positions)
        if len(labelled := rows[self.labelled_[rows]]):
            raise ValueError(f"Row {labelled[0]} has a label. Correct it with teach, or undo it.")
        return self._answer(rows, np.full(len(rows), None), np.ones(len(rows), dtype=bool))

    def undo(self) -> Self:
        """Take back the last `teach` or `skip`. Repeat it to go back further.

        Returns
        -------
        self
            The selector as it was before that call.
        """
        if not (history := self._state.history):
            raise ValueError("There is nothing to undo: no teach or skip since fit.")
        self.state_ = self._changed(history[-1], history[:-1])
        return self

    def _check_positions(self, positions: Any) -> Array:
        rows, size = np.atleast_1d(positions), len(self._state.skipped)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise TypeError(f"positions must be integers such as query returns, not {rows!r}.")
        if len(outside := rows[(rows < 0) | (rows >= size)]):
            raise ValueError(
                f"Position {outside[0]} is out of range: the rows are 0 to {size - 1}."
            )
        return rows.astype(np.intp)

    def _answer(self, rows: Array, labels: Array, skipped: Array) -> Self:
        fit, was_skipped, history = self.state_
        if len(rows):
            before = Labels(fit.labels.classes, fit.labels.codes[rows]).decode()
            history += (_Change(rows, before, was_skipped[rows]),)
            self.state_ = self._changed(_Change(rows, labels, skipped), history)
        return self

    def _changed(self, change: _Change, history: tuple[_Change, ...]) -> _State:
        fit, skipped = self.state_.fit, self.state_.skipped.copy()
        skipped[change.rows] = change.skipped
        labels = fit.labels.replace(change.rows, change.labels)
        only_skips = change.skipped.all() and not fit.labels.known[change.rows].any()
        return _State(fit if only_skips else fit.with_labels(labels), skipped, history)

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted."""
        return self._current.classes

    @property
    def estimator_(self) -> Any:
        """The estimator, fitted on the pool and the labels so far."""
        return self._current.estimator

    @property
    def labelled_(self) -> Array:
        """Mask of the rows that have a given label."""
        return self._current.labels.known

    @property
    def skipped_(self) -> Array:
        """Mask of the rows that were skipped."""
        return self._state.skipped.copy()

    @property
    def transduction_(self) -> Array:
        """A label for every row: the given one, or else the predicted one."""
        fit = self._current
        if not fit.is_fitted:
            return np.full(len(fit.pool), self._marker)
        codes, (seeds, given) = fit.pool_codes(), fit.seeds()
        codes[seeds] = given
        return fit.classes.take(codes)

    @property
    def label_distributions_(self) -> Array:
        """Class probabilities of every row; a given label has probability 1."""
        fit = self._current
        proba, (seeds, given) = np.array(fit.pool_proba()), fit.seeds()
        proba[seeds] = 0
        proba[seeds, given] = 1
        return proba

    def predict(self, X: Data) -> Array:
        """Return the class of new rows.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Rows in the same form as the pool's.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted classes.
        """
        return self._taught.predict(self._new_rows(X))

    def predict_proba(self, X: Data) -> Array:
        """Return the class probabilities of new rows.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Rows in the same form as the pool's.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities in the order of `classes_`.
        """
        return self._taught.predict_proba(self._new_rows(X))

    def _new_rows(self, X: Data) -> Data:
        fit = self._current
        X = fit.pool.align(as_rows(X))
        if fit.steps and getattr(fit.steps[0], "tokenizer", None) is split_words:
            _refuse_other_than_text(X)
        return X

    def top_patterns(self, n: int = 10) -> dict[Any, list[tuple[Any, float]]]:
        """List the words or patterns that set each class apart.

        Parameters
        ----------
        n : int, default=10
            The most patterns to list for a class.

        Returns
        -------
        dict
            For each class, ``(pattern, weight)`` pairs, strongest first.
        """
        return self._taught.final.top_patterns(n, self._taught.feature_names())

    def explain(self, position: int, n: int = 10) -> list[tuple[Any, float]]:
        """List the words or patterns of a row that speak for its label in `transduction_`.

        Parameters
        ----------
        position : int
            A row of the pool.
        n : int, default=10
            The most patterns to list.

        Returns
        -------
        list of tuple
            ``(pattern, contribution)`` pairs, strongest first.
        """
        fit, rows = self._taught, self._check_positions([position])
        if not isinstance(fit.final, GraphClassifier):
            return fit.final.explain(take(fit.features, rows), n, fit.feature_names())
        code = int(np.searchsorted(fit.classes, self.transduction_[position]))
        return fit.final._explain(fit.final.X_[rows], code, n, fit.feature_names())

    @property
    def _current(self) -> PoolFit:
        return self._state.fit

    def _answered(self) -> Array:
        rows = [change.rows for change in self._state.history]
        return np.concatenate([np.empty(0, dtype=np.intp), *rows])
