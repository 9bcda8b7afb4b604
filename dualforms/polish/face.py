"""The minimum of a box dual over one face: some rows move, and the others stay where they are."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.order import median
from dualforms._core.types import Array, Indices
from dualforms.problem.box import BoxDual
from dualforms.problem.grouped import Products

# Room for this many constraints at first. It doubles when full.
FIRST_CAPACITY = 16


class Face:
    """Newton steps on some rows, with one factor L L' of their Hessian.

    In the coordinates u = L'p the Hessian is the identity, so the step under any set of linear constraints
    is an orthogonal projection. Fixing one more row therefore costs two triangular solves.
    """

    def __init__(self, gram: Products, dual: BoxDual, b: Array, rows: Indices, violations: Array) -> None:
        self.rows = rows
        self.groups = [members[rows] for members, _ in dual.groups() if members[rows].any()]
        self.lower, self.upper = dual.piece(b, rows, violations)
        # A constant added to K changes no step that keeps sum b, and removes one direction of singularity.
        constant = median(gram.diagonal[rows]) if dual.offset else 0.0
        self.L = gram.root(rows, dual.ridge[rows], constant)
        self.moving = np.ones(len(rows), dtype=bool)
        # The first `rank` rows are an orthonormal basis of the constraints' normals, in terms of u.
        self.basis = np.empty((FIRST_CAPACITY, len(rows)))
        self.rank = 0
        for members in self.groups:
            self._constrain(members)

    def descend(self, x: Array, violations: Array, stop: Callable[[], bool]) -> tuple[Array, Array]:
        """Walk from x to the face's minimum. Returns that, and the step before rounding to x."""
        total = np.zeros(len(x))
        u = self._solve(violations * self.moving)
        while self.moving.sum() > len(self.groups) and not stop():
            u = self._project(u)
            step = self._step(u)
            ends = np.where(step > 0, self.upper, self.lower)
            lengths = np.divide(ends - x, step, out=np.full(len(x), np.inf), where=step != 0)
            blocking = int(np.argmin(lengths))
            t = min(float(lengths[blocking]), 1.0)
            x = np.clip(x + t * step, self.lower, self.upper)
            total = total + t * step
            if not t < 1:
                break
            u = (1 - t) * u
            x[blocking] = ends[blocking]
            self.moving[blocking] = False
            self._constrain(np.arange(len(x)) == blocking)
        return x, total

    def _step(self, u: Array) -> Array:
        """The step for a projected u, made to meet the constraints to the last digit."""
        step = self._solve(u, transposed=True) * self.moving
        for members in self.groups:
            sizes = np.abs(step) * members
            if sizes.any():
                step -= sizes * (step[members].sum() / sizes.sum())
        return step

    def _solve(self, x: Array, transposed: bool = False) -> Array:
        from scipy.linalg.blas import dtrsv

        return np.asarray(dtrsv(self.L, x, lower=1, trans=int(transposed)))

    def _project(self, u: Array) -> Array:
        Q = self.basis[: self.rank]
        u = u - (Q @ u) @ Q
        return np.asarray(u - (Q @ u) @ Q)  # twice, because once leaves eps times what was removed

    def _constrain(self, normal: Array) -> None:
        q = self._project(self._solve(normal))
        if self.rank == len(self.basis):
            self.basis = np.vstack([self.basis, np.empty_like(self.basis)])
        self.basis[self.rank] = q / (np.linalg.norm(q) or 1.0)
        self.rank += 1
