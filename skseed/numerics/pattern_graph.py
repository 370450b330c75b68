"""The graph XXᵀ, as products with X.

With degrees d = XXᵀ1 and Z = D^-½X, the normalised graph is S = ZZᵀ. It has the same non-zero
spectrum as G = ZᵀZ, whose size depends on the patterns alone, so all solves use G.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skseed._typing import Array, Matrix
from skseed.numerics.rows import RowIndex
from skseed.numerics.threads import row_ranges, thread_map, unsigned

_N_EIGENPAIRS = 16


@njit(cache=True, nogil=True, inline="always")
def _dot(data: Array, indices: Array, start: np.uint64, stop: np.uint64, vector: Array) -> float:
    # Four sums, because one would wait for each addition before it could start the next.
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    a = b = c = d = 0.0
    while start + four <= stop:
        a += data[start] * vector[indices[start]]
        b += data[start + one] * vector[indices[start + one]]
        c += data[start + two] * vector[indices[start + two]]
        d += data[start + three] * vector[indices[start + three]]
        start += four
    for entry in range(start, stop):
        a += data[entry] * vector[indices[entry]]
    return (a + b) + (c + d)


@njit(cache=True, nogil=True)
def _project(
    data: Array, indices: Array, indptr: Array, scale: Array, v: Array, out: Array
) -> None:
    for row in range(len(scale)):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        out[row] = scale[row] * _dot(data, indices, start, stop, v)


@njit(cache=True, nogil=True)
def _there_and_back(data: Array, indices: Array, indptr: Array, scale: Array, V: Array) -> Array:
    # Each row is used twice while it is in the processor's cache.
    out = np.zeros(V.shape)
    for k in range(len(V)):
        vector, total = V[k], out[k]
        for row in range(len(scale)):
            start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            weight = scale[row] * _dot(data, indices, start, stop, vector) * scale[row]
            if weight != 0:
                for entry in range(start, stop):
                    total[indices[entry]] += weight * data[entry]
    return out


def inverse_root_degrees(X: Matrix, column_sums: Array) -> Array:
    """Return d^-½ for rows `X` joined to a graph with these column sums, and 0 where d = 0."""
    unit = column_sums.max() or 1.0  # d itself could overflow
    root = np.sqrt(X @ (column_sums / unit)) * np.sqrt(unit)
    return np.divide(1, root, out=np.zeros_like(root), where=root > 0)


def scale_rows(X: Matrix, scale: Array) -> Matrix:
    """Return a copy of dense or CSR `X` with each row multiplied by its scale."""
    if not sp.issparse(X):
        return X * scale[:, None]
    data = X.data * np.repeat(scale, np.diff(X.indptr))
    return sp.csr_array((data, X.indices.copy(), X.indptr.copy()), shape=X.shape)


class PatternOperator(ABC):
    """What the solver and the criteria need from a graph, wherever its rows are kept.

    A *node vector* has a value for each node. Equal rows may share a node.
    """

    n_rows: int
    n_entries: int
    column_sums: Array

    @abstractmethod
    def gram(self, V: Array) -> Array:
        """Return Gv for each row v of `V`."""

    @property
    @abstractmethod
    def gram_matrix(self) -> Array:
        """G itself, for few patterns."""

    @abstractmethod
    def project(self, vector: Array) -> Any:
        """Return the node vector Zv."""

    @property
    @abstractmethod
    def self_loops(self) -> Any:
        """The node vector of ‖z‖², the diagonal of S."""

    @abstractmethod
    def rows(self, positions: Array) -> Matrix:
        """Return these rows of Z."""

    def map(self, function: Callable[..., Array], *arguments: Any) -> Any:
        """Return the node vector that `function` makes, node by node, of its arguments."""
        return function(*arguments)

    def by_row(self, values: Any) -> Any:
        """Return a node vector's value for each row."""
        return values

    def at_rows(self, values: Any, rows: Array) -> Array:
        """Return a node vector's value for these rows."""
        return np.asarray(values[rows])

    @property
    def n_patterns(self) -> int:
        return len(self.column_sums)

    @cached_property
    def trivial_eigenvector(self) -> Array:
        """G's eigenvector Xᵀ1, of eigenvalue 1, at unit length."""
        vector = self.column_sums / (self.column_sums.max() or 1.0)
        return vector / (np.linalg.norm(vector) or 1.0)

    @cached_property
    def leading_eigenpairs(self) -> tuple[Array, Array]:
        """G's next eigenvalues, with the eigenvectors as rows; none if they are too crowded."""
        trivial, size = self.trivial_eigenvector, self.n_patterns

        def deflated(vector: Array) -> Array:
            return self.gram(vector.reshape(1, size))[0] - trivial * (trivial @ vector)

        operator = LinearOperator((size, size), matvec=deflated, dtype=np.float64)
        start = np.random.default_rng(0).standard_normal(size)
        try:
            values, vectors = eigsh(
                operator, min(_N_EIGENPAIRS, size - 1), which="LA", v0=start, tol=1e-9, maxiter=20
            )
        except ArpackNoConvergence:
            return np.empty(0), np.empty((0, size))
        # An eigenvalue of 0 may belong to the vector that was deflated.
        return values[values > 1e-9], np.ascontiguousarray(vectors.T[values > 1e-9])


