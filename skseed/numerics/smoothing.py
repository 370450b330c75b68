"""Features of each row, smoothed over a graph of similar rows. No label is needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skseed._typing import Array, Matrix
from skseed.numerics.density import is_full
from skseed.numerics.diffusion import Smoother, divided
from skseed.numerics.neighbors import NeighborIndex
from skseed.numerics.new_rows import LinearMap, NeighborMap
from skseed.numerics.row_scaling import SearchRows, pattern_rows, similarities, to_length, unit_rows
from skseed.numerics.tables import as_table, new_table, times, transposed_times
from skseed.numerics.threads import blocks, serial_blas, slices, thread_map

#: The kernel's shares for a constant, the smoothed features and the unsmoothed ones.
_CONSTANT, _SMOOTHED, _PLAIN = 0.08, 0.55, 0.18
_PLAIN_RANK = 32
#: The features overlap so much that this many principal axes, or the rank if more, do as well.
_AXES = 64
#: The basis is found with a few columns to spare, and with rough solves.
_SPARE, _POWER_STEPS, _ROUGH, _FINE = 16, 3, 0.3, 0.03
#: The total weight of the links that a user gives, over that of the neighbours.
_GIVEN = 4


@dataclass(frozen=True)
class SmoothedRows:
    """All that is learnt from the pool without labels.

    Attributes
    ----------
    columns, places
        The columns that some row uses, and each column's position among those, or -1. All other
        fields leave out the unused columns.
    patterns
        The rows, as `pattern_rows` gives them.
    features
        For each row a constant, the smoothed features and the unsmoothed ones, in their
        principal axes.
    degrees
        Each row's total similarity to its neighbours.
    row_parts, column_parts
        Numbers that are equal where a chain of shared columns or given links joins two of them.
    n_neighbors, seed
        The settings of the neighbour search.
    """

    columns: Array
    places: Array
    patterns: Matrix
    features: Array
    degrees: Array
    row_parts: Array
    column_parts: Array
    n_neighbors: int
    seed: int

    @cached_property
    def feature_map(self) -> LinearMap | NeighborMap:
        """What gives new rows their features. It is only prepared if there are any."""
        X = self.patterns
        if sp.issparse(X) and not is_full(X):
            return LinearMap(X, self.features)
        return NeighborMap(X, self.features, self.degrees, self.seed)

    def patterns_of(self, X: Matrix) -> Matrix:
        """Return the `patterns` of new rows."""
        if sp.issparse(X) != sp.issparse(self.patterns):
            X = X.toarray() if sp.issparse(X) else sp.csr_array(X)
        return pattern_rows(X, self.columns, self.places)


def _axes(A: Array) -> tuple[Array, Array]:
    """Return the singular values of `A` that are not rounding, largest first, and their axes."""

    def gram(rows: slice) -> Array:
        block = A[rows].astype(np.float64)
        return block.T @ block

    squares, axes = np.linalg.eigh(sum(thread_map(gram, blocks(len(A), A.size * A.shape[1]))))
    kept = np.flatnonzero(squares > 1e-10 * squares.max(initial=0))[::-1]
    return np.sqrt(squares[kept]).astype(np.float32), axes[:, kept].astype(np.float32)


def _project(unit: Matrix, basis: Array, mean: Array) -> Array:
    """Return the coordinates of the centred rows along a table of directions."""
    coordinates = times(unit, basis)
    coordinates -= mean @ basis
    return coordinates


def _find_basis(unit: Matrix, mean: Array, smooth: Smoother, width: int, seed: int) -> Array:
    """Return orthonormal directions along which rows vary much, and smoothly over the graph."""
    width = min(width, *unit.shape)
    basis = new_table(unit.shape[1], width)
    rng = np.random.default_rng(seed)
    for rows in slices(0, len(basis), 4096):  # at once, the copies would take longer than the draws
        basis[rows, :width] = rng.random((len(basis[rows]), width), dtype=np.float32) - 0.5
    for _ in range(_POWER_STEPS):
        smoothed = smooth(_project(unit, basis, mean), _ROUGH)
        smoothed -= smoothed.mean(axis=0)
        basis = transposed_times(unit, smoothed)
        values, axes = _axes(basis)
        basis = times(basis, as_table(axes / values))
    return basis


def _features(smoothed: Array, plain: Array, rank: int) -> Array:
    constant = np.full((len(plain), 1), np.sqrt(_CONSTANT), dtype=np.float32)
    parts = constant, to_length(smoothed, _SMOOTHED**0.5), to_length(plain, _PLAIN**0.5)
    features = np.hstack(parts)
    if features.shape[1] <= max(rank, _AXES):
        return features
    return times(features, as_table(_axes(features)[1][:, : max(rank, _AXES)]))


def _parts(unit: Matrix, given: Matrix | None) -> tuple[Array, Array]:
    n_rows, n_columns = unit.shape
    if not sp.issparse(unit) and given is None:
        filled = unit.any(axis=1)
        if (np.count_nonzero(unit, axis=0) == filled.sum()).any():
            return np.where(filled, 0, 1 + np.arange(n_rows)), np.zeros(n_columns, dtype=int)
    among_rows = sp.csr_array((n_rows, n_rows), dtype=bool) if given is None else given.astype(bool)
    links = sp.hstack([among_rows, sp.csr_array(unit.astype(bool))], format="csr")
    links.resize(n_rows + n_columns, n_rows + n_columns)
    parts = connected_components(links, directed=False)[1]
    return parts[:n_rows], parts[n_rows:]


def _stored_best(X: Matrix) -> Matrix:
    """Choose sparse or dense by content, so that the caller's choice changes no digit."""
    if sp.issparse(X):
        return X.toarray() if 3 * X.nnz > 2 * X.shape[0] * X.shape[1] else X
    return X if 3 * np.count_nonzero(X) > 2 * X.size else sp.csr_array(X)


