"""What the graph learners share: a costly graph, then cheap fits of labels on it."""

import copy
from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Data, Matrix
from skseed.estimators._labels import Labels, PartlyLabelledMixin, read_seeds
from skseed.estimators._validation import canonical, check_matrix, is_dask
from skseed.numerics.criteria import Criterion
from skseed.numerics.memory import require_memory
from skseed.numerics.rows import RowIndex, matrix_keys

_GRAPH_ATTRIBUTES = ("X_", "graph_", "n_features_in_", "feature_names_in_", "_index")


class GraphClassifier(PartlyLabelledMixin, BaseEstimator, metaclass=ABCMeta):
    """Base class of the estimators that learn on a graph of all the rows.

    Fitting has two stages, `_with_graph` and `_with_labels`. Each returns a new estimator that
    shares what did not change, so an interrupted fit changes nothing, and the selection layer
    can keep one graph through many labellings.
    """

    #: The parameters that the graph depends on.
    _graph_params: ClassVar[tuple[str, ...]] = ()
    #: The names that `_criterion` takes, the preferred one first.
    _criteria: ClassVar[tuple[str, ...]]
    #: Whether a sparse `X_` has its indices in order.
    _needs_sorted_rows: ClassVar[bool] = True

    X_: Matrix
    graph_: Any
    classes_: Array
    _index: RowIndex
    _labels: Labels

    @abstractmethod
    def _check_params(self) -> None:
        """Raise if a parameter is invalid."""

    @abstractmethod
    def _make_graph(self) -> Any:
        """Return all that is learnt from `X_` without labels."""

    @abstractmethod
    def _learn(self, labels: Labels, previous: Self | None) -> None:
        """Set every attribute that depends on the labels, of which there may be none.

        `previous` is an earlier fit on the same graph, perhaps with other parameters, to start
        from. It stays in use, so nothing of it may be changed.
        """

    @abstractmethod
    def _proba(self, X: Matrix) -> Array:
        """Return the class probabilities of rows that passed `_check_rows`."""

    @abstractmethod
    def _predict(self, X: Matrix) -> Array:
        """Return the index of the likeliest class of rows that passed `_check_rows`."""

    @abstractmethod
    def _proba_of_fitted(self, rows: Array) -> Array:
        """Return what `predict_proba` gives for these rows of `X_`."""

    @abstractmethod
    def _predict_fitted(self, rows: Array) -> Array:
        """Return the index of the class that `predict` gives these rows of `X_`."""

    @abstractmethod
    def _predicted_codes(self) -> Array:
        """Return the index of each fitted row's likeliest class."""

    @abstractmethod
    def _lacks_evidence(self, X: Matrix) -> Array:
        """Return which of the rows that passed `_check_rows` no label reaches."""

    @abstractmethod
    def _pattern_weights(self) -> Array:
        """Return how strongly each pattern speaks for each class, as classes × patterns."""

    @abstractmethod
    def _criterion(self, name: str) -> Criterion:
        """Return a criterion over the fitted rows. All but "variance" can count on two classes."""

    @property
    @abstractmethod
    def label_distributions_(self) -> Array:
        """Class probabilities of the fitted rows."""

    @property
    @abstractmethod
    def lacks_evidence_(self) -> Array:
        """Mask of the fitted rows that no label reaches."""

    @property
    def _keys(self) -> Any:
        """A key for each fitted row, equal for equal rows."""
        return self._index.keys

    def _check_rows(self, X: Data) -> Matrix:
        """Validate new rows. A sparse result may hold unsorted or repeated indices."""
        return check_matrix(self, X, reset=False)

    def _bytes_per_class(self) -> int:
        """Return about how much memory each class takes: some row and pattern vectors."""
        return 16 * sum(self.X_.shape)

    def _read_rows(self, X: Data, shared: bool) -> None:
        checked = check_matrix(self, X, reset=True)
        self.X_ = canonical(checked, copy=not shared, sort=self._needs_sorted_rows)
        self._index = RowIndex(matrix_keys(self.X_, distinct_columns=True))

    def _with_graph(self, X: Data, graph: Any = None, *, shared: bool = False) -> Self:
        """Return a copy with the graph of `X` and no labels.

        `graph` is one that was stored earlier. A `shared` X will never change, so is not copied.
        """
        self._check_params()
        new = copy.copy(self)
        new._read_rows(X, shared)
        new.graph_ = new._make_graph() if graph is None else graph
        return new

    def _with_labels(self, labels: Labels, source: Self, previous: Self | None = None) -> Self:
        """Return a copy fitted to `labels` on the graph of `source`, starting from `previous`."""
        self._check_params()
        new = copy.copy(self)
        for name in _GRAPH_ATTRIBUTES:
            new.__dict__.pop(name, None)
            if name in vars(source):
                setattr(new, name, getattr(source, name))
        require_memory(
            len(labels.classes) * new._bytes_per_class(),
            f"Learning {len(labels.classes):,} classes",
            "Check that y holds classes and not identifiers, or use fewer rows or features.",
        )
        new.classes_, new._labels = labels.classes, labels
        usable = previous is not None and previous.graph_ is new.graph_
        new._learn(labels, previous if usable else None)
        return new

    def fit(self, X: Data, y: Any) -> Self:
        """Build the graph of `X` and learn from the rows that `y` labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Labelled and unlabelled rows together.
        y : array-like of shape (n_samples,)
            Integer or string labels; `missing_label`, None or NaN where there is none.

        Returns
        -------
        self
            The fitted estimator.
        """
        labels = read_seeds(X, y, self.missing_label)
        self.__dict__ = self._with_labels(labels, self._with_graph(X)).__dict__
        return self

    @property
    def transduction_(self) -> Array:
        """The likeliest class of each fitted row."""
        check_is_fitted(self)
        return self.classes_[self._predicted_codes()]

    def predict_proba(self, X: Data) -> Array:
        """Return class probabilities. A row's result does not depend on the other rows given.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, which need not have been fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities in the order of `classes_`; uniform for a row that lacks evidence.
        """
        return self._proba(self._rows_to_predict(X))

    def _rows_to_predict(self, X: Data) -> Matrix:
        check_is_fitted(self)
        X = self._check_rows(X)
        size = 8 * X.shape[0] * len(self.classes_)
        require_memory(size, f"Predicting {X.shape[0]:,} rows", "Predict them in batches.")
        return X

    def predict(self, X: Data) -> Array:
        """Return the likeliest class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, which need not have been fitted.

        Returns
        -------
        ndarray of shape (n_samples,)
            Classes; the first of `classes_` among equally likely ones.
        """
        if is_dask(X):
            codes: Any = self.predict_proba(X).argmax(axis=1)
            return codes.map_blocks(self.classes_.take, meta=self.classes_[:0])
        codes = self._predict(self._rows_to_predict(X))
        return self.classes_.take(codes)

    def lacks_evidence(self, X: Data) -> Array:
        """Tell which rows no label reaches, so that their prediction is a guess.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows, which need not have been fitted.

        Returns
        -------
        ndarray of shape (n_samples,), dtype=bool
            True for an empty row, or one with no path to a labelled row.
        """
        check_is_fitted(self)
        return self._lacks_evidence(self._check_rows(X))

    def top_patterns(
        self, n: int = 10, feature_names: Any = None
    ) -> dict[Any, list[tuple[Any, float]]]:
        """List the patterns that set each class apart from the others.

        Parameters
        ----------
        n : int, default=10
            The most patterns to list for a class.
        feature_names : array-like of shape (n_features,), default=None
            Names of the columns. By default those seen in `fit`, or else column numbers.

        Returns
        -------
        dict
            For each class, ``(pattern, weight)`` pairs, strongest first. A weight is the
            pattern's lead for this class over its mean for the other classes.
        """
        check_is_fitted(self)
        leads = zip(self.classes_.tolist(), self._pattern_leads(), strict=True)
        return {name: self._strongest(lead, n, feature_names) for name, lead in leads}

    def explain(self, x: Data, n: int = 10, feature_names: Any = None) -> list[tuple[Any, float]]:
        """List the patterns of one row that speak for its predicted class.

        Parameters
        ----------
        x : {array-like, sparse matrix} of shape (n_features,) or (1, n_features)
            One row.
        n : int, default=10
            The most patterns to list.
        feature_names : array-like of shape (n_features,), default=None
            Names of the columns. By default those seen in `fit`, or else column numbers.

        Returns
        -------
        list of tuple
            ``(pattern, contribution)`` pairs, strongest first. A contribution is the pattern's
            value in the row times its weight in `top_patterns`.
        """
        check_is_fitted(self)
        if np.ndim(x) == 1:
            x = x.reshape((1, -1)) if sp.issparse(x) else np.reshape(np.asarray(x), (1, -1))
        row = self._check_rows(x)
        if row.shape[0] != 1:
            raise ValueError(f"explain takes one row, not {row.shape[0]}. Call it for each row.")
        return self._explain(row, int(self._proba(row).argmax()), n, feature_names)

    def _explain(self, row: Matrix, code: int, n: int, names: Any) -> list[tuple[Any, float]]:
        values = row.T @ np.ones(1)
        present = np.flatnonzero(values)
        values[present] *= self._pattern_leads(present)[code]
        return self._strongest(values, n, names)

    def _pattern_leads(self, patterns: Array | slice = slice(None)) -> Array:
        weights = self._pattern_weights()[:, patterns]
        return weights - (weights.sum(axis=0) - weights) / max(len(weights) - 1, 1)

    def _strongest(self, weights: Array, n: int, names: Any) -> list[tuple[Any, float]]:
        if names is None:
            names = getattr(self, "feature_names_in_", np.arange(len(weights)))
        if len(names) != len(weights):
            raise ValueError(f"Got {len(names)} feature_names for {len(weights)} columns.")
        if n < 0:
            raise ValueError(f"n is how many patterns to list, so it cannot be {n}.")
        positive = np.flatnonzero(weights > 0)
        best = positive[np.argsort(-weights[positive], kind="stable")[:n]]
        return list(zip(np.asarray(names)[best].tolist(), weights[best].tolist(), strict=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
