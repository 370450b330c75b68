"""Margin and Expected Model Rotation for Laplacian label propagation.

Labelling row i as class k turns that class's weights w into w + wᵢ. The angle follows from
a = ‖w‖², b = ⟨w, wᵢ⟩ and c = ‖wᵢ‖². Only c is costly, a solve for each row; the angle grows
with it, so an upper bound on c shows which rows could win.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from numba import njit
from sklearn.utils.extmath import safe_sparse_dot

from skseed._typing import Array
from skseed.numerics import propagation
from skseed.numerics.criteria import Criterion, top_two_gap
from skseed.numerics.propagation import (
    Propagator,
    Spread,
    affinities,
    first_largest,
    invert,
    products,
)

#: The inner products lose about β² times the rounding error.
MAX_EMR_BETA = 1e6


@njit(cache=True, nogil=True, error_model="numpy")
def rotation(a: float, b: Array, c: Array, zero: float) -> Array:
    """Return 1 − |cos|: 1 if just one of the vectors is `zero`, and 0 if both are."""
    out = np.empty(len(b))
    for i in range(len(b)):
        after = a + 2 * b[i] + c[i]
        # As sin²/(1 + |cos|), which keeps its digits when the angle is small.
        product = a * after
        turned = max(a * c[i] - b[i] * b[i], 0.0) / (product + abs(a + b[i]) * np.sqrt(product))
        out[i] = turned if min(a, after) > zero else 1.0 * (max(a, after) > zero)
    return out


def _expectation(*columns: Array) -> Array:
    """Average the second half of the columns with the first half as weights, or else evenly."""
    weights, values = columns[: len(columns) // 2], columns[len(columns) // 2 :]
    total, weight = np.zeros(len(columns[0])), np.zeros(len(columns[0]))
    for class_weight, value in zip(weights, values, strict=True):
        _accumulate(class_weight, value, total, weight)
    if len(unreached := np.flatnonzero(weight == 0)):
        total[unreached], weight[unreached] = sum(v[unreached] for v in values), len(values)
    return total / weight


@njit(cache=True, nogil=True)
def _accumulate(weights: Array, values: Array, total: Array, weight: Array) -> None:
    for i in range(len(total)):
        total[i] += weights[i] * values[i]
        weight[i] += weights[i]


def eigenvalue_of_q(alpha: float, value: Any) -> Any:
    """Return Q's eigenvalue where G has this one. It peaks at (3α − 2)/α²."""
    return (2 * alpha - 1 - alpha**2 * value) / (1 - alpha * value) ** 2


def _jensen_bound(alpha: float, loops: Array, two_step_loops: Array, trivial: Array) -> Array:
    """Bound c by Q's eigenvalue at each row's mean eigenvalue of G, as it is concave for α ≤ ¾."""
    rest = np.maximum(loops - trivial, 1e-300)
    mean = np.clip(two_step_loops - trivial, 0, rest) / rest
    return 1 - trivial + rest * eigenvalue_of_q(alpha, mean)


