"""The set of all optima: in fractions wherever they can be had, and otherwise in floats with an error."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.rational import rational, rationals
from dualforms._core.types import EPS, Array
from dualforms._core.verdict import Verdict
from dualforms.errors import InputError, NotSeparableError
from dualforms.exact.optima import ZERO, Optima, Row, box_rows
from dualforms.exact.polytope import End
from dualforms.exact.rational_dual import rational_gram
from dualforms.exact.vector import Ratios
from dualforms.kernels import Linear
from dualforms.losses.base import typical
from dualforms.penalties import ElasticNet
from dualforms.post.local import slopes, suited
from dualforms.post.solution import Solution
from dualforms.problem import Problem
from dualforms.solving import solve_quietly
from dualforms.verifying.marking.faults import suiting

# The fractions of a problem that can be worked by hand have denominators below this.
_SHORT = 10**6
# In floats, a row this many units from a kink is on it, and two sums this near each other are equal.
_TIED = 1e-10
# Across that distance a curved loss moves b by far less than this share of an ordinary multiplier.
_JUMP = 1e-6
# The error is a first-order estimate, and is taken this many times over.
_SAFETY = 100


def all_optima(problem: Problem) -> Optima | None:
    """None if not even one optimum is certified."""
    solution = solve_quietly(problem)
    with contextlib.suppress(InputError, NotSeparableError):
        return solution.exact()._optima
    if solution.verdict != Verdict.OPTIMAL:
        return None
    matrix = _matrix(problem)
    return _guessed(solution, matrix) or _in_floats(solution, matrix)


def _matrix(problem: Problem) -> tuple[Ratios, bool]:
    """K or the features, and whether it is exact."""
    if not problem.penalty.kernelised:
        features = rationals(dense(problem.kernel.features(problem.X)))
        return Ratios.of(features), type(problem.kernel) is Linear
    with contextlib.suppress(InputError):
        return rational_gram(problem), True
    return Ratios.of(_fractions(dense(problem.kernel.matrix(problem.X, problem.X)))), False


def _fractions(values: Array) -> Array:
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(values))


def _weights(solution: Solution) -> Array:
    """Those that are variables in their own right."""
    return np.zeros(0) if solution.problem.penalty.kernelised or solution.w is None else solution.w


def _guessed(solution: Solution, matrix: tuple[Ratios, bool]) -> Optima | None:
    """The nearest short fractions, if they meet every KKT condition exactly. This serves Huber, or l1."""
    problem = solution.problem
    penalty = problem.penalty
    M, exact = matrix
    if not exact or problem.loss.box(problem.y) is None or problem.nu is not None:
        return None
    b, w, (w0,) = (
        [Fraction(x).limit_denominator(_SHORT) for x in part]
        for part in (solution._settled, _weights(solution), [solution.w0])
    )
    f = (M @ Ratios.of(b if penalty.kernelised else w) + w0).fractions()
    rows = box_rows(problem, M, b, list(f), ZERO)
    if not all(row.suits for row in rows) or (sum(b, ZERO) if problem.offset else w0):
        return None
    if not penalty.kernelised:
        if not isinstance(penalty, ElasticNet):
            return None
        kink = rational(penalty.kink)
        for slope, weight in zip((Ratios.of(b) @ M).fractions(), w, strict=True):
            if slope - min(max(slope, -kink), kink) != (1 - kink) * weight:
                return None
            if weight and slope * weight < kink * abs(weight):
                return None
    return Optima(problem, M, rows, w0, ZERO, w)


@dataclass(frozen=True, eq=False, kw_only=True)
class NearOptima(Optima):
    """From a polished answer in floats. `curvature` is each row's C l'', and `residual` its KKT residual."""

    curvature: Array
    residual: Array

    def ties(self, first: Fraction, second: Fraction) -> bool:
        return math.isclose(first, second, rel_tol=_TIED)

    @cached_property
    def floats(self) -> Array:
        return self.matrix.fractions().astype(float)

    @cached_property
    def error(self) -> float:
        """How far any b, weight, w0 or width may be from its true value: one Newton step's length."""
        J, point, residual = self._system()
        n = self.problem.n
        sizes = np.linalg.svd(J, compute_uv=False)
        # Directions along which the optimum is not unique are no error.
        unpinned = len(point) - n - (np.linalg.matrix_rank(J[:, n:]) if len(point) > n else 0)
        least = sizes[len(point) - 1 - self.freedom - unpinned]
        noise = np.linalg.norm(residual) + EPS * np.linalg.norm(np.abs(J) @ np.abs(point))
        return float(_SAFETY * noise / least) if least > len(point) * EPS * sizes[0] else math.inf

    def _system(self) -> tuple[Array, Array, Array]:
        """The KKT conditions, linearised in b, the weights in use, w0 and the width; those; the residual."""
        problem = self.problem
        b = self.b.fractions().astype(float)
        w = np.array(self.w, dtype=float)
        loose = np.array([row.loose for row in self.rows])
        # The columns by which the variables other than b move f.
        others = [self.floats[:, w != 0] if len(w) else np.zeros((problem.n, 0))]
        values = [*w[w != 0]]
        if problem.offset:
            others.append(np.ones((problem.n, 1)))
            values.append(float(self.w0))
        if problem.offsets.width and self.width:
            sides = [[1.0 if row.b_range[1] > 0 else -1.0] for row in self.rows]
            others.append(problem.offsets.width.sign * np.array(sides))
            values.append(float(self.width))
        E = np.hstack(others)
        moves_f = np.hstack([np.zeros((problem.n,) * 2) if len(w) else self.floats, E])
        curved = np.eye(*moves_f.shape) + self.curvature[:, None] * moves_f
        bends = np.zeros(E.shape[1])
        apart = np.zeros(0)
        if len(w):
            used = w[w != 0]
            bends[: len(used)] = problem.penalty.curvature(used)
            apart = b @ others[0] - problem.penalty.slope(used)
        J = np.vstack([np.where(loose[:, None], moves_f, curved), np.hstack([E.T, -np.diag(bends)])])
        unbalanced = [b.sum() - problem.offsets.total] if problem.offset else []
        return J, np.append(b, values), np.concatenate([self.residual, apart, unbalanced])


