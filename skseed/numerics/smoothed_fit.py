"""Learn from labels on smoothed rows: guess the pool, profile the classes, correct the result."""

from functools import cached_property

import numpy as np
from numba import njit
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.extmath import softmax

from skseed._typing import Array, Matrix
from skseed.numerics.class_profiles import Profiles
from skseed.numerics.linear_models import SquaredHinge, dense_ridge
from skseed.numerics.smoothing import NewRows, SmoothedRows

_GUESS_NOISE = 1.0
#: Many labels lower the penalty by this share, and this many labels by half of it.
_RELAXED, _RELAXED_HALF = 0.8, 200
#: The sharpness of the probabilities before any evidence, and the spread of its logarithm.
_SHARPNESS, _SHARPNESS_SPREAD = 6.0, 0.5
#: Self-training spreads the scores more than the held-out ones are spread.
_CAUTION = 0.8
_SAMPLE = 500


@njit(cache=True, nogil=True)
def best_two(scores: Array) -> tuple[Array, Array]:
    """Return each row's first best column, and its lead over the next best, or 0 if alone."""
    codes, leads = np.zeros(len(scores), dtype=np.intp), np.empty(len(scores), dtype=np.float32)
    for row in range(len(scores)):
        best = second = np.float32(-np.inf)
        for code in range(scores.shape[1]):
            value = scores[row, code]
            codes[row] = code if value > best else codes[row]
            best, second = max(best, value), max(second, min(best, value))
        leads[row] = best - second if scores.shape[1] > 1 else 0
    return codes, leads


def evenly(rows: Array, size: int) -> Array:
    """Return at most `size` of the rows, spread evenly but in step with no period."""
    if len(rows) <= size:
        return rows
    places = np.arange(size)
    return rows[((places + places * 0.618034 % 1) * (len(rows) / size)).astype(np.intp)]


def _centred(scores: Array) -> Array:
    return scores - scores.mean(axis=1, keepdims=True)


class SmoothedFit:
    """A linear model of one or more classes, for rows with these `codes` (-1 for no label).

    Attributes
    ----------
    feature_weights, pattern_weights
        One column for each class.
    scores
        The pool's scores, in which no row has a part in its own class's profile.
    best, leads
        Each row's best class, and by how much its score leads.
    reached, reached_columns
        Masks of the rows and columns that are joined to a labelled row. Other rows score 0.
    """

    def __init__(self, pool: SmoothedRows, codes: Array, n_classes: int, alpha: float) -> None:
        self.pool, self.seeds = pool, np.flatnonzero(codes >= 0)
        self._given = codes[self.seeds]
        seeded = np.zeros(len(codes) + len(pool.columns) + 1, dtype=bool)
        seeded[pool.row_parts[self.seeds]] = True
        self.reached, self.reached_columns = seeded[pool.row_parts], seeded[pool.column_parts]
        self._targets = _centred(np.equal.outer(self._given, range(n_classes)).astype(np.float32))
        features, patterns = pool.features[self.seeds], pool.patterns[self.seeds]

        profiles = self._profiles(features)
        residuals = self._targets - _centred(profiles.score(patterns, self.seeds))
        penalty = alpha * (1 - _RELAXED * len(self.seeds) / (len(self.seeds) + _RELAXED_HALF))
        self._hinge = SquaredHinge(features, patterns, self._given, penalty)
        _, self.feature_weights, correction = self._hinge.solve(residuals)
        self.pattern_weights = profiles.weights
        self.pattern_weights += correction
        self.scores = profiles.score(pool.patterns, slice(None))
        self.scores += pool.features @ self.feature_weights
        self.scores[~self.reached] = 0
        self.best, self.leads = best_two(self.scores)

    def _profiles(self, features: Array) -> Profiles:
        """Guess every row's class from its dense features, and profile the classes by that."""
        pool = self.pool
        scores = pool.features @ dense_ridge(features, self._targets, _GUESS_NOISE)
        guesses = np.where(self.reached, scores.argmax(axis=1), -1)
        guesses[self.seeds] = self._given
        profiles = Profiles(pool.patterns, guesses, scores.shape[1])
        # The profiles' scores are brought to the scale of the ridge's, which is the targets'.
        sample = evenly(np.flatnonzero(self.reached), _SAMPLE)
        spread = _centred(profiles.score(pool.patterns[sample], sample)).std()
        profiles.scale(scores[sample].std() / spread if spread > 1e-4 else 0)
        return profiles

    def reaches(self, patterns: Matrix) -> Array:
        """Tell which new rows use a column that is joined to a labelled row."""
        return abs(patterns) @ self.reached_columns.astype(np.float32) > 0

    def score(self, rows: NewRows) -> Array:
        """Return the scores of rows outside the pool."""
        scores = rows.patterns @ self.pattern_weights + rows.features @ self.feature_weights
        return scores * self.reaches(rows.patterns)[:, None]

    @cached_property
    def held_out(self) -> Array:
        """The scores of the labelled rows, each left out of the regression.

        The profiles are not used: through the guesses they would give each label away.
        """
        return self._hinge.held_out(self._targets)

    def _hardness(self) -> float:
        """Return 0 if labelled rows lead as clearly as the others, up to 0.8 if none does."""
        others = np.sort(np.delete(self.leads, self.seeds))
        if not len(others):
            return 0.0
        ahead = np.searchsorted(others, self.leads[self.seeds], side="right").mean() / len(others)
        return float(np.clip(1 - 2 * ahead, 0, 0.8))

    @cached_property
    def sharpness(self) -> float:
        """The factor on the scores under which the held-out rows' labels are likeliest."""
        testable = np.bincount(self._given)[self._given] > 1
        # Rows chosen at the margins hold those up, so leaving one out errs more than the pool does.
        scores = self.held_out + self._hardness() * (self.scores[self.seeds] - self.held_out)
        scores, given = scores[testable], self._given[testable]

        def loss(shift: float) -> float:
            logs = log_softmax(_SHARPNESS * np.exp(shift) * scores, axis=1)
            return (shift / _SHARPNESS_SPREAD) ** 2 / 2 - logs[np.arange(len(given)), given].sum()

        return float(_CAUTION * _SHARPNESS * np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))

    def proba(self, scores: Array) -> Array:
        """Turn scores into probabilities."""
        proba = np.multiply(scores, self.sharpness, dtype=np.float64)
        return softmax(proba, copy=False) if proba.size else proba
