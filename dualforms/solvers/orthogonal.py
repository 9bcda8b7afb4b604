"""Problems on explicit features of vastly different sizes, such as high powers of raw columns.

There K holds nothing of the small features, and w = Phi'b is what is left after terms far larger than it have
cancelled. So this solver never forms K and never takes w from b. It works in the coordinates of
`OrthogonalFactor`: by Newton's method for a smooth loss, and by an interior-point method for one with kinks.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import EPS, Array
from dualforms.gram import FeatureGram
from dualforms.gram.orthogonal import OrthogonalFactor, affordable
from dualforms.kernels.base import width
from dualforms.polish.newton import LENT_CURVATURE, newton
from dualforms.post.bounds import bounds
from dualforms.post.candidate import Candidate
from dualforms.post.certify import TOL
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual
from dualforms.problem.feasible import dual_bounds, feasible_copy
from dualforms.solvers.interior import InteriorPoint
from dualforms.solvers.interpolation import interpolates
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome

# Once rounding one multiplier at its cap can move f by this much, the other solvers crawl or fail.
HOPELESS = 1e-2
# SMO crawls from much less.
HOPELESS_FOR_SMO = 1e-6
# Each step gains about a digit, and multipliers may have to fall by forty from their caps.
MOST_STEPS = 200
# With next to no penalty, a smooth classifier is nearly a hard margin, and Newton's steps are short.
MOST_NEWTON_STEPS = 1000
# The least s z worth reaching, relative to the mean |b| times the loss's unit.
LEAST_MU = 1e-11
# The distances to try between the free rows and their kinks, in the loss's unit. The largest is well
# within what the certificate counts as on the kink.
CLEARANCES = (0.0, *np.geomspace(1e-11, 1e-6, 11))
# Putting rows on their kinks should move f by less than this, in the same unit. If not, the kinks leave f
# undetermined to rounding, and the interior point is the better answer.
LARGEST_CROSSOVER = 1e-3
# Refitting b ignores directions this much shorter than the longest, which would magnify rounding too far.
REFIT_DAMPING = 1e-10


def accepts(problem: Problem) -> bool:
    gram = problem.gram
    if problem.offsets.budget or not (problem.loss.smooth or problem.loss.box(problem.y) is not None):
        return False
    if interpolates(problem):  # with no inequality, there is no interior
        return False
    return isinstance(gram, FeatureGram) and affordable(problem.n, gram.size)


def needed(problem: Problem, before_smo: bool) -> bool:
    """Whether to start here. A linear kernel's columns are rarely so bad, and can be tried quickly first."""
    gram = problem.gram
    if not isinstance(gram, FeatureGram) or gram.size == width(problem.X):
        return False
    limit = HOPELESS_FOR_SMO if before_smo else HOPELESS
    used = problem.costs > 0
    costs = 1.0 if problem.hard else problem.costs[used]
    return bool((EPS * gram.diagonal[used] > limit / costs).any()) and accepts(problem)


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    """It starts afresh, since a good start would save an interior-point method nothing."""
    assert isinstance(problem.gram, FeatureGram)
    used = np.flatnonzero(problem.costs)
    factor = OrthogonalFactor(dense(problem.gram.Phi[used]), problem.gram.centre, problem.offset)
    if problem.loss.smooth:
        space = _Coordinates(problem, factor)
        found = newton(
            problem,
            space,
            np.zeros(factor.Q.shape[1]),
            0.0,
            most_steps=MOST_NEWTON_STEPS,
            watch=lambda *_: monitor.late(),
        )
        return Outcome(found, Ending.NEWTON)
    return _by_interior_point(problem, factor, monitor)


