"""Query strategies and utility measures, in modAL's calling convention."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from skseed._typing import Array, Data, Seed
from skseed.estimators._base import GraphClassifier
from skseed.estimators._validation import is_dask
from skseed.numerics.criteria import Candidates, Criterion, Mean, pick_batch
from skseed.numerics.rows import EMPTY_KEY
from skseed.selection._choice import (
    at_random,
    candidates_in,
    check_batch_size,
    check_pair,
    criterion_for,
    draw_seed,
    feature_keys,
    probability_margin,
)
from skseed.selection._data import as_rows, n_rows, row_keys
from skseed.selection._learners import estimator_of, final_estimator, locate, locate_on_cluster


def _criterion(name: str, learner: Any, X: Data, size: int, seed: int) -> tuple[Criterion, Array]:
    """Return the criterion over the candidates `X`, and their keys."""
    if name == "random":
        return at_random(n_rows(X), seed), row_keys(X)
    members = getattr(learner, "learner_list", [learner])
    for member in members:
        check_pair(name, final_estimator(member))
    on_graphs = all(isinstance(final_estimator(m), GraphClassifier) for m in members)
    n_classes = np.size(getattr(estimator_of(learner), "classes_", ()))
    if name == "margin" and not on_graphs and n_classes >= 2:
        return probability_margin(learner.predict_proba(X)), row_keys(X)
    located = [locate(member, X) for member in members]
    criteria = [(criterion_for(name, fit, rows, size, seed), rows) for fit, rows in located]
    fit, rows = located[0]
    return Mean(criteria), feature_keys(fit)[rows]


def _sample(
    name: str, learner: Any, X: Data, size: int, shuffle: bool, random_state: Seed
) -> tuple[Array, Array]:
    X = as_rows(X)
    size = check_batch_size(size, n_rows(X), "n_instances")
    repeatable = random_state is None and not shuffle and name != "random"
    seed = 0 if repeatable else draw_seed(random_state)
    rank = np.random.default_rng(seed).permutation(n_rows(X)) if shuffle else None
    if _on_cluster(learner):
        return _sample_on_cluster(name, estimator_of(learner), X, size, seed, rank)
    criterion, keys = _criterion(name, learner, X, size, seed)
    return pick_batch(criterion, Candidates(np.ones(len(keys), dtype=bool), keys, rank), size)


def _on_cluster(learner: Any) -> bool:
    return is_dask(getattr(estimator_of(learner), "X_", None))


def _sample_on_cluster(
    name: str, model: Any, X: Data, size: int, seed: int, rank: Array | None
) -> tuple[Array, Array]:
    """Pick among the graph's own rows, so that no value has to move to its candidate's place."""
    check_pair(name, model)
    fit, rows = locate_on_cluster(model, X)
    found = np.flatnonzero(rows >= 0)
    check_batch_size(size, len(found), "n_instances")
    position = np.full(len(fit.pool), -1)
    position[rows[found]] = found
    candidates = candidates_in(fit, position >= 0, None if rank is None else rank[position])
    criterion = criterion_for(name, fit, rows[found], size, seed)
    picked, goodness = pick_batch(criterion, candidates, size)
    return position[picked], goodness


def _goodness(name: str, learner: Any, X: Data) -> Array:
    X = as_rows(X)
    if _on_cluster(learner):
        raise TypeError(f"{name}_goodness needs a model in memory. On Dask, use {name}_sampling.")
    if not n_rows(X):
        return np.empty(0)
    criterion, keys = _criterion(name, learner, X, 1, 0)
    return np.where(keys == EMPTY_KEY, criterion.floor, criterion.exact(np.arange(len(keys))))


_LEARNER = """learner : modAL learner, committee or estimator
        Its classifier may be inside a pipeline, `WithPool` or a search. A committee's goodness is
        the mean of its members'.
    X : {array-like, sparse matrix, dataframe} of length n_candidates
        The candidates, in the form that the learner takes. Those that a graph learner was not
        fitted on are added to its graph for this call."""

_SAMPLING = f"""Parameters
    ----------
    {_LEARNER}
    n_instances : int, default=1
        How many rows to pick. A batch holds no two equal rows while different ones remain, and
        empty rows come last. A graph learner makes each pick as if the earlier ones were labelled;
        in a large batch it does so approximately, within a shortlist.
    random_tie_break : bool, default=False
        Whether ties are broken at random, instead of by position.
    random_state : int, RandomState instance or None, default=None
        Seeds the random choices.

    Returns
    -------
    positions : ndarray of shape (n_instances,)
        Positions in `X`, in the order picked.
    goodness : ndarray of shape (n_instances,)
        The goodness of each when it was picked."""

_GOODNESS = f"""Parameters
    ----------
    {_LEARNER}

    Returns
    -------
    ndarray of shape (n_candidates,)
        Higher is better. An empty row gets the lowest value possible."""


Function = TypeVar("Function", bound=Callable[..., Any])


def _documented(function: Function) -> Function:
    """Fill in the sections that the strategies share."""
    text = function.__doc__ or ""
    function.__doc__ = text.replace("{sampling}", _SAMPLING).replace("{goodness}", _GOODNESS)
    return function


@_documented
def emr_sampling(
    learner: Any,
    X: Data,
    n_instances: int = 1,
    random_tie_break: bool = False,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Pick the rows whose labels are expected to rotate a graph learner's weights most.

    Expected Model Rotation favours likely members of the classes with few seeds, which suits
    imbalanced data. Until two classes are known, the picks spread over the data.

    {sampling}

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation, emr_sampling
    >>> X = [[3, 0], [2, 0], [0, 3], [4, 1], [1, 4], [2, 2]]
    >>> model = LaplacianLabelPropagation().fit(X, [0, 0, 1, -1, -1, -1])
    >>> emr_sampling(model, X[3:])[0].tolist()
    [1]
    """
    return _sample("emr", learner, X, n_instances, random_tie_break, random_state)


