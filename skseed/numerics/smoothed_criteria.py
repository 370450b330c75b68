"""Selection criteria for the smoothed model.

Each sees the model as a Bayesian linear regression on the dense features, whose covariance C
depends on which rows are labelled but not on their labels. So a batch can go on as if each pick
had been answered, at the cost of one pass over the features.
"""

import copy
from typing import Self

import numpy as np
from numba import njit

from skseed._typing import Array
from skseed.numerics.criteria import Criterion
from skseed.numerics.linear_models import covariance_root
from skseed.numerics.smoothed_fit import SHARPNESS, SmoothedFit, evenly
from skseed.numerics.threads import blocks, serial_blas, thread_map

#: The variance of a label around the model, as the criteria see it.
_NOISE = 0.7
#: A row's doubt is exp(-`_DOUBT` × the lead of its best class).
_DOUBT = 9.0
#: The worth of putting the asked row itself right, and the labels a class at which half counts.
_OWN, _OWN_HALF = 0.2, 10
#: How many rows stand for the pool.
_SAMPLE = 4096
#: A batch from a large pool follows at least this many of the best rows, and as many others.
_SHORTLIST = 1024


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _forms(U: Array, V: Array, gains: Array, variances: Array, effects: Array) -> None:
    for row in range(len(U)):
        variance = effect = np.float32(0)
        for j in range(U.shape[1]):
            variance += U[row, j] * U[row, j]
            effect += U[row, j] * V[row, j] * gains[j]
        variances[row], effects[row] = variance + _NOISE, effect


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _lower(
    F: Array, step: Array, pull: Array, own: float, variances: Array, effects: Array
) -> Array:
    """Update the rows' forms as C falls by step·stepᵀ, and return F·step."""
    moves = np.empty(len(F), np.float32)
    for i in range(len(F)):
        along = across = np.float32(0)
        for j in range(len(step)):
            along += F[i, j] * step[j]
            across += F[i, j] * pull[j]
        effects[i] += along * (along * own - 2 * across)
        variances[i] -= along * along
        moves[i] = along
    return moves


class Posterior:
    """Keeps C, and for each row f of `F` its variance fᵀCf + noise and its effect fᵀC·metric·Cf."""

    @serial_blas()
    def __init__(self, F: Array, seen: Array, metric: Array) -> None:
        root = covariance_root(seen, _NOISE)
        self.F, self.C, self._metric = F, root @ root.T, metric
        self.variances, self.effects = np.empty((2, len(F)))
        inner = root.T @ metric @ root
        gains: Array = np.ones(len(root))
        # For many rows it pays to find axes in which both forms are diagonal.
        if diagonal := len(F) > 64 * len(root):
            gains, turn = np.linalg.eigh(inner)
            root = root @ turn
        root, inner, gains = (A.astype(np.float32, order="C") for A in (root, inner, gains))

        def fill(rows: slice) -> None:
            U = F[rows] @ root
            _forms(U, U if diagonal else U @ inner, gains, self.variances[rows], self.effects[rows])

        thread_map(fill, blocks(len(F), F.size * len(root)))

    def assume(self, row: int) -> tuple[Array, Array]:
        """Add a label at `row`. Return s, where C falls by ssᵀ, and each row's product with s."""
        step = self.C @ self.F[row]
        step /= np.sqrt(step @ self.F[row] + _NOISE)
        pull = self._metric @ step
        vectors = step.astype(np.float32), (self.C @ pull).astype(np.float32)
        self.C -= np.outer(step, step)
        return step, _lower(self.F, *vectors, step @ pull, self.variances, self.effects)

    def on(self, rows: Array) -> Self:
        new = copy.copy(self)
        new.F, new.C = self.F[rows], self.C.copy()
        new.variances, new.effects = self.variances[rows], self.effects[rows]
        return new


class SmoothedCriterion(Criterion):
    """A criterion that needs only its `posterior` and the arrays named in `_by_row`."""

    posterior: Posterior
    _by_row: tuple[str, ...]

    def assume(self, row: int) -> None:
        self.posterior.assume(row)

    def needs_shortlist(self, n_rows: int, size: int) -> bool:
        return size > 2 and n_rows > 4 * max(_SHORTLIST, 2 * size)

    def shortlist(self, rows: Array, values: Array, size: int) -> Array:
        kept = max(_SHORTLIST, 2 * size)
        best = np.argsort(-values, kind="stable")[:kept]
        return np.union1d(best, evenly(np.arange(len(rows)), kept))

    def narrowed(self, rows: Array) -> Self:
        new = copy.copy(self)
        for name in self._by_row:
            setattr(new, name, getattr(self, name)[rows])
        if "posterior" in vars(self):
            new.posterior = self.posterior.on(rows)
        new.assume(len(rows) - 1)
        return new


