"""Prove that a Gram matrix makes the problem convex. Without that, weak duality bounds nothing."""

from __future__ import annotations

from dualforms._core.balls import precision
from dualforms._core.resources import require
from dualforms._core.semidefinite import FIRST_BITS, is_psd, on_zero_sums
from dualforms._core.types import Indices
from dualforms.exact.proving.kernels import BallGram

# Enough for products of several floats to keep every bit. A ball takes only the room that it needs.
EXACT_BITS = 2**16
# The test holds several matrices of balls and of integers at once.
BYTES_PER_ENTRY = 600.0


def is_convex(gram: BallGram, rows: Indices, balanced: bool) -> bool | None:
    """Whether b'Kb >= 0 for every b on these rows or, if `balanced`, for every such b that sums to zero.

    None if that can be neither proved nor refuted.
    """
    if gram.known_psd:
        return True
    # Sums, products (by Schur's theorem) and scalings of PSD matrices are PSD.
    if gram.parts and all(is_convex(part, rows, balanced and gram.additive) for part in gram.parts):
        return True
    require(BYTES_PER_ENTRY * len(rows) ** 2, f"Proving a matrix of {len(rows):,} rows PSD", "Use fewer rows")
    with precision(EXACT_BITS if gram.rational else FIRST_BITS):
        K = gram.block(rows, rows)
        return is_psd(on_zero_sums(K) if balanced else K)
