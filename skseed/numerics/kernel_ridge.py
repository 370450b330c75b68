"""Ridge regression on a few dense features beside many patterns, in time linear in the rows."""

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import safe_sparse_dot

from skseed._typing import Array, Matrix

#: The kernel is FFᵀ + `PATTERN_SHARE`·XXᵀ, for features F and patterns X.
PATTERN_SHARE = 0.4
_TOLERANCE, _MAX_ITERATIONS = 5e-3, 200
#: Leave-one-out is exact up to this many rows.
_BLOCK = 256


def covariance(features: Array, noise: float) -> Array:
    """Return the posterior covariance of standard normal weights, after seeing these rows."""
    F = features.astype(np.float64)
    return np.linalg.inv(np.eye(F.shape[1]) + F.T @ F / noise)


def dense_ridge(features: Array, targets: Array, noise: float) -> Array:
    """Return the weights of a ridge regression on the dense features alone."""
    return (covariance(features, noise) @ (features.T @ targets) / noise).astype(np.float32)


class KernelRidge:
    """The system (FFᵀ + share·XXᵀ + noise·I)A = T of the labelled rows.

    Attributes
    ----------
    columns
        The columns of the patterns that these rows use, which is all that `solve` gives weights to.
    """

    def __init__(self, features: Array, patterns: Matrix, noise: float) -> None:
        self._F, self._X, self._noise = features, patterns, noise
        self.columns: Array | slice = slice(None)
        if sp.issparse(patterns):
            used = np.bincount(patterns.indices, minlength=patterns.shape[1]) > 0
            self.columns = np.flatnonzero(used)
            indices = (used.cumsum(dtype=patterns.indices.dtype) - 1)[patterns.indices]
            shape = len(features), len(self.columns)
            self._X = sp.csr_array((patterns.data, indices, patterns.indptr), shape)

    def solve(self, targets: Array) -> tuple[Array, Array, Array]:
        """Return A, and the weights that it gives the features and the patterns in `columns`.

        Conjugate gradients run on all the targets at once. The preconditioner is exact but for
        taking XXᵀ as I, which leaves few iterations because F holds the main directions of X.
        """
        F, X, Xt, diagonal = self._F, self._X, self._X.T, self._noise + PATTERN_SHARE
        back = (covariance(F, diagonal) / diagonal).astype(np.float32) @ F.T
        residual = targets.astype(np.float32)
        dual, direction, old = np.zeros_like(residual), np.zeros_like(residual), 1.0
        goal = _TOLERANCE**2 * np.vdot(residual, residual)
        for _ in range(_MAX_ITERATIONS):
            if np.vdot(residual, residual) <= goal:
                break
            hint = residual - F @ (back @ residual)
            new = np.vdot(hint, residual)
            direction, old = hint + new / old * direction, new
            image = F @ (F.T @ direction) + PATTERN_SHARE * (X @ (Xt @ direction))
            image += self._noise * direction
            length = new / np.vdot(direction, image)
            dual += length * direction
            residual -= length * image
        return dual, F.T @ dual, Xt @ (PATTERN_SHARE * dual)

    def held_out_errors(self, dual: Array, groups: Array) -> Array:
        """Return each row's target less what the other rows predict for it.

        That is its row of A times its variance given the others. Many rows are split into blocks
        that keep each group together, and only their features link rows of different blocks.
        """
        variances, diagonal = np.empty(len(dual)), self._noise + PATTERN_SHARE
        features = self._F.astype(np.float64)
        precision = np.eye(features.shape[1]) + features.T @ features / diagonal
        for rows in np.array_split(np.argsort(groups, kind="stable"), -(-len(dual) // _BLOCK)):
            F, X = features[rows], self._X[rows]
            kernel = F @ np.linalg.solve(precision - F.T @ F / diagonal, F.T)
            kernel += PATTERN_SHARE * safe_sparse_dot(X, X.T, dense_output=True)
            variances[rows] = 1 / np.linalg.inv(kernel + self._noise * np.eye(len(rows))).diagonal()
        return dual * variances[:, None]
