"""Fit any estimator to a partly labelled pool, doing the work that needs no labels once."""

import copy
import io
import pickle
from collections.abc import Callable, Hashable
from functools import cached_property
from types import FunctionType, MethodType
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
import sklearn
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from xxhash import xxh3_128_digest

from skseed._typing import Array, Data
from skseed.estimators._base import GraphClassifier
from skseed.estimators._labels import Labels
from skseed.estimators._laplacian import LaplacianLabelPropagation
from skseed.estimators._validation import is_dask
from skseed.numerics.cache import Cache
from skseed.numerics.rows import NearRows, RowIndex
from skseed.selection._data import as_matrix, is_matrix, row_keys, snapshot, take

#: Room for a vectoriser and a graph on each of several folds, or on two very large pools.
CACHE_SIZE = 24


def cache_weight(size: int) -> float:
    return float(np.clip(size / 20_000, 1, 4))


def content_key(data: Data, keys: Array) -> Hashable:
    """Return a value that is equal only for the same rows in the same kind of container."""
    columns = tuple(getattr(data, "columns", ()))
    return type(data).__name__, getattr(data, "shape", ())[1:], columns, xxh3_128_digest(keys.data)


class Pool:
    """Rows that will not change, known by their content."""

    def __init__(self, data: Data, index: RowIndex) -> None:
        self.data, self.index = data, index
        self.key = content_key(data, index.keys)

    @classmethod
    def of(cls, data: Data) -> Self:
        """Return a pool of a copy of `data`. Rows on a cluster are known by position instead."""
        if is_dask(data):
            return cls(data, RowIndex(np.arange(1, len(data) + 1, dtype=np.uint64)))
        return cls(snapshot(data), RowIndex(row_keys(data)))

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def _near(self) -> NearRows:
        return NearRows(as_matrix(self.data), self.index.firsts)

    def align(self, rows: Data) -> Data:
        """Return `rows` with the pool's columns, or raise if they have others."""
        ours, theirs = (getattr(data, "shape", ())[1:] for data in (self.data, rows))
        if ours != theirs:
            kinds = [f"{s[0]} features" if s else "one item a row" for s in (theirs, ours)]
            raise ValueError(
                f"X has {kinds[0]}, but the pool has {kinds[1]}. Pass both in the same form."
            )
        if isinstance(self.data, pd.DataFrame) and isinstance(rows, pd.DataFrame):
            if len(odd := self.data.columns.symmetric_difference(rows.columns, sort=False)):
                raise ValueError(f"X and the pool must have the same columns; see {odd.tolist()}.")
            return rows if rows.columns.equals(self.data.columns) else rows[self.data.columns]
        return rows

    def match(self, rows: Data, free: Array | None = None) -> tuple[Array, Array]:
        """Return a `free` row of the pool for each of the aligned `rows`, or -1, and their keys.

        A row that differs from one of the pool's only by rounding counts as that row.
        """
        keys = row_keys(rows)
        found = self.index.match(keys, free)
        if (found < 0).any() and len(self) and is_matrix(rows) and is_matrix(self.data):
            unknown = np.flatnonzero(self.index.find(keys) < 0)
            if len(unknown):
                near = self._near.find(as_matrix(rows)[unknown])
                keys[unknown[near >= 0]] = self.index.keys[near[near >= 0]]
                found = self.index.match(keys, free)
        return found, keys


def _signature(settings: Any) -> Hashable:
    """Return a value that is equal only for equal settings; code counts by its identity."""
    code: list[Any] = []

    class Recorder(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, FunctionType | MethodType | type):
                code.append(value)
                return len(code)
            return None

    stream = io.BytesIO()
    recorder = Recorder(stream)
    recorder.fast = True  # or the bytes would depend on which equal strings are one object
    try:
        recorder.dump(settings)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError):
        return object()
    return xxh3_128_digest(stream.getbuffer()), tuple(code)


def split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers of a pipeline, nested ones included, and its final estimator."""
    if not isinstance(estimator, Pipeline):
        return [], estimator
    steps, final = split_pipeline(estimator.steps[-1][1])
    return [*(step for _, step in estimator.steps[:-1] if _is_step(step)), *steps], final


def _is_step(step: Any) -> bool:
    return step is not None and not isinstance(step, str)


def join_pipeline(template: Any, steps: list[Any], final: Any) -> Any:
    """Undo `split_pipeline`, with other steps in the places of the template's."""
    if not isinstance(template, Pipeline):
        return final
    rest, joined = iter(steps), copy.copy(template)
    *head, (name, tail) = template.steps
    joined.steps = [(key, next(rest) if _is_step(step) else step) for key, step in head]
    joined.steps.append((name, join_pipeline(tail, list(rest), final)))
    return joined


