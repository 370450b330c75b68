"""Candidates for nearest-neighbour descent: a neighbour's neighbour is likely to be near."""

import numpy as np
from numba import njit

from skseed._typing import Array


def links_both_ways(neighbors: Array) -> Array:
    """Return each row's neighbours, then up to as many other rows that chose it, padded with -1."""
    links = np.hstack([neighbors, np.full_like(neighbors, -1)])
    _add_reverse_links(links, np.full(len(links), neighbors.shape[1]))
    return links


def two_steps_away(links: Array, rows: Array) -> Array:
    """Return distinct rows within two links of each of `rows`, padded with -1.

    A row's own links come first, so a descent never loses a neighbour but to a better one.
    """
    candidates = np.full((len(rows), 10 * links.shape[1]), -1, np.int32)
    _walk(links, rows, np.zeros(len(links), np.bool_), candidates)
    return candidates


@njit(cache=True, nogil=True)
def _add_reverse_links(links: Array, counts: Array) -> None:
    k = links.shape[1] // 2
    # By rank, so that a popular row keeps the rows that think most of it.
    for rank in range(k):
        for i in range(len(links)):
            j = links[i, rank]
            if j >= 0 and counts[j] < 2 * k:
                mutual = False
                for other in range(k):
                    mutual |= links[j, other] == i
                if not mutual:
                    links[j, counts[j]] = i
                    counts[j] += 1


@njit(cache=True, nogil=True)
def _walk(links: Array, rows: Array, seen: Array, candidates: Array) -> None:
    width = links.shape[1]
    for i in range(len(rows)):
        count = 0
        for step in range(-1, width):
            near = links[rows[i], step] if step >= 0 else rows[i]
            if near < 0 or count + width > candidates.shape[1]:
                continue
            for j in range(width):
                far = links[near, j]
                if far >= 0 and not seen[far]:
                    seen[far] = True
                    candidates[i, count] = far
                    count += 1
        for j in range(count):
            seen[candidates[i, j]] = False
