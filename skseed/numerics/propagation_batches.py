"""Large batches by Margin or EMR, without a solve for each pick.

Only a shortlist of rows is scored. An assumed label reaches them through shared patterns and along
the trivial eigenvector, which is enough to keep the batch balanced and diverse.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.criteria import Criterion, top_two_gap
from skseed.numerics.propagation import (
    Propagator,
    Spread,
    affinities,
    first_largest_in_rows,
    products,
)
from skseed.numerics.rotation import eigenvalue_of_q, expectation, rotation
from skseed.numerics.threads import structure


@njit(cache=True, nogil=True)
def _overlaps(
    by_row: tuple[Array, Array, Array], by_column: tuple[Array, Array, Array], row: int
) -> Array:
    """Return every row's product with one, reading only the columns that this one uses."""
    (data, columns, row_starts), (values, rows, starts) = by_row, by_column
    out = np.zeros(len(row_starts) - 1)
    for entry in range(row_starts[row], row_starts[row + 1]):
        for other in range(starts[columns[entry]], starts[columns[entry] + 1]):
            out[rows[other]] += data[entry] * values[other]
    return out


class ShortlistMargin(Criterion):
    """Margin on the rows `Z` alone."""

    floor = -1.0

    def __init__(self, propagator: Propagator, spreads: Sequence[Spread], Z: Matrix) -> None:
        self._alpha, self._damping, Z = propagator.alpha, propagator.damping, sp.csr_array(Z)
        self._by_row, self._by_column = ((A.data, *structure(A)) for A in (Z, Z.tocsc()))
        self._trivial = Z @ propagator.graph.trivial_eigenvector
        self._counts = [len(spread.seeds) for spread in spreads]
        self._affinities = affinities(Z, spreads)

    def values(self) -> Array:
        return -self._alpha * self._damping * top_two_gap(*self._affinities)

    def assume(self, row: int) -> None:
        k = first_largest_in_rows(self._affinities[None, :, row].copy(), len(self._counts))[0]
        shared = _overlaps(self._by_row, self._by_column, row)
        self._add_seed(row, k, shared, self._trivial * self._trivial[row])

    def _add_seed(self, row: int, k: int, shared: Array, trivial: Array) -> None:
        self._counts[k] += 1
        added = shared + self._alpha / self._damping * trivial
        self._affinities[k] += (added - self._affinities[k]) / self._counts[k]


class ShortlistRotation(ShortlistMargin):
    """EMR on the rows `Z` alone, with bounds `c` in place of their squared norms."""

    floor = 0.0

    def __init__(
        self, propagator: Propagator, spreads: Sequence[Spread], Z: Matrix, c: Array, zero: float
    ) -> None:
        super().__init__(propagator, spreads, Z)
        self._a, self._c, self._zero = [spread.squared_norm for spread in spreads], c, zero
        self._b = products(Z, [spread.turn for spread in spreads])
        self._turned = np.array([self._rotation(k) for k in range(len(spreads))])

    def values(self) -> Array:
        return expectation(*self._affinities, *self._turned)

    def _rotation(self, k: int) -> Array:
        return rotation(self._a[k], self._b[k], self._c, self._zero)

    def _add_seed(self, row: int, k: int, shared: Array, trivial: Array) -> None:
        super()._add_seed(row, k, shared, trivial)
        near, far = eigenvalue_of_q(self._alpha, 0.0), eigenvalue_of_q(self._alpha, 1.0)
        self._a[k] += 2 * self._b[k, row] + self._c[row]
        self._b[k] += near * shared + (far - near) * trivial
        self._turned[k] = self._rotation(k)
