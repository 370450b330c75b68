"""Linear models on a few dense features beside many patterns, in time linear in the labels."""

import numpy as np
import scipy.sparse as sp
from numba import njit
from sklearn.utils.extmath import safe_sparse_dot

from skseed._typing import Array, Matrix
from skseed.numerics.threads import structure

#: The kernel is FFᵀ + `PATTERN_SHARE`·XXᵀ, for features F and patterns X.
PATTERN_SHARE = 0.4
#: Leave-one-out variances are exact up to this many rows.
_BLOCK = 256


def covariance(features: Array, noise: float) -> Array:
    """Return the posterior covariance of standard normal weights, after seeing these rows."""
    F = features.astype(np.float64)
    return np.linalg.inv(np.eye(F.shape[1]) + F.T @ F / noise)


def dense_ridge(features: Array, targets: Array, noise: float) -> Array:
    """Return the weights of a ridge regression on the dense features alone."""
    return (covariance(features, noise) @ (features.T @ targets) / noise).astype(np.float32)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _descend(
    order: Array,
    rows: tuple[Array, Array, Array, Array],
    codes: Array,
    targets: Array,
    penalty: np.float32,
    solution: tuple[Array, Array, Array],
) -> None:
    """Minimise the dual over each row's coefficients in turn, keeping the weights in step."""
    (F, data, indices, indptr), (dual, feature_weights, pattern_weights) = rows, solution
    share, scores = np.float32(PATTERN_SHARE), np.empty(targets.shape[1], dtype=np.float32)
    for i in order:
        curvature, scores[:] = penalty, 0
        for j in range(F.shape[1]):
            curvature += F[i, j] * F[i, j]
        for entry in range(indptr[i], indptr[i + 1]):
            x, column = data[entry], indices[entry]
            curvature += share * x * x
            for k in range(len(scores)):
                scores[k] += x * pattern_weights[column, k]
        for k, score in enumerate(scores):
            for j in range(F.shape[1]):
                score += F[i, j] * feature_weights[k, j]
            new = dual[i, k] + (targets[i, k] - score - penalty * dual[i, k]) / curvature
            step = np.float32((max(new, 0) if k == codes[i] else min(new, 0)) - dual[i, k])
            if step:
                dual[i, k] += step
                for j in range(F.shape[1]):
                    feature_weights[k, j] += step * F[i, j]
                for entry in range(indptr[i], indptr[i + 1]):
                    pattern_weights[indices[entry], k] += share * step * data[entry]


class SquaredHinge:
    """Regression on labelled rows, at no loss where a score passes its target on the right side.

    That is above the target for the row's class in `codes`, and below it for the other classes.
    """

    def __init__(self, features: Array, patterns: Matrix, codes: Array, penalty: float) -> None:
        self._F, self._X, self._codes, self._penalty = features, patterns, codes, penalty

    def solve(self, targets: Array) -> tuple[Array, Array, Array]:
        """Return the dual coefficients, and the weights of the features and of the patterns."""
        F, X, (n_rows, n_classes) = self._F, sp.csr_array(self._X), targets.shape
        shapes = targets.shape, (n_classes, F.shape[1]), (X.shape[1], n_classes)
        dual, by_feature, by_pattern = (np.zeros(shape, dtype=np.float32) for shape in shapes)
        # In random order a pass shrinks the gap by about exp(-penalty/(1 + penalty)), however
        # many rows there are. Few rows can afford to go further.
        passes = int(np.clip(1 + 1.6 / self._penalty + min(30, 1000 / n_rows), 4, 300))
        rng, rows = np.random.default_rng(0), (F, X.data, *structure(X))
        order = np.concatenate([rng.permutation(n_rows) for _ in range(passes)])
        penalty = np.float32(self._penalty)
        _descend(order, rows, self._codes, targets, penalty, (dual, by_feature, by_pattern))
        return dual, by_feature.T, by_pattern

    def held_out(self, targets: Array) -> Array:
        """Return about the scores that each row would get from a fit to the other rows."""
        dual, by_feature, by_pattern = self.solve(targets)
        scores = self._F @ by_feature + self._X @ by_pattern
        return scores - dual * self._variances()[:, None]

    def _variances(self) -> Array:
        """Return the variance of each row's score given the others, as in a ridge regression.

        Many rows are split into blocks that keep each class together, and only their features
        link rows of different blocks.
        """
        variances, diagonal = np.empty(len(self._F)), self._penalty + PATTERN_SHARE
        features = self._F.astype(np.float64)
        precision = np.eye(features.shape[1]) + features.T @ features / diagonal
        by_class = np.argsort(self._codes, kind="stable")
        for rows in np.array_split(by_class, -(-len(by_class) // _BLOCK)):
            F, X = features[rows], self._X[rows]
            kernel = F @ np.linalg.solve(precision - F.T @ F / diagonal, F.T)
            kernel += PATTERN_SHARE * safe_sparse_dot(X, X.T, dense_output=True)
            kernel += self._penalty * np.eye(len(rows))
            variances[rows] = 1 / np.linalg.inv(kernel).diagonal() - self._penalty
        return variances
