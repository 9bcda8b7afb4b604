"""An exact finish for duals that are a quadratic on a box, by a primal active-set method.

    minimise  1/2 b'Kb + 1/2 sum ridge_i b_i^2 - target.b + epsilon |b|_1,   lower <= b <= upper,   sum b = 0

Each round takes the free multipliers and those that want to leave their bound, and walks to the minimum
over that face, fixing each one that meets a bound on the way. The objective never rises, so this ends, and
from a good start it takes two or three rounds. Multipliers at a bound are set to it exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from dualforms._core.types import EPS, Array, Indices
from dualforms.gram import Gram
from dualforms.post.candidate import Candidate
from dualforms.problem.box import BoxDual


class Face:
    """Newton steps on some rows, with one factor L L' of their Hessian.

    In the coordinates u = L'p the Hessian is the identity, so the step under any set of linear constraints
    is an orthogonal projection. Fixing one more row therefore costs two triangular solves.
    """

    def __init__(self, gram: Gram, dual: BoxDual, b: Array, rows: Indices, pull: Array) -> None:
        self.rows = rows
        self.lower, self.upper = dual.piece(b, rows, pull)
        # A constant added to K changes nothing where sum b = 0, and removes one direction of singularity.
        constant = float(np.median(gram.diagonal[rows])) if dual.offset else 0.0
        self.L = gram.root(rows, dual.ridge[rows], constant)
        self.moving = np.ones(len(rows), dtype=bool)
        self.basis, self.rank, self.offset = np.empty((16, len(rows))), 0, dual.offset
        if dual.offset:
            self._constrain(np.ones(len(rows)))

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

    def descend(self, x: Array, pull: Array, stop: Callable[[], bool]) -> tuple[Array, Array]:
        """Walk from x to the face's minimum. Returns that, and the step before rounding to x."""
        total, u = np.zeros(len(x)), self._solve(pull * self.moving)
        while self.moving.sum() > self.offset and not stop():
            u = self._project(u)
            p = self._solve(u, transposed=True) * self.moving
            if self.offset and p.any():
                p -= np.abs(p) * (p.sum() / np.abs(p).sum())
            ends = np.where(p > 0, self.upper, self.lower)
            room = np.divide(ends - x, p, out=np.full(len(x), np.inf), where=p != 0)
            j = int(np.argmin(room))
            t = min(float(room[j]), 1.0)
            x, total, u = np.clip(x + t * p, self.lower, self.upper), total + t * p, (1 - t) * u
            if not t < 1:
                break
            x[j], self.moving[j] = ends[j], False
            self._constrain(np.arange(len(x)) == j)
        return x, total


def finish(
    gram: Gram,
    dual: BoxDual,
    b: Array,
    g: Array | None = None,
    *,
    rounds: int = 400,
    among: Indices | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> tuple[Candidate, bool]:
    """From a feasible b with values g, the optimum to rounding, and whether that was reached.

    Given `among`, the other rows' values may be left as they are, so it must hold all that could move.
    """
    w = gram.weights(b)
    g = gram.values(w) if g is None else g
    face, last, tidied = None, math.inf, False
    for _ in range(rounds):
        pull, w0 = dual.violations(b, g)
        free, floor = dual.free(b), 256 * EPS * (dual.unit + abs(w0))
        residual = float(np.abs(pull[free]).max(initial=0))
        # What is left on a face just solved is noise, and a pull no greater than that means nothing.
        noise = 1e-10 * dual.unit if last == math.inf else max(floor, 4 * residual)
        entering = np.flatnonzero(~free & (np.abs(pull) > noise))
        if not math.isfinite(residual) or stop():
            break
        if len(entering):
            entering = entering[np.argsort(-np.abs(pull[entering]))[: 32 + free.sum() // 2]]
            face = Face(gram, dual, b, np.concatenate([np.flatnonzero(free), entering]), pull)
        elif last < math.inf and (residual <= floor or residual > last / 2):
            if tidied or not (near := _nearly_bound(gram, dual, b, free)).any():
                return Candidate(b, w if gram.explicit else None), True
            rows, tidied, face, last = np.flatnonzero(near), True, None, math.inf
            b, step = _moved_to(b, rows, _nearest_end(dual, b)[rows])
            w, g = gram.moved(w, g, b, rows, step, among)
            continue
        elif face is None and free.any():
            face = Face(gram, dual, b, np.flatnonzero(free), pull)
        last = residual if not len(entering) else max(residual, float(np.abs(pull[entering]).max()), 1e300)
        if face is not None:
            b, step = _descend(face, dual, b, pull, stop)
            w, g = gram.moved(w, g, b, face.rows, step, among)
    return Candidate(b, w if gram.explicit else None), False


def _descend(
    face: Face, dual: BoxDual, b: Array, pull: Array, stop: Callable[[], bool]
) -> tuple[Array, Array]:
    x, step = face.descend(b[face.rows], pull[face.rows], stop)
    b = _moved_to(b, face.rows, x)[0]
    if dual.offset and abs(drift := float(b.sum())) > 8 * EPS * np.abs(b).sum():
        room = np.minimum(np.minimum(x - face.lower, face.upper - x), np.abs(x))
        if room[j := int(np.argmax(room))] > abs(drift):
            b[face.rows[j]] -= drift
            step[j] -= drift
    return b, step


def _moved_to(b: Array, rows: Indices, x: Array) -> tuple[Array, Array]:
    moved = b.copy()
    moved[rows] = x
    return moved, x - b[rows]


def _nearest_end(dual: BoxDual, b: Array) -> Array:
    ends = np.array([dual.lower, dual.upper, *([0 * b] if dual.epsilon else [])])
    return np.asarray(ends[np.abs(ends - b).argmin(axis=0), np.arange(len(b))])


def _nearly_bound(gram: Gram, dual: BoxDual, b: Array, free: Array) -> Array:
    """Free rows that only rounding keeps from a bound, as when a row is on the margin with alpha = 0."""
    distance, size = np.abs(_nearest_end(dual, b) - b), np.abs(b)
    norms = np.maximum(gram.norms, gram.norms[gram.norms > 0].min(initial=gram.norms.max()))
    small = (distance <= 1e-12 * size.max()) & (distance * norms <= 1e-12 * (size * norms).max())
    return np.asarray(free & small)
