"""`compare`: run every solver on every form, and time it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from dualforms._core import jit
from dualforms._core.inputs import tolerance
from dualforms._core.process import progress_bar
from dualforms._core.text import printable
from dualforms._core.timing import timed
from dualforms.comparing.result import Comparison
from dualforms.comparing.run import Run
from dualforms.convex import backends
from dualforms.errors import InputError, SolverError, TooLargeError
from dualforms.forms.fallback import suited
from dualforms.forms.form import every_form
from dualforms.forms.general import in_cvxpy
from dualforms.forms.stated import StatedForm
from dualforms.polish.process import conclude, polished
from dualforms.post.certify import TOL
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem, require_problem, warn_if_projected
from dualforms.problem.separability import require_separable
from dualforms.solvers import SOLVERS, able
from dualforms.solving import solve_quietly

if TYPE_CHECKING:
    from dualforms.convex.comparing import DualComparison

T = TypeVar("T")


@overload
def compare(
    problem: Problem, solvers: Sequence[str] | None = None, *, tol: float = TOL, progress: bool = False
) -> Comparison: ...
@overload
def compare(
    problem: Any, solvers: Sequence[str] | None = None, *, progress: bool = False
) -> DualComparison: ...
def compare(
    problem: Any, solvers: Sequence[str] | None = None, *, tol: float = TOL, progress: bool = False
) -> Comparison | DualComparison:
    """Run each cvxpy solver on each form, and each native solver, and say what the runs show.

    Parameters
    ----------
    problem : Problem, cvxpy.Problem or form
        A Problem of any method. The others are run beside their derived dual.
    solvers : list of str, optional
        By default Clarabel, OSQP and ECOS where installed, and the native solvers that take the problem.
        For a cvxpy problem, every installed solver that takes it or its dual.
    tol : float, default 1e-6
        For a Problem, the relative duality gap that counts as optimal, above 0 and below 1.
    progress : bool, default False
        Whether to show a progress bar, in a terminal or a notebook.

    Returns
    -------
    Comparison or DualComparison
        A row for each run, and a `conclusion`. A solver that fails gets a row too, and raises nothing.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> comparison = dfm.compare(problem, ["CLARABEL", "smo"])
    >>> print(len(comparison), comparison.verdict)
    4 optimal
    """
    if (general := in_cvxpy(problem, None)) is not None:
        from dualforms.convex import comparing

        listed = None if solvers is None else _listed(solvers)
        return comparing.comparison(general[0], _run_all(comparing.jobs(general[0], listed), progress))
    warn_if_projected(require_problem(problem))
    jobs = _jobs(problem, _names(problem, solvers), tolerance(tol))
    if problem.hard:
        require_separable(problem)
    runs = _run_all(jobs, progress)
    best = Comparison(problem, tuple(runs)).best
    return Comparison(problem, tuple(_against(run, best) for run in runs))


def _run_all(jobs: list[tuple[str, Callable[[], T]]], progress: bool) -> list[T]:
    runs = []
    with closing(progress_bar(progress, total=len(jobs), unit="run")) as bar:
        for description, job in jobs:
            bar.set_description(printable(description))
            runs.append(job())
            bar.update()
    return runs


def _names(problem: Problem, solvers: Sequence[str] | None) -> list[str]:
    if solvers is None:
        first_class = [name for name in backends.FIRST_CLASS if name in backends.installed()]
        return first_class + [solver.name for solver in able(problem)]
    return _listed(solvers)


def _listed(solvers: Sequence[str]) -> list[str]:
    names = [solvers] if isinstance(solvers, str) else list(map(str, solvers)) if np.iterable(solvers) else []
    if not names:
        raise InputError(f"solvers is {solvers!r}. Pass a list of names, or leave it out.")
    return names


def _jobs(problem: Problem, names: list[str], tol: float) -> list[tuple[str, Callable[[], Run]]]:
    native = [name.lower() for name in names if name.lower() in SOLVERS]
    others = [name for name in names if name.lower() not in SOLVERS]
    forms = every_form(problem) if others else ()
    jobs = [(f"{s} on the {form.name}", partial(_run, form, s, tol)) for form in forms for s in others]
    return [*jobs, *((name, partial(_run_native, problem, name, tol)) for name in native)]


def _run_native(problem: Problem, solver: str, tol: float) -> Run:
    jit.stop_interpreting()  # a small problem would otherwise be timed on NumPy, to spare loading numba
    return _timed(partial(_natively, problem, solver, tol))


def _natively(problem: Problem, solver: str, tol: float) -> Run:
    run = Run(f"native {SOLVERS[solver].form}", solver)
    try:
        return _answered(run, solve_quietly(problem, solver, tol=tol), SOLVERS[solver].form)
    except (SolverError, TooLargeError) as error:
        return replace(run, verdict="unsupported", status=str(error))


def _run(form: StatedForm, solver: str, tol: float) -> Run:
    sizes = tuple((variable.name(), variable.size) for variable in form.cvxpy.variables())
    constraints = sum(constraint.size for constraint in form.cvxpy.constraints)
    run = Run(form.name, solver.upper(), sum(size for _, size in sizes), constraints, _sizes=sizes)
    try:
        form = suited(form, backends.require(solver, form.cvxpy, form.name))
    except SolverError as error:
        return replace(run, verdict="unsupported", status=str(error))
    return _timed(partial(_by_cvxpy, run, form, tol))


def _by_cvxpy(run: Run, form: StatedForm, tol: float) -> Run:
    try:
        candidate, status, written = form._run(run.solver, {})
    except SolverError as error:
        return replace(run, status=str(error))
    raw = conclude(form.problem, candidate, Attempt(run.solver, form.name, status=status), tol)
    gap = raw.certificate.relative_gap
    run = replace(run, objective_as_written=written, raw_gap=gap, raw_verdict=str(raw.verdict))
    return _answered(run, polished(raw), form.kind)


def _timed(job: Callable[[], Run]) -> Run:
    run, times = timed(job)
    return (
        replace(run, seconds=times.total, solver_seconds=times.solver)
        if times.solver or run.solution
        else run
    )


def _answered(run: Run, solution: Solution, kind: str) -> Run:
    certificate = solution.certificate
    return replace(
        run,
        objective=certificate.dual if kind == "dual" else certificate.primal,
        gap=certificate.relative_gap,
        support=len(solution.support),
        verdict=str(certificate.verdict),
        status=solution.route.status,
        solution=solution,
    )


def _against(run: Run, best: Solution | None) -> Run:
    if run.solution is None or best is None:
        return run
    return replace(
        run, max_difference=float(np.abs(run.solution.certificate.rows.f - best.certificate.rows.f).max())
    )
