"""Features of each row, smoothed over a graph of similar rows. No label is needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skseed._typing import Array, Matrix
from skseed.numerics.diffusion import Smoother, divided
from skseed.numerics.neighbors import NeighborIndex

#: The kernel's shares for a constant, the smoothed features and the unsmoothed ones.
_CONSTANT, _SMOOTHED, _PLAIN = 0.08, 0.55, 0.18
_PLAIN_RANK = 32
#: The basis is found with a few columns to spare, and with rough solves.
_SPARE, _POWER_STEPS, _ROUGH, _FINE = 16, 3, 0.3, 0.03
#: A centred unit row shorter than this is mostly rounding error, and is not scaled up to length 1.
_TINY = 1e-4
#: The part that a new row itself has in its smoothed features, beside 1 for its neighbours.
_NEW_ROW = 0.3
#: Rows that share this many patterns with others, on average, are short or long.
_SHORT_ROWS, _LONG_ROWS = 6, 12
#: A short row counts as if it had this many more patterns that nothing matches.
_UNMATCHED = 10
#: The total weight of the links that a user gives, over that of the neighbours.
_GIVEN = 4


@dataclass(frozen=True)
class SmoothedRows:
    """All that is learnt from the pool without labels.

    Attributes
    ----------
    columns
        The columns that some row uses. All other fields leave out the rest.
    patterns
        The rows, as `pattern_rows` gives them.
    features
        For each row a constant, the smoothed features and the unsmoothed ones.
    basis, centre
        A unit row x has the coordinates x·basis - centre.
    shortness, emphasis
        From 0 for long rows to 1 for short ones, and the columns' weights in the search.
    degrees
        Each row's total similarity to its neighbours.
    row_parts, column_parts
        Numbers that are equal where a chain of shared columns or given links joins two of them.
    seed
        The seed of the neighbour search.
    """

    columns: Array
    patterns: Matrix
    features: Array
    basis: Array
    centre: Array
    shortness: float
    emphasis: Array
    degrees: Array
    row_parts: Array
    column_parts: Array
    seed: int

    @cached_property
    def index(self) -> NeighborIndex:
        """The search for new rows' neighbours, which is only prepared if there are any."""
        # Squaring the patterns undoes their roots.
        unit = unit_rows(self.patterns * abs(self.patterns))
        return NeighborIndex(_for_search(unit, self.shortness, self.emphasis), self.seed)


class NewRows(NamedTuple):
    """The `patterns` and `features` of rows outside the pool."""

    patterns: Matrix
    features: Array


def unit_rows(X: Matrix, columns: Array | None = None) -> Matrix:
    """Return the rows at length 1 in single precision, and then only these `columns` of them."""
    if sp.issparse(X):
        counts = np.diff(X.indptr)
        starts, counts = X.indptr[:-1][counts > 0], counts[counts > 0]
        # By the largest entry first, or squares could overflow or vanish.
        data = X.data / np.repeat(np.maximum.reduceat(abs(X.data), starts), counts)
        data /= np.repeat(np.sqrt(np.add.reduceat(data * data, starts)), counts)
        unit = sp.csr_array((data.astype(np.float32), X.indices, X.indptr), X.shape)
    else:
        largest = np.maximum(X.max(axis=1), -X.min(axis=1))[:, None]
        unit = np.zeros(X.shape, dtype=np.float32)
        _scale_rows(np.divide(X, largest, out=unit, where=largest > 0, casting="same_kind"), 1)
    return unit if columns is None or len(columns) == X.shape[1] else unit[:, columns]


def pattern_rows(unit: Matrix) -> Matrix:
    """Return the entries' signed square roots, which give frequent patterns back some weight."""
    if not sp.issparse(unit):
        return _scale_rows(np.copysign(np.sqrt(abs(unit)), unit), 1)
    totals = np.repeat(abs(unit).sum(axis=1), np.diff(unit.indptr))
    data = np.copysign(np.sqrt(abs(unit.data) / np.maximum(totals, _TINY)), unit.data)
    return sp.csr_array((data, unit.indices, unit.indptr), unit.shape)


def _scale_rows(A: Array, length: float) -> Array:
    A *= length / np.maximum(np.sqrt(np.einsum("ij,ij->i", A, A)), _TINY)[:, None]
    return A


