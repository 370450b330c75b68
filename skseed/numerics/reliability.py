"""How far predictions can be trusted, judged from held-out predictions of the labelled rows.

Queried rows are harder than the rest, so their accuracy says little about the pool's. What carries
over is the chance of being right at a given confidence, which is fitted here as a logistic curve.
"""

import numpy as np
from scipy.special import expit, log_expit, ndtri, softmax

from skseed._typing import Array
from skseed.numerics.criteria import top_two_gap

_N_LEVELS = 200
#: The prior on the curve's intercept and slope: means, then standard deviations.
_PRIOR = np.array([1.0, 1.2]), np.array([1.5, 0.3])
#: The standard deviation, in log odds, of what the curve misses however many labels there are.
_MISFIT = 0.25


class Reliability:
    """The posterior of the curve, on a grid.

    Confidence is the gap between a row's two best classes, as a normal score of its rank in the
    pool, so the probabilities need not be calibrated.
    """

    def __init__(self, pool_proba: Array, held_out_proba: Array, right: Array) -> None:
        self._gaps = np.sort(top_two_gap(*pool_proba.T))
        self._levels = ndtri((np.arange(_N_LEVELS) + 0.5) / _N_LEVELS)
        grid = np.stack(np.meshgrid(np.linspace(-4, 4, 161), np.linspace(-3.5, 3.5, 29)), -1)
        grid = grid.reshape(-1, 2)
        intercept, slope = (_PRIOR[0] + grid * _PRIOR[1]).T
        self._log_odds = intercept[:, None] + slope[:, None] * self._levels
        level = self._level(held_out_proba)
        hits, misses = (np.bincount(level[kind], minlength=_N_LEVELS) for kind in (right, ~right))
        likelihood = log_expit(self._log_odds) @ hits + log_expit(-self._log_odds) @ misses
        self._weights = softmax(likelihood - (grid**2).sum(axis=1) / 2)

    def _level(self, proba: Array) -> Array:
        gaps = top_two_gap(*proba.T)
        rank = np.searchsorted(self._gaps, gaps) + np.searchsorted(self._gaps, gaps, "right")
        return np.minimum(rank * _N_LEVELS // (2 * len(self._gaps)), _N_LEVELS - 1)

    def chance_right(self, proba: Array) -> Array:
        """Return the chance that each of these predictions is right."""
        return (self._weights @ expit(self._log_odds))[self._level(proba)]

    def accuracy(self, proba: Array, quantiles: Array) -> Array:
        """Return quantiles of the share of these predictions that is right."""
        rng = np.random.default_rng(0)
        curves = self._log_odds[rng.choice(len(self._weights), 2000, p=self._weights)]
        chances = expit(curves + rng.normal(0, _MISFIT, (len(curves), 1)))
        means = chances @ np.bincount(self._level(proba), minlength=_N_LEVELS) / len(proba)
        return np.quantile(rng.binomial(len(proba), means.clip(0, 1)) / len(proba), quantiles)


def agreement_by_class(before: Array, after: Array) -> float:
    """Return the mean over classes of the Dice overlap between two predictions' members.

    A rare class weighs as much as a common one, so changes to it are not drowned.
    """
    size = max(before.max(), after.max()) + 1
    members = np.bincount(before, minlength=size) + np.bincount(after, minlength=size)
    common = np.bincount(before[before == after], minlength=size)
    return float(np.mean(2 * common[members > 0] / members[members > 0]))