def _by_interior_point(problem: Problem, factor: OrthogonalFactor, monitor: Monitor) -> Outcome:
    used = np.flatnonzero(problem.costs)
    dual = BoxDual.of(problem)
    assert dual is not None
    point = InteriorPoint(factor, dual.over(used))
    ending = Ending.NO_FINISH
    for _ in range(MOST_STEPS):
        if monitor.late() or not point.advance():
            break
        mu = point.mu / (np.abs(point.b).mean() * dual.unit)
        monitor.advance(mu, LEAST_MU)
        if mu <= LEAST_MU:
            ending = Ending.INTERIOR_POINT
            break
    b = np.zeros(problem.n)
    b[used] = point.on_bounds()
    if ending is Ending.NO_FINISH and monitor.late():  # nearly every row is free, and would be factored
        return Outcome(Candidate(feasible_copy(problem, np.nan_to_num(b)), factor.weights(point.u)), ending)
    return Outcome(_crossover(problem, point, b), ending)


def _crossover(problem: Problem, point: InteriorPoint, b: Array) -> Candidate:
    """From the last iterate to an answer with exact zeros.

    Exactly on their kinks, half of the free rows are pushed across by rounding, at a cost of C each. So the
    best model in float64 may keep them a little clear.
    """
    factor = point.factor
    unit = point.dual.unit
    near = [
        u
        for u in point.on_kinks(unit * clearance for clearance in CLEARANCES)
        if np.abs(factor.Q @ (u - point.u)).max() <= LARGEST_CROSSOVER * unit
    ]
    weights = [factor.weights(u) for u in near or [point.u]]
    b = _refitted(problem, factor, b, weights[0])
    found = [bounds(problem, problem.gram, Candidate(b, w)) for w in weights]
    best = min(found, key=lambda bound: bound.upper)
    if not best.relative_gap <= TOL:  # no clearance covers the worst case of rounding, so go by the actual
        best = min(found, key=lambda bound: bound.objective)
    return Candidate(b, best.w)


def _refitted(problem: Problem, factor: OrthogonalFactor, b: Array, w: Array) -> Array:
    """A feasible b, changed in its last digits so that Phi'b = w as nearly as it can.

    The lower bound squares the difference, and in it the largest features magnify every error of b.
    """
    from scipy.linalg import qr_multiply, solve_triangular

    used = np.flatnonzero(problem.costs)
    lower, upper = dual_bounds(problem)
    b = np.clip(np.nan_to_num(b, posinf=0, neginf=0), lower, upper)
    room = np.minimum(np.abs(b), np.minimum(b - lower, upper - b))[used]  # the unit of each row's change
    rows = np.flatnonzero(room)
    A = factor.Phi[rows].T * room[rows]
    missing = w - factor.Phi.T @ b[used]
    if problem.offset:  # sum b = 0, as one more feature as large as any
        constant = np.abs(factor.Phi).max()
        A = np.vstack([constant * room[rows], A])
        missing = np.append(-constant * b.sum(), missing)
    if A.any() and np.isfinite(A).all():
        damped = np.vstack([A, REFIT_DAMPING * np.abs(A).max() * np.eye(len(rows))])
        projected, R = qr_multiply(damped, np.append(np.nan_to_num(missing), np.zeros(len(rows))))
        b[used[rows]] += room[rows] * solve_triangular(R, projected, check_finite=False).clip(-1, 1)
    return feasible_copy(problem, b)


class _Coordinates:
    """Newton's method in u, which holds the offset too."""

    def __init__(self, problem: Problem, factor: OrthogonalFactor) -> None:
        self.problem = problem
        self.factor = factor
        self.used = np.flatnonzero(problem.costs)

    def values(self, x: Array) -> Array:
        f = np.zeros(self.problem.n)
        f[self.used] = self.factor.Q @ x
        return f

    def inner(self, u: Array, x: Array, values: Array) -> float:
        return float((self.factor.M @ u) @ (self.factor.M @ x))

    def step(self, x: Array, r: Array, W: Array, size: float) -> tuple[Array, float, Array]:
        W = W if W.any() else LENT_CURVATURE * self.problem.costs
        dx = self.factor.solve(self.factor.root(W[self.used]), self.factor.stationarity(x, r[self.used]))
        return dx, 0.0, self.values(dx)

    def candidate(self, x: Array, b: Array, W: Array) -> Candidate:
        w = self.factor.weights(x)
        return Candidate(_refitted(self.problem, self.factor, b, w), w)
