"""Validate a feature matrix, the same way for every estimator."""

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skseed._typing import Data, Matrix


def check_matrix(estimator: BaseEstimator, X: Data, *, reset: bool) -> Matrix:
    """Return `X` as finite float64, dense or CSR: enough for a product with it."""
    return validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64)


def read_matrix(estimator: BaseEstimator, X: Data, *, reset: bool, copy: bool = False) -> Matrix:
    """Return `X` as finite float64: dense, or CSR with no repeated index and no stored zero.

    `X` is never changed. The result may share its memory unless `copy` is set.
    """
    return canonical(check_matrix(estimator, X, reset=reset), copy=copy)


def canonical(checked: Matrix, *, copy: bool = False) -> Matrix:
    """Return a dense matrix in C order, or a CSR one with sorted, distinct, non-zero entries."""
    if not sp.issparse(checked):
        return np.array(checked, order="C") if copy else np.ascontiguousarray(checked)
    # A new container, because SciPy notes on the object whether it is canonical.
    parts = checked.data, checked.indices, checked.indptr
    matrix = sp.csr_array(parts, shape=checked.shape, copy=copy)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix if copy else matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def is_dask(X: Data) -> bool:
    """Tell whether `X` is a Dask array, without importing Dask."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "chunks")
