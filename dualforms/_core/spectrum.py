"""The line between rounding and a real fault in a Gram matrix."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import EPS, Array

# Wide enough for a matrix that was computed in float32.
ASYMMETRY = 1e-5
# Of the largest entry. Centring a matrix leaves its rounding in entries that cancel to nothing.
NEGLIGIBLE = 1e-12


def asymmetric_pair(K: Array) -> tuple[int, int] | None:
    """The first (i, j) at which K and its transpose differ by more than rounding."""
    root = np.sqrt(np.abs(np.diagonal(K)))
    floor = NEGLIGIBLE * np.abs(K).max()
    bad = np.abs(K - K.T) > ASYMMETRY * np.maximum(np.outer(root, root), np.abs(K)) + floor
    if not bad.any():
        return None
    i, j = np.unravel_index(np.argmax(bad), bad.shape)
    return int(i), int(j)


def unit_diagonal(K: Array) -> tuple[Array, Array]:
    """K / (s s') and s. Scaling keeps the signs of the eigenvalues, and lets small rows count."""
    s = row_scales(K)
    return K / s[:, None] / s, s


def row_scales(K: Array) -> Array:
    """The root of each diagonal entry's size or, where that is zero, of the largest entry's."""
    diagonal = np.abs(np.diagonal(K))
    if not diagonal.all():
        diagonal = np.where(diagonal > 0, diagonal, np.abs(K).max() or 1.0)
    return np.asarray(np.sqrt(diagonal))


def rounding_level(eigenvalues: Array) -> float:
    """Eigenvalues smaller than this cannot be told from zero."""
    return len(eigenvalues) * EPS * float(np.abs(eigenvalues).max())


def is_psd(eigenvalues: Array) -> bool:
    # Ten times the level, since the entries carry the rounding of whatever computed them.
    return bool(eigenvalues.min() >= -10 * rounding_level(eigenvalues))


def unit_columns(Z: Array) -> Array:
    """Each column over its largest entry, so that a rank does not depend on the features' units."""
    size = np.abs(Z).max(axis=0, initial=0)
    return np.asarray(Z / np.where(size > 0, size, 1))
