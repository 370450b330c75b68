"""Selection criteria for a linear model on dense features."""

import numpy as np

from skseed._typing import Array
from skseed.numerics.criteria import Criterion


class Variance(Criterion):
    """The fall in the pool's posterior variance that a label brings, times the row's weight."""

    def __init__(self, features: Array, seeds: Array, noise: float, weights: Array) -> None:
        self._F, self._noise, self._weights = features, noise, weights
        known = features[seeds].astype(np.float64)
        self._C = np.linalg.inv(np.eye(features.shape[1]) + known.T @ known / noise)

    def values(self) -> Array:
        spread = self._F @ self._C.astype(np.float32)
        variance = np.einsum("ij,ij->i", spread, self._F) + self._noise
        return self._weights * np.einsum("ij,ij->i", spread, spread) / variance

    def assume(self, row: int) -> None:
        column = self._C @ self._F[row]
        self._C -= np.outer(column, column) / (column @ self._F[row] + self._noise)
