"""Help with deciding when to stop labelling."""

from typing import NamedTuple

import numpy as np

from skseed._typing import Array
from skseed.estimators._labels import Labels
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


def _reliability(fit: PoolFit, pool_proba: Array, codes: Array, held_out: Array) -> Reliability:
    unlabelled = ~fit.labels.known
    reference = (
        pool_proba[unlabelled]
        if unlabelled.sum() > len(codes)
        else np.vstack([pool_proba[unlabelled], held_out])
    )
    return Reliability(reference, held_out, held_out.argmax(axis=1) == codes)


def estimate_accuracy(fit: PoolFit, confidence: float) -> AccuracyEstimate:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
    given = float(fit.labels.known.mean())
    if given == 1:
        return AccuracyEstimate(1.0, 1.0, 1.0)
    if len(fit.classes) < 2 or len(fit.labels.classes) >= fit.labels.known.sum():
        # Nothing can be held out, so nothing is known about the other rows.
        return AccuracyEstimate((1 + given) / 2, given, 1.0)
    proba, quantiles = fit.pool_proba(), np.array([1, 1 - confidence, 1 + confidence]) / 2
    reliability = _reliability(fit, proba, *_held_out(fit)[1:])
    shares = reliability.accuracy(proba[~fit.labels.known], quantiles)
    return AccuracyEstimate(*(given + (1 - given) * shares).tolist())


def suspect_labels(fit: PoolFit, threshold: float) -> tuple[Array, Array]:
    if len(fit.classes) < 2 or len(fit.labels.classes) >= fit.labels.known.sum():
        return np.empty(0, dtype=np.intp), fit.classes[:0]
    rows, codes, proba = _held_out(fit)
    chance = _reliability(fit, fit.pool_proba(), codes, proba).chance_right(proba)
    predicted = proba.argmax(axis=1)
    suspects = np.flatnonzero((predicted != codes) & (chance >= threshold))
    suspects = suspects[np.argsort(-chance[suspects], kind="stable")]
    return rows[suspects], fit.classes[predicted[suspects]]


def stability(fit: PoolFit, taught: Array) -> float:
    """Compare the predictions with those before the latest labels; `taught` is oldest first."""
    labels: Labels = fit.labels
    if labels.known.all():
        return 1.0
    # Labels given to fit have no order, and a file may be sorted by class.
    order = np.concatenate(
        [np.random.default_rng(0).permutation(np.flatnonzero(labels.known)), taught]
    )
    newest = order[::-1][np.sort(np.unique(order[::-1], return_index=True)[1])]
    newest = newest[labels.known[newest]]
    window = max(10, len(labels.classes), len(newest) // 5)
    if len(fit.classes) < 2 or len(newest) < 2 * window:
        return 0.0
    earlier = _without(fit, newest[:window])
    if len(earlier.classes) < len(fit.classes):
        return 0.0
    return agreement_by_class(earlier.pool_codes()[~labels.known], fit.pool_codes()[~labels.known])
