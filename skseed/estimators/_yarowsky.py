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
    smoothed_yarowsky,
    yarowsky,
)
from skseed.numerics.memory import require_memory


class YarowskyClassifier(ListLearner):
    """Grow a decision list from seeds, by labelling rows with it and learning from those labels.

    A rule reads "a row with this feature has this class", and the first one that matches decides.
    A feature is present where its entry is not zero.

    Parameters
    ----------
    seed_rules : dict, default=None
        ``{feature: label}``, a feature being a column's name or position. Where two match a row,
        the first decides. Seeds may also, or instead, be labelled rows.
    variant : {"cautious", "plain", "abney"}, default="cautious"
        Which rules a round keeps. "cautious": the most frequent precise ones, a few more each
        round. "plain": all whose strength exceeds `threshold`. Both end with a round that keeps
        every rule. "abney": those it has, and one more at the end of the list.
    threshold : float, default=0.95
        The precision, against the current labels, that a rule must exceed.
    rules_per_round : int, default=5
        By how many rules a class's share of a cautious list grows each round.
    ranking : {"precision", "log_likelihood"}, default="precision"
        A rule's strength: its smoothed precision, or the probability whose log-odds are the
        smoothed ratio of its label to all others. With two classes they are the same.
    alpha : float, default=0.1
        Added to each count in a strength.
    smoothing : float, default=0.0
        Above 0, a round's list only chooses which rows to label. Their classes, and predictions,
        come from the sum of their features' class distributions, each mixed by this weight with
        those of the features it occurs with. Try 0.3 where classes are of similar size.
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
        The list in order, seeds first: ``feature``, ``label``, ``strength`` and, without
        `smoothing`, the ``count`` of labelled rows with the feature.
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
        smoothing: float = 0.0,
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
        check_choice(self.variant, "variant", ("cautious", "plain", "abney"))
        check_number(self.smoothing, "smoothing", 1)
        if self.variant == "abney" and self.smoothing:
            raise ValueError('smoothing revises labels, which variant="abney" never does.')

    def _learn(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        warn_if_all_present(data)
        limit = data.n_columns if self.variant == "abney" else MAX_ROUNDS
        schedule = Schedule(
            self._ranking(seeds),
            self.threshold,
            self.rules_per_round if self.variant == "cautious" else None,
            limit if self.max_iter is None else self.max_iter,
        )
        if self.variant == "abney":
            return self._keep(*append_rules(data, seeds, schedule), seeds)
        if not self.smoothing:
            return self._keep(*yarowsky(data, seeds, schedule), seeds)
        size = 40 * seeds.n_classes * data.n_columns
        require_memory(size, f"Smoothing {data.n_columns:,} rules", "Set smoothing=0.")
        run, self._model = smoothed_yarowsky(data, seeds, schedule, float(self.smoothing))
        self._rounds = run.rules[:-1]
        return run
