"""`solve`: the fastest route to a certified answer."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dualforms import solvers
from dualforms._core import clock, timing
from dualforms._core.inputs import number, tolerance, vector
from dualforms._core.resources import serial_blas
from dualforms._core.routing import FALLBACK_ROWS, SERIAL_ROWS
from dualforms._core.verdict import Verdict
from dualforms.convex.backends import UnsuitableSolverError, installed
from dualforms.errors import InputError, SolverError, TooLargeError
from dualforms.forms import Form, dual, primal
from dualforms.forms.fallback import solve_form
from dualforms.polish.dispatch import polishes_weights
from dualforms.polish.process import at_limit, certified, conclude, polished, rank, warn_unless_certified
from dualforms.post.candidate import Candidate
from dualforms.post.certify import AIM, TOL
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem, require_problem, warn_if_projected
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.separability import require_separable_by, require_separable_quickly
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome


def solve(
    problem: Problem,
    solver: str | None = None,
    *,
    tol: float = TOL,
    max_time: float | None = None,
    warm_start: Any = None,
    progress: bool = True,
    record: bool = False,
) -> Solution:
    """Solve by the fastest route, which `solution.route` names, and warn if the answer is not certified.

    Parameters
    ----------
    problem : Problem
        As `svm`, `ridge`, `logistic` or `Problem` states it.
    solver : str, optional
        Forces "smo", "newton", "proximal", "orthogonal", "working-set", "svd" or a cvxpy solver such as
        "CLARABEL".
    tol : float, default 1e-6
        The relative duality gap that counts as optimal. The solvers aim for rounding whatever it is.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and returned.
    warm_start : Solution or array-like of shape (n,), optional
        An earlier answer, or multipliers, to start from.
    progress : bool, default True
        Whether a long solve shows a progress bar.
    record : bool, default False
        Whether `solution.history` keeps the primal and dual values of each iteration.

    Returns
    -------
    Solution
        The answer and its certificate.

    Raises
    ------
    NotSeparableError
        If a hard margin is asked for and none exists.
    SolverError
        If the named solver cannot take the problem.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10))
    >>> print(solution.verdict, solution.support)
    optimal [1 2]
    """
    warn_if_projected(require_problem(problem))
    started = clock.now()
    solution = solve_quietly(
        problem, solver, tol=tol, max_time=max_time, warm_start=warm_start, progress=progress, record=record
    )
    late = max_time is not None and clock.now() - started > max_time
    warn_unless_certified(solution, "The time ran out: raise max_time." if late else "")
    return solution


def solve_quietly(
    problem: Problem,
    solver: str | None = None,
    *,
    tol: float = TOL,
    max_time: float | None = None,
    warm_start: Any = None,
    progress: bool = False,
    record: bool = False,
) -> Solution:
    """`solve` without its warnings, for callers that report in their own way."""
    deadline = math.inf if max_time is None else clock.now() + number(max_time, "max_time", above=0)
    tol = tolerance(tol)
    start = _start(problem, warm_start)
    native = _native(problem, solver)
    if not native:
        installed()  # loads cvxpy, off the clock
        return solve_form(_form(problem), solver, True, tol, {}, deadline)
    if problem.hard:
        require_separable_quickly(problem, deadline)
    serial = problem.n <= SERIAL_ROWS or problem.gram.threaded
    with contextlib.closing(Monitor(problem, deadline, progress, record)) as monitor, serial_blas(serial):
        found = [_run(problem, native[0], start, monitor, tol)]
        if not (found[0].finished or monitor.late()):
            if problem.hard and problem.n <= FALLBACK_ROWS:
                require_separable_by(problem, deadline)
            if solver is None:
                found += _fallbacks(problem, native[0], found[0], monitor, tol)
    attempts = tuple(attempt for run in found for attempt in run.solution.attempts)
    best = min((run.solution for run in found), key=rank)
    monitor.note(best._candidate)
    return replace(best, attempts=attempts, history=tuple(monitor.history))


class _Run(NamedTuple):
    solution: Solution
    final: bool = False  # whether no other route could do better

    @property
    def finished(self) -> bool:
        return self.final or certified(self.solution) or at_limit(self.solution)


def _fallbacks(
    problem: Problem, first: solvers.Solver, last: _Run, monitor: Monitor, tol: float
) -> Iterator[_Run]:
    """Routes that are slower than the first, and less easily defeated by scaling."""
    orthogonal = solvers.SOLVERS["orthogonal"]
    if first is not orthogonal and orthogonal.accepts(problem):
        last = _run(problem, orthogonal, Candidate(np.zeros(problem.n)), monitor, tol)
        yield last
    if not (last.finished or monitor.late()) and problem.n <= FALLBACK_ROWS:
        installed()
        with contextlib.suppress(SolverError, TooLargeError):
            yield _Run(solve_form(primal(problem), None, True, tol, {}, monitor.deadline))


def _form(problem: Problem) -> Form:
    return dual(problem) if problem.penalty.kernelised and problem.loss.box(problem.y) else primal(problem)


def _native(problem: Problem, name: Any) -> list[solvers.Solver]:
    """The native solvers to choose from: none if a cvxpy solver is named."""
    if name is None:
        return solvers.able(problem)
    if not isinstance(name, str) or name.lower() not in solvers.SOLVERS:
        return []
    solver = solvers.SOLVERS[name.lower()]
    if not solver.accepts(problem):
        able = ", ".join([other.name for other in solvers.able(problem)] + ["CLARABEL"])
        raise UnsuitableSolverError(
            f"{solver.name} needs {solver.needs}. These can take this problem: {able}."
        )
    return [solver]


def _start(problem: Problem, warm_start: Any) -> Candidate:
    if warm_start is None:
        return Candidate(feasible_copy(problem, np.zeros(problem.n)))
    if not isinstance(warm_start, Solution):
        return Candidate(feasible_copy(problem, problem.signs * vector(warm_start, "warm_start", problem.n)))
    if warm_start.problem.n != problem.n:
        raise InputError(f"warm_start has {warm_start.problem.n} rows, not {problem.n}. Use the same data.")
    b = feasible_copy(problem, problem.signs * warm_start.alpha)
    found = warm_start._found
    # Explicit weights hold digits that b has lost, but they belong to one Gram's centred features.
    same = warm_start.problem.gram is problem.gram and problem.gram.explicit
    if same:
        return Candidate(b, found.w, found.w0)
    # Where b does not give w, any problem's weights on as many features are a start.
    w = None if problem.penalty.kernelised else warm_start.w
    return Candidate(b, w if w is not None and len(w) == problem.gram.coordinates.shape[1] else None)


def _run(problem: Problem, solver: solvers.Solver, start: Candidate, monitor: Monitor, tol: float) -> _Run:
    monitor.note(start)
    candidate, ending = _outcome(problem, solver, start, monitor)
    route = Attempt(solver.name, solver.form, ending.value)
    solution = conclude(problem, candidate, route, tol, is_polished=ending.polished and not monitor.late())
    found = solution._found
    settled = found.relative_gap <= AIM or found.upper - found.lower <= 2 * found.rounding
    if ((certified(solution) or at_limit(solution)) and settled) or monitor.late():
        return _Run(solution)
    # The forms and most polishes take w from b or from K, and so lose the digits that this solver kept.
    gap_is_rounding = solution.verdict == Verdict.UNDECIDED and not found.relative_gap <= tol
    kept = ending.orthogonal and (certified(solution) or gap_is_rounding)
    if kept and not polishes_weights(problem):
        return _Run(solution, final=True)
    with contextlib.suppress(TooLargeError):
        solution = polished(solution, monitor.late)
    return _Run(solution, final=kept or (ending.orthogonal and solution.verdict == Verdict.INEXACT))


def _outcome(problem: Problem, solver: solvers.Solver, start: Candidate, monitor: Monitor) -> Outcome:
    """A solver that breaks down, or leaves the range of float64, hands back its start."""
    with np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError, ArithmeticError):
        with timing.solving():
            outcome = solver.run(problem, start, monitor)
        b = outcome.candidate.b
        w = outcome.candidate.w
        if np.isfinite(b).all() and (w is None or np.isfinite(w).all()):
            return outcome
    return Outcome(start, Ending.FAILED)