def _emphasis(unit: Matrix) -> tuple[float, Array]:
    """Return how short the rows are, and weights that favour rare columns as far as they are."""
    if not sp.issparse(unit):
        return 0.0, np.empty(0, dtype=np.float32)
    uses, n_rows = np.bincount(unit.indices, minlength=unit.shape[1]), unit.shape[0]
    length = uses[uses > 1].sum() / max(1, np.count_nonzero(np.diff(unit.indptr)))
    shortness = float(np.interp(length, [_SHORT_ROWS, _LONG_ROWS], [1, 0]))
    return shortness, ((1 + np.log(n_rows / np.maximum(uses, 1))) ** shortness).astype(np.float32)


def _for_search(unit: Matrix, shortness: float, emphasis: Array) -> Matrix:
    """Discount matches on one or two frequent patterns, which short rows often have by chance."""
    if not shortness:
        return unit
    parts = unit.data * emphasis[unit.indices], unit.indices, unit.indptr
    rows, counts = unit_rows(sp.csr_array(parts, unit.shape)), np.diff(unit.indptr)
    rows.data *= np.repeat(np.sqrt(counts / (counts + _UNMATCHED * shortness)), counts)
    return rows


def _similarities(found: tuple[Array, Array], width: int) -> Matrix:
    """Return the squared cosines of a neighbour search as a sparse matrix."""
    indices, cosines = found
    starts = np.zeros(len(indices) + 1, dtype=np.int32 if indices.size < 2**31 else np.int64)
    np.cumsum((indices >= 0).sum(axis=1), out=starts[1:])
    parts = cosines[indices >= 0] ** 2, indices[indices >= 0], starts
    return sp.csr_array(parts, (len(indices), width))


def _axes(A: Array) -> tuple[Array, Array]:
    """Return the singular values of `A` that are not rounding, largest first, and their axes."""
    blocks = (A[start : start + 8192].astype(np.float64) for start in range(0, len(A), 8192))
    squares, axes = np.linalg.eigh(sum((B.T @ B for B in blocks), np.zeros(2 * A.shape[1:])))
    kept = np.flatnonzero(squares > 1e-10 * squares.max(initial=0))[::-1]
    return np.sqrt(squares[kept]).astype(np.float32), axes[:, kept].astype(np.float32)


def _project(unit: Matrix, basis: Array, mean: Array) -> Array:
    coordinates = unit @ basis
    coordinates -= mean @ basis
    return coordinates


def _find_basis(unit: Matrix, mean: Array, smooth: Smoother, width: int, seed: int) -> Array:
    """Return orthonormal directions along which rows vary much, and smoothly over the graph."""
    shape = unit.shape[1], min(width, *unit.shape)
    basis = np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)
    for _ in range(_POWER_STEPS):
        smoothed = smooth(_project(unit, basis, mean), _ROUGH)
        smoothed -= smoothed.mean(axis=0)
        basis = unit.T @ smoothed
        values, axes = _axes(basis)
        basis = basis @ (axes / values)
    return basis


def _features(smoothed: Array, plain: Array) -> Array:
    constant = np.full((len(plain), 1), np.sqrt(_CONSTANT), dtype=np.float32)
    plain = _scale_rows(plain[:, :_PLAIN_RANK], _PLAIN**0.5)
    return np.hstack([constant, _scale_rows(smoothed, _SMOOTHED**0.5), plain])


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
    shortness, emphasis = _emphasis(unit)
    found = NeighborIndex(_for_search(unit, shortness, emphasis), seed).graph(n_neighbors)
    links = _similarities(found, X.shape[0])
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
    basis, smoothed = basis @ axes, smoothed @ axes
    features = _features(smoothed, _project(unit, basis[:, :_PLAIN_RANK], mean))
    del smoothed
    return SmoothedRows(
        columns,
        pattern_rows(unit),
        features[twins] if given is None else features,
        basis,
        mean @ basis,
        shortness,
        emphasis,
        degrees,
        *_parts(unit, given),
        seed,
    )


def place_rows(pool: SmoothedRows, X: Matrix, n_neighbors: int) -> NewRows:
    """Describe new rows, each of which takes the smoothed features of its neighbours."""
    if sp.issparse(X) != sp.issparse(pool.patterns):
        X = X.toarray() if sp.issparse(X) else sp.csr_array(X)
    unit = unit_rows(X, pool.columns)
    found = pool.index.query(_for_search(unit, pool.shortness, pool.emphasis), n_neighbors)
    links = _similarities(found, len(pool.features))
    links.data /= np.maximum(pool.degrees[links.indices], links.data)
    plain = unit @ pool.basis - pool.centre
    smoothed = _scale_rows((links @ pool.features)[:, 1 : 1 + plain.shape[1]], 1)
    smoothed += _scale_rows(plain.copy(), _NEW_ROW)
    return NewRows(pattern_rows(unit), _features(smoothed, plain))