def _fit_without_labels(step: Any, features: Data) -> tuple[Any, Data] | None:
    """Return the fitted step and its output, or None if it needs labels, which no tag reveals."""
    step = clone(step)
    try:
        # On a copy, since a step may work in place.
        features = step.fit_transform(snapshot(features), None)
    except (TypeError, ValueError, AttributeError, IndexError):
        return None
    if sp.issparse(features):
        features = features.tocsr()
        features.sum_duplicates()
    return step, features


class PoolFit:
    """An estimator on a pool. It starts with no labels; `with_labels` returns fitted copies.

    `graph` is a graph learner's `graph_` on this pool, if it was stored earlier.

    Attributes
    ----------
    steps, final
        The fitted transformers, and the last estimator, which may be unfitted while no row
        has a label.
    features
        The pool after `steps`.
    """

    def __init__(self, estimator: Any, pool: Pool, cache: Cache, graph: Any = None) -> None:
        self.template, self.pool = clone(estimator), pool
        steps, self.final = split_pipeline(self.template)
        self._check_final()
        self.labels = Labels(np.empty(0), np.full(len(pool), -1))
        self.steps: list[Any] = []
        self.features, self._coded = pool.data, False
        key, weight = pool.key, cache_weight(len(pool))
        for step in steps:
            key = key, _signature(step)
            done = cache.get(key, lambda s=step: _fit_without_labels(s, self.features), weight)  # type: ignore[misc]
            if done is None:
                break
            self.steps.append(copy.copy(done[0]))
            self.features = done[1]
        self._unsupervised = tuple(self.steps), self.features
        self._supervised = steps[len(self.steps) :]
        self._graph = None
        if isinstance(final := self.final, GraphClassifier) and not self._supervised:
            key = key, type(final), _signature([getattr(final, p) for p in final._graph_params])
            self._graph = cache.get(
                key, lambda: final._with_graph(self.features, graph, shared=True), weight
            )

    def _check_final(self) -> None:
        if not hasattr(self.final, "predict"):
            raise TypeError(f"The estimator must end in a classifier, not {self.final!r}.")
        if is_dask(self.pool.data) and not isinstance(self.template, LaplacianLabelPropagation):
            raise TypeError(
                "A Dask array needs LaplacianLabelPropagation as the estimator, with no pipeline. "
                "For another estimator, call compute() on it."
            )
        if _takes_pool(self.final):
            return
        if hidden := [inner for inner in self.final.get_params().values() if _takes_pool(inner)]:
            outer, name = type(self.final).__name__, type(hidden[0]).__name__
            raise TypeError(
                f"{outer} would hide the unlabelled rows from {name}. Write "
                f"{outer}(WithPool({name}(), pool)), or give SeedSelector {name} itself."
            )

    @classmethod
    def of_fitted(cls, model: GraphClassifier, pool: Pool) -> Self:
        """Describe a graph learner that was fitted on `pool` by itself."""
        fit = cls.__new__(cls)
        fit.template = fit.final = model
        fit.pool, fit.labels, fit.steps, fit.features = pool, model._labels, [], pool.data
        fit._supervised, fit._coded = [], False
        return fit

    def with_labels(self, labels: Labels, previous: "PoolFit | None" = None) -> Self:
        """Return a copy fitted to `labels`, which may start from the `previous` fit."""
        new = copy.copy(self)
        new.labels, new.steps, new.features = (
            labels,
            [*self._unsupervised[0]],
            self._unsupervised[1],
        )
        final = split_pipeline(self.template)[1]
        if self._graph is not None:
            start = (previous or self).final
            usable = type(start) is type(final) and hasattr(start, "classes_")
            new.final = final._with_labels(labels, self._graph, start if usable else None)
        elif len(labels.classes) > 1 or getattr(final, "seed_rules", None):
            new._fit_from_scratch(self._supervised, clone(final))
        elif len(labels.classes):
            # Labelling starts with one class, which many estimators refuse.
            new._fit_from_scratch([], DummyClassifier())
        else:
            new.final, new._coded = final, False
        return new

    def _fit_from_scratch(self, supervised: list[Any], final: Any) -> None:
        seeds = np.flatnonzero(self.labels.known)
        y = self.labels.classes[self.labels.codes[seeds]]
        for step in supervised:
            self.steps.append(clone(step).fit(take(self.features, seeds), y))
            self.features = self.steps[-1].transform(snapshot(self.features))
        if self.steps and all(
            getattr(final, p, 0) is None for p in ("feature_names", "vectorizer")
        ):
            # Seed rules name their features, which scikit-learn does not pass down a pipeline.
            final.set_params(feature_names=self.feature_names())
        self._coded = _takes_minus_one(final)
        if self._coded:
            self.final = final.fit(self.features, self.labels.codes)
        elif _takes_pool(final):
            self.final = final.set_params(missing_label=None).fit(
                self.features, self.labels.decode()
            )
        else:
            self.final = final.fit(take(self.features, seeds), y)

    @property
    def is_fitted(self) -> bool:
        return len(getattr(self.final, "classes_", ())) > 0

    @property
    def classes(self) -> Array:
        """The classes of the labels, and of any seed rules."""
        return self.final.classes_ if self.is_fitted and not self._coded else self.labels.classes

    @property
    def estimator(self) -> Any:
        """The whole estimator or pipeline."""
        steps = [*self.steps, *["passthrough"] * len(self._supervised)]
        return join_pipeline(self.template, steps, self.final)

    def seeds(self) -> tuple[Array, Array]:
        """Return the labelled rows, and the index into `classes` of each one's label."""
        rows = np.flatnonzero(self.labels.known)
        return rows, np.searchsorted(self.classes, self.labels.classes)[self.labels.codes[rows]]

    def feature_names(self) -> Array | None:
        """Return the names of the columns of `features`, if the steps know them."""
        names = getattr(self.pool.data, "columns", None)
        for step in self.steps:
            if not hasattr(step, "get_feature_names_out"):
                return None
            names = step.get_feature_names_out(names)
        return names

    def predict_proba(self, X: Data) -> Array:
        if not isinstance(self.final, GraphClassifier) or is_dask(X):
            return self.estimator.predict_proba(self.pool.align(X))
        return self._look_up(X, self.final._proba_of_fitted, self.estimator.predict_proba)

    def predict(self, X: Data) -> Array:
        if not isinstance(self.final, GraphClassifier) or is_dask(X):
            predicted = self.estimator.predict(self.pool.align(X))
            return self.classes[predicted] if self._coded else predicted

        def predict_codes(new: Data) -> Array:
            return self.estimator.predict_proba(new).argmax(axis=1)

        return self.classes.take(self._look_up(X, self.final._predict_fitted, predict_codes))

    def _look_up(
        self, X: Data, for_fitted: Callable[[Array], Array], for_new: Callable[[Data], Array]
    ) -> Array:
        """Answer for any rows, without transforming the pool's own again."""
        X = self.pool.align(X)
        rows = self.pool.index.find(row_keys(X))
        new = np.flatnonzero(rows < 0)
        if len(new) == len(rows):
            return for_new(X)
        if not len(new):
            return for_fitted(rows)
        answers = for_new(take(X, new))
        merged = np.empty((len(rows), *answers.shape[1:]), answers.dtype)
        merged[new], merged[rows >= 0] = answers, for_fitted(rows[rows >= 0])
        return merged

    def pool_proba(self) -> Array:
        """Return the probabilities of the pool's rows, as nodes of the graph where there is one."""
        if not self.is_fitted:
            return np.empty((len(self.pool), 0))
        if hasattr(self.final, "label_distributions_"):
            return self.final.label_distributions_
        return self.final.predict_proba(self.features)

    def pool_codes(self) -> Array:
        """Return the index into `classes` of each pool row's predicted class."""
        if isinstance(self.final, GraphClassifier):
            return self.final._predicted_codes()
        predicted = getattr(self.final, "transduction_", None)
        if predicted is None or isinstance(
            self.final, sklearn.semi_supervised.SelfTrainingClassifier
        ):
            predicted = self.final.predict(self.features)
        return np.searchsorted(self.final.classes_, predicted)


def _takes_minus_one(estimator: Any) -> bool:
    known = sklearn.semi_supervised  # loaded on first use, which spares the commands its import
    return isinstance(
        estimator, known.LabelPropagation | known.LabelSpreading | known.SelfTrainingClassifier
    )


def _takes_pool(estimator: Any) -> bool:
    """Tell whether an estimator learns from unlabelled rows too."""
    return hasattr(estimator, "missing_label") or _takes_minus_one(estimator)


def missing_label_of(estimator: Any) -> Any:
    return getattr(split_pipeline(estimator)[1], "missing_label", -1)
