"""Yarowsky's algorithm: a decision list that teaches itself."""

from typing import Any

from skseed._typing import Matrix
from skseed.estimators._bootstrapper import warn_if_all_present
from skseed.estimators._list_learner import ListLearner
from skseed.estimators._parameters import check_choice, check_number
from skseed.numerics.decision_lists import Incidence, Run, Seeds
from skseed.numerics.list_bootstrapping import (
    MAX_ROUNDS,
    Schedule,
    append_rules,
    propagated_yarowsky,
    voting_yarowsky,
    yarowsky,
)
from skseed.numerics.memory import require_memory

_SMOOTHING = {"propagated": 0.6, "voting": 0.3}


class YarowskyClassifier(ListLearner):
    """Grow a decision list from seeds, by labelling rows with it and learning from those labels.

    A rule reads "a row with this feature has this class", and the first one that matches decides.
    A feature is present where its entry is not zero.

    Parameters
    ----------
    seed_rules : dict, default=None
        ``{feature: label}``, a feature being a column's name or position. Where two match a row,
        the first decides. Seeds may also, or instead, be labelled rows.
    variant : {"cautious", "plain", "abney", "propagated", "voting"}, default="cautious"
        - "cautious" keeps the most frequent precise rules, a few more each round, and closes with
          a round that keeps every rule.
        - "plain" is the same, but keeps all rules whose strength exceeds `threshold`.
        - "abney" appends one rule a round, and never changes a label.
        - "propagated" is cautious, but spreads the list to the features that share rows with its
          rules, and labels the rows that it matches by the sum over their features.
        - "voting" also labels by such sums, gives each class the same weight, and predicts by them
          too. It is the best on small pools, but its rules are not a decision list.
    threshold : float, default=0.95
        The precision, against the current labels, that a rule must exceed.
    rules_per_round : int, default=5
        By how many rules a class's share of a cautious list grows each round.
    ranking : {"precision", "log_likelihood"}, default="precision"
        A rule's strength: its smoothed precision, or the probability whose log-odds are the
        smoothed ratio of its label to all others. With two classes they are the same.
    alpha : float, default=0.1
        Added to each count in a strength.
    smoothing : float, default=None
        The weight of neighbouring features, below 1: by default 0.6 for "propagated" and 0.3 for
        "voting". The other variants do not use it.
    max_iter : int, default=None
        The most rounds, not counting the closing one. By default 500; no limit for "abney".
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
        The list in order, seeds first: ``feature``, ``label``, ``strength`` and, except for
        "voting", the ``count`` of labelled rows with the feature.
    history_ : DataFrame
        For each round from 0, the seeds: ``coverage``, the share of rows labelled; ``n_changed``
        labels; ``n_rules``.
    stop_reason_ : str
        "converged", "cycle", "no_rule_left" or "max_iter".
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
    CoTrainingClassifier : Two lists that teach each other.

    Examples
    --------
    >>> from sklearn.feature_extraction import DictVectorizer
    >>> from skseed import YarowskyClassifier
    >>> rows = [
    ...     {"word": "Mr", "next": "said"},
    ...     {"word": "Ada", "next": "said"},
    ...     {"word": "Ada", "next": "wrote"},
    ...     {"word": "Rome", "next": "lies"},
    ...     {"word": "Oslo", "next": "lies"},
    ... ]
    >>> seeds = {"word=Mr": "person", "word=Rome": "place"}
    >>> model = YarowskyClassifier(seeds, vectorizer=DictVectorizer()).fit(rows)
    >>> model.predict([{"next": "wrote"}, {"word": "Oslo"}]).tolist()
    ['person', 'place']
    >>> model.abstains([{"next": "wrote"}, {"word": "zinc"}]).tolist()
    [False, True]
    """

    def __init__(
        self,
        seed_rules: Any = None,
        *,
        variant: str = "cautious",
        threshold: float = 0.95,
        rules_per_round: int = 5,
        ranking: str = "precision",
        alpha: float = 0.1,
        smoothing: float | None = None,
        max_iter: int | None = None,
        vectorizer: Any = None,
        feature_names: Any = None,
        missing_label: Any = -1,
    ) -> None:
        self.seed_rules = seed_rules
        self.variant = variant
        self.threshold = threshold
        self.rules_per_round = rules_per_round
        self.ranking = ranking
        self.alpha = alpha
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.vectorizer = vectorizer
        self.feature_names = feature_names
        self.missing_label = missing_label

    def _check_params(self) -> None:
        super()._check_params()
        check_choice(self.variant, "variant", ("cautious", "plain", "abney", *_SMOOTHING))
        if self.smoothing is not None:
            check_number(self.smoothing, "smoothing", 1)

    def _learn(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        warn_if_all_present(data)
        limit = data.n_columns if self.variant == "abney" else MAX_ROUNDS
        schedule = Schedule(
            self._ranking(seeds),
            self.threshold,
            None if self.variant == "plain" else self.rules_per_round,
            limit if self.max_iter is None else self.max_iter,
        )
        if self.variant not in _SMOOTHING:
            learn = append_rules if self.variant == "abney" else yarowsky
            return self._keep(*learn(data, seeds, schedule), seeds)
        size = 40 * seeds.n_classes * data.n_columns
        require_memory(size, f"Smoothing {data.n_columns:,} rules", 'Use variant="cautious".')
        weight = _SMOOTHING[self.variant] if self.smoothing is None else float(self.smoothing)
        if self.variant == "propagated":
            return self._keep(*propagated_yarowsky(data, seeds, schedule, weight), seeds)
        run, self._model = voting_yarowsky(data, seeds, schedule, weight)
        self._rounds = run.rules[:-1]
        return run
