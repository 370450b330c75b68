"""Spread many columns of values over a sparse graph at once."""

import numpy as np
import scipy.sparse as sp
from numba import njit

from skseed._typing import Array, Matrix
from skseed.numerics.prefetch import prefetch
from skseed.numerics.threads import row_ranges, structure, thread_map

#: How many links ahead a neighbour's values are fetched, and how many values a cache line holds.
_AHEAD, _LINE = 12, 16


def divided(links: Matrix, by: Array) -> Matrix:
    """Divide each of the CSR `links` by the values of `by` at both its ends."""
    scale = np.divide(1, by, out=np.zeros_like(by), where=by > 1e-30)
    data = np.repeat(scale, np.diff(links.indptr)) * links.data * scale[links.indices]
    return sp.csr_array((data, links.indices, links.indptr), links.shape)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _advance(
    data: Array, indices: Array, indptr: Array, old: Array, B: Array, weight: np.float32, out: Array
) -> None:
    """Move `out` by `weight` of the way to B + links·old. `indptr`, B and `out` hold some rows."""
    width, flat = old.shape[1], old.ravel()
    sums = np.empty(width, dtype=np.float32)
    for row in range(len(out)):
        for k in range(width):
            sums[k] = B[row, k] - out[row, k]
        for entry in range(np.intp(indptr[row]), np.intp(indptr[row + 1])):
            # In a large graph nearly every neighbour misses the cache.
            ahead = np.intp(indices[min(entry + _AHEAD, len(indices) - 1)]) * width
            for k in range(0, width + _LINE - 1, _LINE):
                prefetch(flat, ahead + k)
            link, neighbor = data[entry], indices[entry]
            for k in range(width):
                sums[k] += link * old[neighbor, k]
        for k in range(width):
            out[row, k] += weight * sums[k]


class Smoother:
    """Apply (I - reach·S)⁻¹ for the normalised graph S, less its trivial eigenvector."""

    def __init__(self, links: Matrix, reach: float) -> None:
        roots = np.sqrt(links.sum(axis=1))
        self._step, self._reach = (reach * divided(links, roots)).astype(np.float32), reach
        self._trivial = (roots / (np.linalg.norm(roots) or 1)).astype(np.float32)

    def __call__(self, B: Array, tol: float) -> Array:
        """Return the product with `B`, which is overwritten, to a relative error of `tol`."""
        # Chebyshev's iteration: the spectrum is known, and it is the same linear map for any B.
        B -= np.outer(self._trivial, self._trivial @ B)
        rate = self._reach / (1 + np.sqrt(1 - self._reach**2))
        older, old, weight, S = np.zeros_like(B), B.copy(), 2.0, self._step

        def advance(rows: slice) -> None:
            links = S.data, *structure(S, rows)
            _advance(*links, old, B[rows], np.float32(weight), older[rows])

        ranges = row_ranges(S.indptr)
        for _ in range(int(np.log(tol / 2) / np.log(max(rate, 1e-9)))):
            weight = 1 / (1 - self._reach**2 * weight / 4)
            thread_map(advance, ranges)
            older, old = old, older
        return old
