"""A contract test for users' own kernels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dualforms._core import spectrum
from dualforms._core.description import Description, Notes
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.resources import require
from dualforms._core.types import Array
from dualforms.kernels._counterexample import search
from dualforms.kernels.supplied import as_kernel

_WITNESS_ROWS_NAMED = 5
# A counterexample up to this size is printed whole.
_MOST_POINTS_SHOWN = 8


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
    points : list or None
        The counterexample that a search found: the rows to which the fields above refer.
    searched : int
        How many sets of rows were searched, or 0 if you gave the rows. After a search that found nothing,
        `least_eigenvalue` is that of the first set.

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
    points: list[Any] | None = None
    searched: int = 0

    def __bool__(self) -> bool:
        return self.witness is None and self.asymmetric_pair is None

    @property
    def verdict(self) -> str:
        """Either "passed" or "failed"."""
        return "passed" if self else "failed"

    @property
    def notes(self) -> tuple[str, ...]:
        """The fault in words, if there is one."""
        if self.points is not None:
            return (self._counterexample(self.points),)
        if self.asymmetric_pair:
            i, j = self.asymmetric_pair
            return (f"Not a kernel: K(x, z) differs from K(z, x) on rows {i} and {j}.",)
        if self.witness is not None:
            rows = ", ".join(map(str, np.argsort(-np.abs(self.witness))[:_WITNESS_ROWS_NAMED]))
            value = f"{self.least_eigenvalue:.3g}"
            return (f"Not PSD: the witness c has c'Kc = {value}. It rests most on rows {rows}.",)
        return ()

    def _counterexample(self, points: list[Any]) -> str:
        shown = [repr(row) if isinstance(row, str) else _vector(row) for row in points]
        if self.witness is None or self.asymmetric_pair:
            return f"Not a kernel: K(x, z) differs from K(z, x) at x = {shown[0]} and z = {shown[1]}."
        value = f"{self.least_eigenvalue:.3g}"
        if len(points) == 1:
            return f"Not PSD: K(x, x) = {value} at x = {shown[0]}."
        if len(points) > _MOST_POINTS_SHOWN:
            return f"Not PSD on the {len(points)} rows in `points`: the witness c has c'Kc = {value}."
        witness = _vector(self.witness.round(3))
        return f"Not PSD on the rows {', '.join(shown)}: the witness c = {witness} has c'Kc = {value}."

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
        return record(self, "least_eigenvalue", "witness", "asymmetric_pair", "points", "searched")

    def _describe(self) -> Description:
        passed = f"Symmetric and PSD on these rows (least eigenvalue {self.least_eigenvalue:.3g})."
        if self.searched:
            passed = f"No counterexample in {self.searched} sets of rows. That does not prove it a kernel."
        return Description("Kernel check", [Notes(self.notes or [passed])])


def _vector(entries: Any) -> str:
    return f"[{', '.join(f'{entry + 0.0:g}' for entry in entries)}]"


def check(kernel: Any, X: Any = None) -> KernelCheck:
    """Test a kernel for symmetry and positive semidefiniteness.

    Parameters
    ----------
    kernel : Kernel or callable
        The kernel to test.
    X : array-like, sparse matrix or list of sequences, optional
        The rows to test it on. A pass says nothing of other rows. By default, grids of numbers (or short
        strings, if it takes no numbers) are searched for a counterexample of few rows.

    Returns
    -------
    KernelCheck
        True if it passed, and otherwise with the evidence.

    Examples
    --------
    >>> from dualforms import kernels
    >>> bool(kernels.check(kernels.RBF(), [[0], [1], [2]]))
    True
    >>> kernels.check(lambda x, z: max(x[0], z[0])).points
    [[1.0], [2.0]]
    """
    if X is None:
        found = search(kernel)
        result = check(kernel, found.rows)
        if found.failed and not result:
            return replace(result, points=found.rows, searched=found.sets)
        # The search allows for more rounding than a test on given rows, and its word stands.
        return KernelCheck(result.least_eigenvalue, None, None, searched=found.sets)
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
    c *= np.sign(c[np.argmax(np.abs(c) > np.abs(c).max() / 100)])  # LAPACK may give either sign
    return KernelCheck(float(c @ K @ c), c, pair)
