"""Tell where methods for dense rows start to beat those for sparse ones."""

import numpy as np
import scipy.sparse as sp

from skseed._typing import Matrix


def is_full(X: Matrix) -> bool:
    """Tell whether more than a tenth of the entries are non-zero, however they are stored."""
    filled = X.nnz if sp.issparse(X) else np.count_nonzero(X)
    return 10 * filled > X.shape[0] * X.shape[1]
