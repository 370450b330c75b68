"""Help with deciding when to stop labelling."""

from abc import ABCMeta, abstractmethod
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from skseed._typing import Array
from skseed.numerics.criteria import top_two_gap
from skseed.numerics.reliability import (
    HeldOut,
    agreement_by_class,
    contradicted,
    deal,
    pool_accuracy,
)
from skseed.selection._pool_fit import PoolFit

_N_FOLDS = 5
# A fit never changes, so its held-out predictions serve both the estimate and the suspects.
_HELD_OUT: WeakKeyDictionary[PoolFit, HeldOut] = WeakKeyDictionary()


class AccuracyEstimate(NamedTuple):
    """The estimated share of the pool that is labelled correctly, and an interval around it."""

    estimate: float
    low: float
    high: float


def _without(fit: PoolFit, rows: Array) -> PoolFit:
    return fit.with_labels(fit.labels.replace(rows, np.full(len(rows), None)))


def _can_hold_out(fit: PoolFit) -> bool:
    return len(fit.classes) >= 2 and fit.labels.known.sum() > len(fit.labels.classes)


def _held_out(fit: PoolFit) -> HeldOut:
    """Cross-validate, and compare those models with four that have half of the labels.

    A class's only seed is never held out: without it the class could not be predicted.
    """
    if fit in _HELD_OUT:
        return _HELD_OUT[fit]
    rows, codes = fit.seeds()
    testable = np.bincount(codes)[codes] > 1
    rows, codes, unlabelled = rows[testable], codes[testable], ~fit.labels.known
    rng, votes_on_pool, votes = np.random.default_rng(0), [], np.empty((2, len(rows)), dtype=int)
    for own in votes:
        halves = deal(codes, 2, rng)
        for held in (halves == 0, halves == 1):
            found = _without(fit, rows[held]).pool_codes()
            own[held] = found[rows[held]]
            votes_on_pool.append(found[unlabelled])
    predicted, confidence, agreed = np.empty_like(codes), np.empty(len(rows)), []
    folds = deal(codes, _N_FOLDS, rng)
    for held in (folds == fold for fold in np.unique(folds)):
        model = _without(fit, rows[held])
        found, gaps = model.pool_codes(), top_two_gap(*model.pool_proba().T)
        others = np.sort(gaps[~model.labels.known])
        predicted[held] = found[rows[held]]
        confidence[held] = np.searchsorted(others, gaps[rows[held]]) / len(others)
        agreed += [np.count_nonzero(vote == found[unlabelled]) for vote in votes_on_pool]
    on_pool = float(np.mean(agreed) / max(unlabelled.sum(), 1))
    agreement = (votes == predicted).mean(axis=0)
    _HELD_OUT[fit] = HeldOut(rows, codes, predicted, confidence, agreement, on_pool)
    return _HELD_OUT[fit]


class ProgressMixin(metaclass=ABCMeta):
    """The methods of `SeedSelector` that judge the labels so far."""

    @property
    @abstractmethod
    def _current(self) -> PoolFit:
        """The estimator fitted to the labels so far."""

    @abstractmethod
    def _answered(self) -> Array:
        """Return the rows that were taught or skipped since `fit`, oldest first."""

    def estimate_accuracy(self, confidence: float = 0.9) -> AccuracyEstimate:
        """Estimate the share of `transduction_` that is right, taking given labels as right.

        This is cross-validation, corrected for how much harder the labelled rows are than the
        pool. It refits the labels nine times. Classes not yet named are not allowed for.

        Parameters
        ----------
        confidence : float, default=0.9
            The probability that the interval should have of holding the true share.

        Returns
        -------
        estimate, low, high : float
            A named tuple. Until some class has two labels, the interval excludes nothing.
        """
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, like 0.9, not {confidence!r}.")
        fit = self._current
        given = float(fit.labels.known.mean())
        if given == 1 or not _can_hold_out(fit):
            return AccuracyEstimate((1 + given) / 2, given, 1.0)
        quantiles = np.array([1, 1 - confidence, 1 + confidence]) / 2
        shares = pool_accuracy(_held_out(fit), int((~fit.labels.known).sum()), quantiles)
        return AccuracyEstimate(*(given + (1 - given) * shares).tolist())

    def stability(self) -> float:
        """Measure how little the latest fifth of the labels, at least 10, changed the predictions.

        Returns
        -------
        float
            The overlap of each class's predicted members before and after, averaged over the
            classes: 1 if nothing changed. It is 0 while labels are few or a class is new.
        """
        fit = self._current
        known = fit.labels.known
        if known.all():
            return 1.0
        # Labels given to fit have no order, and a file may be sorted by class.
        given = np.random.default_rng(0).permutation(np.flatnonzero(known))
        order = np.concatenate([given, self._answered()])[::-1]
        newest = order[np.sort(np.unique(order, return_index=True)[1])]
        newest = newest[known[newest]]
        window = max(10, len(fit.labels.classes), len(newest) // 5)
        if len(fit.classes) < 2 or len(newest) < 2 * window:
            return 0.0
        earlier = _without(fit, newest[:window])
        if len(earlier.classes) < len(fit.classes):
            return 0.0
        return agreement_by_class(earlier.pool_codes()[~known], fit.pool_codes()[~known])

    def has_settled(self, threshold: float = 0.95) -> bool:
        """Tell whether more labels have stopped changing the predictions.

        Parameters
        ----------
        threshold : float, default=0.95
            The `stability` that counts as settled.

        Returns
        -------
        bool
            Settled predictions are not always accurate: see `estimate_accuracy`.
        """
        return self.stability() >= threshold

    def suspect_labels(self) -> tuple[Array, Array]:
        """List the given labels that models fitted on the other labels confidently contradict.

        Returns
        -------
        positions : ndarray
            The rows worth a second look, the most doubtful first.
        suggested : ndarray
            The class that the other labels give each.
        """
        fit = self._current
        if not _can_hold_out(fit):
            return np.empty(0, dtype=np.intp), fit.classes[:0]
        held_out = _held_out(fit)
        suspects = contradicted(held_out)
        return held_out.rows[suspects], fit.classes[held_out.predicted[suspects]]
