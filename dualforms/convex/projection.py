"""A Gram matrix that a user hands in, as a factor of its PSD projection."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from dualforms._core import spectrum
from dualforms._core.inputs import dense, matrix
from dualforms._core.types import Array
from dualforms.errors import IndefiniteKernelError, IndefiniteKernelWarning, InputError


def evaluated(kernel: Any, rows: Any) -> Any:
    """The matrix of a kernel, or of a function of two sets of rows."""
    try:
        return kernel(rows.copy(), rows.copy())
    except (TypeError, ValueError) as error:
        raise InputError(
            f"K failed on two sets of rows: {error}.",
            remedy="Wrap a function of two single rows in kernels.Function(f, pairwise=True).",
        ) from error


def factored(K: Any, n: int, indefinite: str) -> tuple[Array, Array | None, tuple[str, ...]]:
    """L with L L' the projection. If that changed K, also the eigenvectors that were kept, and a note."""
    K = dense(matrix(K, "K"))
    if K.shape != (n, n):
        raise InputError(f"K has shape {K.shape}. Pass the {n} x {n} Gram matrix of the problem's rows.")
    if (pair := spectrum.asymmetric_pair(K)) is not None:
        i, j = pair
        raise InputError(f"K is not symmetric: K[{i}, {j}] is {K[i, j]:g} and K[{j}, {i}] is {K[j, i]:g}.")
    K = (K + K.T) / 2
    scaled, scale = spectrum.unit_diagonal(K)
    values, vectors = np.linalg.eigh(scaled)
    if spectrum.is_psd(values):
        kept = values > spectrum.rounding_level(values)
        return scale[:, None] * vectors[:, kept] * np.sqrt(values[kept]), None, ()
    values, vectors = np.linalg.eigh(K)
    kept = values > spectrum.rounding_level(values)
    change = np.linalg.norm(values[~kept]) / np.linalg.norm(values)
    found = f"The Gram matrix is indefinite: its least eigenvalue is {values[0]:.3g}"
    if indefinite == "raise":
        raise IndefiniteKernelError(
            f"{found}.", remedy="Pass a PSD matrix, or indefinite='warn' to project it."
        )
    note = f"{found}. Its PSD projection is used, which changes it by {change:.2%}."
    if indefinite == "warn":
        warnings.warn(note, IndefiniteKernelWarning, stacklevel=3)
    return vectors[:, kept] * np.sqrt(values[kept]), vectors[:, kept], (note,)
