"""The graph XXᵀ, as products with X.

With degrees d = XXᵀ1 and Z = D^-½X, the normalised graph is S = ZZᵀ. It has the same non-zero
spectrum as G = ZᵀZ, whose size depends on the patterns alone, so all solves use G.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skseed._typing import Array, Matrix
from skseed.numerics import sparse_products
from skseed.numerics.density import is_full
from skseed.numerics.rows import RowIndex
from skseed.numerics.tables import as_table, new_table, times
from skseed.numerics.threads import row_ranges, serial_blas, slices, structure, thread_map

_N_EIGENPAIRS = 16
#: How many vectors share a pass over X: a cache line of them.
_WIDTH = 8


def inverse_root_degrees(X: Matrix, column_sums: Array) -> Array:
    """Return d^-½ for rows `X` joined to a graph with these column sums, and 0 where d = 0."""
    unit = column_sums.max() or 1.0  # d itself could overflow
    root = np.sqrt(X @ (column_sums / unit)) * np.sqrt(unit)
    return np.divide(1, root, out=np.zeros_like(root), where=root > 0)


def scale_rows(X: Matrix, scale: Array, *, copy: bool = True) -> Matrix:
    """Return dense or CSR `X` with each row multiplied by its scale."""
    if not sp.issparse(X):
        return X * scale[:, None]
    X = sp.csr_array(X, dtype=np.float64, copy=True) if copy else X
    X.data *= np.repeat(scale, np.diff(X.indptr))
    return X


def sum_rows(X: Matrix) -> Array:
    """Add up a few rows, without SciPy's overhead."""
    return (
        np.bincount(X.indices, X.data, X.shape[1]).astype(float, copy=False)
        if sp.issparse(X)
        else X.sum(axis=0)
    )


def filled(size: int, rows: Array, values: Array, fill: Any) -> Array:
    out = np.full(size, fill)
    out[rows] = values
    return out


def _through_table(data: Array, indices: Array, indptr: Array, scale: Array, table: Array) -> Array:
    out = new_table(len(table), table.shape[1], np.float64)
    sparse_products.table_there_and_back(data, indices, indptr, scale, table, out)
    return out


class Spectrum(NamedTuple):
    """Some eigenvalues of G, their eigenvectors as rows, and a ceiling on the other values."""

    values: Array
    vectors: Array
    ceiling: float