@serial_blas()
def smooth_rows(
    X: Matrix,
    twins: Array,
    given: Matrix | None,
    *,
    n_neighbors: int,
    rank: int,
    reach: float,
    seed: int,
) -> SmoothedRows:
    """Smooth the rows of `X` over their neighbours and any `given` symmetric links.

    `twins` is the first row equal to each. Without given links, equal rows get equal features.
    """
    X = _stored_best(X)
    uses = np.bincount(X.indices, minlength=X.shape[1]) if sp.issparse(X) else X.any(axis=0)
    columns = np.flatnonzero(uses) if uses.any() else np.arange(1)
    unit = unit_rows(X, columns)
    places = np.full(X.shape[1], -1, dtype=np.min_scalar_type(-max(2**16, X.shape[1])))
    places[columns] = np.arange(len(columns))
    found = NeighborIndex(SearchRows(unit)(unit), seed).graph(n_neighbors)
    links = similarities(found, X.shape[0])
    links = (links + links.T).astype(np.float64)
    # Dividing by both degrees keeps hubs, which are near to everything, from blurring the classes.
    degrees = links.sum(axis=1)
    links = divided(links, degrees)
    if given is not None and given.nnz:
        given = given / given.max()
        links = links + given * (_GIVEN * (links.sum() or 1) / given.sum())
    smooth = Smoother(links, reach)
    del found, links
    mean = (unit.sum(axis=0, dtype=np.float64) / X.shape[0]).astype(np.float32)
    basis = _find_basis(unit, mean, smooth, rank + _SPARE, seed)
    smoothed = smooth(_project(unit, basis, mean), _FINE)
    axes = _axes(smoothed)[1][:, :rank]
    smoothed = times(smoothed, as_table(axes))
    plain = _project(unit, times(basis, as_table(axes[:, :_PLAIN_RANK])), mean)
    features = _features(smoothed, plain, rank)
    del smoothed, plain
    return SmoothedRows(
        columns,
        places,
        pattern_rows(X, columns, places),
        features[twins] if given is None else features,
        degrees,
        *_parts(unit, given),
        n_neighbors,
        seed,
    )