def _in_floats(solution: Solution, matrix: tuple[Ratios, bool]) -> NearOptima | None:
    problem = solution.problem
    if not (
        problem.penalty.kernelised or problem.penalty.convexity or isinstance(problem.penalty, ElasticNet)
    ):
        return None  # where else such a penalty is flat, we do not know
    M, _ = matrix
    floats = M.fractions().astype(float)
    placed = solution._placed
    if problem.ball:  # its targets follow how K is held, and here K is not centred
        placed = placed.variant(y=np.diagonal(floats) / 2)
    b = solution._settled
    w = _weights(solution)
    f = floats @ (w if len(w) else b) + solution.w0
    reach = _TIED * placed.unit + solution._found.uncertainty
    with np.errstate(all="ignore"):
        lower, upper = suited(placed, f, reach)
        loose = (upper - lower > _JUMP * typical(b, problem.costs)) & (not problem.loss.smooth)
        curvature = np.where(
            loose | problem.slackless, 0.0, problem.costs * placed.loss.curvature(placed.y, f)
        )
        low, high = suiting(placed.loss, placed.y, problem.costs, b, b)
        residual = np.where(loose, f - np.clip(f, low, high), b - slopes(placed, f))
    # A row that holds f to one value has it already, whatever the last digits say.
    held = (curvature > 0) | (high - low <= reach)
    low, high = (np.where(held, f, end) for end in (low, high))
    lower, upper = (np.where(loose, end, b) for end in (lower, upper))
    rows = [
        Row(rational(b[i]), rational(f[i]), (_end(lower[i]), _end(upper[i])), (_end(low[i]), _end(high[i])))
        for i in range(problem.n)
    ]
    found = solution._found.placement.width if problem.offsets.width else 0.0
    width = rational(found) if found > reach.max() else ZERO
    weights = list(map(rational, w))
    return NearOptima(
        problem, M, rows, rational(solution.w0), width, weights, curvature=curvature, residual=residual
    )


def _end(x: float) -> End:
    return rational(x) if math.isfinite(x) else float(x)
