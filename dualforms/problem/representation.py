"""Which Gram a problem gets, and whether its projection is worth telling the user about."""

from __future__ import annotations

import numpy as np

from dualforms._core.resources import require
from dualforms._core.types import Array, Rows
from dualforms.errors import InputError
from dualforms.gram import FeatureGram, Gram, build
from dualforms.kernels import Kernel
from dualforms.kernels.base import width
from dualforms.penalties import Penalty


def represent(penalty: Penalty, kernel: Kernel, X: Rows, centre_on: Array | None) -> Gram:
    """No kernel matrix can stand in for the features under a penalty that depends on the coordinates."""
    if penalty.kernelised:
        return build(kernel, X, centre_on)
    d = width(X)
    size = None if d is None else kernel.n_features(d)
    if size is None:
        given = f"'{penalty}'" if isinstance(penalty, str) else repr(penalty)
        raise InputError(
            f"penalty={given} needs explicit features, and the kernel {kernel} has none. "
            "Use kernels.Linear() or kernels.Polynomial(), or penalty='l2'."
        )
    if size != d:
        what = f"Holding {size:,} features of {X.shape[0]:,} rows"
        require(32.0 * X.shape[0] * size, what, "Use a lower degree or fewer columns")
    with np.errstate(over="ignore", invalid="ignore"):
        return FeatureGram(kernel, X, centre_on, narrow=True)


def really_indefinite(raw: Gram, unprojected: Gram) -> bool:
    """A matrix from other software carries its rounding, perhaps float32's. That is repaired quietly."""
    if unprojected.psd:
        return False
    K = raw.matrix
    with np.errstate(over="ignore"):
        single = np.array_equal(K, K.astype(np.float32))
    # Each entry is held to its own row's scale, so that a large row cannot hide a fault among small ones.
    sizes = np.sqrt(np.abs(np.diagonal(K)))
    change = np.abs(unprojected.projection().matrix - K)
    return bool(
        (change > (1e-5 if single else 1e-8) * np.outer(sizes, sizes) + 1e-14 * sizes.max() ** 2).any()
    )
