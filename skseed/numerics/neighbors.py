"""Cosine nearest neighbours of rows that have unit length or are empty."""

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from skseed._typing import Array, Matrix


def nearest_neighbors(X: Matrix, k: int, seed: int = 0) -> tuple[Array, Array]:
    """Return each row's `k` most similar other rows, best first, padded with -1 and 0."""
    return _search(X, X, k, exclude_self=True)


def query_neighbors(X: Matrix, queries: Matrix, k: int) -> tuple[Array, Array]:
    """Return the `k` rows of `X` most similar to each query, best first, padded with -1 and 0."""
    return _search(X, queries, k, exclude_self=False)


def _search(X: Matrix, queries: Matrix, k: int, exclude_self: bool) -> tuple[Array, Array]:
    indices = np.full((queries.shape[0], k), -1, np.int32)
    similarities = np.zeros(indices.shape, np.float32)
    k = min(k, X.shape[0])
    step = max(1, 2**23 // X.shape[0])
    for start in range(0, queries.shape[0], step):
        rows = slice(start, start + step)
        block = safe_sparse_dot(queries[rows], X.T, dense_output=True)
        if exclude_self:
            np.fill_diagonal(block[:, start:], 0)
        best = np.argpartition(-block, k - 1, axis=1)[:, :k]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1)), 1)
        values = np.take_along_axis(block, best, 1)
        indices[rows, :k] = np.where(values > 0, best, -1)
        similarities[rows, :k] = np.maximum(values, 0)
    return indices, similarities
