"""Co-training: the classifiers of two views teach each other."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.utils import check_random_state

from skseed._typing import Array, Matrix, Seed
from skseed.estimators._bootstrapper import TwoViewBootstrapper, warn_if_all_present
from skseed.estimators._classifier_pair import ClassifierPair
from skseed.estimators._list_learner import ListLearner
from skseed.estimators._parameters import check_count
from skseed.numerics.decision_lists import Incidence, Run, Seeds
from skseed.numerics.list_bootstrapping import MAX_ROUNDS, Schedule, co_train

_CLASSIFIER_ROUNDS = 30


class CoTrainingClassifier(TwoViewBootstrapper, ListLearner):
    """Let the classifiers of two views of the rows label data for each other.

    By default both are cautious decision lists (Collins and Singer's DL-CoTrain), and one list
    over both views is learnt from their final labels. Given an `estimator`, each view's copy
    labels the rows of a small pool that it is surest of (Blum and Mitchell), and prediction
    multiplies their probabilities.

    Parameters
    ----------
    seed_rules : dict, default=None
        ``{feature: label}``, a feature being a column's name or position. Where two match a row,
        the first decides. Seeds may also, or instead, be labelled rows.
    views : pair, default=None
        Two disjoint sets of columns. Each is a slice, a mask, a test on a feature's name, or one
        or more positions and names; a name that ends in ``*`` is a prefix. By default, the even
        and the odd columns.
    estimator, second_estimator : classifier, default=None
        The classifiers of the two views, in place of decision lists. Without a second, the first
        serves both. Seed rules then only label the rows to start from.
    threshold : float, default=0.95
        The precision, against the current labels, that a rule must exceed.
    rules_per_round : int, default=5
        By how many rules a class's share of a cautious list grows each round.
    ranking : {"precision", "log_likelihood"}, default="precision"
        A rule's strength: its smoothed precision, or the probability whose log-odds are the
        smoothed ratio of its label to all others. With two classes they are the same.
    alpha : float, default=0.1
        Added to each count in a strength.
    rows_per_round : int, default=4
        How many rows an `estimator` labels each round: in the seeds' class proportions, but at
        least one a class.
    pool_size : int, default=75
        How many random rows it chooses from; at least eight for each that it labels.
    max_iter : int, default=None
        The most rounds. By default 30 with an `estimator`, and else 500 and a closing one.
    random_state : int, RandomState or None, default=None
        Draws the pool, and seeds an `estimator` that has no seed. Decision lists do not use it.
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
        The list in order, seeds first: ``feature``, ``label``, ``view``, ``strength``, and the
        ``count`` of labelled rows with the feature. With an `estimator`, only the seed rules.
    estimators_ : list
        With an `estimator`, the two fitted classifiers. Their classes are indices into `classes_`.
    history_ : DataFrame
        For each round from 0, the seeds: ``coverage``, the share of rows labelled; ``n_changed``
        labels; the views' ``agreement``; for lists, ``n_rules``.
    views_ : pair of ndarray of shape (n_features,)
        The views, as masks of the columns.
    stop_reason_ : str
        "converged", "cycle", "all_labelled", "undecided" or "max_iter".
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
    YarowskyClassifier : Needs no views.

    Examples
    --------
    >>> from sklearn.feature_extraction import DictVectorizer
    >>> from skseed import CoTrainingClassifier
    >>> rows = [
    ...     {"word": "Mr", "next": "said"},
    ...     {"word": "Ada", "next": "said"},
    ...     {"word": "Ada", "next": "wrote"},
    ...     {"word": "Rome", "next": "lies"},
    ...     {"word": "Oslo", "next": "lies"},
    ... ]
    >>> seeds = {"word=Mr": "person", "word=Rome": "place"}
    >>> model = CoTrainingClassifier(seeds, views=("word=*", "next=*"), vectorizer=DictVectorizer())
    >>> model.fit(rows).transduction_.tolist()
    ['person', 'person', 'person', 'place', 'place']
    """

    def __init__(
        self,
        seed_rules: Any = None,
        *,
        views: Any = None,
        estimator: Any = None,
        second_estimator: Any = None,
        threshold: float = 0.95,
        rules_per_round: int = 5,
        ranking: str = "precision",
        alpha: float = 0.1,
        rows_per_round: int = 4,
        pool_size: int = 75,
        max_iter: int | None = None,
        random_state: Seed = None,
        vectorizer: Any = None,
        feature_names: Any = None,
        missing_label: Any = -1,
    ) -> None:
        self.seed_rules = seed_rules
        self.views = views
        self.estimator = estimator
        self.second_estimator = second_estimator
        self.threshold = threshold
        self.rules_per_round = rules_per_round
        self.ranking = ranking
        self.alpha = alpha
        self.rows_per_round = rows_per_round
        self.pool_size = pool_size
        self.max_iter = max_iter
        self.random_state = random_state
        self.vectorizer = vectorizer
        self.feature_names = feature_names
        self.missing_label = missing_label

    def _check_params(self) -> None:
        super()._check_params()
        check_count(self.rows_per_round, "rows_per_round")
        check_count(self.pool_size, "pool_size")
        if self.estimator is None and self.second_estimator is not None:
            raise ValueError("second_estimator needs an estimator for the first view.")
        for estimator in (self.estimator, self.second_estimator):
            if estimator is not None and not hasattr(estimator, "predict"):
                raise ValueError(
                    f"estimator and second_estimator each take one classifier, not {estimator!r}."
                )

    def _learn(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        views = self._find_views(data, seeds)
        self._pair: ClassifierPair | None = None
        if self.estimator is not None:
            return self._learn_pair(X, data, seeds)
        warn_if_all_present(data)
        rounds = MAX_ROUNDS if self.max_iter is None else self.max_iter
        schedule = Schedule(self._ranking(seeds), self.threshold, self.rules_per_round, rounds)
        return self._keep(*co_train(data, views, seeds, schedule), seeds)

    def _learn_pair(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        second = self.estimator if self.second_estimator is None else self.second_estimator
        rng = check_random_state(self.random_state)
        self._pair = ClassifierPair([self.estimator, second], self.views_, rng)
        self._seed_rules = seeds.rules
        rounds = _CLASSIFIER_ROUNDS if self.max_iter is None else self.max_iter
        return self._pair.train(X, seeds.labels(data), self.rows_per_round, self.pool_size, rounds)

    @property
    def estimators_(self) -> list[Any]:
        """The two fitted classifiers."""
        if self._pair is None:
            raise AttributeError("estimators_ needs an estimator. Decision lists are in rules_.")
        return self._pair.estimators

    def _weigh(self, X: Matrix) -> Array:
        return self._pair.weights(X) if self._pair else super()._weigh(X)

    def _stages(self, X: Matrix) -> Iterator[Array]:
        return self._pair.stages(X) if self._pair else super()._stages(X)

    def _rule_table(self) -> pd.DataFrame:
        return self._describe(self._seed_rules) if self._pair else super()._rule_table()

    def _view_answers(self, X: Matrix, side: int) -> Array:
        if self._pair:
            return self._pair.answers(X, side)
        return Incidence(X).apply(self._model.describe()[0].within(self.views_[side]))
