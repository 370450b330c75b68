"""Validate a feature matrix, the same way for every estimator."""

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skseed._typing import Data, Matrix
from skseed.numerics.rows import repeats_a_column


def check_matrix(estimator: BaseEstimator, X: Data, *, reset: bool) -> Matrix:
    """Return `X` as finite float64, dense or CSR: enough for a product with it."""
    name = type(estimator).__name__
    if is_dask(X):
        raise TypeError(f"{name} needs these rows in memory. Call compute() on the Dask array.")
    try:
        return validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64)
    except ValueError as error:
        if not str(error).startswith("could not convert string"):
            raise
        raise ValueError(
            f"X holds text, but {name} takes numbers. Pass one string a row, such as one column of "
            "a data frame, to SeedSelector or to a pipeline that starts with text_vectorizer()."
        ) from None


def read_matrix(estimator: BaseEstimator, X: Data, *, reset: bool) -> Matrix:
    """Return `X` as finite float64: dense, or CSR with no repeated index and no stored zero.

    `X` is never changed. The result may share its memory.
    """
    return canonical(check_matrix(estimator, X, reset=reset))


def canonical(checked: Matrix, *, copy: bool = False, sort: bool = True) -> Matrix:
    """Return a dense matrix in C order, or a CSR one with distinct, non-zero entries.

    Unless `sort` is set they may stay out of order: sorting costs as much as 30 products.
    """
    if not sp.issparse(checked):
        return np.array(checked, order="C") if copy else np.ascontiguousarray(checked)
    # A new container, because SciPy notes on the object whether it is canonical.
    parts = checked.data, checked.indices, checked.indptr
    matrix = sp.csr_array(parts, shape=checked.shape, copy=copy)
    tidy = matrix.has_canonical_format or not (sort or repeats_a_column(matrix))
    if not (tidy and matrix.data.all()):
        matrix = matrix if copy else matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def is_dask(X: Data) -> bool:
    """Tell whether `X` is a Dask array, without importing Dask."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "chunks")
