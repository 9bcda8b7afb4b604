"""The inner products of the training rows, held as explicit features or as a kernel matrix."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.resources import budget
from dualforms._core.types import Array, Rows
from dualforms.gram.base import Gram, GramRecord, Measured
from dualforms.gram.features import FeatureGram
from dualforms.gram.matrix import KernelGram
from dualforms.kernels import Kernel
from dualforms.kernels.base import width

__all__ = ["FeatureGram", "Gram", "GramRecord", "KernelGram", "Measured", "build"]


def build(kernel: Kernel, X: Rows, centre_on: Array | None) -> Gram:
    """Explicit features where they are no dearer than the matrix, since they keep twice the digits."""
    n, d = X.shape[0], width(X)
    size = None if d is None else kernel.n_features(d)
    if size is not None and d is not None:
        affordable = size <= max(500, min(n, 8 * math.sqrt(n))) and 32.0 * n * size <= budget()
        if size <= d or affordable:
            with np.errstate(over="ignore", invalid="ignore"):
                return FeatureGram(kernel, X, centre_on)
    return KernelGram(kernel, X)
