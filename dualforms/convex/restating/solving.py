"""Clarabel on a model's blocks. It only proposes: whatever it returns is measured without it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from dualforms._core.types import Array, Matrix
from dualforms.convex.restating.affine import joined, peaks, picking, scaled, stacked
from dualforms.convex.restating.cones import Block

# Tight settings come first, since a residual counts against the bound. Clarabel's own are the sturdier.
_TIGHT = {
    "tol_gap_abs": 1e-12,
    "tol_gap_rel": 1e-12,
    "tol_feas": 1e-12,
    "tol_infeas_abs": 1e-14,
    "tol_infeas_rel": 1e-14,
    "reduced_tol_gap_abs": 1e-8,
    "reduced_tol_gap_rel": 1e-8,
    "reduced_tol_feas": 1e-8,
    "static_regularization_constant": 1e-12,
    "max_step_fraction": 0.9,
}
_OUTCOMES = {"Solved": "solved", "PrimalInfeasible": "infeasible", "DualInfeasible": "unbounded"}


class Found(NamedTuple):
    """`status` is "solved", "infeasible", "unbounded" (`step` is then a ray) or "failed"."""

    status: str
    step: Array
    y: Array

    @property
    def solved(self) -> bool:
        return self.status == "solved"


class ConeProgram(NamedTuple):
    """Minimise cost'step + step'Q step / 2, with s + J step in each block's cones.

    `length` is the unit of each entry of the step, where zero fixes it, and `unit` is the objective's.
    `box` bounds the size of the leading entries.
    """

    cost: Array
    s: Array
    J: Matrix
    blocks: Sequence[Block]
    length: Array
    unit: float = 1.0
    Q: Matrix | None = None
    box: Array | None = None

    def solve(self) -> Found:
        to_rows = self._rows()
        A = scaled(to_rows @ self.J, columns=self.length)
        b = to_rows @ self.s
        cones = [cone for block in self.blocks for cone in _cones(block)]
        q = self.cost * self.length / self.unit
        Q = sparse.csr_array((q.size, q.size)) if self.Q is None else sparse.csr_array(self.Q)
        Q = scaled(Q, self.length / self.unit, self.length)
        if self.box is not None:
            edges = picking(np.arange(self.box.size), q.size, self.length[: self.box.size] / self.box)
            A = stacked([A, edges, -edges], q.size)
            b = np.append(b, np.ones(2 * self.box.size))
            cones.append(clarabel.NonnegativeConeT(2 * self.box.size))
        used = np.flatnonzero(np.bincount(A.indices, np.abs(A.data), q.size) + np.abs(q) + Q.diagonal())
        step = np.zeros(q.size)
        if not used.size or not all(np.isfinite(part).all() for part in (A.data, b, q, Q.data)):
            return Found("failed" if used.size else "solved", step, np.zeros(self.s.size))
        P = sparse.triu(Q[used][:, used], format="csc") if Q.nnz else sparse.csc_array((used.size,) * 2)
        status, step[used], y = _run(P, q[used], -A[:, used].tocsc(), b, cones)
        return Found(status, step * self.length, self.unit * (to_rows.T @ y[: to_rows.shape[0]]))

    def _rows(self) -> Matrix:
        """Picks the blocks' rows in Clarabel's order, and scales each cone so that a far one is harmless."""
        sizes = np.maximum(peaks(self.J, self.length), np.abs(self.s))
        rows = []
        weights = []
        for block in self.blocks:
            size = sizes[block.rows].max(axis=1, keepdims=True)
            weight = np.broadcast_to(1 / np.where(size > 0, size, 1), block.rows.shape).ravel()
            own = block.rows.ravel()
            if block.kind == "psd":  # the upper triangle, with the mean of each entry and its mirror
                j, i = np.tril_indices(math.isqrt(own.size))
                square = own.reshape(math.isqrt(own.size), -1)
                rows.append(np.column_stack([square[i, j], square[j, i]]))
                weights.append(weight[0] * np.where(i == j, 1, np.sqrt(2)))
            else:
                rows.append(np.column_stack([own, own]))
                weights.append(weight)
        pairs = np.vstack([np.zeros((0, 2), np.intp), *rows])
        halves = np.repeat(joined(weights) / 2, 2)
        return sparse.csr_array(
            (halves, pairs.ravel(), np.arange(0, pairs.size + 1, 2)), (len(pairs), self.s.size)
        )


def _cones(block: Block) -> list[Any]:
    count, size = block.rows.shape
    match block.kind:
        case "<=":
            return [clarabel.NonnegativeConeT(count)]
        case "==":
            return [clarabel.ZeroConeT(count)]
        case "psd":
            return [clarabel.PSDTriangleConeT(math.isqrt(size))]
        case "soc":
            return [clarabel.SecondOrderConeT(size)] * count
        case "exp":
            return [clarabel.ExponentialConeT()] * count
    if size == 3:
        return [clarabel.PowerConeT(powers[0]) for powers in block.powers]
    # Clarabel demands that the exponents sum to 1 to the last digit.
    return [clarabel.GenPowerConeT([*powers[:-1], 1 - sum(powers[:-1])], 1) for powers in block.powers]


def _run(P: Matrix, q: Array, A: Matrix, b: Array, cones: list[Any]) -> tuple[str, Array, Array]:
    for options in (_TIGHT, {}):
        settings = clarabel.DefaultSettings()
        for name, value in {"verbose": False, "chordal_decomposition_enable": False, **options}.items():
            setattr(settings, name, value)
        try:
            solution = clarabel.DefaultSolver(P, q, A, b, cones, settings).solve()
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # how a numerical failure in Rust arrives
                raise
            continue
        status = _OUTCOMES.get(str(solution.status).removeprefix("Almost"), "failed")
        if status == "solved" or not options:
            return status, np.nan_to_num(solution.x), np.nan_to_num(solution.z)
    return "failed", np.zeros(q.size), np.zeros(b.size)
