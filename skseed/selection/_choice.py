"""Which criterion a strategy means for a model, for modAL and `SeedSelector` alike."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skseed._typing import Array, Seed
from skseed.estimators._base import GraphClassifier
from skseed.estimators._validation import is_dask
from skseed.numerics.coverage import Coverage
from skseed.numerics.criteria import Candidates, Criterion, Fixed, top_two_gap
from skseed.selection._data import as_matrix, is_matrix, row_keys
from skseed.selection._pool_fit import PoolFit

_NEEDS = {
    "emr": "LaplacianLabelPropagation or GraphSmoothedClassifier",
    "variance": "GraphSmoothedClassifier",
    "margin": "a classifier with predict_proba",
}


def check_pair(name: str, final: Any) -> None:
    """Refuse a strategy that cannot work with this classifier."""
    if name == "random" or name in getattr(final, "_criteria", ()):
        return
    if name != "margin" or not hasattr(final, "predict_proba"):
        raise TypeError(
            f"{name}_sampling does not work with {type(final).__name__}: it needs {_NEEDS[name]}. "
            "Change the estimator or the strategy."
        )


def check_batch_size(size: Any, available: int, name: str) -> int:
    if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
        raise ValueError(f"{name} must be a positive integer, not {size!r}.")
    if int(size) > available:
        raise ValueError(
            f"{name}={size} asks for more rows than the {available} that are left. Ask for fewer."
        )
    return int(size)


def draw_seed(random_state: Seed | np.random.Generator) -> int:
    """Return a seed; for None a fresh one, leaving NumPy's global state alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    return int(check_random_state(random_state).randint(2**31 - 1))


def at_random(size: int, seed: int) -> Criterion:
    return Fixed(np.random.default_rng(seed).random(size))


def probability_margin(proba: Array) -> Criterion:
    return Fixed(-top_two_gap(*np.asarray(proba, dtype=float).T), floor=-1.0)


def criterion_for(name: str, fit: PoolFit, candidates: Array, size: int, seed: int) -> Criterion:
    """Return the criterion over the rows of `fit` for a batch of `size` from the `candidates`."""
    has_graph = hasattr(fit.final, "graph_") and isinstance(fit.final, GraphClassifier)
    if name == "random":
        return at_random(len(fit.pool), seed)
    if has_graph and (len(fit.classes) >= 2 or name == "variance"):
        return fit.final._criterion(name)
    if len(fit.classes) >= 2:
        return probability_margin(fit.pool_proba())
    # With fewer than two classes nothing is uncertain, so spread over the data.
    if not is_matrix(fit.features) or is_dask(fit.features):
        return at_random(len(fit.pool), seed)
    X = fit.final.X_ if has_graph else as_matrix(fit.features)
    return Coverage(X, np.flatnonzero(fit.labels.known), candidates, size, seed)


def feature_keys(fit: PoolFit) -> Array:
    """Return a key for each row that is equal for rows the classifier cannot tell apart."""
    if isinstance(fit.final, GraphClassifier) and hasattr(fit.final, "X_"):
        return fit.final._keys
    return fit.pool.index.keys if fit.features is fit.pool.data else row_keys(fit.features)


def candidates_in(fit: PoolFit, available: Array, rank: Array | None = None) -> Candidates:
    """Return the `available` rows of the pool, kept wherever the pool is."""
    if is_dask(fit.features):
        closed = np.flatnonzero(~available)  # so few that only they are sent
        available = fit.final.graph_.place(closed, available[closed], True)
    return Candidates(available, feature_keys(fit), rank)
