"""Find the model behind a learner, and the candidates in its graph."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skseed._typing import Array, Data
from skseed.estimators._base import GraphClassifier
from skseed.estimators._labels import Labels, read_labels
from skseed.estimators._validation import is_dask
from skseed.numerics.cache import Cache
from skseed.numerics.rows import RowIndex
from skseed.selection._data import as_rows, row_keys, snapshot, stack, take
from skseed.selection._pool import WithPool
from skseed.selection._pool_fit import (
    Pool,
    PoolFit,
    content_key,
    missing_label_of,
    split_pipeline,
)


@dataclass
class _Memory:
    """What one round of queries leaves for the next."""

    cache: Cache = field(default_factory=lambda: Cache(8))
    last: PoolFit | None = None


# Beside the estimator and not in it, since a query must leave no trace. It goes when that does.
_MEMORIES: WeakKeyDictionary[Any, _Memory] = WeakKeyDictionary()


def estimator_of(learner: Any) -> Any:
    """Return a modAL learner's estimator; anything else, a committee too, stands for itself."""
    is_learner = hasattr(learner, "query_strategy") and not hasattr(learner, "learner_list")
    return learner.estimator if is_learner else learner


def _unwrap_search(estimator: Any) -> Any:
    while hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        estimator = getattr(estimator, "best_estimator_", estimator.estimator)
    return estimator


def final_estimator(learner: Any) -> Any:
    """Return the classifier inside any learner, search, pipeline and `WithPool`."""
    outer = estimator_of(learner)
    inner = split_pipeline(_unwrap_search(outer))[1]
    inner = inner.estimator if isinstance(inner, WithPool) else inner
    return inner if inner is outer else final_estimator(inner)


def locate(learner: Any, X: Data) -> tuple[PoolFit, Array]:
    """Return a fit whose pool holds the learner's rows and the candidates `X`, and where X is."""
    estimator = estimator_of(learner)
    if is_dask(X):
        raise TypeError("For Dask candidates, first fit LaplacianLabelPropagation on that array.")
    memory = _MEMORIES.setdefault(estimator, _Memory())
    training = getattr(learner, "X_training", None), getattr(learner, "y_training", None)
    return _locate(estimator, as_rows(X), training, memory)


def _locate(
    estimator: Any, X: Data, training: tuple[Data, Any], memory: _Memory
) -> tuple[PoolFit, Array]:
    estimator = _unwrap_search(estimator)
    fitted = hasattr(estimator, "classes_")
    steps, final = split_pipeline(estimator)
    wrapped = final_estimator(final) is not final
    if isinstance(estimator, WithPool):
        pool = estimator._current_pool() if not fitted else estimator.fit_.pool
        fit = estimator.fit_ if fitted else _unlabelled(estimator, pool)
        return _extend(fit.template, pool, fit.labels, X, memory, fit)
    if isinstance(estimator, GraphClassifier) and fitted:
        index = estimator._index
        pool = memory.cache.get(("fitted", index), lambda: Pool(estimator.X_, index))
        fit = PoolFit.of_fitted(estimator, pool)
        return _extend(estimator, pool, fit.labels, estimator._check_rows(X), memory, fit)
    if isinstance(estimator, Pipeline) and (wrapped or (fitted and training[0] is None)):
        # The raw rows that it was fitted on are out of reach, so its transformers stay as they are.
        for step in steps:
            X = step.transform(X) if fitted else clone(step).fit_transform(X)
        return _locate(final, as_rows(X), (None, None), memory)
    if training[0] is None:
        labels, data = Labels(np.empty(0), np.empty(0, dtype=int)), take(X, np.arange(0))
    else:
        # A pipeline that saw the seeds alone knows only their vocabulary, so it is fitted again.
        labels = read_labels(training[1], missing_label_of(estimator), warn=False)
        data = as_rows(training[0])
    return _extend(estimator, Pool(data, RowIndex(row_keys(data))), labels, X, memory, None)


def locate_on_cluster(model: Any, X: Data) -> tuple[PoolFit, Array]:
    """Like `locate`, for a model fitted on a Dask array, whose graph takes no further rows.

    That array itself stands for its unlabelled rows, and its labelled ones are located at -1.
    """
    cache = _MEMORIES.setdefault(model, _Memory()).cache
    fit = PoolFit.of_fitted(model, cache.get(model.X_.name, lambda: Pool.of(model.X_)))
    if is_dask(X) and X.name == model.X_.name:
        return fit, np.where(fit.labels.known, -1, np.arange(len(X)))
    index = cache.get((model.X_.name, "keys"), lambda: RowIndex(np.asarray(model._keys)))
    rows = index.match(row_keys(fit.pool.align(X)), ~fit.labels.known)
    if (rows < 0).any():
        raise ValueError(
            f"Candidate {np.argmin(rows)} is not an unlabelled row of the Dask array that the "
            "model was fitted on. Fit on all the rows, and pass that array as the candidates."
        )
    return fit, rows


def _unlabelled(model: WithPool, pool: Pool) -> PoolFit:
    fit = PoolFit(model.estimator, pool, model._cache)
    return fit.with_labels(fit.labels)


def _extend(
    template: Any, pool: Pool, labels: Labels, X: Data, memory: _Memory, fit: PoolFit | None
) -> tuple[PoolFit, Array]:
    """Find the candidates among the unlabelled rows; fit anew on a pool with any that are not."""
    X = pool.align(X)
    rows, keys = pool.match(X, ~labels.known)
    unseen = np.flatnonzero(rows < 0)
    if fit is not None and not len(unseen):
        return fit, rows
    rows[unseen] = len(pool) + np.arange(len(unseen))
    # Sorted by key, the larger pool stays the same as rows move from the candidates to the seeds.
    keys = np.concatenate([pool.index.keys, keys[unseen]])
    order = np.argsort(keys, kind="stable")
    larger = memory.cache.get(
        content_key(pool.data, keys[order]),
        lambda: Pool(
            snapshot(take(stack(pool.data, take(X, unseen)), order)), RowIndex(keys[order])
        ),
    )
    codes = np.concatenate([labels.codes, np.full(len(unseen), -1)])[order]
    fit = PoolFit(template, larger, memory.cache)
    memory.last = fit = fit.with_labels(Labels(labels.classes, codes), memory.last)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return fit, place[rows]
