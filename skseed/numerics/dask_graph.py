"""The pattern graph of a Dask array: each block of rows is a `PatternGraph` on a worker.

Column sums and products with G add up over blocks, and node vectors are Dask arrays. Nothing is
scattered, so Dask can compute again whatever a lost worker held.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import add, attrgetter
from typing import Any

import dask
import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask.sizeof import sizeof

from skseed._typing import Array, Matrix
from skseed.numerics.pattern_graph import PatternGraph, PatternOperator, filled
from skseed.numerics.rows import matrix_keys

_FLOATS = np.empty(0)


class _Block(PatternGraph):
    def __sizeof__(self) -> int:
        """Tell the worker what it gains by moving this block to disk."""
        return sizeof(self._X) + 3 * self._scale.nbytes + self.column_sums.nbytes

    def keys(self) -> Array:
        return matrix_keys(self._X)


def _totals(X: Matrix) -> Array:
    """Return the column sums, then the number of stored entries."""
    return np.append(X.T @ np.ones(X.shape[0]), X.size)


def _add_up(parts: list[Any]) -> Any:
    """Sum on the workers, pair by pair, so that one result travels to the client."""
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [dask.delayed(add)(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    return parts[0].compute()


class DaskGraph(PatternOperator):
    """The graph on a Dask array `X` of non-negative rows, each block as wide as the array."""

    batch_limit = 2**20  # Dask warns about a larger message

    def __init__(self, X: Any) -> None:
        self.n_rows, self._sizes = X.shape[0], X.chunks[0]
        self._starts = np.cumsum([0, *self._sizes])
        blocks = dask.persist(*X.to_delayed().ravel())
        totals = _add_up([dask.delayed(_totals)(block) for block in blocks])
        self.column_sums, self.n_entries = totals[:-1], int(totals[-1])
        sums = dask.delayed(self.column_sums)
        self._blocks = dask.persist(*(dask.delayed(_Block)(b, None, sums) for b in blocks))

    def _each(self, method: Callable[..., Any], *arguments: Array) -> list[Any]:
        shared = [dask.delayed(argument) for argument in arguments]
        return [dask.delayed(method)(block, *shared) for block in self._blocks]

    def _join(self, parts: list[Any], dtype: Any = float) -> Any:
        sized = zip(parts, self._sizes, strict=True)
        return da.concatenate([da.from_delayed(p, (size,), dtype) for p, size in sized]).persist()

    def _by_block(self, rows: Array) -> list[Array]:
        """Split sorted rows into each block's own positions."""
        parts = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        return [part - start for part, start in zip(parts, self._starts, strict=False)]

    def gram(self, V: Array) -> Array:
        return _add_up(self._each(_Block.gram, V))

    @cached_property
    def gram_matrix(self) -> Array:
        return _add_up(self._each(_Block.form_gram))

    def project_all(self, vectors: Sequence[Array]) -> list[Any]:
        parts = dask.persist(*self._each(_Block.project_all, np.array(vectors)))
        joined = [self._join([part[k] for part in parts]) for k in range(len(vectors))]
        # With many tasks waiting, idle workers would take some over and fetch whole blocks.
        dask.compute(*(dask.delayed(len)(part) for part in parts))
        return joined

    @cached_property
    def self_loops(self) -> Any:
        return self._join(self._each(attrgetter("self_loops")))

    def rows(self, positions: Array) -> Matrix:
        distinct, order = np.unique(positions, return_inverse=True)
        wanted = zip(self._blocks, self._by_block(distinct), strict=True)
        parts = dask.compute(*(dask.delayed(_Block.rows)(b, own) for b, own in wanted if len(own)))
        return sp.vstack([sp.csr_array(part) for part in parts], format="csr")[order]

    def at_rows(self, rows: Array, *vectors: Any) -> Array:
        return np.array(dask.compute(*(vector[rows] for vector in vectors)))

    def map(self, function: Callable[..., Array], *arguments: Any) -> Any:
        return da.map_blocks(function, *arguments, meta=_FLOATS).persist()

    @cached_property
    def keys(self) -> Any:
        """The node vector of the rows' keys."""
        return self._join(self._each(_Block.keys), np.uint64)

    def place(self, rows: Array, values: Array, fill: Any) -> Any:
        shares = np.split(values, np.searchsorted(rows, self._starts[1:-1]))
        blocks = zip(self._sizes, self._by_block(rows), shares, strict=True)
        return self._join([dask.delayed(filled)(*block, fill) for block in blocks], values.dtype)