class Variance(SmoothedCriterion):
    """How much a label would lower the variance of the scores of the rows that are in doubt.

    As labels add up, that matters less than the chance that the asked row is itself wrong.
    """

    _by_row = ("_own",)

    @serial_blas()
    def __init__(self, features: Array, seeds: Array, leads: Array, n_classes: int) -> None:
        doubt = np.exp(-_DOUBT * leads)
        doubt[seeds] = 0
        sample = evenly(np.arange(len(leads)), _SAMPLE)

        def gram(part: slice) -> Array:
            weighted = features.take(sample[part], axis=0)
            weighted *= np.sqrt(doubt[sample[part]] / len(sample))[:, None]
            return (weighted.T @ weighted).astype(np.float64)

        metric = np.sum(
            thread_map(gram, blocks(len(sample), len(sample) * features[0].size ** 2)), axis=0
        )
        self.posterior = Posterior(features, features[seeds], metric)
        worth = _OWN * len(seeds) / (len(seeds) + _OWN_HALF * max(n_classes, 1))
        self._own = worth / len(doubt) * doubt

    def values(self) -> Array:
        return np.maximum(self.posterior.effects, 0) / self.posterior.variances + self._own


class Margin(SmoothedCriterion):
    """Minus the lead of the best class, which an earlier pick widens as it lowers the variance."""

    _by_row = ("_features", "_leads")

    def __init__(self, fit: SmoothedFit) -> None:
        self._features, self._leads = fit.pool.features, fit.leads.astype(np.float64)
        self._seen, self._before = self._features[fit.seeds], np.empty(0)
        self.floor = -1 - float(fit.leads.max())

    def assume(self, row: int) -> None:
        if not len(self._before):  # a single pick does without the variances
            width = self._features.shape[1]
            self.posterior = Posterior(self._features, self._seen, np.zeros((width, width)))
            self._before = self.posterior.variances.copy()
        super().assume(row)

    def values(self) -> Array:
        if not len(before := self._before):
            return -self._leads
        return (self.posterior.variances - before) / (before - _NOISE) - self._leads


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _expected_rotation(
    a: np.float32, by_class: tuple[Array, Array, Array], variances: Array, effects: Array
) -> Array:
    """The arrays `by_class` are classes × rows, so that the inner loops run over the rows."""
    (scores, odds, along), (zero, one, two) = by_class, np.arange(3).astype(np.float32)
    gain, size = (1 / variances).astype(np.float32), (effects / variances**2).astype(np.float32)
    shared, length, total, weight = np.zeros((4, len(gain)), np.float32)
    for k in range(len(scores)):
        for i in range(len(gain)):
            shared[i] += along[k, i] * scores[k, i]
            length[i] += scores[k, i] * scores[k, i]
    for k in range(len(scores)):
        for i in range(len(gain)):
            b = (along[k, i] - shared[i]) * gain[i]
            c = (one - two * scores[k, i] + length[i]) * size[i]
            sin2 = (a * c - b * b) / max(a * (a + two * b + c), np.float32(1e-30))
            sin2 = min(max(sin2, zero), one)
            total[i] += odds[k, i] * sin2 / (one + np.sqrt(one - sin2))
            weight[i] += odds[k, i]
    return (total / weight).astype(np.float64)


class Rotation(SmoothedCriterion):
    """The expected 1 - |cos| of the angle by which a label would turn the dense weights W.

    A label k at row f adds u·rᵀ to W, with u = Cf/variance and r the target of k less the scores.
    """

    _by_row = ("_scores",)

    def __init__(self, fit: SmoothedFit) -> None:
        features = fit.pool.features
        self.posterior = Posterior(features, features[fit.seeds], np.eye(features.shape[1]))
        self._W, self._scores = fit.feature_weights[:, : fit.n_classes].astype(float), fit.scores
        self._a = np.float32((self._W**2).sum())
        self._kept: tuple[Array, Array, Array] | None = None

    def _by_class(self, rows: slice) -> tuple[Array, Array, Array]:
        """Return the scores on the targets' scale, the odds of the classes, and WᵀCf."""
        scores = np.array(self._scores[rows].T, order="C")
        odds = np.exp(SHARPNESS * (scores - scores.max(axis=0)))
        scores += 1 / len(scores) - scores.mean(axis=0)
        turned = (self._W.T @ self.posterior.C).astype(np.float32)
        return scores, odds, turned @ self.posterior.F[rows].T

    def _values(self, rows: slice, by_class: tuple[Array, Array, Array]) -> Array:
        forms = self.posterior.variances[rows], self.posterior.effects[rows]
        return _expected_rotation(self._a, by_class, *forms)

    def values(self) -> Array:
        if self._kept:
            return self._values(slice(None), self._kept)
        ranges = blocks(len(self._scores), 64 * self._scores.size)
        with serial_blas():
            parts = thread_map(lambda rows: self._values(rows, self._by_class(rows)), ranges)
        return np.concatenate(parts)

    def assume(self, row: int) -> None:
        if not self._kept:  # a single pick does without these large arrays
            with serial_blas():
                self._kept = self._by_class(slice(None))
        step, moves = self.posterior.assume(row)
        self._kept[2][:] -= np.outer((step @ self._W).astype(np.float32), moves)
