"""Linear models on a few dense features beside many patterns, in time linear in the labels."""

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.linalg import lapack
from sklearn.utils.extmath import safe_sparse_dot

from skseed._typing import Array, Matrix
from skseed.numerics.tables import add_outer, add_product, new_table, times
from skseed.numerics.threads import structure

#: The kernel is FFᵀ + `PATTERN_SHARE`·XXᵀ, for features F and patterns X.
PATTERN_SHARE = 0.4
#: Leave-one-out variances are exact up to this many rows.
_BLOCK = 256


def covariance_root(features: Array, noise: float) -> Array:
    """Return R, where RRᵀ is the covariance of standard normal weights given these rows."""
    F = features.astype(np.float64)
    return lapack.dtrtri(lapack.dpotrf(np.eye(F.shape[1]) + F.T @ F / noise)[0])[0]


def dense_ridge(features: Array, targets: Array, noise: float) -> Array:
    """Return the weights of a ridge regression on the dense features alone."""
    root = covariance_root(features, noise)
    return (root @ (root.T @ (features.T @ targets)) / noise).astype(np.float32)


@njit(cache=True, nogil=True, error_model="numpy")
def _descend(
    order: Array,
    F: tuple[Array, Array, Array, Array],
    X: tuple[Array, Array, Array, Array],
    codes: Array,
    targets: Array,
    penalty: np.float32,
    solution: tuple[Array, Array, Array],
) -> None:
    """Minimise the dual over each row's coefficients in turn, keeping the weights in step."""
    (dual, by_feature, by_pattern), share, zero = solution, np.float32(PATTERN_SHARE), np.float32(0)
    curvatures = np.empty(len(codes), dtype=np.float32)
    for i in range(len(codes)):
        curvatures[i] = penalty + _squared_length(F, i) + share * _squared_length(X, i)
    steps = np.empty((2, by_feature.shape[1]), dtype=np.float32)
    for i in order:
        for k in range(steps.shape[1]):
            steps[0, k] = steps[1, k] = 0  # The first row holds the scores for a start.
        add_product(F[0], F[1], F[2][i], F[3][i], by_feature, steps, 0)
        add_product(X[0], X[1], X[2][i], X[3][i], by_pattern, steps, 0)
        moved = False
        for k in range(targets.shape[1]):
            new = dual[i, k] + (targets[i, k] - steps[0, k] - penalty * dual[i, k]) / curvatures[i]
            step = (max(new, zero) if k == codes[i] else min(new, zero)) - dual[i, k]
            steps[0, k], steps[1, k] = step, share * step
            dual[i, k] += step
            moved |= step != 0
        if moved:
            add_outer(F[0], F[1], F[2][i], F[3][i], steps, 0, by_feature)
            add_outer(X[0], X[1], X[2][i], X[3][i], steps, 1, by_pattern)


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _squared_length(entries: tuple[Array, Array, Array, Array], row: int) -> float:
    (data, _, starts, stops), total = entries, 0.0
    for entry in range(starts[row], stops[row]):
        total += data[entry] * data[entry]
    return total


def _entries(X: Matrix, rows: Array) -> tuple[Array, Array, Array, Array]:
    """Return values and their columns, and where each of these rows starts and stops in them."""
    if sp.issparse(X):
        indices, indptr = structure(X)
        return X.data, indices, indptr[rows].astype(np.uintp), indptr[rows + 1].astype(np.uintp)
    columns = np.tile(np.arange(X.shape[1], dtype=np.uint32), len(rows))
    starts = np.arange(0, len(columns) + 1, X.shape[1], dtype=np.uintp)
    return X[rows].ravel(), columns, starts[:-1], starts[1:]


class SquaredHinge:
    """Regression on some `rows`, at no loss where a score passes its target on the right side.

    That is above the target for the row's class in `codes`, and below it for the other classes.
    """

    def __init__(
        self, features: Array, patterns: Matrix, rows: Array, codes: Array, penalty: float
    ) -> None:
        self._features, self._patterns, self._rows = features, patterns, rows
        self._codes, self._penalty = codes, penalty

    def solve(self, targets: Array, by_pattern: Array) -> tuple[Array, Array]:
        """Return the dual coefficients, and a table of the features' weights.

        The table `by_pattern` is corrected in place. Only the correction is penalised.
        """
        n_rows, n_classes = targets.shape
        dual, by_feature = np.zeros_like(targets), new_table(self._features.shape[1], n_classes)
        # In random order a pass shrinks the gap by about exp(-penalty/(1 + penalty)), however
        # many rows there are. Few rows can afford to go further.
        passes = int(np.clip(1 + 1.6 / self._penalty + min(12, 1000 / n_rows), 4, 300))
        order = np.random.default_rng(0).permuted(np.tile(np.arange(n_rows), (passes, 1)), axis=1)
        F, X = _entries(self._features, self._rows), _entries(self._patterns, self._rows)
        solution, penalty = (dual, by_feature, by_pattern), np.float32(self._penalty)
        _descend(order.ravel(), F, X, self._codes, targets, penalty, solution)
        return dual, by_feature

    def held_out(self, targets: Array) -> Array:
        """Return about the scores that each row would get from a fit to the other rows."""
        F, X = self._features[self._rows], self._patterns[self._rows]
        by_pattern = new_table(X.shape[1], targets.shape[1])
        dual, by_feature = self.solve(targets, by_pattern)
        scores = F @ by_feature + times(X, by_pattern)
        return scores[:, : targets.shape[1]] - dual * self._variances(F, X)[:, None]

    def _variances(self, features: Array, patterns: Matrix) -> Array:
        """Return the variance of each row's score given the others, as in a ridge regression.

        Many rows are split into blocks that keep each class together, and only their features
        link rows of different blocks.
        """
        variances, diagonal = np.empty(len(features)), self._penalty + PATTERN_SHARE
        features = features.astype(np.float64)
        precision = np.eye(features.shape[1]) + features.T @ features / diagonal
        by_class = np.argsort(self._codes, kind="stable")
        for rows in np.array_split(by_class, -(-len(by_class) // _BLOCK)):
            F, X = features[rows], patterns[rows]
            kernel = F @ np.linalg.solve(precision - F.T @ F / diagonal, F.T)
            kernel += PATTERN_SHARE * safe_sparse_dot(X, X.T, dense_output=True)
            kernel += self._penalty * np.eye(len(rows))
            variances[rows] = 1 / np.linalg.inv(kernel).diagonal() - self._penalty
        return variances
