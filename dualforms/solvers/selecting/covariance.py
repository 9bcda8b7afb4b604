"""Least squares on many dense rows: coordinate descent on Z'WZ, whose sweeps do not touch the data.

The matrix is formed in single precision, at half the cost. It only steers: each round starts from the true
gradient, and so mends the error of the one before.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.double import CACHED_ENTRIES
from dualforms._core.types import Array, Indices
from dualforms.penalties import Penalty

# More sweeps than this in one round mean that the features are too alike for descent.
MOST_SWEEPS = 400
# A round is asked for no more than this share of the violation, which is about single precision's reach.
FINEST = 1e-6


class Covariance:
    def __init__(self, Phi: Array, W: Array, offset: bool) -> None:
        self.Phi = Phi
        self.scale = float(W.max())
        self.root = np.sqrt(W / self.scale).astype(np.float32)
        self.inverse_total = 1 / float(W.sum() / self.scale) if offset else 0.0
        self.blocks: list[Array] = []
        self.sums = np.zeros(0)
        self.H = np.zeros((0, 0))

    def extend(self, index: Indices) -> None:
        """Take in the features that have joined the working set."""
        old = len(self.H)
        if not len(new := index[old:]):
            return
        block = np.empty((len(self.Phi), len(new)), dtype=np.float32)
        step = max(1, CACHED_ENTRIES // len(new))
        for start in range(0, len(block), step):
            block[start : start + step] = self.Phi[start : start + step].take(new, axis=1)
        if (self.root != 1).any():
            block *= self.root[:, None]
        self.blocks.append(block)
        self.sums = np.append(self.sums, self.root @ block)
        products = np.vstack([other.T @ block for other in self.blocks])
        # With the best offset, only each feature's distance from its weighted mean counts.
        added = self.scale * (products - self.inverse_total * np.outer(self.sums, self.sums[old:]))
        self.H = np.block([[self.H, added[:old]], [added.T]])

    def minimum(self, penalty: Penalty, w: Array, v: Array, goal: float) -> Array | None:
        """The weights that bring stationarity within `goal`, given v = Z'b at w. None if that is slow."""
        from dualforms.solvers.selecting._descent_native import covariance_sweep

        w = w.copy()
        D = penalty.curvature(w)
        descent = v - penalty.smooth_slope(w)
        for _ in range(MOST_SWEEPS):
            if covariance_sweep(self.H, D, descent, w, penalty.kink) <= goal:
                return w
        return None
