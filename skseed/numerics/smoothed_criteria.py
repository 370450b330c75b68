"""Selection criteria for the smoothed model.

Each sees the model as a Bayesian linear regression on the dense features, whose covariance C
depends on which rows are labelled but not on their labels. So a batch can go on as if each pick
had been answered, at the cost of two products with the features.
"""

from abc import abstractmethod

import numpy as np

from skseed._typing import Array
from skseed.numerics.criteria import Criterion
from skseed.numerics.linear_models import covariance
from skseed.numerics.smoothed_fit import SmoothedFit, evenly

#: The variance of a label around the model, as the criteria see it.
_NOISE = 0.7
#: A row's doubt is exp(-`_DOUBT` × the lead of its best class).
_DOUBT = 9.0
#: The worth of putting the asked row itself right, and the labels a class at which half counts.
_OWN, _OWN_HALF = 0.2, 10
#: How many rows stand for the pool, and how many a large batch is at least chosen from.
_SAMPLE = 4096
_BLOCK = 1024


class Posterior(Criterion):
    """Keeps C, and for each row f its variance fᵀCf + noise and its effect fᵀC·metric·Cf."""

    def __init__(self, features: Array, seeds: Array, metric: Array) -> None:
        self._all, self._F, self._metric = features, features, metric
        self._rows: Array | slice = slice(None)
        self._C = covariance(features[seeds], _NOISE)
        # In these axes both forms are diagonal, so one product with the features gives both.
        root = np.linalg.cholesky(self._C)
        gains, turn = np.linalg.eigh(root.T @ metric @ root)
        axes = (root @ turn).astype(np.float32)
        diagonals = np.array([np.ones_like(gains), gains], dtype=np.float32).T
        blocks = np.array_split(features, -(-len(features) // _BLOCK))
        forms = np.concatenate([np.square(F @ axes) @ diagonals for F in blocks])
        self._variances, self._effects = np.array(forms.T, dtype=np.float64, order="C")
        self._variances += _NOISE

    @abstractmethod
    def _goodness(self) -> Array:
        """Return the goodness of the rows in `_rows`."""

    def values(self) -> Array:
        values = np.full(len(self._all), self.floor)
        values[self._rows] = self._goodness()
        return values

    def assume(self, row: int) -> None:
        step = self._C @ self._all[row]
        step /= np.sqrt(step @ self._all[row] + _NOISE)
        pull = self._metric @ step
        along = self._F @ step.astype(np.float32)
        across = self._F @ (self._C @ pull).astype(np.float32)
        self._effects += along * (along * (step @ pull) - 2 * across)
        self._variances -= along * along
        self._C -= np.outer(step, step)

    def narrow(self, candidates: Array, size: int) -> None:
        """Make a batch of `size` cheaper, by following only the best candidates and a sample."""
        kept = max(_SAMPLE, 2 * size)
        if size > 2 and len(candidates) > 2 * kept:
            best = candidates[np.argsort(-self.values()[candidates], kind="stable")[:kept]]
            rows = self._rows = np.union1d(best, evenly(candidates, kept))
            self._F = self._all[rows]
            self._variances, self._effects = self._variances[rows], self._effects[rows]


class Variance(Posterior):
    """How much a label would lower the variance of the scores of the rows that are in doubt.

    As labels add up, that matters less than the chance that the asked row is itself wrong.
    """

    def __init__(self, features: Array, seeds: Array, leads: Array, n_classes: int) -> None:
        doubt = np.exp(-_DOUBT * leads)
        doubt[seeds] = 0
        sample = evenly(np.arange(len(leads)), _SAMPLE)
        weighted = features[sample] * np.sqrt(doubt[sample] / len(sample))[:, None]
        super().__init__(features, seeds, (weighted.T @ weighted).astype(np.float64))
        worth = _OWN * len(seeds) / (len(seeds) + _OWN_HALF * max(n_classes, 1))
        self._own = worth / len(doubt) * doubt

    def _goodness(self) -> Array:
        return np.maximum(self._effects, 0) / self._variances + self._own[self._rows]


class Margin(Posterior):
    """Minus the lead of the best class, which an earlier pick widens as it lowers the variance."""

    def __init__(self, fit: SmoothedFit) -> None:
        features = fit.pool.features
        super().__init__(features, fit.seeds, np.zeros(2 * features.shape[1:]))
        self._leads, self._before = fit.leads, self._variances.copy()
        self.floor = -1 - float(fit.leads.max())

    def _goodness(self) -> Array:
        before = self._before[self._rows]
        return (self._variances - before) / (before - _NOISE) - self._leads[self._rows]


class Rotation(Posterior):
    """The expected 1 - |cos| of the angle by which a label would turn the dense weights W.

    A label k at row f adds u·rᵀ to W, with u = Cf/variance and r the target of k less the scores.
    """

    def __init__(self, fit: SmoothedFit) -> None:
        features = fit.pool.features
        super().__init__(features, fit.seeds, np.eye(features.shape[1]))
        self._W, self._proba = fit.feature_weights, fit.proba(fit.scores)
        self._scores = fit.scores - fit.scores.mean(axis=1, keepdims=True) + 1 / self._W.shape[1]

    def _goodness(self) -> Array:
        scores, variances = self._scores[self._rows], self._variances[:, None]
        along = self._F @ (self._C @ self._W).astype(np.float32) / variances
        a = float(np.vdot(self._W, self._W))
        b = along - np.einsum("ij,ij->i", along, scores)[:, None]
        c = 1 - 2 * scores + np.einsum("ij,ij->i", scores, scores)[:, None]
        c = c * (self._effects[:, None] / variances**2)
        sin2 = np.clip((a * c - b * b) / np.maximum(a * (a + 2 * b + c), 1e-30), 0, 1)
        return np.einsum("ij,ij->i", self._proba[self._rows], sin2 / (1 + np.sqrt(1 - sin2)))
