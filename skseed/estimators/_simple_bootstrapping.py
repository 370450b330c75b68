"""Simple bootstrapping: instances score patterns, and patterns score instances."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative

from skseed._typing import Array, Data, Matrix
from skseed.estimators._bootstrapper import Bootstrapper
from skseed.estimators._parameters import check_count, check_number
from skseed.numerics.decision_lists import Incidence, Run, Seeds, heaviest, make_rules
from skseed.numerics.memory import require_memory


class SimpleBootstrapping(Bootstrapper):
    """Score patterns by their instances and instances by their patterns, in turn.

    For each class, ``a = Xᵀf`` and ``f = Xa`` are repeated from the seeds' indicator ``f``, which
    is scaled to sum to 1 each time. After `PMITransformer` this is Simplified Espresso. With many
    rounds every class's ``f`` nears the leading eigenvector of ``X Xᵀ``, whatever the seeds: that
    is semantic drift. `X` must not be negative.

    Parameters
    ----------
    seed_rules : dict, default=None
        ``{feature: label}``, a feature being a column's name or position. Where two match a row,
        the first decides. Seeds may also, or instead, be labelled rows.
    max_iter : int, default=2
        The most rounds.
    tol : float, default=1e-9
        Stop when no class's scores move by more than this in total.
    vectorizer : transformer, default=None
        Turns `X` into a matrix and names its columns, such as `DictVectorizer` or
        `ColumnTransformer`. A clone is fitted on all the rows, without labels.
    feature_names : array-like of shape (n_features,), default=None
        Names for the columns of a matrix that has none.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, as None and NaN always do.

    Attributes
    ----------
    scores_ : ndarray of shape (n_samples, n_classes)
        The last ``f`` of each class.
    pattern_scores_ : ndarray of shape (n_features, n_classes)
        The last ``a`` of each class, scaled so that ``X @ pattern_scores_`` is `scores_`.
    rules_ : DataFrame
        Each pattern reached: the ``feature``, the ``label`` that it scores most for, and as
        ``strength`` its lead over the next class. Strongest first.
    history_ : DataFrame
        For each round from 0, the seeds: ``coverage``, the share of rows reached; ``n_changed``
        labels; and the largest ``change`` in a class's scores.
    stop_reason_ : str
        "converged" or "max_iter".
    n_iter_ : int
        The number of the last round.
    classes_, class_prior_ : ndarray of shape (n_classes,)
        The seeds' labels, sorted, and their shares of the rows labelled at the end.
    transduction_, abstained_ : ndarray of shape (n_samples,)
        The class of each fitted row, given labels being kept, and whether it is only a guess.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The class probabilities of the fitted rows.
    vectorizer_ : transformer or None
        The fitted `vectorizer`.
    n_features_in_ : int
        The number of columns seen in `fit`, after any `vectorizer`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they came as a frame with string column names.

    See Also
    --------
    LaplacianLabelPropagation : Sums over all the rounds, and does not drift.

    Examples
    --------
    >>> from skseed import SimpleBootstrapping
    >>> X = [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]]
    >>> SimpleBootstrapping().fit(X, ["star", -1, "city", -1]).transduction_.tolist()
    ['star', 'star', 'city', 'city']
    """

    def __init__(
        self,
        seed_rules: Any = None,
        *,
        max_iter: int = 2,
        tol: float = 1e-9,
        vectorizer: Any = None,
        feature_names: Any = None,
        missing_label: Any = -1,
    ) -> None:
        self.seed_rules = seed_rules
        self.max_iter = max_iter
        self.tol = tol
        self.vectorizer = vectorizer
        self.feature_names = feature_names
        self.missing_label = missing_label

    def _check_params(self) -> None:
        check_count(self.max_iter, "max_iter")
        check_number(self.tol, "tol")

    def _read(self, X: Data) -> Matrix:
        X = super()._read(X)
        check_non_negative(X, "SimpleBootstrapping")
        return X

    def _learn(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        check_non_negative(X, "SimpleBootstrapping")
        size = 24 * seeds.n_classes * data.n_columns
        require_memory(size, f"Scoring {data.n_columns:,} patterns", "Use fewer, or fewer classes.")
        # Kept for `staged_predict`, as they take less room than each round's pattern scores.
        self._X, self._start, self._seed_rules = X.copy(), seeds.labels(data), seeds.rules
        run, last = Run.of(data.n_rows), self._seed_scores()
        run.record(self._start, change=np.nan)
        for patterns, scores in islice(self._rounds(), self.max_iter):
            self.pattern_scores_, self.scores_ = patterns, scores
            change, last = abs(scores - last).sum(axis=0).max(), scores
            run.record(seeds.impose(heaviest(scores)), change=change)
            if change <= self.tol:
                run.stop_reason = "converged"
                break
        return run

    def _seed_scores(self) -> Array:
        indicator = self._start[:, None] == np.arange(len(self.classes_))
        return indicator / _sums(indicator)

    def _rounds(self) -> Iterator[tuple[Array, Array]]:
        """Yield each round's scores of the patterns and of the rows."""
        scores = self._seed_scores()
        while True:
            patterns = self._X.T @ scores
            patterns /= _sums(patterns)
            scores = self._X @ patterns
            sums = _sums(scores)
            scores /= sums
            yield patterns / sums, scores

    def _weigh(self, X: Matrix) -> Array:
        return X @ self.pattern_scores_

    def _stages(self, X: Matrix) -> Iterator[Array]:
        yield Incidence(X).apply(self._seed_rules)
        for patterns, _ in islice(self._rounds(), self.n_iter_):
            yield heaviest(X @ patterns)

    def _rule_table(self) -> pd.DataFrame:
        reached = np.flatnonzero(self.pattern_scores_.any(axis=1))
        scores = self.pattern_scores_[reached]
        leads = np.diff(np.sort(scores, axis=1), prepend=0)[:, -1]
        order = np.argsort(-leads, kind="stable")
        rules = make_rules(reached, scores.argmax(axis=1))
        return self._describe(rules.take(order), strength=leads[order])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _sums(scores: Array) -> Array:
    """Return what to divide each class's scores by; 1 if its seeds reach nothing."""
    sums = scores.sum(axis=0)
    return np.where(sums > 0, sums, 1)
