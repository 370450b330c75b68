"""An estimator that carries its unlabelled pool."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skseed._typing import Array, Data
from skseed.estimators._labels import Labels, PartlyLabelledMixin, read_seeds
from skseed.estimators._validation import is_dask
from skseed.numerics.cache import Cache
from skseed.numerics.rows import RowIndex
from skseed.selection._data import as_rows, n_rows, row_keys, snapshot, stack, take
from skseed.selection._pool_fit import (
    CACHE_SIZE,
    Pool,
    PoolFit,
    cache_weight,
    content_key,
    missing_label_of,
    split_pipeline,
)


class _FamilyCache(Cache):
    """The cache of an estimator and its clones. In a worker process, all families share one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_cache, ()

    def __deepcopy__(self, memo: Any) -> Self:
        return self


_WORKER_CACHE = _FamilyCache(CACHE_SIZE)


def _worker_cache() -> Cache:
    # Entries are keyed by content, so sharing is safe, and a search's tasks find each other's work.
    return _WORKER_CACHE


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.estimator, method)


class WithPool(PartlyLabelledMixin, MetaEstimatorMixin, BaseEstimator):
    """Keep the unlabelled rows with an estimator, so that `fit` takes labelled rows only.

    Cross-validation, grid search, calibration and modAL then work as they do for a supervised
    classifier, while the estimator still learns from the whole pool.

    Rows given to `fit` are found in the pool by their content, each copy once, and are added to it
    if they are not there. Transformers and the graph are fitted on the pool without labels, once
    for this object and all its clones, and again only if the pool or their parameters change. From
    the first transformer that needs labels on, steps are fitted on the labelled rows, every time.

    Parameters
    ----------
    estimator : estimator
        A classifier, or a pipeline that ends in one. Its `missing_label` applies to `y`.
    pool : {array-like, sparse matrix, dataframe} of length n_pool
        The rows, in the form that `estimator` takes. Include the labelled ones if you can: the
        graph is then the same in every fold. `clone` does not copy it.

    Attributes
    ----------
    estimator_ : estimator
        The estimator, fitted on the pool followed by the added rows.
    classes_ : ndarray of shape (n_classes,)
        The labels seen, sorted.
    transduction_ : ndarray of shape (n_rows,)
        The predicted class of each row of the pool, then of each added row.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        Their class probabilities.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from skseed import LaplacianLabelPropagation, WithPool
    >>> pool = ["red star", "star cluster", "old town", "town hall"]
    >>> model = WithPool(make_pipeline(TfidfVectorizer(), LaplacianLabelPropagation()), pool)
    >>> model.fit(["red star", "old town"], ["sky", "city"]).predict(["hall"]).tolist()
    ['city']
    """

    def __init__(self, estimator: Any, pool: Data) -> None:
        self.estimator = estimator
        self.pool = pool
        self._cache = _FamilyCache(CACHE_SIZE)

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(clone(self.estimator), self.pool)
        twin._cache = self._cache
        return twin

    @property
    def missing_label(self) -> Any:  # type: ignore[override]
        """The estimator's marker of an unlabelled row."""
        return missing_label_of(self.estimator)

    def _current_pool(self) -> Pool:
        """Return the pool as it is now, since the user may have changed it in place."""
        data = as_rows(self.pool, "pool")
        if is_dask(data):
            raise TypeError("WithPool needs its pool in memory. Use SeedSelector for a Dask array.")
        if not n_rows(data):
            raise ValueError("The pool is empty. Pass the unlabelled rows, or do without WithPool.")
        keys = row_keys(data)
        return self._cache.get(
            content_key(data, keys),
            lambda: Pool(snapshot(data), RowIndex(keys)),
            cache_weight(len(keys)),
        )

    def fit(self, X: Data, y: Any) -> Self:
        """Learn from the labelled rows `X` together with the pool.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Rows in the same form as the pool's.
        y : array-like of shape (n_samples,)
            Their labels. Unlabelled rows are allowed.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = as_rows(X)
        given, pool = read_seeds(X, y, self.missing_label), self._current_pool()
        X = pool.align(X)
        rows, keys = pool.match(X)
        if len(added := np.flatnonzero(rows < 0)):
            rows[added] = len(pool) + np.arange(len(added))
            data, keys = pool.data, np.concatenate([pool.index.keys, keys[added]])
            pool = self._cache.get(
                content_key(data, keys),
                lambda: Pool(snapshot(stack(data, take(X, added))), RowIndex(keys)),
                cache_weight(len(keys)),
            )
        codes = np.full(len(pool), -1)
        codes[rows] = given.codes
        self.fit_: PoolFit = PoolFit(self.estimator, pool, self._cache).with_labels(
            Labels(given.classes, codes), getattr(self, "fit_", None)
        )
        return self

    @property
    def _fitted(self) -> PoolFit:
        check_is_fitted(self)
        return self.fit_

    @property
    def estimator_(self) -> Any:
        """The fitted estimator."""
        return self._fitted.estimator

    @property
    def classes_(self) -> Array:
        """The labels seen, sorted."""
        return self._fitted.classes

    @property
    def n_features_in_(self) -> int:
        """The number of columns, where the rows have columns."""
        return self.estimator_.n_features_in_

    @property
    def transduction_(self) -> Array:
        """The predicted class of each row of the pool, then of each added row."""
        return self.classes_[self._fitted.pool_codes()]

    @property
    def label_distributions_(self) -> Array:
        """The class probabilities of each row of the pool, then of each added row."""
        return self._fitted.pool_proba()

    def predict(self, X: Data) -> Array:
        """Return the class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Rows in the same form as the pool's, from the pool or not.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted classes.
        """
        return self._fitted.predict(as_rows(X))

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Data) -> Array:
        """Return the class probabilities of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Rows in the same form as the pool's, from the pool or not.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities in the order of `classes_`.
        """
        return self._fitted.predict_proba(as_rows(X))

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Data) -> Array:
        """Return the estimator's decision function.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of length n_samples
            Rows in the same form as the pool's, from the pool or not.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The estimator's confidence scores.
        """
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        steps, final = split_pipeline(self.estimator)
        tags.input_tags = get_tags([*steps, final][0]).input_tags
        return tags
