"""What we know of cvxpy's solvers: which can take a problem, their settings, and how to run one safely."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

from dualforms._core import clock, cvxpy_run
from dualforms.errors import InputError, SolverError

FIRST_CLASS = ("CLARABEL", "OSQP", "ECOS")
# A solver's defaults come first, since the polish nearly always finishes the job. These come second.
TIGHT: dict[str, dict[str, Any]] = {
    "CLARABEL": {
        "tol_gap_abs": 1e-12,
        "tol_gap_rel": 1e-12,
        "tol_feas": 1e-12,
        "tol_infeas_abs": 1e-14,
        "tol_infeas_rel": 1e-14,
        "static_regularization_constant": 1e-12,
        "max_step_fraction": 0.9,
    },
    "OSQP": {
        "eps_abs": 1e-9,
        "eps_rel": 1e-9,
        "eps_prim_inf": 1e-12,
        "eps_dual_inf": 1e-12,
        "max_iter": 20000,
    },
    "ECOS": {"abstol": 1e-12, "reltol": 1e-12, "feastol": 1e-12, "max_iters": 300},
    "SCS": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iters": 20000},
}
# The option that limits a solver's time. SciPy's is inside `scipy_options`.
TIME_LIMIT = {
    "CLARABEL": "time_limit",
    "GLOP": "time_limit_sec",
    "GUROBI": "TimeLimit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "PDLP": "time_limit_sec",
    "SCS": "time_limit_secs",
}
# Some solvers take a limit of zero for none.
LEAST_SECONDS = 1e-3
# These have no clock, and so are given the iterations that there is time for. This is their default number.
UNTIMED = ("ECOS", "ECOS_BB")
UNTIMED_ITERATIONS = 100
LEAST_ITERATION_SECONDS = 1e-6  # a coarse timer can read zero
# These take no quadratic objective, and cvxpy's way of factoring K for them fails on a singular one.
NEEDS_FACTOR = ("ECOS", "ECOS_BB")


@cache
def installed() -> tuple[str, ...]:
    """Every installed solver, the first-class ones first."""
    with clock.paused():  # this loads cvxpy and every solver
        import cvxpy as cp

        names = cp.installed_solvers()
    return (*(name for name in FIRST_CLASS if name in names), *(n for n in names if n not in FIRST_CLASS))


def accepts(solver: str, problem: Any) -> bool:
    import cvxpy as cp
    from cvxpy.reductions.solvers.solving_chain import resolve_and_build_chain

    try:
        resolve_and_build_chain(problem, solver)
    except cp.SolverError:
        return False
    return True


def require(solver: Any, problem: Any, form: str) -> str:
    """The solver's name as cvxpy spells it, if it is installed and can take this cvxpy problem."""
    if not isinstance(solver, str):
        raise InputError(f"solver is {solver!r}. Pass a name, one of {', '.join(installed())}.")
    name = solver.upper()
    if name in installed() and accepts(name, problem):
        return name
    able = ", ".join(other for other in installed() if accepts(other, problem))
    fault = f"{name} cannot take the {form}" if name in installed() else f"Solver {solver!r} is not installed"
    raise UnsuitableSolverError(f"{fault}. These installed solvers can take it: {able}.")


def chosen(solver: Any, options: dict[str, Any], problem: Any, form: str) -> str | None:
    """The solver that the user named, if any."""
    if options and solver is None:
        raise InputError(
            f"Options {sorted(options)} are given but no solver. Name the solver that they are for."
        )
    return None if solver is None else require(solver, problem, form)


class UnsuitableSolverError(SolverError, InputError):
    """The solver that was named is missing, or lacks a cone that the form needs."""


class NoPointError(SolverError):
    """The solver ended without a point. Its `status` says why: infeasible or unbounded, as a rule."""

    status = ""


def run(problem: Any, solver: str, options: dict[str, Any], seconds: float = math.inf) -> str:
    """Solve, and return the solver's status. Raises SolverError if that leaves no fresh values."""
    if math.isfinite(seconds):
        return _run_within(problem, solver, options, seconds)
    import cvxpy as cp

    try:
        cvxpy_run.solve(problem, solver, **options)
    except (cp.SolverError, ArithmeticError, ValueError, TypeError) as error:
        # cvxpy's own error only advises another solver, unless it wraps one that the solver raised.
        wraps = any(isinstance(argument, Exception) for argument in error.args)
        reason = "it gave up" if isinstance(error, cp.SolverError) and not wraps else str(error)
        raise SolverError(f"failed: {reason}") from error
    if any(variable.value is None for variable in problem.variables()):
        empty = NoPointError(f"reported {problem.status}")
        empty.status = str(problem.status)
        raise empty
    return str(problem.status)


def _run_within(problem: Any, solver: str, options: dict[str, Any], seconds: float) -> str:
    end = clock.now() + seconds
    problem.get_problem_data(solver)  # cvxpy keeps it, and the solver gets what time is then left
    if solver in UNTIMED:
        return _run_by_iterations(problem, solver, options, end)
    left = max(end - clock.now(), LEAST_SECONDS)
    if solver == "SCIPY":
        options = {"scipy_options": {"method": "highs", "time_limit": left}} | options
    elif solver in TIME_LIMIT:
        options = {TIME_LIMIT[solver]: left} | options
    return run(problem, solver, options)


def _run_by_iterations(problem: Any, solver: str, options: dict[str, Any], end: float) -> str:
    """Time a run of one iteration. Each costs a factorisation, and so does the starting point."""
    started = clock.now()
    status = run(problem, solver, options | {"max_iters": 1})
    left = end - clock.now()
    each = max(problem.solver_stats.solve_time / 2, LEAST_ITERATION_SECONDS)
    affordable = int((left - (clock.now() - started)) / each) + 1
    if affordable <= 1:
        return status
    most = options.get("max_iters", UNTIMED_ITERATIONS)
    return run(problem, solver, options | {"max_iters": min(affordable, most)})