class PatternOperator(ABC):
    """What the solver and the criteria need from a graph, wherever its rows are kept.

    A *node vector* has a value for each node. Equal rows may share a node.
    """

    n_rows: int
    n_entries: int
    column_sums: Array
    #: The columns of X that are its patterns.
    columns: Array | slice = slice(None)
    #: The most numbers in a batch of pattern vectors, unless four vectors have more.
    batch_limit = 2**21

    @abstractmethod
    def gram(self, V: Array) -> Array:
        """Return Gv for each row v of `V`."""

    @property
    @abstractmethod
    def gram_matrix(self) -> Array:
        """G itself, for few patterns."""

    @abstractmethod
    def project_all(self, vectors: Sequence[Array]) -> list[Any]:
        """Return the node vector Zv for each vector."""

    def project(self, vector: Array) -> Any:
        """Return the node vector Zv."""
        return self.project_all([vector])[0]

    @property
    @abstractmethod
    def self_loops(self) -> Any:
        """The node vector of ‖z‖², the diagonal of S."""

    @property
    def two_step_loops(self) -> Any:
        """The node vector of zᵀGz, the diagonal of S², or None where that would cost too much."""
        return None

    @abstractmethod
    def rows(self, positions: Array) -> Matrix:
        """Return these rows of Z."""

    def map(self, function: Callable[..., Array], *arguments: Any) -> Any:
        """Return the node vector that `function` makes, node by node, of its arguments."""
        return function(*arguments)

    def by_row(self, values: Any) -> Any:
        """Return a node vector's value for each row."""
        return values

    @abstractmethod
    def at_rows(self, rows: Array, *vectors: Any) -> Array:
        """Return each node vector's values for these rows, as vectors × rows."""

    def place(self, rows: Array, values: Array, fill: Any) -> Any:
        """Return a value for each row: `values` for the sorted `rows`, and `fill` elsewhere."""
        return filled(self.n_rows, rows, values, fill)

    @property
    def n_patterns(self) -> int:
        return len(self.column_sums)

    @cached_property
    def trivial_eigenvector(self) -> Array:
        """G's eigenvector Xᵀ1, of eigenvalue 1, at unit length."""
        vector = self.column_sums / (self.column_sums.max() or 1.0)
        return vector / (np.linalg.norm(vector) or 1.0)

    @cached_property
    @serial_blas()
    def spectrum(self) -> Spectrum:
        """G's leading eigenpairs, as far as they stand out, and a ceiling on the other values."""
        values, vectors = np.ones(1), self.trivial_eigenvector[None]
        size = self.n_patterns
        if size <= 2 * _N_EIGENPAIRS:
            return Spectrum(values, vectors, 1.0)

        def deflated(vector: Array) -> Array:
            # Shifted by 1, so that ARPACK's relative tolerance is an absolute one.
            vector = vector.ravel()
            return self.gram(vector[None])[0] + vector - (vectors @ vector * values) @ vectors

        operator = LinearOperator((size, size), matvec=deflated, dtype=np.float64)
        starts = np.random.default_rng(0).standard_normal((2, size))
        try:
            found, columns = eigsh(operator, _N_EIGENPAIRS, v0=starts[0], tol=1e-10, maxiter=8)
        except ArpackNoConvergence as partial:
            found, columns = partial.eigenvalues, partial.eigenvectors
        new = found > 1 + 1e-6  # the others may be the vector that was deflated
        values, vectors = np.append(values, found[new] - 1), np.vstack([vectors, columns.T[new]])
        # A second start also sees the copies of a repeated eigenvalue that the first one missed.
        top = eigsh(operator, 1, v0=starts[1], ncv=32, tol=5e-3, return_eigenvectors=False)[0]
        return Spectrum(values, vectors, min(1.0, 1.005 * top - 1))


