"""How far predictions can be trusted, judged by models that were fitted on parts of the labels.

Queried rows are harder than the rest, so cross-validation on them understates the pool's accuracy.
How much harder they are shows without labels: two models agree less often on them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri
from sklearn.isotonic import isotonic_regression

from skseed._typing import Array

#: The factor on the correction for hard rows, in log odds, and the standard deviation of what it
#: misses. They made the default model's estimates unbiased and its intervals hold on 11 corpora.
_GAIN, _MISFIT = 1.2, 0.6
#: A contradiction counts where predictions this confident are right at least this often.
_RELIABLE = 0.8


class HeldOut(NamedTuple):
    """What models that did not see a labelled row make of it, for each such row."""

    rows: Array
    given: Array
    predicted: Array
    #: The share of the pool about which the model is less sure than about this row.
    confidence: Array
    #: The share of the models on half the labels that predict the same.
    agreement: Array
    #: The mean of that share over the unlabelled rows.
    pool_agreement: float


def deal(codes: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Return a random fold for each row, such that each class is spread over the folds."""
    return np.argsort(np.lexsort((rng.random(len(codes)), codes))) % n_folds


def pool_accuracy(held_out: HeldOut, n_rows: int, quantiles: Array) -> Array:
    """Return quantiles of the accuracy on `n_rows` unlabelled rows.

    The odds of being right on held-out rows are multiplied by the ratio of the odds of agreement,
    on the pool and on those rows. For random labels that ratio is 1, which is cross-validation.
    """
    # Two made-up rows keep every share strictly between 0 and 1.
    right = np.append(held_out.predicted == held_out.given, [1, 0])
    agreement = np.append(held_out.agreement, [0, 1])
    p, q = right.mean(), agreement.mean()
    correction = logit((n_rows * held_out.pool_agreement + 1) / (n_rows + 2)) - logit(q)
    variance = np.var(right / (p * (1 - p)) - agreement / (q * (1 - q))) / len(right)
    variance += (_MISFIT * min(1, abs(correction))) ** 2
    centre = logit(p) + _GAIN * correction
    variance += 1 / (n_rows * expit(centre) * expit(-centre) + 1)  # the pool's own luck
    return expit(centre + np.sqrt(variance) * ndtri(quantiles))


def contradicted(held_out: HeldOut) -> Array:
    """Return the places of the labels that every model confidently contradicts, the worst first."""
    order = np.argsort(held_out.confidence, kind="stable")
    right = (held_out.predicted == held_out.given)[order]
    confident = (held_out.confidence[order] > 0.5) | (isotonic_regression(1.0 * right) >= _RELIABLE)
    return order[~right & confident & (held_out.agreement[order] == 1)][::-1]


def agreement_by_class(before: Array, after: Array) -> float:
    """Return the mean over classes of the Dice overlap between two predictions' members.

    A rare class weighs as much as a common one, so changes to it are not drowned.
    """
    size = max(before.max(), after.max()) + 1
    members = np.bincount(before, minlength=size) + np.bincount(after, minlength=size)
    common = np.bincount(before[before == after], minlength=size)
    return float(np.mean(2 * common[members > 0] / members[members > 0]))
