"""Help with deciding when to stop labelling."""

from abc import ABCMeta, abstractmethod
from typing import NamedTuple

import numpy as np

from skseed._typing import Array
from skseed.numerics.reliability import Reliability, agreement_by_class
from skseed.selection._pool_fit import PoolFit

_N_FOLDS = 10


class AccuracyEstimate(NamedTuple):
    """The estimated share of the pool that is labelled correctly, and an interval around it."""

    estimate: float
    low: float
    high: float


def _without(fit: PoolFit, rows: Array) -> PoolFit:
    return fit.with_labels(fit.labels.replace(rows, np.full(len(rows), None)))


def _can_hold_out(fit: PoolFit) -> bool:
    return len(fit.classes) >= 2 and fit.labels.known.sum() > len(fit.labels.classes)


def _held_out(fit: PoolFit) -> tuple[Array, Array, Array]:
    """Return labelled rows, their classes, and their probabilities without their own labels.

    A class's only seed is left out: without it the class could not be predicted.
    """
    rows, codes = fit.seeds()
    testable = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if hasattr(fit.final, "_held_out_proba"):
        return rows[testable], codes[testable], fit.final._held_out_proba()[testable]
    testable = testable[np.argsort(codes[testable], kind="stable")]
    rows, proba = rows[testable], np.empty((len(testable), len(fit.classes)))
    for fold in range(min(_N_FOLDS, len(rows))):
        held = rows[fold::_N_FOLDS]
        proba[fold::_N_FOLDS] = _without(fit, held).pool_proba()[held]
    return rows, codes[testable], proba


def _reliability(unlabelled: Array, codes: Array, held_out: Array) -> Reliability:
    reference = unlabelled if len(unlabelled) > len(codes) else np.vstack([unlabelled, held_out])
    return Reliability(reference, held_out, held_out.argmax(axis=1) == codes)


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

        Held-out predictions of the labelled rows show how often the model is right at each
        confidence, and that is averaged over the pool. Classes not yet named are not allowed for.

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
        proba = fit.pool_proba()[~fit.labels.known]
        quantiles = np.array([1, 1 - confidence, 1 + confidence]) / 2
        shares = _reliability(proba, *_held_out(fit)[1:]).accuracy(proba, quantiles)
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

    def suspect_labels(self, threshold: float = 0.7) -> tuple[Array, Array]:
        """List the given labels that the other labels contradict.

        Parameters
        ----------
        threshold : float, default=0.7
            How likely the contradicting prediction must be to be right.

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
        rows, codes, proba = _held_out(fit)
        chance = _reliability(fit.pool_proba()[~fit.labels.known], codes, proba).chance_right(proba)
        predicted = proba.argmax(axis=1)
        suspects = np.flatnonzero((predicted != codes) & (chance >= threshold))
        suspects = suspects[np.argsort(-chance[suspects], kind="stable")]
        return rows[suspects], fit.classes[predicted[suspects]]
