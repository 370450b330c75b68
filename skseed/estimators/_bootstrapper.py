"""What the bootstrapping classifiers share: seeds, names, abstention and a record of the rounds."""

import copy
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Data, Matrix
from skseed.estimators._columns import Columns
from skseed.estimators._labels import Labels, PartlyLabelledMixin
from skseed.estimators._seeds import read_rule_seeds
from skseed.estimators._suggest import listed
from skseed.estimators._validation import read_matrix
from skseed.numerics.decision_lists import ABSTAIN, Incidence, Rules, Run, Seeds, heaviest
from skseed.numerics.memory import require_memory


class Bootstrapper(PartlyLabelledMixin, BaseEstimator, metaclass=ABCMeta):
    """Base class of the classifiers that grow from seeds in rounds.

    The methods that subclasses write take a validated matrix, and speak of classes by their index.
    """

    seed_rules: Any
    vectorizer: Any
    feature_names: Any
    class_prior_: Array

    @abstractmethod
    def _check_params(self) -> None:
        """Raise if a parameter is invalid."""

    @abstractmethod
    def _learn(self, X: Matrix, data: Incidence, seeds: Seeds) -> Run:
        """Run the rounds, and keep what prediction needs."""

    @abstractmethod
    def _weigh(self, X: Matrix) -> Array:
        """Return each row's weights for the classes; all zero where nothing speaks for any."""

    @abstractmethod
    def _stages(self, X: Matrix) -> Iterator[Array]:
        """Yield each round's answers, -1 for none."""

    @abstractmethod
    def _rule_table(self) -> pd.DataFrame:
        """Return `rules_`."""

    def _abstains(self, X: Matrix) -> Array:
        return heaviest(self._weigh(X)) == ABSTAIN

    def fit(self, X: Data, y: Any = None) -> Self:
        """Grow a classifier from the labelled rows and the seed rules.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Labelled and unlabelled rows together; with a `vectorizer`, whatever that takes.
        y : array-like of shape (n_samples,), default=None
            Integer or string labels; `missing_label`, None or NaN where there is none. Not needed
            if there are `seed_rules`.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_params()
        # On a copy, so that a fit that fails changes nothing.
        new = copy.copy(self)
        new._fit(X, y)
        self.__dict__ = new.__dict__
        return self

    def _fit(self, X: Data, y: Any) -> None:
        names, self.vectorizer_ = self.feature_names, None
        if self.vectorizer is not None:
            self.vectorizer_ = clone(self.vectorizer)
            X = self.vectorizer_.fit_transform(X)
            if names is None and hasattr(self.vectorizer_, "get_feature_names_out"):
                names = self.vectorizer_.get_feature_names_out()
        X = read_matrix(self, X, reset=True)
        names = getattr(self, "feature_names_in_", None) if names is None else names
        self._columns, data = Columns(X.shape[1], names), Incidence(X)
        self.classes_, seeds = read_rule_seeds(
            data, self._columns, y, self.seed_rules, self.missing_label
        )
        require_memory(
            32 * seeds.n_classes * data.n_rows,
            f"Learning {seeds.n_classes:,} classes",
            "Check that y holds classes and not identifiers, or use fewer rows.",
        )
        run = self._learn(X, data, seeds)
        self.history_ = pd.DataFrame(run.history).rename_axis("round")
        self.n_iter_, self.stop_reason_ = max(len(run.history) - 1, 1), run.stop_reason
        sizes = np.bincount(run.labels[run.labels != ABSTAIN], minlength=seeds.n_classes) + 1
        self.class_prior_ = sizes / sizes.sum()

        known = np.flatnonzero(seeds.given != ABSTAIN)
        self.label_distributions_, self.abstained_ = self._proba(X), self._abstains(X)
        self.label_distributions_[known], self.abstained_[known] = 0, False
        self.label_distributions_[known, seeds.given[known]] = 1
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self._warn_if_collapsed(run.labels[seeds.labels(data) == ABSTAIN])

    def _warn_if_collapsed(self, learnt: Array) -> None:
        sizes = np.bincount(learnt[learnt != ABSTAIN], minlength=len(self.classes_))
        if len(sizes) > 1 and sizes.sum() >= 100 and sizes.max() > 0.95 * sizes.sum():
            warnings.warn(
                f"The class {self.classes_.tolist()[sizes.argmax()]!r} took over 95% of the rows "
                "beyond the seeds. Unless it is that common, the rounds have drifted: add seeds "
                "for the others, drop features that say little, or use GraphSmoothedClassifier.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _read(self, X: Data) -> Matrix:
        check_is_fitted(self)
        X = X if self.vectorizer_ is None else self.vectorizer_.transform(X)
        return read_matrix(self, X, reset=False)

    def _proba(self, X: Matrix) -> Array:
        size = 16 * X.shape[0] * len(self.classes_)
        require_memory(size, f"Predicting {X.shape[0]:,} rows", "Predict them in batches.")
        weights = self._weigh(X)
        weights[~weights.any(axis=1)] = self.class_prior_
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _decode(self, codes: Array) -> Array:
        return Labels(self.classes_, codes).decode()

    def _describe(self, rules: Rules, **figures: Any) -> pd.DataFrame:
        features, labels = self._columns.describe(rules.columns), self.classes_[rules.labels]
        return pd.DataFrame({"feature": features, "label": labels, **figures})

    @property
    def rules_(self) -> pd.DataFrame:
        """The rules, one a row, under the features' names where those are known."""
        check_is_fitted(self)
        return self._rule_table()

    def predict_proba(self, X: Data) -> Array:
        """Return class probabilities; `class_prior_` for a row that no rule matches.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, in the form given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities in the order of `classes_`. Those of a classifier that taught itself
            rank rows well, but are too confident.
        """
        return self._proba(self._read(X))

    def predict(self, X: Data) -> Array:
        """Return the likeliest class of each row, even where the rules abstain.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, in the form given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted classes.
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def abstains(self, X: Data) -> Array:
        """Tell which rows the rules give no answer for, so that their prediction is a guess.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, in the form given to `fit`.

        Returns
        -------
        ndarray of shape (n_samples,), dtype=bool
            True where no rule matches, or where votes tie.
        """
        return self._abstains(self._read(X))

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """Predict with the classifier of each round in `history_`, from round 0 on.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, in the form given to `fit`.

        Returns
        -------
        iterator of ndarray of shape (n_samples,), dtype=object
            A round's classes, None where it abstains.
        """
        X = self._read(X)
        return map(self._decode, self._stages(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if hasattr(self.vectorizer, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.vectorizer).input_tags
        tags.target_tags.required = not self.seed_rules
        # The checks' blobs have every feature in every row.
        tags.classifier_tags.poor_score = True
        return tags


class TwoViewBootstrapper(Bootstrapper):
    """Base class of those that learn a classifier for each of two sets of columns."""

    views: Any

    @abstractmethod
    def _view_answers(self, X: Matrix, side: int) -> Array:
        """Return the answers of one view's classifier, -1 for none."""

    def _find_views(self, data: Incidence, seeds: Seeds) -> tuple[Array, Array]:
        first, second = self.views_ = self._columns.views(self.views)
        for i, view in enumerate(self.views_ if self.views is not None else ()):
            if not data.frequency[view].any():
                features = self._columns.describe(np.flatnonzero(view)).tolist()
                raise ValueError(f"views[{i}] is empty: no row has {listed(features)}.")
        if len(outside := seeds.rules.columns[~(first | second)[seeds.rules.columns]]):
            features = self._columns.describe(outside).tolist()
            raise ValueError(f"The seed rule for {listed(features)} is in neither view.")
        return first, second

    def _describe(self, rules: Rules, **figures: Any) -> pd.DataFrame:
        return super()._describe(rules, view=self.views_[1][rules.columns].astype(int), **figures)

    def predict_views(self, X: Data) -> tuple[Array, Array]:
        """Predict from each view alone, as the functions of `skseed.agreement` need.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, in the form given to `fit`.

        Returns
        -------
        first, second : ndarray of shape (n_samples,), dtype=object
            A view's classes, None where it abstains.
        """
        X = self._read(X)
        return self._decode(self._view_answers(X, 0)), self._decode(self._view_answers(X, 1))


def warn_if_all_present(data: Incidence) -> None:
    """Say so if the rows look like measurements, between which no rule can tell."""
    if data.n_rows > 1 and data.frequency.mean() > 0.95 * data.n_rows:
        warnings.warn(
            "Nearly every entry of X is non-zero, and rules see only whether a feature is "
            "present. Discretise X, as with vectorizer=KBinsDiscretizer().",
            UserWarning,
            stacklevel=5,
        )
