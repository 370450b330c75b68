"""Features of each row, smoothed over a graph of similar rows. No label is needed."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from skseed._typing import Array, Matrix


@dataclass(frozen=True)
class SmoothedRows:
    """Dense features of each row, and the connected part of the graph that it lies in."""

    features: Array
    parts: Array


def neighbor_weights(indices: Array, similarities: Array, width: int) -> Matrix:
    """Return the result of a neighbour search as a sparse matrix."""
    found = indices >= 0
    starts = np.append(0, found.sum(axis=1).cumsum())
    return sp.csr_array((similarities[found], indices[found], starts), (len(indices), width))


def smooth_rows(unit: Matrix, links: Matrix, rank: int, seed: int) -> SmoothedRows:
    """Smooth the centred rows over `links`."""
    links = links + links.T
    root = np.sqrt(links.sum(axis=1))
    scale = sp.diags_array(1 / np.maximum(root, 1e-9))
    S, root = (scale @ links @ scale).astype(np.float32), normalize(root[None])[0]
    X = unit.astype(np.float32)

    def smooth(B: Array) -> Array:
        H = B = B - B.mean(axis=0)
        for _ in range(10):
            H = B + 0.9 * (S @ H - np.outer(root, root @ H))
        return H

    start = np.random.default_rng(seed).standard_normal((X.shape[1], rank), dtype=np.float32)
    B = X @ start
    B = X @ np.linalg.qr(X.T @ smooth(B))[0]
    features = normalize(smooth(B)).astype(np.float32)
    return SmoothedRows(features, connected_components(links, directed=False)[1])
