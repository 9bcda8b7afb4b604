"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.intp]
# Input rows as a kernel holds them: a float matrix, a CSR array, or an object array of sequences.
Rows: TypeAlias = Any
# A dense or a sparse matrix.
Matrix: TypeAlias = Any
# A cvxpy expression. cvxpy loads on first use, so its classes cannot be named at import.
Expression: TypeAlias = Any

EPS = float(np.finfo(np.float64).eps)
