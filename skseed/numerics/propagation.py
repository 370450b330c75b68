"""Laplacian label propagation, f = (I + βL)⁻¹y, one class at a time.

With α = β/(1+β), M = (I − αG)⁻¹ and t = Zᵀy, the scores are f = (1−α)(y + αZMt). The model's
weights w = Φᵀf have the inner products yᵀ(I + ZQZᵀ)y', where Q = αM − (1−α)M².
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.linalg import cho_factor, cho_solve
from sklearn.utils import gen_batches

from skseed._typing import Array, Matrix
from skseed.numerics.cache import Cache
from skseed.numerics.pattern_graph import PatternOperator, sum_rows
from skseed.numerics.solvers import solve_roughly, solve_twice
from skseed.numerics.sparse_products import project
from skseed.numerics.threads import structure

#: A side of X up to this long may be factorised densely.
DENSE_LIMIT = 2048
#: Beyond this, rounding changes the scores more than β does.
_MAX_BETA = 1e9
#: Values closer than this, relatively, are tied: the difference may be rounding.
TIE = 1e-9


def invert(matrix: Array, alpha: float) -> Array:
    """Return (I − α·matrix)⁻¹. Cholesky keeps the signs, and with them even tiny entries exact."""
    identity = np.eye(len(matrix))
    return cho_solve(cho_factor(identity - alpha * matrix), identity)


@dataclass(frozen=True, eq=False)
class Spread:
    """What spreads from one class's seeds. All of it is linear in the seeds."""

    graph: PatternOperator
    seeds: Array
    t: Array  # Zᵀy, as its non-zero entries
    t_patterns: Array
    weights: Array  # Mt
    turn: Array  # Qt

    @cached_property
    def affinity(self) -> Any:
        """The node vector ZMt per seed: an unlabelled row's f/s, up to a factor α(1−α)."""
        return self.graph.project(self.weights / len(self.seeds))

    @cached_property
    def squared_norm(self) -> float:
        """‖w‖², up to the factor that all inner products share."""
        return len(self.seeds) + float(self.t @ self.turn[self.t_patterns])

    def __add__(self, other: "Spread") -> "Spread":
        return Spread(
            self.graph,
            np.concatenate([self.seeds, other.seeds]),
            np.concatenate([self.t, other.t]),
            np.concatenate([self.t_patterns, other.t_patterns]),
            self.weights + other.weights,
            self.turn + other.turn,
        )


