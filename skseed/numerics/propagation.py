"""Laplacian label propagation, f = (I + βL)⁻¹y, one class at a time.

With α = β/(1+β), M = (I − αG)⁻¹ and t = Zᵀy, the scores are f = (1−α)(y + αZMt). The model's
weights w = Φᵀf have the inner products yᵀ(I + ZQZᵀ)y', where Q = αM − (1−α)M².
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.linalg import cho_factor, cho_solve

from skseed._typing import Array, Matrix
from skseed.numerics.cache import Cache
from skseed.numerics.pattern_graph import PatternOperator, sum_rows
from skseed.numerics.rotation import eigenvalue_of_q
from skseed.numerics.solvers import solve_roughly, solve_twice
from skseed.numerics.sparse_products import project
from skseed.numerics.threads import serial_blas, slices, structure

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

    seeds: Array
    t: Array  # Zᵀy, as its non-zero entries
    t_patterns: Array
    weights: Array  # Mt
    turn: Array  # Qt
    #: Node vectors that were made from these, by name.
    made: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def squared_norm(self) -> float:
        """‖w‖², up to the factor that all inner products share."""
        return len(self.seeds) + float(self.t @ self.turn[self.t_patterns])

    def __add__(self, other: "Spread") -> "Spread":
        return Spread(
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
        self.deflates = self.alpha > 2 / 3 and not self.dense
        self.expects_emr = False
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
        known, gap = 0.0, self.damping
        if self.deflates:
            # What is left without the leading eigenvectors takes a few steps, whatever β is.
            values, vectors, ceiling = self.graph.spectrum
            with serial_blas():
                along, gap = T @ vectors.T, max(gap, 1 - self.alpha * ceiling)
                known, T = along**2 @ eigenvalue_of_q(self.alpha, values), T - along @ vectors
        if self._inverse is not None:
            once = T @ self._inverse
        else:
            # The errors of tᵀMt and ‖Mt‖² are of second order in the residual.
            tol = 0.1 * np.sqrt(self._accuracy) * gap**3
            once = solve_roughly(self.graph.gram, self.alpha, T, tol)
        return known + np.einsum("ij,ij->i", self.turn(T, once), once)

    def affinities(self, spreads: Sequence[Spread]) -> list[Any]:
        """Return each node vector ZMt per seed: an unlabelled row's f/s, up to a factor α(1−α)."""
        new = [spread for spread in spreads if "affinity" not in spread.made]
        if self.expects_emr and len(new) == 1:
            # The query that follows a label needs ZQt too, and one pass makes both.
            (spread,) = new
            both = self.graph.project_all([spread.weights / len(spread.seeds), spread.turn])
            spread.made.update(affinity=both[0], turn=both[1])
        else:
            for batch in self.batches(len(new)):
                vectors = [spread.weights / len(spread.seeds) for spread in new[batch]]
                for spread, made in zip(new[batch], self.graph.project_all(vectors), strict=True):
                    spread.made["affinity"] = made
        return [spread.made["affinity"] for spread in spreads]

    def batches(self, count: int) -> list[slice]:
        """Split `count` solves into batches whose vectors take little memory beside X."""
        room = min(self.graph.n_entries // 4, self.graph.batch_limit)
        size = 4 * max(1, room // (4 * self.graph.n_patterns))
        return slices(0, count, max(size, 32 * self.dense))

    def _spread(self, seed_sets: Sequence[Array]) -> list[Spread]:
        T = np.array([sum_rows(self.graph.rows(seeds)) for seeds in seed_sets])
        return [
            Spread(seeds, t[used := np.flatnonzero(t > 0)], used, u, self.turn(u, v))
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
    """Return what `Propagator.affinities` does, for any rows `Z`."""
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


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def first_largest_in_rows(table: Array, n_classes: int) -> Array:
    """Return the class that `normalise` would make the first likeliest in each row."""
    codes = np.zeros(len(table), dtype=np.intp)
    for i in range(len(table)):
        top, code = 0.0, 0
        for k in range(n_classes):
            top = max(top, table[i, k])
        for k in range(n_classes - 1, -1, -1):
            code = k if table[i, k] >= top * (1 - TIE) else code
        codes[i] = code
    return codes


def all_zero(*columns: Array) -> Array:
    """Tell where every column is zero."""
    zero = columns[0] == 0
    for column in columns[1:]:
        if not zero.any():
            break
        zero &= column == 0
    return zero


def first_largest(*columns: Array) -> Array:
    """Return which non-negative column is largest at each place, the first one among ties."""
    least = columns[0].copy()
    for column in columns[1:]:
        np.maximum(least, column, out=least)
    least *= 1 - TIE
    index = np.zeros(len(least), dtype=np.min_scalar_type(len(columns)))
    behind = np.ones(len(least), dtype=bool)
    for column in columns[:-1]:
        behind &= column < least
        index += behind
    return index
