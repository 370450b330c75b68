"""Replay labelling on data whose labels are known, to compare estimators and strategies."""

import copy
from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import Progress
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.utils import check_consistent_length, check_scalar
from sklearn.utils.parallel import Parallel, delayed

from skseed._typing import Array, Data, Seed
from skseed.estimators._labels import Labels, read_labels
from skseed.evaluation._metrics import mean_reciprocal_rank_scorer
from skseed.evaluation._results import Simulation
from skseed.evaluation._trials import Experiment, Scorers, draw_trial
from skseed.numerics.rows import RowIndex
from skseed.selection._choice import draw_seed
from skseed.selection._data import as_rows, row_keys
from skseed.selection._pool_fit import Pool, _signature, split_pipeline
from skseed.selection._selector import SeedSelector
from skseed.selection._strategies import random_sampling


def simulate(
    X: Data,
    y: Any,
    selectors: Mapping[str, Any] | None = None,
    *,
    budgets: Any = None,
    n_trials: int = 10,
    n_seeds: int = 1,
    batch_size: int = 1,
    test: Any = 0.25,
    scoring: Any = ("accuracy", "mrr"),
    all_used: bool = True,
    missing_label: Any = -1,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
) -> Simulation:
    """Hide the labels, let each selector ask for them, and score it as it learns.

    In a trial every selector has the same starting seeds and the same test rows. Each estimator's
    vectoriser and graph are built once, for all its strategies and trials.

    Parameters
    ----------
    X : {array-like, sparse matrix, dataframe} of length n_samples
        Strings, a matrix, or whatever the estimators take.
    y : array-like of shape (n_samples,)
        The true label of every row.
    selectors : dict, default=None
        By name, a `SeedSelector`, or a classifier to be used with its default strategy. By
        default ``SeedSelector()``, and the same estimator with `random_sampling`.
    budgets : int or array-like of int, default=None
        The numbers of labels to score at, starting seeds included. An integer stands for round
        numbers up to that one: 10, 15, 20, 30, 40, 50, 70, 100 and so on. By default up to ten
        labels a class, and at least 100, as far as there are rows.
    n_trials : int, default=10
        How often to repeat, with new starting seeds and test rows.
    n_seeds : int, default=1
        The random labels of each class that a trial starts with. With 0 the selector must find
        the classes by itself.
    batch_size : int, default=1
        How many rows are asked for at a time. Larger batches are quicker to simulate.
    test : float, "pool" or tuple, default=0.25
        What to score on. A float is the share of each class that is never asked for; those rows
        stay in the graph, unlabelled. ``"pool"`` is all of `X`, given labels included. A pair
        ``(X_test, y_test)`` is new rows, which the graph never sees.
    scoring : str, callable, list or dict, default=("accuracy", "mrr")
        One or more of: ``"mrr"`` for mean reciprocal rank, the name of a scorer in scikit-learn,
        or a function ``scorer(estimator, X, y)``, whose `estimator` also has the `SeedSelector` as
        ``estimator.selector``. A dict gives them names.
    all_used : bool, default=True
        Whether also to score each estimator with every label that it could have asked for.
    missing_label : int, str or None, default=-1
        The label that marks an unlabelled row, which is refused. Set it to None if -1 is a class.
    n_jobs : int, default=None
        How many trials run at once; -1 uses every core. It does not change the result.
    progress : bool, default=False
        Whether to show a progress bar, if standard error is a terminal.
    random_state : int, RandomState instance or None, default=None
        Seeds the trials, the strategies, and every estimator that has no seed of its own.

    Returns
    -------
    Simulation
        The scores, with methods for curves, labels needed, significance tests and plots.

    Examples
    --------
    >>> from skseed import LaplacianLabelPropagation, SeedSelector, simulate
    >>> from skseed import emr_sampling, load_scipy_docstrings, random_sampling
    >>> texts, labels = load_scipy_docstrings(return_X_y=True)
    >>> model = LaplacianLabelPropagation()
    >>> selectors = {
    ...     "EMR": SeedSelector(model, emr_sampling),
    ...     "Random": SeedSelector(model, random_sampling),
    ... }
    >>> result = simulate(texts, labels, selectors, budgets=[10, 30], n_trials=2, random_state=0)
    >>> result.scores.shape
    (8, 2)
    """
    check_scalar(n_trials, "n_trials", Integral, min_val=1)
    check_scalar(n_seeds, "n_seeds", Integral, min_val=0)
    check_scalar(batch_size, "batch_size", Integral, min_val=1)
    X = as_rows(X)
    truth = _read_truth(X, y, missing_label, "y")
    sizes = _class_sizes(truth, n_seeds)
    spare = sizes - max(n_seeds, 1)
    n_held_out, new_rows, classes = _read_test(test, X, truth, spare, missing_label)
    budgets = _read_budgets(budgets, len(sizes), n_seeds, int((sizes - n_held_out).sum()))
    scorers = _read_scoring(scoring)
    rng = np.random.default_rng(draw_seed(random_state))
    selectors = _read_selectors(selectors, X, draw_seed(rng))

    trials = [draw_trial(truth.codes, n_seeds, n_held_out, rng) for _ in range(n_trials)]
    experiment = Experiment(
        X, truth.classes[truth.codes], classes, new_rows, budgets, batch_size, scorers
    )
    console = Console(stderr=True)
    hidden = not (progress and console.is_terminal)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task("Building the models", total=None)
        selectors, owners = _fit_once_each(selectors, X)
        bar.update(task, description="Simulating", refresh=True)
        # Memory maps would be read-only, and compiled code would be compiled again for them.
        runs = Parallel(n_jobs, return_as="generator", max_nbytes=None)(
            delayed(experiment.run)(selector, trial, all_used and owners[name] == name)
            for trial in trials
            for name, selector in selectors.items()
        )
        done = list(bar.track(runs, n_trials * len(selectors), task_id=task))
    return _collect(done, owners, budgets, list(scorers))