class PatternGraph(PatternOperator):
    """The graph on non-negative rows `X` held in memory, which it copies only to shrink them.

    Given the `index` of `X`, it merges equal rows. Given `column_sums`, `X` is one block of a
    larger graph, and its products with G are that block's share.
    """

    def __init__(
        self, X: Matrix, index: RowIndex | None = None, column_sums: Array | None = None
    ) -> None:
        if not (sp.issparse(X) or is_full(X)):
            X = sp.csr_array(X)
        self.n_rows = X.shape[0]
        self.column_sums = X.T @ np.ones(self.n_rows) if column_sums is None else column_sums
        if column_sums is None and 0 < 2 * np.count_nonzero(self.column_sums) < X.shape[1]:
            # Hashing leaves most columns empty, yet every step of a solve would visit them.
            self.columns = np.flatnonzero(self.column_sums)
            X, self.column_sums = X[:, self.columns], self.column_sums[self.columns]
        # Merging copies the distinct rows, which pays only when many repeat.
        self._node: Array | None = None
        self._copies: Array = np.ones(1)
        if index is not None and len(index.distinct) < 0.7 * len(index):
            X, self._node, self._copies = X[index.firsts], index.groups, np.bincount(index.groups)
        self._X, self.n_entries = X, X.size
        self._scale = inverse_root_degrees(X, self.column_sums)
        self._gram_scale = self._scale * np.sqrt(self._copies)
        self._ranges = row_ranges(X.indptr) if sp.issparse(X) else []

    def _parts(self, rows: slice) -> tuple[Array, Array, Array]:
        return self._X.data, *structure(self._X, rows)

    def gram(self, V: Array) -> Array:
        scale = self._gram_scale
        if not self._ranges:
            return (V @ self._X.T * scale * scale) @ self._X
        if len(V) == 1:
            return self._sum_over_ranges(sparse_products.there_and_back, V[0])[None]
        out = np.empty_like(V)
        for batch in slices(0, len(V), _WIDTH):
            table = as_table(V[batch].T)
            out[batch] = self._sum_over_ranges(_through_table, table).T[: len(out[batch])]
        return out

    def _sum_over_ranges(self, kernel: Callable[..., Array], V: Array) -> Array:
        first, *others = thread_map(
            lambda rows: kernel(*self._parts(rows), self._gram_scale[rows], V), self._ranges
        )
        total = first + others.pop() if others else np.ascontiguousarray(first)
        for other in others:
            total += other
        return total

    @cached_property
    def gram_matrix(self) -> Array:
        return self.form_gram()

    def form_gram(self) -> Array:
        """Return G without keeping it."""
        Z = scale_rows(self._X, self._gram_scale)
        if not (sp.issparse(Z) and is_full(Z)):
            return safe_sparse_dot(Z.T, Z, dense_output=True)
        # On rows this full, BLAS beats a sparse product.
        tiles = (Z[rows].toarray() for rows in slices(0, Z.shape[0], 1024))
        return sum((tile.T @ tile for tile in tiles), np.zeros((Z.shape[1], Z.shape[1])))

    def _project_with(self, kernel: Callable[..., None], V: Array) -> Array:
        out = np.empty((len(self._scale), *V.shape[1:]))
        thread_map(
            lambda rows: kernel(*self._parts(rows), self._scale[rows], V, out[rows]), self._ranges
        )
        return out

    def project_all(self, vectors: Sequence[Array]) -> list[Array]:
        if not self._ranges:
            return [self._scale * (self._X @ vector) for vector in vectors]
        if len(vectors) == 1:
            return [self._project_with(sparse_products.project, vectors[0])]
        if len(vectors) == 2:
            pair = self._project_with(sparse_products.project_pair, np.column_stack(vectors))
            return [column.copy() for column in pair.T]
        projected = []
        for batch in slices(0, len(vectors), _WIDTH):
            table = as_table(np.array(vectors[batch]).T)
            products = times(self._X, table).T[: len(vectors[batch])]
            projected += [self._scale * product for product in products]
        return projected

    @cached_property
    def self_loops(self) -> Array:
        return row_norms(scale_rows(self._X, self._scale), squared=True)

    @cached_property
    def two_step_loops(self) -> Array | None:
        X = self._X
        if not self._ranges or np.sum(np.diff(X.indptr) ** 2.0) > 2000 * X.nnz:
            return None
        Z = scale_rows(X, self._gram_scale)
        parts, T = (Z.data, *structure(Z)), Z.tocsc()

        def share(columns: slice) -> Array:
            by_column = T.data, T.indices, T.indptr[columns.start : columns.stop + 1]
            return sparse_products.gram_forms(*parts, by_column, self.n_patterns)

        return sum(thread_map(share, row_ranges(T.indptr))) / self._copies

    def rows(self, positions: Array) -> Matrix:
        nodes = self._nodes(positions)
        if len(nodes) == 1 and self._ranges:  # SciPy's indexing would take a tenth of a round
            X, (node,) = self._X, nodes
            own = slice(X.indptr[node], X.indptr[node + 1])
            ends = np.array([0, own.stop - own.start], dtype=X.indptr.dtype)
            parts = X.data[own] * self._scale[node], X.indices[own].copy(), ends
            return sp.csr_array(parts, shape=(1, self.n_patterns))
        return scale_rows(self._X[nodes], self._scale[nodes], copy=False)

    def by_row(self, values: Array) -> Array:
        return values if self._node is None else values.take(self._node, axis=0)

    def at_rows(self, rows: Array, *vectors: Array) -> Array:
        nodes, out = self._nodes(rows), np.empty((len(vectors), len(rows)))
        for vector, values in zip(vectors, out, strict=True):
            values[:] = vector[nodes]
        return out

    def _nodes(self, rows: Array) -> Array:
        return rows if self._node is None else self._node[rows]
