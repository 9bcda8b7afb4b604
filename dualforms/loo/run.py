"""`leave_one_out`: choose the cheapest way to each row's true held-out value."""

from __future__ import annotations

import warnings

import numpy as np

from dualforms._core.inputs import flag, frozen, jobs
from dualforms._core.types import Indices
from dualforms.errors import InputError, NotCertifiedWarning
from dualforms.loo.one_step import one_step
from dualforms.loo.refits import refit, without
from dualforms.loo.result import LeaveOneOut
from dualforms.polish.process import certified
from dualforms.post.certify import TOL
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem, warn_if_projected
from dualforms.problem.box import BoxDual
from dualforms.solving import solve_quietly

# Ends of the interval of offsets this close, in the loss's unit, are tied to the accuracy of the polish.
_TIED = 1e-9


def leave_one_out(
    problem: Problem, *, approximate: bool = False, tol: float = TOL, n_jobs: int | None = None
) -> LeaveOneOut:
    """For each row, the prediction of the model trained on the others, at the same C, lam or nu.

    Parameters
    ----------
    problem : Problem
        Of any method. It must stay feasible without any one row.
    approximate : bool, default False
        Take one Newton step in place of each refit, for a smooth loss. The values are then not certified.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal, above 0 and below 1.
    n_jobs : int, optional
        The number of joblib workers that share the refits, or -1 for one on each core.

    Returns
    -------
    LeaveOneOut
        The held-out values, their error, and its bounds.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2)
    >>> print(dfm.leave_one_out(problem).f.round(6))
    [1.2 1.  0.8]
    """
    _check(require_problem(problem), flag(approximate, "approximate"))
    n_jobs = jobs(n_jobs)
    warn_if_projected(problem)
    solution = solve_quietly(problem, tol=tol)
    quadratic = _is_quadratic(problem) and certified(solution)
    if quadratic or approximate:
        method = "closed form" if quadratic else "one-step estimate"
        f, rows = one_step(solution)
    else:
        method = "refits"
        f = solution.certificate.rows.f.copy()
        rows = _influential(solution)
    estimated = approximate and not quadratic
    proved = np.full(problem.n, certified(solution) and not estimated)
    f[rows], proved[rows] = refit(solution, rows, n_jobs)
    if problem.loss.novelty:
        f[np.abs(f) <= solution._machine.boundary] = 0.0  # on the boundary, which rounding must not decide
    if failed := (~proved[rows]).sum() + (0 if certified(solution) else problem.n - len(rows)):
        message = f"The fits behind {failed:,} held-out values are not certified. See `certified` for which."
        warnings.warn(message, NotCertifiedWarning, stacklevel=2)
    return LeaveOneOut(solution, frozen(f), method, frozen(proved), frozen(rows))


def _check(problem: Problem, approximate: bool) -> None:
    if np.count_nonzero(problem.costs) < 2:
        raise InputError("Only one row has any weight, so leaving it out leaves nothing. Pass at least two.")
    if approximate and not (problem.loss.smooth and _one_gram(problem)):
        raise InputError(
            "The one-step estimate needs a smooth loss, the l2 penalty and a PSD kernel. "
            "Leave out approximate=True."
        )
    if problem.nu is not None:
        _require_feasible_refits(problem)


def _require_feasible_refits(problem: Problem) -> None:
    """The range of nu or C narrows most without a class's heaviest row."""
    sides = np.where(problem.costs > 0, problem.signs, 0)
    for rows in (np.flatnonzero(sides > 0), np.flatnonzero(sides < 0)):
        if len(rows) > 1:
            row = int(rows[np.argmax(problem.sample_weight[rows])])
            try:
                without(problem, row)
            except InputError as error:
                raise InputError(f"Without row {row}, {error}") from None


def _one_gram(problem: Problem) -> bool:
    """Whether every refit has the form w = sum b_i phi(x_i), over the same phi."""
    return problem.penalty.kernelised and not problem.gram.was_projected


def _is_quadratic(problem: Problem) -> bool:
    box = problem.loss.box(problem.y)
    unbounded = box is not None and not box.epsilon and bool(np.isinf([box.lower, box.upper]).all())
    return unbounded and _one_gram(problem)


def _influential(solution: Solution) -> Indices:
    """The rows whose removal may move f. Without a row whose multiplier is zero, w stays optimal."""
    problem = solution.problem
    if problem.gram.was_projected:
        return np.arange(problem.n)  # even a row of no weight has shaped the projection
    if "nu" in problem.parameters:
        return np.flatnonzero(problem.costs)  # every row counts in n, and so in the bounds on the others
    dual = BoxDual.of(problem)
    b = solution._candidate.b
    if dual is None or not _one_gram(problem) or not (certified(solution) and solution.polished):
        return np.flatnonzero(problem.costs)
    needed = b != 0
    if problem.offset:
        # Such a row may still hold one end of the interval of offsets, whose midpoint would then move.
        low, high = dual.offset_intervals(b, solution._found.f)
        for end in (low, -high):
            needed |= np.isfinite(end) & (end >= end.max() - _TIED * dual.unit)
    return np.flatnonzero(needed)