def _read_truth(X: Data, y: Any, missing_label: Any, name: str) -> Labels:
    if y is None:
        raise ValueError(f"{name} is None, but a simulation needs the true label of every row.")
    truth = read_labels(y, missing_label, warn=False)
    check_consistent_length(X, truth.codes)
    if len(unlabelled := np.flatnonzero(~truth.known)):
        raise ValueError(
            f"{name} has {len(unlabelled)} unlabelled row(s), the first at position "
            f"{unlabelled[0]}. A simulation needs the true label of every row: leave those rows "
            "out, or set missing_label=None if -1 is a class."
        )
    return truth


def _class_sizes(truth: Labels, n_seeds: int) -> Array:
    sizes, least = np.bincount(truth.codes), max(n_seeds, 1) + 1
    if len(sizes) < 2:
        raise ValueError(f"A simulation needs two or more classes, not {truth.classes.tolist()}.")
    if len(small := np.flatnonzero(sizes < least)):
        count = "one member" if sizes[small[0]] == 1 else f"{sizes[small[0]]} members"
        others = f", and {len(small) - 1} more are too small" if len(small) > 1 else ""
        raise ValueError(
            f"The class {truth.classes.tolist()[small[0]]!r} has only {count}{others}. Each needs "
            f"{least}, to learn from and to test on: merge small classes or leave them out."
        )
    return sizes


def _read_test(
    test: Any, X: Data, truth: Labels, spare: Array, missing_label: Any
) -> tuple[Array, tuple[Data, Array] | None, Array]:
    """Return how many rows of each class to hold out, any new rows, and the classes of both."""
    if isinstance(test, tuple | list) and len(test) == 2:
        X_test = Pool(X, RowIndex(row_keys(X))).align(as_rows(test[0], "X_test"))
        labels = _read_truth(X_test, test[1], missing_label, "y_test")
        if not len(labels.codes):
            raise ValueError("The test set has no rows.")
        classes = read_labels([*truth.classes.tolist(), *labels.classes.tolist()], None).classes
        return np.zeros_like(spare), (X_test, labels.classes[labels.codes]), classes
    if isinstance(test, str) and test == "pool":
        return np.zeros_like(spare), None, truth.classes
    if isinstance(test, Real) and 0 < float(test) < 1:
        shares = np.rint(float(test) * np.bincount(truth.codes)).astype(int)
        return np.clip(shares, 1, spare), None, truth.classes
    raise ValueError(
        f"test must be a share between 0 and 1, 'pool' or (X_test, y_test), not {test!r:.60}."
    )


