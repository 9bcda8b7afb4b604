"""Coordinate descent on a `Quadratic` whose rows have no bounds. It needs no square matrix."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.types import EPS, Array
from dualforms.solvers.selecting.quadratic import Point, Quadratic

# Between sweeps over the whole working set, this many visit only the weights that are not zero.
SHORT_SWEEPS = 4


class Descent:
    """b is the model's multipliers at the present w and its best offset."""

    def __init__(self, model: Quadratic, w: Array, f: Array) -> None:
        from dualforms.solvers.selecting._descent_native import moments

        self.model = model
        rows = model.rows
        self.w = w.copy()
        self.W = np.bincount(rows.entry, 1 / rows.ridge, model.n).astype(float)
        self.b = np.bincount(rows.entry, (rows.target - f[rows.entry]) / rows.ridge, model.n).astype(float)
        total = self.W.sum()
        self.inverse_total = 1 / total if model.offset and total else 0.0
        self._balance()
        Zt = model.Zt
        if is_sparse(Zt):
            self.features = (Zt.data, Zt.indptr.astype(np.intp), Zt.indices.astype(np.uintp))
        else:
            self.features = (Zt.ravel(), model.n * np.arange(len(w) + 1), np.zeros(0, dtype=np.uintp))
        first = np.empty(len(w))
        second = np.empty(len(w))
        moments(*self.features, self.W, first, second)
        means = first * self.inverse_total
        # Too large a curvature only shortens the step, so it is kept above its own rounding.
        curvature = np.maximum(second - first * means, np.sqrt(EPS) * second)
        self.constants = np.column_stack([first, means, curvature, model.D, model.q])
        self.movable = np.flatnonzero(curvature + model.D > 0)

    def _balance(self) -> None:
        self.b -= self.b.sum() * self.inverse_total * self.W

    def run(self, goal: float, sweeps: float, stop: Callable[[], bool]) -> bool:
        """Whether stationarity came within `goal`, or within its rounding, in about so many sweeps."""
        done = 0
        while done < sweeps and not stop():
            allowed = goal + EPS * self.model.lengths * np.linalg.norm(self.b)
            done += 1
            if (self._sweep(self.movable) <= allowed).all():
                return True
            for _ in range(SHORT_SWEEPS):
                done += 1
                if (self._sweep(self.movable[self.w[self.movable] != 0]) <= allowed).all():
                    break
        return False

    def _sweep(self, order: Array) -> Array:
        from dualforms.solvers.selecting._descent_native import sweep

        changes = np.zeros(len(self.w))
        sweep(*self.features, self.W, self.b, self.w, order, self.constants, self.model.kink, changes)
        self._balance()
        return changes

    def point(self, start: Point) -> Point:
        """The present point. Its offset is the model's best, or that of `start` where any would do."""
        rows = self.model.rows
        weighted_targets = float(rows.target @ (1 / rows.ridge))
        w0 = (weighted_targets - float(self.constants[:, 0] @ self.w)) * self.inverse_total
        return Point(self.w.copy(), w0 if self.inverse_total else start.w0, self.b.copy())
