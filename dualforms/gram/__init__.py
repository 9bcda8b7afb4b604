"""The inner products of the training rows, held as explicit features or as a kernel matrix."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array, Rows
from dualforms.gram.base import Gram, GramRecord, Measured
from dualforms.gram.choice import prefers_features
from dualforms.gram.features import FeatureGram
from dualforms.gram.matrix import KernelGram
from dualforms.kernels import Kernel

__all__ = ["FeatureGram", "Gram", "GramRecord", "KernelGram", "Measured", "build"]


def build(kernel: Kernel, X: Rows, centre_on: Array | None) -> Gram:
    """Explicit features keep twice the digits of K. Use them where they are cheap, or where K falls short."""
    with np.errstate(over="ignore", invalid="ignore"):
        if prefers_features(kernel, X):
            return FeatureGram(kernel, X, centre_on, narrow=True)
    return KernelGram(kernel, X)