class PatternGraph(PatternOperator):
    """The graph on non-negative rows `X` held in memory, which it keeps without a copy.

    Given the `index` of `X`, it merges equal rows. Given `column_sums`, `X` is one block of a
    larger graph, and its products with G are that block's share.
    """

    def __init__(
        self, X: Matrix, index: RowIndex | None = None, column_sums: Array | None = None
    ) -> None:
        self.n_rows = X.shape[0]
        self.column_sums = X.T @ np.ones(self.n_rows) if column_sums is None else column_sums
        # Merging copies the distinct rows, which pays only when many repeat.
        self._node, copies = None, np.ones(1)
        if index is not None and len(index.distinct) < 0.7 * len(index):
            X, self._node, copies = X[index.firsts], index.groups, np.bincount(index.groups)
        self._X, self.n_entries = X, X.size
        self._scale = inverse_root_degrees(X, self.column_sums)
        self._gram_scale = self._scale * np.sqrt(copies)
        self._ranges = row_ranges(X.indptr) if sp.issparse(X) else []

    def _parts(self, rows: slice) -> tuple[Array, Array, Array]:
        X = self._X
        return X.data, unsigned(X.indices), unsigned(X.indptr[rows.start : rows.stop + 1])

    def gram(self, V: Array) -> Array:
        scale = self._gram_scale
        if not self._ranges:
            return (V @ self._X.T * scale * scale) @ self._X
        total, *others = thread_map(
            lambda rows: _there_and_back(*self._parts(rows), scale[rows], V), self._ranges
        )
        for other in others:
            total += other
        return total

    @cached_property
    def gram_matrix(self) -> Array:
        Z = scale_rows(self._X, self._gram_scale)
        return safe_sparse_dot(Z.T, Z, dense_output=True)

    def project(self, vector: Array) -> Array:
        if not self._ranges:
            return self._scale * (self._X @ vector)
        out = np.empty(len(self._scale))
        thread_map(
            lambda rows: _project(*self._parts(rows), self._scale[rows], vector, out[rows]),
            self._ranges,
        )
        return out

    @cached_property
    def self_loops(self) -> Array:
        return row_norms(scale_rows(self._X, self._scale), squared=True)

    def rows(self, positions: Array) -> Matrix:
        nodes = positions if self._node is None else self._node[positions]
        return scale_rows(self._X[nodes], self._scale[nodes])

    def by_row(self, values: Array) -> Array:
        return values if self._node is None else values.take(self._node, axis=0)

    def at_rows(self, values: Array, rows: Array) -> Array:
        return values[rows if self._node is None else self._node[rows]]