class Propagator:
    """The solves on one graph at one β."""

    def __init__(self, graph: PatternOperator, beta: float) -> None:
        self.graph, self.beta = graph, min(beta, _MAX_BETA)
        self.alpha, self.damping = self.beta / (1 + self.beta), 1 / (1 + self.beta)
        size = graph.n_patterns
        # Factorising pays when it costs a few passes over X, or when iterations would be many.
        cheap = size**2 <= max(2**16, 4 * graph.n_entries) or beta > 0.5
        self.dense = size <= DENSE_LIMIT and cheap
        self._inverse = invert(graph.gram_matrix, self.alpha) if self.dense else None
        # Aim at rounding level where that costs little.
        self._accuracy = 1e-7 if graph.n_entries > 200_000 else 1e-12
        # The row that a query solved for is usually the one taught next.
        self._recent = Cache(4)

    def solve(self, T: Array) -> tuple[Array, Array]:
        """Return Mt and M²t for each row t of `T`."""
        if self._inverse is not None:
            once = T @ self._inverse
            return once, once @ self._inverse
        # The solver's last correction gains a factor α, and Q loses two factors 1 − α.
        tol = min(1e-4, self._accuracy * self.damping**2 / self.alpha)
        return solve_twice(self.graph.gram, self.alpha, T, tol)

    def turn_forms(self, T: Array) -> Array:
        """Return tᵀQt for each row t of `T`."""
        if self._inverse is not None:
            once = T @ self._inverse
        else:
            # The errors of tᵀMt and ‖Mt‖² are of second order in the residual.
            tol = 0.1 * np.sqrt(self._accuracy) * self.damping**3
            once = solve_roughly(self.graph.gram, self.alpha, T, tol)
        return np.einsum("ij,ij->i", self.turn(T, once), once)

    def batches(self, count: int) -> list[slice]:
        """Split `count` solves into batches whose vectors take little memory beside X."""
        size = 4 * max(1, min(self.graph.n_entries // 32, 2**18) // self.graph.n_patterns)
        return list(gen_batches(count, max(size, 32 * self.dense))) if count else []

    def _spread(self, seed_sets: Sequence[Array]) -> list[Spread]:
        T = np.array([sum_rows(self.graph.rows(seeds)) for seeds in seed_sets])
        return [
            Spread(self.graph, seeds, t[t > 0], np.flatnonzero(t), u, self.turn(u, v))
            for seeds, t, u, v in zip(seed_sets, T, *self.solve(T), strict=True)
        ]

    def turn(self, once: Any, twice: Any) -> Any:
        """Combine terms in M and M² into the term in Q."""
        return self.alpha * once - self.damping * twice

    def from_row(self, row: int) -> Spread:
        """Return what spreads from one row."""
        return self._recent.get(row, lambda: self._spread([np.array([row])])[0])

    def spread(self, seed_sets: Sequence[Array], previous: Sequence[Spread] = ()) -> list[Spread]:
        """Return each class's spread, solving only for the seeds that `previous` lacks."""
        owner = np.full(self.graph.n_rows if previous else 0, -1, dtype=np.int32)
        for k, seeds in enumerate(seed_sets if previous else ()):
            owner[seeds] = k
        kept: dict[int, Spread] = {}
        for old in previous:
            # A class that lost a seed starts again: subtracting would ruin its small entries.
            owners = owner[old.seeds]
            if (k := int(owners[0])) >= 0 and k not in kept and (owners == k).all():
                kept[k], owner[old.seeds] = old, -1
        new = {
            k: seeds[owner[seeds] == k] if k in kept else seeds
            for k, seeds in enumerate(seed_sets)
            if k not in kept or len(seeds) > len(kept[k].seeds)
        }
        rests = list(new.values())
        if len(rests) == 1 and len(rests[0]) == 1:
            solved = [self.from_row(int(rests[0][0]))]
        else:
            solved = [s for batch in self.batches(len(rests)) for s in self._spread(rests[batch])]
        for k, rest in zip(new, solved, strict=True):
            kept[k] = kept[k] + rest if k in kept else rest
        return [kept[k] for k in range(len(seed_sets))]


def seeds_by_class(codes: Array, n_classes: int) -> list[Array]:
    """Return the rows labelled with each class."""
    seeds = np.flatnonzero(codes >= 0)
    seeds = seeds[np.argsort(codes[seeds], kind="stable")]
    ends = np.bincount(codes[seeds], minlength=n_classes).cumsum().tolist()
    return [seeds[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]


def products(Z: Matrix, vectors: Sequence[Array]) -> Array:
    """Return Zv for each vector, as rows, reading only the entries that `Z` needs."""
    if not sp.issparse(Z):
        return np.array(vectors) @ Z.T
    out, ones = np.empty((len(vectors), Z.shape[0])), np.ones(Z.shape[0])
    indices, indptr = structure(Z)
    for vector, product in zip(vectors, out, strict=True):
        project(Z.data, indices, indptr, ones, vector, product)
    return out


def affinities(Z: Matrix, spreads: Sequence[Spread]) -> Array:
    """Return each class's `Spread.affinity` for any rows `Z`."""
    counts = np.array([[len(spread.seeds)] for spread in spreads])
    return products(Z, [spread.weights for spread in spreads]) / counts


@njit(cache=True, nogil=True)
def normalise(values: Array) -> Array:
    """Scale each row of non-negative `values` to sum to 1, in place; zeros become uniform.

    Values tied with the largest become equal to it, so that rounding does not pick the class.
    """
    for i in range(values.shape[0]):
        top = total = 0.0
        for k in range(values.shape[1]):
            top = max(top, values[i, k])
        for k in range(values.shape[1]):
            values[i, k] = 1.0 if values[i, k] >= top * (1 - TIE) else values[i, k] / top
            total += values[i, k]
        for k in range(values.shape[1]):
            values[i, k] /= total
    return values


def largest(*columns: Array) -> Array:
    """Return the largest of the columns at each place."""
    top = columns[0].copy()
    for column in columns[1:]:
        np.maximum(top, column, out=top)
    return top


def first_largest(*columns: Array) -> Array:
    """Return which non-negative column is largest at each place, the first one among ties."""
    least = largest(*columns) * (1 - TIE)
    index = np.zeros(len(least), dtype=np.min_scalar_type(len(columns)))
    behind = np.ones(len(least), dtype=bool)
    for column in columns[:-1]:
        behind &= column < least
        index += behind
    return index
