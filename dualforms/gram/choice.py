"""Whether to hold a kernel's explicit features, or its matrix."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core import routing, spectrum
from dualforms._core.resources import budget
from dualforms._core.types import Rows
from dualforms.gram import orthogonal
from dualforms.kernels import Kernel
from dualforms.kernels.base import width

# Features are built one at a time, so no more than this many are worth their digits.
MOST_FEATURES = 50_000
# With K(x, x) below this, its rounding stays far from the margin at any ordinary C.
LARGE_KERNEL = 1e5
# An eigenvalue of K below this, at a unit diagonal, has lost over half of its digits.
LEAST_EIGENVALUE = 1e-9
SAMPLE_ROWS = 200


def prefers_features(kernel: Kernel, X: Rows) -> bool:
    n = int(X.shape[0])
    d = width(X)
    if d is None or (size := kernel.n_features(d)) is None:
        return False
    if size <= d:
        return True
    if size <= max(routing.FEW_FEATURES, min(n, routing.FEATURES_PER_ROOT_OF_ROWS * math.sqrt(n))):
        return 32.0 * n * size <= budget()
    return size <= MOST_FEATURES and orthogonal.affordable(n, size) and _matrix_falls_short(kernel, X)


def _matrix_falls_short(kernel: Kernel, X: Rows) -> bool:
    """Whether K is large and, on some distinct rows, nearly singular: a few features drown the others."""
    diagonal = kernel.diagonal(X)
    if not LARGE_KERNEL < diagonal.max() < math.inf:
        return False
    # Rows with different K(x, x) are distinct, and these run from the shortest to the longest.
    rows = np.unique(diagonal, return_index=True)[1]
    rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
    scaled = spectrum.unit_diagonal(kernel.pairs(X, X).block(rows, rows))[0]
    return bool(np.linalg.eigvalsh(scaled)[0] < LEAST_EIGENVALUE)
