"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A validated two-dimensional NumPy array or SciPy CSR matrix. SciPy ships no types.
Matrix: TypeAlias = Any
#: Rows as users pass them: a matrix, a data frame, or a sequence of documents.
Data: TypeAlias = Any
#: A number in compiled code, where NumPy's fixed-width types and Python's mix freely.
Scalar: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | None
