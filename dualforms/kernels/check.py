"""A contract test for users' own kernels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.resources import require
from dualforms._core.types import Array
from dualforms.kernels import spectrum
from dualforms.kernels.supplied import as_kernel


@dataclass(frozen=True, eq=False)
class KernelCheck:
    """What `check` found. It is true when the kernel passed on these rows.

    `witness` is a unit vector c with c'Kc = `least_eigenvalue` < 0, and `asymmetric_pair` two rows with
    K(x, z) != K(z, x). Each is None where there is no such fault.
    """

    least_eigenvalue: float
    witness: Array | None
    asymmetric_pair: tuple[int, int] | None

    def __bool__(self) -> bool:
        return self.witness is None and self.asymmetric_pair is None

    def __str__(self) -> str:
        if self.asymmetric_pair:
            return "Not a kernel: K(x, z) differs from K(z, x) on rows {} and {}.".format(
                *self.asymmetric_pair
            )
        if self.witness is not None:
            rows = ", ".join(map(str, np.argsort(-np.abs(self.witness))[:5]))
            value = f"{self.least_eigenvalue:.3g}"
            return f"Not PSD: the witness c has c'Kc = {value}. It rests most on rows {rows}."
        return f"Symmetric and PSD on these rows (least eigenvalue {self.least_eigenvalue:.3g})."


def check(kernel: Any, X: Any) -> KernelCheck:
    """Test symmetry and positive semidefiniteness on the rows X. A pass says nothing of other rows."""
    kernel = as_kernel(kernel, X)
    rows = kernel.rows(X, "X")
    require(40.0 * rows.shape[0] ** 2, f"Checking a kernel on {rows.shape[0]:,} rows", "Check a sample")
    kernel.diagonal(rows)  # refuses a precomputed matrix that is not square
    K = kernel(rows)
    pair, K = spectrum.asymmetric_pair(K), (K + K.T) / 2
    scaled, s = spectrum.unit_diagonal(K)
    values, vectors = np.linalg.eigh(scaled)
    raw_values, raw_vectors = np.linalg.eigh(K)
    if spectrum.is_psd(values):
        return KernelCheck(float(raw_values[0]), None, pair)
    # On a badly scaled matrix only the scaled eigenvector is accurate enough to show the fault.
    c = vectors[:, 0] / s if spectrum.is_psd(raw_values) else raw_vectors[:, 0]
    c = c / np.linalg.norm(c)
    return KernelCheck(float(c @ K @ c), c, pair)
