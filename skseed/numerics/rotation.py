"""The angle by which a label turns a class's weights w into w + wᵢ.

It follows from a = ‖w‖², b = ⟨w, wᵢ⟩ and c = ‖wᵢ‖², and grows with c.
"""

from typing import Any

import numpy as np
from numba import njit

from skseed._typing import Array


@njit(cache=True, nogil=True, error_model="numpy")
def rotation(a: float, b: Array, c: Array, zero: float) -> Array:
    """Return 1 − |cos|: 1 if just one of the vectors is `zero`, and 0 if both are."""
    out = np.empty(len(b))
    for i in range(len(b)):
        after = a + 2 * b[i] + c[i]
        # As sin²/(1 + |cos|), which keeps its digits when the angle is small.
        product = a * after
        turned = max(a * c[i] - b[i] * b[i], 0.0) / (product + abs(a + b[i]) * np.sqrt(product))
        out[i] = turned if min(a, after) > zero else 1.0 * (max(a, after) > zero)
    return out


def expectation(*columns: Array) -> Array:
    """Average the second half of the columns with the first half as weights, or else evenly."""
    weights, values = columns[: len(columns) // 2], columns[len(columns) // 2 :]
    total, weight = np.zeros(len(columns[0])), np.zeros(len(columns[0]))
    for class_weight, value in zip(weights, values, strict=True):
        _accumulate(class_weight, value, total, weight)
    if len(unreached := np.flatnonzero(weight == 0)):
        total[unreached], weight[unreached] = sum(v[unreached] for v in values), len(values)
    return total / weight


@njit(cache=True, nogil=True)
def _accumulate(weights: Array, values: Array, total: Array, weight: Array) -> None:
    for i in range(len(total)):
        total[i] += weights[i] * values[i]
        weight[i] += weights[i]


def eigenvalue_of_q(alpha: float, value: Any) -> Any:
    """Return Q's eigenvalue where G has this one. It peaks at (3α − 2)/α²."""
    return (2 * alpha - 1 - alpha**2 * value) / (1 - alpha * value) ** 2