@_documented
def margin_sampling(
    learner: Any,
    X: Data,
    n_instances: int = 1,
    random_tie_break: bool = False,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Pick the rows whose two best classes are closest.

    A graph learner compares its scores, and any other classifier its probabilities. Until two
    classes are known, the picks spread over the data.

    {sampling}

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation, margin_sampling
    >>> X = [[3, 0], [0, 3], [4, 1], [1, 4], [2, 2]]
    >>> model = LaplacianLabelPropagation().fit(X, [0, 1, -1, -1, -1])
    >>> margin_sampling(model, X[2:])[0].tolist()
    [2]
    """
    return _sample("margin", learner, X, n_instances, random_tie_break, random_state)


@_documented
def variance_sampling(
    learner: Any,
    X: Data,
    n_instances: int = 1,
    random_tie_break: bool = False,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Pick the rows whose labels would most reduce a `GraphSmoothedClassifier`'s uncertainty.

    It needs no labels to start from.

    {sampling}

    Examples
    --------
    >>> from skseed import GraphSmoothedClassifier, variance_sampling
    >>> X = [[3, 1, 0, 0], [2, 2, 0, 0], [1, 3, 0, 0], [0, 0, 3, 1], [0, 0, 2, 2], [0, 0, 1, 3]]
    >>> positions, _ = variance_sampling(GraphSmoothedClassifier(), X, n_instances=2)
    >>> sorted((positions // 3).tolist())  # one from each topic
    [0, 1]
    """
    return _sample("variance", learner, X, n_instances, random_tie_break, random_state)


@_documented
def random_sampling(
    learner: Any,
    X: Data,
    n_instances: int = 1,
    random_tie_break: bool = False,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Pick rows at random, whatever the learner: the baseline.

    {sampling}

    Examples
    --------
    >>> from skseed import random_sampling
    >>> positions, _ = random_sampling(None, ["a", "b", "c"], n_instances=3, random_state=0)
    >>> sorted(positions.tolist())
    [0, 1, 2]
    """
    return _sample("random", learner, X, n_instances, random_tie_break, random_state)


@_documented
def emr_goodness(learner: Any, X: Data) -> Array:
    """Return each row's Expected Model Rotation, between 0 and 1.

    For a large `LaplacianLabelPropagation` this takes one solve a row, far more than
    `emr_sampling`, which solves only for the rows that could win.

    {goodness}

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation, emr_goodness
    >>> X = [[3, 0], [2, 0], [0, 3], [4, 1], [1, 4], [2, 2]]
    >>> model = LaplacianLabelPropagation().fit(X, [0, 0, 1, -1, -1, -1])
    >>> int(emr_goodness(model, X[3:]).argmax())
    1
    """
    return _goodness("emr", learner, X)


@_documented
def margin_goodness(learner: Any, X: Data) -> Array:
    """Return minus the gap between each row's two best classes.

    {goodness}

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation, margin_goodness
    >>> X = [[3, 0], [0, 3], [4, 1], [1, 4], [2, 2]]
    >>> model = LaplacianLabelPropagation().fit(X, [0, 1, -1, -1, -1])
    >>> (margin_goodness(model, X[2:]) < 0).tolist()
    [True, True, False]
    """
    return _goodness("margin", learner, X)


@_documented
def variance_goodness(learner: Any, X: Data) -> Array:
    """Return how much each row's label would reduce a `GraphSmoothedClassifier`'s uncertainty.

    {goodness}

    Examples
    --------
    >>> from skseed import GraphSmoothedClassifier, variance_goodness
    >>> X = [[3, 0], [0, 3], [4, 1], [1, 4], [2, 2]]
    >>> model = GraphSmoothedClassifier().fit(X, [0, 1, -1, -1, -1])
    >>> variance_goodness(model, X[2:]).shape
    (3,)
    """
    return _goodness("variance", learner, X)


#: The name of each strategy's criterion.
CRITERIA: dict[Callable[..., Any], str] = {
    emr_sampling: "emr",
    margin_sampling: "margin",
    variance_sampling: "variance",
    random_sampling: "random",
}
