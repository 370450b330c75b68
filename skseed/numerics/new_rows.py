"""Give dense features to rows outside the pool, which have no place in its graph.

Where each row has few of many patterns, a linear map from the patterns does as well as the
row's neighbours, and makes the whole model linear. With other rows it does not.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from skseed._typing import Array, Matrix
from skseed.numerics.memory import require_memory
from skseed.numerics.neighbors import NeighborIndex
from skseed.numerics.row_scaling import SearchRows, similarities, unit_rows
from skseed.numerics.tables import as_table, times, transposed_times

#: The ridge penalty of the linear map, and its steps of conjugate gradients. More gain nothing.
_PENALTY, _STEPS = 0.1, 4


class LinearMap:
    """A ridge regression of the pool's `features` on its `patterns`: x·`weights` + `mean`."""

    def __init__(self, patterns: Matrix, features: Array) -> None:
        n_patterns, width = patterns.shape[1], features.shape[1]
        require_memory(
            32 * n_patterns * width + 8 * features.size,
            f"Predicting new rows from {n_patterns:,} patterns",
            "Use fewer patterns, or fit on the new rows too.",
        )
        self.mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        targets = transposed_times(patterns, as_table(features - self.mean))
        diagonal = (patterns * patterns).sum(axis=0)[:, None] + np.float32(_PENALTY)

        def product(flat: Array) -> Array:
            table = flat.reshape(targets.shape)
            return transposed_times(patterns, times(patterns, table)) + _PENALTY * table

        shape = 2 * (targets.size,)
        system = LinearOperator(shape, product, dtype=np.float32)
        scaling = LinearOperator(shape, lambda r: r.reshape(targets.shape) / diagonal, dtype="f")
        weights = cg(system, targets.ravel(), maxiter=_STEPS, M=scaling)[0]
        self.weights = weights.reshape(targets.shape)[:, :width]


class NeighborMap:
    """The mean features of a row's nearest rows in the pool, with hubs counting for less."""

    def __init__(self, patterns: Matrix, features: Array, degrees: Array, seed: int) -> None:
        self._features, self._degrees = features, degrees
        unit = self._unit(patterns)
        self._for_search = SearchRows(unit)
        self._index = NeighborIndex(self._for_search(unit), seed)

    @staticmethod
    def _unit(patterns: Matrix) -> Matrix:
        squares = patterns * abs(patterns)  # which undoes the roots
        if sp.issparse(squares):
            squares.eliminate_zeros()
        return unit_rows(squares)

    def __call__(self, patterns: Matrix, n_neighbors: int) -> Array:
        found = self._index.query(self._for_search(self._unit(patterns)), n_neighbors)
        links = similarities(found, len(self._features))
        links.data /= np.maximum(self._degrees[links.indices], links.data)
        return links @ self._features / np.maximum(links.sum(axis=1), 1e-30)[:, None]
