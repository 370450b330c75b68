"""Conjugate gradients for (I − αG)u = t that also return (I − αG)⁻²t."""

import warnings
from collections.abc import Callable

import numpy as np
from numba import njit
from sklearn.exceptions import ConvergenceWarning

from skseed._typing import Array

Gram = Callable[[Array], Array]

MAX_ITERATIONS = 10_000
#: Below this the squared residual would underflow.
_TINY = 1e-140


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _step(
    vectors: Array, scalars: Array, Gp: Array, alpha: float, tol: float, entrywise: bool
) -> bool:
    """Advance one system in place, and return whether it has converged.

    Each vector is a polynomial in A = I − αG applied to t. Beside the usual iterate x and
    direction p we carry their polynomials' values at 0 (x0, p0) and divided differences at 0
    (dx, dp). Then x0·x − dx tends to A⁻²t with no further product.
    """
    x, r, p, dx, dp = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    x0, p0, rr, tt = scalars[0], scalars[1], scalars[2], scalars[3]
    curvature = 0.0
    for j in range(len(x)):
        curvature += p[j] * (p[j] - alpha * Gp[j])
    if curvature <= 0:
        return True
    length, new_rr, unsettled = rr / curvature, 0.0, 0
    for j in range(len(x)):
        x[j] += length * p[j]
        dx[j] += length * dp[j]
        r[j] -= length * (p[j] - alpha * Gp[j])
        new_rr += r[j] * r[j]
        unsettled += abs(r[j]) > tol * x[j] + _TINY
    turn = new_rr / rr
    for j in range(len(x)):
        p[j] = r[j] + turn * p[j]
        dp[j] = x[j] + turn * dp[j]
    scalars[0], scalars[1], scalars[2] = x0 + length * p0, 1 + turn * p0, new_rr
    return unsettled == 0 if entrywise else new_rr <= tol * tol * tt


def _iterate(
    gram: Gram, alpha: float, T: Array, tol: float, entrywise: bool
) -> tuple[Array, Array]:
    vectors = np.zeros((len(T), 5, T.shape[1]))
    r, p = vectors[:, 1], vectors[:, 2]
    r[:] = p[:] = T
    scalars = np.zeros((len(T), 4))
    scalars[:, 1], scalars[:, 2:] = 1, np.einsum("ij,ij->i", T, T)[:, None]
    active = list(range(len(T)))
    for _ in range(MAX_ITERATIONS):
        products = zip(active, gram(p if len(active) == len(p) else p[active]), strict=True)
        active = [
            k for k, Gp in products if not _step(vectors[k], scalars[k], Gp, alpha, tol, entrywise)
        ]
        if not active:
            break
    else:
        warnings.warn(
            f"Label propagation did not converge in {MAX_ITERATIONS} iterations, so its scores are "
            "inexact. Lower beta.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return vectors.transpose(1, 0, 2), scalars[:, :1]


def solve_roughly(gram: Gram, alpha: float, T: Array, tol: float) -> Array:
    """Return Mt, with M = (I − αG)⁻¹, for each row t of `T`, to a residual of `tol`·‖t‖."""
    return _iterate(gram, alpha, T, tol, False)[0][0]


def solve_twice(gram: Gram, alpha: float, T: Array, tol: float) -> tuple[Array, Array]:
    """Return Mt and M²t for each non-negative row t of `T`.

    The residual must be small beside every entry of the solution: entries far from the seeds are
    tiny, yet their ratios are the probabilities there.
    """
    (x, r, _, dx, _), x0 = _iterate(gram, alpha, T, tol, True)
    # M is near I, so the residual is a free estimate of what is still missing.
    once = np.maximum(x + r, 0)
    return once, x0 * once - dx + r