class Rotations:
    """The parts of EMR that outlast a query: each row's c, and each class's bounds."""

    def __init__(self, propagator: Propagator) -> None:
        self.propagator = propagator
        self._solved: dict[int, float] = {}
        self._bounds: WeakKeyDictionary[Spread, Any] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.propagator,)

    @cached_property
    def _all_norms(self) -> Array:
        """Every row's c, for few rows: the diagonal of ALA, with A = (I − αS)⁻¹."""
        Z = self.propagator.graph.rows(np.arange(self.propagator.graph.n_rows))
        S = safe_sparse_dot(Z, Z.T, dense_output=True)
        A = invert(S, self.propagator.alpha)
        return np.einsum("ij,ij->i", A - A @ S, A)

    def norms(self, rows: Array) -> Array:
        """Return c for these rows."""
        solver, graph = self.propagator, self.propagator.graph
        missing = np.array([row for row in rows.tolist() if row not in self._solved])
        if graph.n_rows <= propagation.DENSE_LIMIT and not solver.dense and len(missing) > 15:
            self._solved.update(enumerate(self._all_norms.tolist()))
        elif len(missing) == 1:
            self._solved[int(missing[0])] = solver.from_row(int(missing[0])).squared_norm
        else:
            for batch in solver.batches(len(missing)):
                Z = graph.rows(missing[batch])
                T = Z.toarray() if sp.issparse(Z) else Z
                norms = 1 + solver.turn_forms(T)
                self._solved.update(zip(missing[batch].tolist(), norms.tolist(), strict=True))
        return np.array([self._solved[row] for row in rows.tolist()])

    @cached_property
    def norm_bounds(self) -> Any:
        """Bounds on c = 1 + zᵀQz: exact along known eigenvectors of G, the worst case elsewhere."""
        graph, alpha = self.propagator.graph, self.propagator.alpha
        q = partial(eigenvalue_of_q, alpha)
        trivial = graph.project(graph.trivial_eigenvector)
        if 0.1 < alpha <= 0.75 and graph.two_step_loops is not None:
            # Near β = 1, q(0) vanishes and the rows differ only in what the worst case leaves out.
            bounds = _jensen_bound(alpha, graph.self_loops, graph.two_step_loops, trivial**2)
        elif alpha <= 2 / 3:
            bounds = 1 + q(0.0) * graph.self_loops + (q(1.0) - q(0.0)) * trivial**2
        else:
            values, vectors, ceiling = graph.spectrum
            worst = q(min((3 * alpha - 2) / alpha**2, ceiling))
            bounds = 1 + worst * graph.self_loops
            for value, vector in zip(values, vectors, strict=True):
                bounds = bounds + (q(value) - worst) * graph.project(vector) ** 2
        # Also c ≤ Lᵢᵢ/(1−α)², which is 0 for a row that shares no pattern.
        return graph.map(np.minimum, bounds, (1 - graph.self_loops) / (1 - alpha) ** 2)

    def zero(self, spread: Spread) -> float:
        """The size that rounding gives to the squared norm of zero weights."""
        return 1e-14 * len(spread.seeds) * max(100, (1 + self.propagator.beta) ** 1.5)

    def bounds(self, spread: Spread) -> Any:
        """Return a node vector that is at least each row's rotation of this class."""
        if (bounds := self._bounds.get(spread)) is None:
            graph = self.propagator.graph
            arguments = spread.squared_norm, graph.project(spread.turn), self.norm_bounds
            bounds = self._bounds[spread] = graph.map(rotation, *arguments, self.zero(spread))
        return bounds

    def expected(self, spreads: Sequence[Spread], rows: Array) -> Array:
        """Return the expected rotation of these rows."""
        Z, c = self.propagator.graph.rows(rows), self.norms(rows)
        pairs = zip(spreads, products(Z, [spread.turn for spread in spreads]), strict=True)
        turned = [rotation(spread.squared_norm, b, c, self.zero(spread)) for spread, b in pairs]
        return _expectation(*affinities(Z, spreads), *turned)


class PropagationCriterion(Criterion):
    """A criterion on the spreads of the classes, to which each assumed label adds a solve."""

    def __init__(self, propagator: Propagator, spreads: Sequence[Spread]) -> None:
        self.propagator, self.graph, self.spreads = propagator, propagator.graph, list(spreads)

    def assume(self, row: int) -> None:
        k = first_largest(*affinities(self.graph.rows(np.array([row])), self.spreads))[0]
        self.spreads[k] += self.propagator.from_row(row)


class Margin(PropagationCriterion):
    """Minus the gap between the two largest scores per seed."""

    floor = -1.0

    def values(self) -> Any:
        factor = -self.propagator.alpha * self.propagator.damping
        columns = (spread.affinity for spread in self.spreads)
        return self.graph.by_row(self.graph.map(lambda *h: factor * top_two_gap(*h), *columns))


class ExpectedRotation(PropagationCriterion):
    """The rotation of each class's weights, weighted by that class's probability."""

    bounded = True

    def __init__(self, rotations: Rotations, spreads: Sequence[Spread]) -> None:
        if rotations.propagator.beta > MAX_EMR_BETA:
            raise ValueError(
                f"EMR needs beta <= {MAX_EMR_BETA:g}; above that, rounding would decide its picks. "
                "Lower beta or use margin_sampling."
            )
        super().__init__(rotations.propagator, spreads)
        self.rotations = rotations

    def values(self) -> Any:
        weights = [spread.affinity for spread in self.spreads]
        bounds = [self.rotations.bounds(spread) for spread in self.spreads]
        return self.graph.by_row(self.graph.map(_expectation, *weights, *bounds))

    def exact(self, rows: Array) -> Array:
        return self.rotations.expected(self.spreads, rows)
