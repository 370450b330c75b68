"""Learn from labels on smoothed rows: guess the pool, profile the classes, correct the result."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.extmath import softmax

from skseed._typing import Array, Matrix
from skseed.numerics.class_profiles import Profiles
from skseed.numerics.linear_models import SquaredHinge, dense_ridge
from skseed.numerics.new_rows import LinearMap
from skseed.numerics.smoothing import SmoothedRows
from skseed.numerics.tables import as_table, new_table, times
from skseed.numerics.threads import blocks, serial_blas, structure, thread_map

_GUESS_NOISE = 1.0
#: Many labels lower the penalty by this share, and this many labels by half of it.
_RELAXED, _RELAXED_HALF = 0.8, 200
#: The sharpness of the probabilities before any evidence, and the spread of its logarithm.
SHARPNESS, _SHARPNESS_SPREAD = 6.0, 0.5
#: Self-training spreads the scores more than the held-out ones are spread.
_CAUTION = 0.8
_SAMPLE = 500


@njit(cache=True, nogil=True)
def best_two(scores: Array, n_classes: int) -> tuple[Array, Array]:
    """Return each row's first best class, and its lead over the next best, or 0 if alone."""
    codes, leads = np.empty(len(scores), dtype=np.intp), np.empty(len(scores), dtype=np.float32)
    for row in range(len(scores)):
        best = second = np.float32(-np.inf)
        chosen = 0
        for code in range(n_classes):
            value = scores[row, code]
            chosen = code if value > best else chosen
            best, second = max(best, value), max(second, min(best, value))
        codes[row], leads[row] = chosen, best - second if n_classes > 1 else 0
    return codes, leads


def evenly(rows: Array, size: int) -> Array:
    """Return at most `size` of the rows, spread evenly but in step with no period."""
    if len(rows) <= size:
        return rows
    places = np.arange(size)
    turns = places * 0.618034
    return rows[((places + (turns - np.floor(turns))) * (len(rows) / size)).astype(np.intp)]


def _spread(scores: Array) -> float:
    """Return the root mean square of the scores, each less the mean of its row."""
    centred = scores - (scores @ np.full(scores.shape[1], 1 / scores.shape[1], "f"))[:, None]
    return float(np.sqrt(np.vdot(centred, centred) / centred.size))


@njit(cache=True, nogil=True)
def _uses_any(data: Array, indices: Array, indptr: Array, wanted: Array) -> Array:
    uses = np.zeros(len(indptr) - 1, dtype=np.bool_)
    for row in range(len(uses)):
        for entry in range(indptr[row], indptr[row + 1]):
            if wanted[indices[entry]] and data[entry]:
                uses[row] = True
                break
    return uses


