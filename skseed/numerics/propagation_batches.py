"""Large batches by Margin or EMR, without a solve for each pick.

After the first pick, which is exact, only a shortlist of each class's best rows is scored. An
assumed label reaches them through shared patterns and along the trivial eigenvector, which is
enough to keep the batch balanced and diverse.
"""

from typing import Any

import numpy as np
import pandas as pd

from skseed._typing import Array
from skseed.numerics.criteria import Criterion, top_two_gap
from skseed.numerics.pattern_graph import sum_rows
from skseed.numerics.propagation import affinities, first_largest, products
from skseed.numerics.propagation_criteria import (
    ExpectedRotation,
    PropagationCriterion,
    eigenvalue_of_q,
    rotation,
)
from skseed.numerics.rows import EMPTY_KEY

#: In a batch up to this size, every pick is exact.
EXACT_BATCH = 32
_ROWS_PER_PICK = 4


def _shortlist(exact: PropagationCriterion, candidates: Array, keys: Any, size: int) -> Array:
    """Return the best distinct candidates, about as many of each predicted class, sorted."""
    graph, keys = exact.graph, np.asarray(keys)[candidates]
    distinct = candidates[~pd.Index(keys).duplicated() & (keys != EMPTY_KEY)]
    predicted = graph.map(first_largest, *(spread.affinity for spread in exact.spreads))
    rows = distinct[np.argsort(-np.asarray(exact.values())[distinct], kind="stable")]
    classes = pd.Series(np.asarray(graph.by_row(predicted))[rows])
    place_in_class = classes.groupby(classes).cumcount().to_numpy()
    return np.sort(rows[np.argsort(place_in_class, kind="stable")[: _ROWS_PER_PICK * size]])


class LargeBatch(Criterion):
    """The `exact` criterion for the first pick, and an approximation of it for the later ones."""

    def __init__(
        self, exact: PropagationCriterion, candidates: Array, keys: Any, size: int
    ) -> None:
        self.floor, self.bounded = exact.floor, exact.bounded
        self._exact, self._graph, self._alpha = exact, exact.graph, exact.propagator.alpha
        self._rows = _shortlist(exact, candidates, keys, size)
        self._goodness: Array | None = None

    def values(self) -> Any:
        if self._goodness is None:
            return self._exact.values()
        return self._graph.place(self._rows, self._goodness, self.floor)

    def exact(self, rows: Array) -> Array:
        return self._exact.exact(rows) if self.bounded else np.asarray(super().exact(rows))

    def assume(self, row: int) -> None:
        place = int(np.searchsorted(self._rows, row))
        if self._goodness is None and len(self._rows):
            self._exact.assume(row)
            self._start()
        elif row in self._rows[place : place + 1]:
            self._add_seed(place)
        else:
            return
        if isinstance(self._exact, ExpectedRotation):
            weights = self._affinities + ~self._affinities.any(axis=0)
            self._goodness = np.einsum("ki,ki->i", weights, self._turned) / weights.sum(axis=0)
        else:
            self._goodness = -self._alpha * (1 - self._alpha) * top_two_gap(*self._affinities)

    def _start(self) -> None:
        exact, spreads = self._exact, self._exact.spreads
        self.bounded, self._Z = False, self._graph.rows(self._rows)
        self._trivial = self._Z @ self._graph.trivial_eigenvector
        self._counts = [len(spread.seeds) for spread in spreads]
        self._affinities = affinities(self._Z, spreads)
        if isinstance(exact, ExpectedRotation):
            self._a = [spread.squared_norm for spread in spreads]
            self._b = products(self._Z, [spread.turn for spread in spreads])
            self._c = self._graph.at_rows(self._rows, exact.rotations.norm_bounds)[0]
            self._zero = exact.rotations.zero(spreads[0])
            self._turned = np.array([self._rotation(k) for k in range(len(spreads))])

    def _rotation(self, k: int) -> Array:
        return rotation(self._a[k], self._b[k], self._c, self._zero)

    def _add_seed(self, place: int) -> None:
        k, alpha = int(self._affinities[:, place].argmax()), self._alpha
        shared = products(self._Z, [sum_rows(self._Z[place : place + 1])])[0]
        trivial = self._trivial * self._trivial[place]
        self._counts[k] += 1
        added = shared + alpha / (1 - alpha) * trivial
        self._affinities[k] += (added - self._affinities[k]) / self._counts[k]
        if isinstance(self._exact, ExpectedRotation):
            near, far = eigenvalue_of_q(alpha, 0.0), eigenvalue_of_q(alpha, 1.0)
            self._a[k] += 2 * self._b[k, place] + self._c[place]
            self._b[k] += near * shared + (far - near) * trivial
            self._turned[k] = self._rotation(k)
