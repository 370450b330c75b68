"""Margin and Expected Model Rotation for Laplacian label propagation.

Of what `rotation` needs, only c is costly: a solve for each row. The angle grows with it, so an
upper bound on c shows which rows could win.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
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
from skseed.numerics.propagation_batches import ShortlistMargin, ShortlistRotation
from skseed.numerics.rotation import eigenvalue_of_q, expectation, rotation

#: The inner products lose about β² times the rounding error.
MAX_EMR_BETA = 1e6
#: The length of a shortlist, for each pick.
_ROWS_PER_PICK = 4


def _jensen_bound(alpha: float, loops: Array, two_step_loops: Array, trivial: Array) -> Array:
    """Bound c by Q's eigenvalue at each row's mean eigenvalue of G, as it is concave for α ≤ ¾."""
    rest = np.maximum(loops - trivial, 1e-300)
    mean = np.clip(two_step_loops - trivial, 0, rest) / rest
    return 1 - trivial + rest * eigenvalue_of_q(alpha, mean)


class Rotations:
    """The parts of EMR that outlast a query: each row's c, or a bound on it."""

    def __init__(self, propagator: Propagator) -> None:
        self.propagator = propagator
        self._solved: dict[int, float] = {}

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
        elif len(missing) == 1 and not solver.deflates:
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

    def bounds(self, spreads: Sequence[Spread]) -> list[Any]:
        """Return for each class a node vector that is at least each row's rotation of it."""
        graph, new = self.propagator.graph, [s for s in spreads if "bounds" not in s.made]
        self.propagator.expects_emr = True
        for batch in self.propagator.batches(len(new)):
            ready = new[0].made.pop("turn", None) if len(new) == 1 else None
            turns = graph.project_all([s.turn for s in new[batch]]) if ready is None else [ready]
            for spread, b in zip(new[batch], turns, strict=True):
                arguments = spread.squared_norm, b, self.norm_bounds, self.zero(spread)
                spread.made["bounds"] = graph.map(rotation, *arguments)
        return [spread.made["bounds"] for spread in spreads]

    def expected(self, spreads: Sequence[Spread], rows: Array) -> Array:
        """Return the expected rotation of these rows."""
        Z, c = self.propagator.graph.rows(rows), self.norms(rows)
        pairs = zip(spreads, products(Z, [spread.turn for spread in spreads]), strict=True)
        turned = [rotation(spread.squared_norm, b, c, self.zero(spread)) for spread, b in pairs]
        return expectation(*affinities(Z, spreads), *turned)


class PropagationCriterion(Criterion):
    """A criterion on the spreads of the classes, to which each assumed label adds a solve."""

    def __init__(self, propagator: Propagator, spreads: Sequence[Spread]) -> None:
        self.propagator, self.graph, self.spreads = propagator, propagator.graph, list(spreads)

    def assume(self, row: int) -> None:
        k = first_largest(*affinities(self.graph.rows(np.array([row])), self.spreads))[0]
        self.spreads[k] += self.propagator.from_row(row)

    def shortlist(self, rows: Array, values: Array, size: int) -> Array:
        """Return the best rows, about as many of each predicted class."""
        predicted = self.graph.map(first_largest, *self.propagator.affinities(self.spreads))
        order = np.argsort(-values, kind="stable")
        classes = pd.Series(np.asarray(self.graph.by_row(predicted))[rows[order]])
        place_in_class = classes.groupby(classes).cumcount().to_numpy()
        return order[np.argsort(place_in_class, kind="stable")[: _ROWS_PER_PICK * size]]


class Margin(PropagationCriterion):
    """Minus the gap between the two largest scores per seed."""

    floor = -1.0

    def values(self) -> Any:
        factor = -self.propagator.alpha * self.propagator.damping
        columns = self.propagator.affinities(self.spreads)
        return self.graph.by_row(self.graph.map(lambda *h: factor * top_two_gap(*h), *columns))

    def narrowed(self, rows: Array) -> Criterion:
        self.assume(int(rows[-1]))
        return ShortlistMargin(self.propagator, self.spreads, self.graph.rows(rows))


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
        weights = self.propagator.affinities(self.spreads)
        bounds = self.rotations.bounds(self.spreads)
        return self.graph.by_row(self.graph.map(expectation, *weights, *bounds))

    def exact(self, rows: Array) -> Array:
        return self.rotations.expected(self.spreads, rows)

    def narrowed(self, rows: Array) -> Criterion:
        self.assume(int(rows[-1]))
        c = self.graph.at_rows(rows, self.rotations.norm_bounds)[0]
        zero = self.rotations.zero(self.spreads[0])
        return ShortlistRotation(self.propagator, self.spreads, self.graph.rows(rows), c, zero)