class SmoothedFit:
    """A linear model of one or more classes, for rows with these `codes` (-1 for no label).

    Attributes
    ----------
    feature_weights, pattern_weights
        Tables with a column for each class.
    scores
        The pool's scores, in which no row has a part in its own class's profile.
    best, leads
        Each row's best class, and by how much its score leads.
    reached, reached_columns
        Masks of the rows and columns that are joined to a labelled row. Other rows score 0.
    """

    @serial_blas()
    def __init__(self, pool: SmoothedRows, codes: Array, n_classes: int, alpha: float) -> None:
        self.pool, self.seeds, self.n_classes = pool, np.flatnonzero(codes >= 0), n_classes
        self._given = codes[self.seeds]
        seeded = np.zeros(len(codes) + len(pool.columns) + 1, dtype=bool)
        seeded[pool.row_parts[self.seeds]] = True
        self.reached = seeded.take(pool.row_parts)
        self.reached_columns = seeded.take(pool.column_parts)
        classes = np.arange(n_classes)
        self._targets = np.equal.outer(self._given, classes) - np.float32(1 / n_classes)
        self._blocks = blocks(len(codes), (pool.features.size + pool.patterns.size) * 8)

        profiles = self._profiles()
        # The hinge sees the profiles' weights whole: with each row's own part, and not centred.
        scores, own = self._by_profiles(profiles, self.seeds)
        targets = self._targets + scores.mean(axis=1, keepdims=True)
        targets[np.arange(len(own)), self._given] += own
        penalty = alpha * (1 - _RELAXED * len(self.seeds) / (len(self.seeds) + _RELAXED_HALF))
        self._hinge = SquaredHinge(pool.features, pool.patterns, self.seeds, self._given, penalty)
        self.pattern_weights = profiles.weights
        self.feature_weights = self._hinge.solve(targets, self.pattern_weights)[1]
        self._score_pool(profiles)

    def _by_profiles(self, profiles: Profiles, rows: Array) -> tuple[Array, Array]:
        """Return these rows' scores by the profiles alone, and the own parts that they lack."""
        scores = new_table(len(rows), self.n_classes)
        return scores[:, : self.n_classes], profiles.add_scores(rows, scores)

    def _profiles(self) -> Profiles:
        """Guess every row's class from its dense features, and profile the classes by that."""
        F, n_classes = self.pool.features, self.n_classes
        ridge = as_table(dense_ridge(F[self.seeds], self._targets, _GUESS_NOISE))
        parts = thread_map(lambda rows: best_two(F[rows] @ ridge, n_classes)[0], self._blocks)
        guesses = np.concatenate(parts)
        guesses[~self.reached], guesses[self.seeds] = -1, self._given
        profiles = Profiles(self.pool.patterns, guesses, n_classes)
        # The profiles' scores are brought to the scale of the ridge's, which is the targets'.
        sample = evenly(np.flatnonzero(self.reached), _SAMPLE)
        spread = _spread(self._by_profiles(profiles, sample)[0])
        wanted = _spread(F[sample] @ ridge[:, :n_classes])
        profiles.scale(wanted / spread if spread > 1e-4 else 0)
        return profiles

    def _score_pool(self, profiles: Profiles) -> None:
        table = np.empty((len(self.reached), self.feature_weights.shape[1]), dtype=np.float32)

        def score(rows: slice) -> tuple[Array, Array]:
            scores = np.matmul(self.pool.features[rows], self.feature_weights, out=table[rows])
            profiles.add_scores(rows, scores)
            scores[~self.reached[rows]] = 0
            return best_two(scores, self.n_classes)

        self.best, self.leads = map(
            np.concatenate, zip(*thread_map(score, self._blocks), strict=True)
        )
        self.scores = table[:, : self.n_classes]

    def reaches(self, patterns: Matrix) -> Array:
        """Tell which new rows use a column that is joined to a labelled row."""
        if sp.issparse(patterns):
            return _uses_any(patterns.data, *structure(patterns), self.reached_columns)
        return patterns[:, self.reached_columns].any(axis=1)

    @cached_property
    def _linear_weights(self) -> Array:
        """The weights of the patterns, with what they earn through the features."""
        weights = times(self.pool.feature_map.weights, self.feature_weights)  # type: ignore[union-attr]
        weights += self.pattern_weights
        return weights

    @serial_blas()
    def score(self, patterns: Matrix) -> Array:
        """Return the scores of rows outside the pool."""
        if isinstance(feature_map := self.pool.feature_map, LinearMap):
            scores = times(patterns, self._linear_weights)
            scores += feature_map.mean @ self.feature_weights
        else:
            scores = times(patterns, self.pattern_weights)
            scores += feature_map(patterns, self.pool.n_neighbors) @ self.feature_weights
        scores[~self.reaches(patterns)] = 0
        return scores[:, : self.n_classes]

    @cached_property
    @serial_blas()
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
            logs = log_softmax(SHARPNESS * np.exp(shift) * scores, axis=1)
            return (shift / _SHARPNESS_SPREAD) ** 2 / 2 - logs[np.arange(len(given)), given].sum()

        return float(_CAUTION * SHARPNESS * np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))

    def proba(self, scores: Array) -> Array:
        """Turn scores into probabilities."""
        proba = np.multiply(scores, self.sharpness, dtype=np.float64)
        return softmax(proba, copy=False) if proba.size else proba
