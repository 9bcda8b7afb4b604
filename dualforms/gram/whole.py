"""The whole kernel matrix, exactly symmetric and by NumPy alone, and whether it is PSD."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dualforms._core import routing, spectrum
from dualforms._core.blas import serial_blas, wide_blas
from dualforms._core.resources import in_parallel
from dualforms._core.types import EPS, Array
from dualforms.errors import InputError
from dualforms.gram.base import cholesky
from dualforms.kernels import Precomputed
from dualforms.kernels.base import Pairs

# The side of a tile. Its temporaries stay in the processor's cache, and BLAS still runs at full speed.
TILE = 192
# The shifts, in n eps at a unit diagonal, with which a singular matrix is factored. `spectrum.is_psd` allows
# the last to every matrix.
SHIFTS = (1, 10)


def symmetric_matrix(pairs: Pairs) -> Array:
    """K between a set of rows and itself."""
    if pairs.symmetric:
        return _mirrored(pairs)
    kernel = pairs.kernel
    if type(kernel) is not Precomputed:
        K = pairs.block()
        return _averaged(K, K, checked=not kernel.psd)
    X: Array = pairs.A
    if all(np.array_equal(X[i, j], X[j, i].T) for i, j in _tiles(len(X))):
        return X
    return _averaged(X, np.empty(X.shape), checked=True)


def _tiles(n: int) -> Iterator[tuple[slice, slice]]:
    """Those on and below the diagonal."""
    for i in range(0, n, TILE):
        for j in range(0, i + 1, TILE):
            yield slice(i, i + TILE), slice(j, j + TILE)


def _mirrored(pairs: Pairs) -> Array:
    n = pairs.A.shape[0]
    K = np.empty((n, n))

    def fill(start: int, stop: int) -> None:
        own = slice(start, stop)
        tile = pairs.tile(own, own)
        K[own, own] = tile / 2 + tile.T / 2
        for first in range(0, start, 4 * TILE):
            others = slice(first, min(first + 4 * TILE, start))
            K[others, own] = tile = pairs.tile(others, own)
            K[own, others] = tile.T

    if n <= 2 * TILE:  # too little to share among threads
        for start in range(0, n, TILE // 2):
            fill(start, min(start + TILE // 2, n))
        return K
    with serial_blas():
        in_parallel(fill, n, TILE)
    return K


def _averaged(K: Array, out: Array, checked: bool) -> Array:
    """(K + K') / 2 in `out`, which may be K. If `checked`, the two may differ only by rounding."""
    root = np.sqrt(np.abs(np.diagonal(K)))
    doubted: list[tuple[slice, slice]] = []

    def average(i: slice, j: slice, checked: bool) -> None:
        lower = K[i, j] * 0.5
        upper = K[j, i].T * 0.5
        plainly_rounding = spectrum.ASYMMETRY / 2 * root[i].min() * root[j].min()
        if checked and np.abs(lower - upper).max() > plainly_rounding:
            doubted.append((i, j))
            return
        lower += upper
        out[i, j] = lower
        out[j, i] = lower.T

    tiles = list(_tiles(len(K)))
    in_parallel(lambda k, _: average(*tiles[k], checked), len(tiles), 1)
    if doubted:
        _require_symmetric(K)
    for i, j in doubted:
        average(i, j, checked=False)
    return out


def _require_symmetric(K: Array) -> None:
    if pair := spectrum.asymmetric_pair(K):
        i, j = pair
        raise InputError(
            f"The Gram matrix from X and kernel is not symmetric: row {i}, column {j} is {K[i, j]:g}, "
            f"but row {j}, column {i} is {K[j, i]:g}. Fix the kernel, or pass (K + K.T) / 2."
        )


def negativity(K: Array, quickly: bool = False) -> float | None:
    """How far below zero the unit-diagonal matrix's spectrum goes; None if that is beyond rounding.

    A Cholesky factor of the shifted matrix says so ten times sooner than the eigenvalues do. `quickly`, a
    large matrix that has no such factor gives None too.
    """
    n = len(K)
    shifts = [-1] if n <= routing.DEFINITE_ROWS else []
    if n > routing.EIGENVALUE_ROWS:
        shifts += SHIFTS
    for shift in shifts:
        if _has_factor(K, shift * n * EPS):
            return max(shift, 0) * n * EPS
    if quickly and n > routing.EIGENVALUE_ROWS:
        return None
    values = np.linalg.eigvalsh(spectrum.unit_diagonal(K)[0])
    return max(0.0, -float(values[0])) if spectrum.is_psd(values) else None


def _has_factor(K: Array, shift: float) -> bool:
    """Whether K at a unit diagonal, plus `shift` times the identity, has a Cholesky factor."""
    n = len(K)
    scale = spectrum.row_scales(K)
    H = np.zeros((n, n))

    def fill(start: int, stop: int) -> None:
        """Only the triangle that is read."""
        with np.errstate(over="ignore", invalid="ignore"):
            np.divide(
                K[start:stop, start:], scale[start:stop, None] * scale[start:], out=H[start:stop, start:]
            )

    in_parallel(fill, n, TILE // 4 if n > routing.SERIAL_ROWS else n)
    H[np.diag_indices(n)] += shift
    with wide_blas(n), np.errstate(over="ignore", invalid="ignore"):
        # Some builds of LAPACK take a pivot that is not a number for a positive one.
        return cholesky(H.T) and bool(np.isfinite(np.diagonal(H)).all())
