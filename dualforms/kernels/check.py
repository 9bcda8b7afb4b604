"""A contract test for users' own kernels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core import spectrum
from dualforms._core.description import Description, Notes
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.resources import require
from dualforms._core.types import Array
from dualforms.kernels.supplied import as_kernel

_WITNESS_ROWS_NAMED = 5


@dataclass(frozen=True, eq=False)
class KernelCheck(Displayable):
    """What `check` found. It is true when the kernel passed on these rows.

    Attributes
    ----------
    least_eigenvalue : float
        That of the symmetrised Gram matrix.
    witness : ndarray or None
        A unit vector c with c'Kc = `least_eigenvalue` < 0, if the matrix is not PSD.
    asymmetric_pair : tuple of int or None
        Two rows with K(x, z) != K(z, x), if there are any.

    Examples
    --------
    >>> from dualforms import kernels
    >>> result = kernels.check(kernels.Precomputed(), [[1, 2], [2, 1]])
    >>> print(result.verdict, round(result.least_eigenvalue, 6))
    failed -1.0
    """

    least_eigenvalue: float
    witness: Array | None
    asymmetric_pair: tuple[int, int] | None

    def __bool__(self) -> bool:
        return self.witness is None and self.asymmetric_pair is None

    @property
    def verdict(self) -> str:
        """Either "passed" or "failed"."""
        return "passed" if self else "failed"

    @property
    def notes(self) -> tuple[str, ...]:
        """The fault in words, if there is one."""
        if self.asymmetric_pair:
            i, j = self.asymmetric_pair
            return (f"Not a kernel: K(x, z) differs from K(z, x) on rows {i} and {j}.",)
        if self.witness is not None:
            rows = ", ".join(map(str, np.argsort(-np.abs(self.witness))[:_WITNESS_ROWS_NAMED]))
            value = f"{self.least_eigenvalue:.3g}"
            return (f"Not PSD: the witness c has c'Kc = {value}. It rests most on rows {rows}.",)
        return ()

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> from dualforms import kernels
        >>> kernels.check(kernels.RBF(), [[0], [1]]).to_dict()["verdict"]
        'passed'
        """
        return record(self, "least_eigenvalue", "witness", "asymmetric_pair")

    def _describe(self) -> Description:
        passed = f"Symmetric and PSD on these rows (least eigenvalue {self.least_eigenvalue:.3g})."
        return Description("Kernel check", [Notes(self.notes or [passed])])


def check(kernel: Any, X: Any) -> KernelCheck:
    """Test a kernel for symmetry and positive semidefiniteness.

    Parameters
    ----------
    kernel : Kernel or callable
        The kernel to test.
    X : array-like, sparse matrix or list of sequences
        The rows to test it on. A pass says nothing of other rows.

    Returns
    -------
    KernelCheck
        True if it passed, and otherwise with the evidence.

    Examples
    --------
    >>> from dualforms import kernels
    >>> bool(kernels.check(kernels.RBF(), [[0], [1], [2]]))
    True
    """
    kernel = as_kernel(kernel, X)
    rows = kernel.rows(X, "X")
    require(40.0 * rows.shape[0] ** 2, f"Checking a kernel on {rows.shape[0]:,} rows", "Check a sample")
    kernel.diagonal(rows)  # refuses a precomputed matrix that is not square
    K = kernel(rows)
    pair = spectrum.asymmetric_pair(K)
    K = (K + K.T) / 2
    scaled, s = spectrum.unit_diagonal(K)
    values, vectors = np.linalg.eigh(scaled)
    raw_values, raw_vectors = np.linalg.eigh(K)
    if spectrum.is_psd(values):
        return KernelCheck(float(raw_values[0]), None, pair)
    # On a badly scaled matrix only the scaled eigenvector is accurate enough to show the fault.
    c = vectors[:, 0] / s if spectrum.is_psd(raw_values) else raw_vectors[:, 0]
    c = c / np.linalg.norm(c)
    return KernelCheck(float(c @ K @ c), c, pair)