def _read_budgets(budgets: Any, n_classes: int, n_seeds: int, pool_size: int) -> Array:
    start = max(n_classes * n_seeds, 1)
    if budgets is None:
        budgets = min(max(100, 10 * n_classes, 2 * start), pool_size)
    values = np.unique(budgets)
    if values.dtype.kind not in "iu" or not values.size:
        raise ValueError(f"budgets must be one or more whole numbers of labels, not {budgets!r}.")
    if values[-1] > pool_size:
        raise ValueError(
            f"A budget of {values[-1]} labels is larger than the pool: {pool_size} rows can be "
            "asked for, after any test rows are held out. Lower the budget."
        )
    if values[0] < start:
        raise ValueError(
            f"A budget of {values[0]} labels is too small. Budgets include the starting seeds, "
            f"{n_seeds} for each of {n_classes} classes, so the least is {start}."
        )
    if np.ndim(budgets) == 0:
        # Curves rise fastest at the start, so the steps grow.
        steps = np.outer(10 ** np.arange(10), [10, 15, 20, 30, 40, 50, 70])
        values = np.unique(np.clip([1, 3, 5, 7, *steps.ravel()], start, budgets))
    return values.astype(int)


def _read_scoring(scoring: Any) -> Scorers:
    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        names = [s if isinstance(s, str) else getattr(s, "__name__", "score") for s in listed]
        if len(set(names)) < len(names):
            raise ValueError(f"scoring repeats a name in {names}. Pass a dict to name the scorers.")
        scoring = dict(zip(names, listed, strict=True))
    if not scoring or not all(isinstance(s, str) or callable(s) for s in scoring.values()):
        raise ValueError("scoring must be one or more scorers, or names such as 'accuracy'.")
    return {
        name: mean_reciprocal_rank_scorer if scorer == "mrr" else get_scorer(scorer)
        for name, scorer in scoring.items()
    }


def _read_selectors(selectors: Any, X: Data, seed: int) -> dict[str, SeedSelector]:
    """Return unfitted, seeded copies, having refused any pair that cannot work."""
    if selectors is None:
        selectors = {"Default": SeedSelector(), "Random": SeedSelector(strategy=random_sampling)}
    if not isinstance(selectors, Mapping) or not selectors:
        raise TypeError(
            "selectors must be a dict of names to SeedSelectors or classifiers, such as "
            "{'EMR': SeedSelector(LaplacianLabelPropagation(), emr_sampling)}."
        )
    copies = {}
    for name, given in selectors.items():
        selector = clone(given if isinstance(given, SeedSelector) else SeedSelector(given))
        params = selector.get_params().items()
        unseeded = [key for key, value in params if key.endswith("random_state") and value is None]
        copies[name] = selector.set_params(missing_label=None, **dict.fromkeys(unseeded, seed))
        selector._criterion_name(split_pipeline(selector._estimator_for(X))[1])
    return copies


def _fit_once_each(
    selectors: dict[str, SeedSelector], X: Data
) -> tuple[dict[str, SeedSelector], dict[str, str]]:
    """Return the selectors fitted without labels, and for each the first with its estimator."""
    fitted: dict[str, SeedSelector] = {}
    firsts: dict[Hashable, str] = {}
    owners = {}
    for name, selector in selectors.items():
        key = _signature((selector.estimator, selector.random_state))
        owner = owners[name] = firsts.setdefault(key, name)
        source = selector.fit(X) if owner == name else fitted[owner]
        fitted[name] = copy.copy(source).set_params(strategy=selector.strategy)
    return fitted, owners


def _collect(
    runs: list[tuple[Array, ...]], owners: dict[str, str], budgets: Array, metrics: list[str]
) -> Simulation:
    """Arrange the runs, which go through the selectors in one trial after another."""
    names = list(owners)
    trials = range(len(runs) // len(names))
    orders, scores, ceilings = (
        {name: np.array(part[i :: len(names)]) for i, name in enumerate(names)}
        for part in zip(*runs, strict=True)
    )

    def table(values: list[Array], **levels: Any) -> pd.DataFrame:
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        return pd.DataFrame(np.reshape(values, (len(index), -1)), index, metrics)

    by_budget = [scores[name].swapaxes(0, 1) for name in names]
    return Simulation(
        table(by_budget, selector=names, n_labels=budgets, trial=trials),
        table([ceilings[owners[name]] for name in names], selector=names, trial=trials),
        orders,
    )
