"""Keep the best few candidates of a row, breaking ties differently for each row.

A candidate is one int64 key: its score in the high half, and in the low half its position,
scrambled by the asking row's salt. Keys are therefore distinct, the best few do not depend on the
order in which they arrive, and rows with equal scores do not all pick the same candidates.
"""

import numpy as np
from numba import njit

from skseed._typing import Array, Scalar

LOW_HALF = 2**32 - 1
NO_KEY = -(2**63)
_ODD = 0x61C88647
_INVERSE = pow(_ODD, -1, 2**32)


@njit(cache=True, nogil=True)
def make_key(score: Scalar, position: Scalar, salt: Scalar) -> Scalar:
    return (np.int64(score) << 32) | ((np.int64(position) ^ salt) * _ODD & LOW_HALF)


@njit(cache=True, nogil=True)
def offer(heap: Array, key: int) -> None:
    """Let `key` replace the smallest key, `heap[0]`, of a binary heap of odd length."""
    if key <= heap[0]:
        return
    parent, child = 0, 1
    while child < len(heap):
        child += heap[child + 1] < heap[child]
        if key <= heap[child]:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = key


def empty_heaps(count: int, size: int) -> Array:
    return np.full((count, size | 1), NO_KEY)


def positions_of(keys: Array, salts: Array) -> Array:
    """Return the position in each key, or -1 for an unused one."""
    positions = ((keys & LOW_HALF) * _INVERSE & LOW_HALF) ^ salts[:, None]
    return np.where(keys == NO_KEY, -1, positions).astype(np.int32)


def no_neighbors(count: int, k: int) -> tuple[Array, Array]:
    return np.full((count, k), -1, np.int32), np.zeros((count, k), np.float32)


def best_first(candidates: Array, similarities: Array, salts: Array, k: int) -> tuple[Array, Array]:
    """Return each row's `k` best candidates and their similarities, padded with -1 and 0."""
    similarities = np.minimum(similarities, 1)
    # Positive floats are in the same order as the integers with the same bits.
    keys = make_key.py_func(similarities.view(np.int32), candidates, salts[:, None])
    keys[similarities <= 0] = NO_KEY
    keys.sort()
    keys = keys[:, : -k - 1 : -1]
    return positions_of(keys, salts), np.maximum(keys >> 32, 0).astype(np.int32).view(np.float32)
