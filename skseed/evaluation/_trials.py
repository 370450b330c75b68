"""One trial of simulated labelling: which rows it may ask for, the loop, and the scoring."""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from skseed._typing import Array, Data
from skseed.numerics.threads import serial_blas
from skseed.selection._data import take
from skseed.selection._selector import SeedSelector
from skseed.selection._strategies import random_sampling

Scorers = Mapping[str, Callable[..., float]]


class Trial(NamedTuple):
    """What the selectors share in one trial."""

    seeds: Array
    held_out: Array
    random_state: int


def draw_trial(codes: Array, n_seeds: int, n_held_out: Array, rng: np.random.Generator) -> Trial:
    """Draw from each class k the starting seeds, and `n_held_out[k]` other rows to test on."""
    members = [rng.permutation(np.flatnonzero(codes == k)) for k in range(len(n_held_out))]
    held_out = [rows[n_seeds:][:count] for rows, count in zip(members, n_held_out, strict=True)]
    seeds = np.concatenate([rows[:n_seeds] for rows in members])
    return Trial(seeds, np.sort(np.concatenate(held_out)), int(rng.integers(2**31 - 1)))


class _Test(NamedTuple):
    """The rows to score on, and their positions in the pool if they are in it."""

    X: Data
    y: Array
    positions: Array | None


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.selector.estimator_, method)


class _Scored(ClassifierMixin, BaseEstimator):
    """A selector as scorers see it: it knows every class, and predicts the test rows once."""

    missing_label = None

    def __init__(self, selector: SeedSelector, classes: Array, test: _Test) -> None:
        self.selector, self.classes, self.test = selector, classes, test

    @property
    def classes_(self) -> Array:
        return self.classes

    def _widen(self, scores: Array, fill: float) -> Array:
        """Add a column for each class that has no label yet."""
        wide = np.full((len(scores), len(self.classes)), fill)
        wide[:, np.searchsorted(self.classes, self.selector.classes_)] = scores
        return wide

    @cached_property
    def _test_labels(self) -> Array:
        if self.test.positions is None:
            return self.selector.predict(self.test.X)
        return self.selector.transduction_[self.test.positions]

    @cached_property
    def _test_proba(self) -> Array:
        if self.test.positions is None:
            return self.selector.predict_proba(self.test.X)
        return self.selector.label_distributions_[self.test.positions]

    def predict(self, X: Data) -> Array:
        return self._test_labels if X is self.test.X else self.selector.predict(X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Data) -> Array:
        proba = self._test_proba if X is self.test.X else self.selector.predict_proba(X)
        return self._widen(proba, 0.0)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Data) -> Array:
        scores = self.selector.estimator_.decision_function(X)
        if scores.ndim == 1 and len(self.classes) == 2:
            return scores
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return self._widen(scores, scores.min() - 1)


class Experiment(NamedTuple):
    """What all trials share. `test` is a pair (X, y), or None to score on rows of `X`."""

    X: Data
    y: Array
    classes: Array
    test: tuple[Data, Array] | None
    budgets: Array
    batch_size: int
    scorers: Scorers

    def run(
        self, unlabelled: SeedSelector, trial: Trial, all_used: bool
    ) -> tuple[Array, Array, Array]:
        """Return the rows in the order labelled, the scores at each budget, and with all labels."""
        # A selector replaces its state and never changes it, so copies can share one graph.
        selector = copy.copy(unlabelled).skip(trial.held_out)
        selector._seed = trial.random_state
        test, ceiling = self._test_of(trial), np.full(len(self.scorers), np.nan)
        # Then sums round alike in every process, whatever n_jobs is.
        with serial_blas():
            order, scores = self._label(selector, trial, test)
            if all_used:
                rest = np.setdiff1d(np.flatnonzero(~selector.labelled_), trial.held_out)
                ceiling = self._score(selector.teach(rest, self.y[rest]), test)
        return order, scores, ceiling

    def _test_of(self, trial: Trial) -> _Test:
        if self.test is not None:
            return _Test(*self.test, None)
        if len(trial.held_out):
            return _Test(take(self.X, trial.held_out), self.y[trial.held_out], trial.held_out)
        return _Test(self.X, self.y, np.arange(len(self.y)))

    def _label(self, selector: SeedSelector, trial: Trial, test: _Test) -> tuple[Array, Array]:
        order, taught, scores = trial.seeds, 0, []
        pool_size = len(self.y) - len(trial.held_out)
        # Random picks do not depend on the answers, so that model is refitted only to be scored.
        blind = selector.strategy is random_sampling
        for budget in self.budgets:
            while len(order) < budget:
                if blind:
                    selector.skip(order[taught:])
                else:
                    selector.teach(order[taught:], self.y[order[taught:]])
                    taught = len(order)
                batch = selector.query(min(self.batch_size, pool_size - len(order)))
                order = np.concatenate([order, batch])
            # A budget may end within a batch, so the picks do not depend on the budgets.
            selector.teach(order[taught:budget], self.y[order[taught:budget]])
            taught = budget
            scores.append(self._score(selector, test))
        return order[:taught], np.array(scores)

    def _score(self, selector: SeedSelector, test: _Test) -> Array:
        scored = _Scored(selector, self.classes, test)
        return np.array([scorer(scored, test.X, test.y) for scorer in self.scorers.values()])
