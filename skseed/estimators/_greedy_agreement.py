"""Abney's Greedy Agreement."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from skseed._typing import Array, Matrix
from skseed.estimators._bootstrapper import TwoViewBootstrapper, warn_if_all_present
from skseed.estimators._parameters import check_count, check_number
from skseed.numerics.decision_lists import ABSTAIN, Incidence, Rules, Run, Seeds
from skseed.numerics.greedy_agreement import Votes, greedy_agreement


class GreedyAgreementClassifier(TwoViewBootstrapper):
    """Add rules to two views' classifiers so that they agree on as many rows as they can.

    The rules that match a row vote, and a tie abstains. Each round adds the one rule that most
    lowers the cost: the rows left unlabelled, plus the errors that the views' disagreement allows
    (`skseed.agreement.partial_error_bound`). That bound is proved for two classes and views that
    are independent given the class; otherwise it is a heuristic. Both views vote in prediction.

    Parameters
    ----------
    seed_rules : dict, default=None
        ``{feature: label}``, a feature being a column's name or position. Seeds may also, or
        instead, be labelled rows. A view without a rule for a class draws one from the seeds.
    views : pair, default=None
        Two disjoint sets of columns. Each is a slice, a mask, a test on a feature's name, or one
        or more positions and names; a name that ends in ``*`` is a prefix. By default, the even
        and the odd columns.
    tol : float, default=0.0
        Stop when no rule lowers the cost by more than this share of the rows.
    max_iter : int, default=None
        The most rules to add. By default there is no limit.
    vectorizer : transformer, default=None
        Turns `X` into a matrix and names its columns, such as `DictVectorizer` or
        `ColumnTransformer`. A clone is fitted on all the rows, without labels.
    feature_names : array-like of shape (n_features,), default=None
        Names for the columns of a matrix that has none.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, as None and NaN always do.

    Attributes
    ----------
    rules_ : DataFrame
        The rules in the order added, which may repeat: ``feature``, ``label``, ``view``, ``round``.
    history_ : DataFrame
        For each round from 0, the seeds: ``coverage``, the share of rows labelled; ``n_changed``
        labels; ``n_rules``; the views' ``agreement``; ``minority``, the smallest share that either
        gives a class, which nears 0 if one class swallows the rest; and ``cost`` and
        ``error_bound``, averaged over the views and infinite while they disagree too much.
    views_ : pair of ndarray of shape (n_features,)
        The views, as masks of the columns.
    stop_reason_ : str
        "no_improvement" or "max_iter".
    n_iter_ : int
        The number of the last round; 1 if the first attempt added nothing.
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
    CoTrainingClassifier : Makes two views agree without measuring it.

    Examples
    --------
    >>> from sklearn.feature_extraction import DictVectorizer
    >>> from skseed import GreedyAgreementClassifier
    >>> rows = [
    ...     {"word": "Mr", "next": "said"},
    ...     {"word": "Ada", "next": "said"},
    ...     {"word": "Ada", "next": "wrote"},
    ...     {"word": "Rome", "next": "lies"},
    ...     {"word": "Oslo", "next": "lies"},
    ... ]
    >>> seeds = {"word=Mr": "person", "word=Rome": "place"}
    >>> views = "word=*", "next=*"
    >>> model = GreedyAgreementClassifier(seeds, views=views, vectorizer=DictVectorizer()).fit(rows)
    >>> model.history_["cost"].tolist()
    [2.0, 1.0, 0.5, 0.0]
    """

    def __init__(
        self,
        seed_rules: Any = None,
        *,
        views: Any = None,
        tol: float = 0.0,
        max_iter: int | None = None,
        vectorizer: Any = None,
        feature_names: Any = None,
        missing_label: Any = -1,
    ) -> None:
        self.seed_rules = seed_rules
        self.views = views
        self.tol = tol
        self.max_iter = max_iter
        self.vectorizer = vectorizer
        self.feature_names = feature_names
        self.missing_label = missing_label

    def _check_params(self) -> None:
        check_number(self.tol, "tol")
        if self.max_iter is not None:
            check_count(self.max_iter, "max_iter", 0)

    def _learn(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        views = self._find_views(data, seeds)
        warn_if_all_present(data)
        limit = np.inf if self.max_iter is None else self.max_iter
        run = greedy_agreement(data, views, seeds, float(self.tol), limit)
        self._rules = Rules(*map(np.concatenate, zip(*run.rules, strict=True)))
        self._n_first = len(run.rules[0].columns)
        return run

    def _votes(self, X: Matrix, rules: Rules) -> Votes:
        votes = Votes(Incidence(X), len(self.classes_))
        votes.cast(rules)
        return votes

    def _weigh(self, X: Matrix) -> Array:
        # The prior counts as one vote, so it settles ties and nothing else.
        return self._votes(X, self._rules).table + self.class_prior_

    def _abstains(self, X: Matrix) -> Array:
        return self._votes(X, self._rules).labels == ABSTAIN

    def _view_answers(self, X: Matrix, side: int) -> Array:
        return self._votes(X, self._rules.within(self.views_[side])).labels

    def _stages(self, X: Matrix) -> Iterator[Array]:
        votes = self._votes(X, self._rules.take(slice(self._n_first)))
        yield votes.labels
        for position in range(self._n_first, len(self._rules.columns)):
            votes.cast(self._rules.take(slice(position, position + 1)))
            yield votes.labels

    def _rule_table(self) -> pd.DataFrame:
        rounds = np.arange(len(self._rules.columns)) - self._n_first + 1
        return self._describe(self._rules, round=rounds.clip(min=0))
