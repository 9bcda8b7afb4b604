"""`compare`: every form and solver on one problem, side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from dualforms._core.description import Description, Line, Notes, State, Table
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import tolerance
from dualforms._core.process import progress_bar
from dualforms._core.records import record
from dualforms._core.text import printable
from dualforms._core.verdict import Verdict
from dualforms.convex import backends
from dualforms.errors import InputError, SolverError, TooLargeError
from dualforms.forms.fallback import suited
from dualforms.forms.form import every_form
from dualforms.forms.general import in_cvxpy
from dualforms.forms.stated import StatedForm
from dualforms.polish.process import conclude, polished, rank
from dualforms.post.certify import TOL
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem, require_problem, warn_if_projected
from dualforms.problem.separability import require_separable
from dualforms.solvers import SOLVERS, able
from dualforms.solving import solve_quietly

if TYPE_CHECKING:
    from dualforms.convex.comparing import DualComparison

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    """One solver on one form, at its default settings. A figure that does not exist is None.

    Attributes
    ----------
    form, solver : str
        What ran.
    variables, constraints : int
        Scalar counts, as the form is written.
    objective_as_written : float
        The solver's own figure, in the form's units.
    objective : float
        The certificate's bound on this form's side, in the primal's units.
    raw_gap, gap : float
        The true relative gap before and after the polish.
    support : int
        The number of support vectors.
    max_difference : float
        The largest difference from the best run in decision values on the training rows.
    seconds : float
        The time to solve, polish and certify.
    verdict : str
        The certificate's, or "failed" or "unsupported".
    status : str
        What the solver said, or why there is no answer.
    solution : Solution
        The polished answer.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> run = dfm.compare(problem, ["CLARABEL"])[-1]
    >>> print(run.form, run.verdict, run.support)
    dual optimal 2
    """

    form: str
    solver: str
    variables: int | None = None
    constraints: int | None = None
    objective_as_written: float | None = None  # the solver's own figure
    objective: float | None = None  # this form's side of the certificate, in the primal's units
    raw_gap: float | None = None  # the true relative gap before the polish
    gap: float | None = None
    support: int | None = None
    max_difference: float | None = None  # in decision values on the training rows, from the best run
    seconds: float | None = None
    verdict: str = "failed"
    status: str = ""  # what the solver said, or why there is no answer
    solution: Solution | None = field(default=None, repr=False, compare=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """The certificate's notes, or else why there is no answer."""
        if self.solution:
            return self.solution.notes
        return (f"{self.solver} on the {self.form}: {self.status}",)

    def to_dict(self) -> dict[str, Any]:
        """The columns as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.compare(problem, ["smo"])[0].to_dict()["support"]
        2
        """
        return record(self, **self._columns())

    def _columns(self) -> dict[str, Any]:
        return {column.name: getattr(self, column.name) for column in fields(self) if column.repr}


# Field -> heading and number format.
COLUMNS = {
    "form": ("form", ""),
    "solver": ("solver", ""),
    "variables": ("vars", "d"),
    "constraints": ("cons", "d"),
    "objective_as_written": ("as written", "#.10g"),
    "objective": ("objective", "#.10g"),
    "raw_gap": ("raw gap", ".0e"),
    "gap": ("gap", ".0e"),
    "support": ("SVs", "d"),
    "max_difference": ("f diff", ".0e"),
    "seconds": ("secs", ".2f"),
    "verdict": ("verdict", ""),
}
_LEGEND = (
    "as written, raw gap: the solver's own objective, and its true relative gap.",
    "objective, gap: after the polish, in the primal's units.",
    "f diff: the largest difference from the best row's decision values.",
)


@dataclass(frozen=True, repr=False)
class Comparison(Displayable):
    """What `compare` returns: a sequence of runs that prints as a table.

    Attributes
    ----------
    problem : Problem
        What was solved.
    rows : tuple of Run
        One for each solver on each form.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> [run.form for run in dfm.compare(problem, ["CLARABEL"])]
    ['slack primal', 'hinge primal', 'dual']
    """

    problem: Problem
    rows: tuple[Run, ...]

    def __iter__(self) -> Iterator[Run]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Run:
        return self.rows[index]

    @property
    def best(self) -> Solution | None:
        """The solution with the best certificate."""
        return min((run.solution for run in self.rows if run.solution), key=rank, default=None)

    @property
    def verdict(self) -> Verdict:
        """The verdict on `best`, or `undecided` if no run gave an answer."""
        return self.best.verdict if self.best else Verdict.UNDECIDED

    @property
    def notes(self) -> tuple[str, ...]:
        """Why each run that gave no answer failed, and then the notes on `best`."""
        failures = tuple(note for run in self.rows if not run.solution for note in run.notes)
        return failures + self.best.notes if self.best else failures

    def to_dict(self) -> dict[str, Any]:
        """The problem and every row, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.compare(problem, ["smo"]).to_dict()["rows"][0]["solver"]
        'smo'
        """
        return record(self, "problem", "rows")

    def to_dataframe(self) -> Any:
        """The runs as a table of pandas.

        Returns
        -------
        pandas.DataFrame
            One row for each run, with the fields of `Run` but for its solution.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.compare(problem, ["smo"]).to_dataframe()["verdict"].tolist()
        ['optimal']
        """
        import pandas as pd

        return pd.DataFrame([run._columns() for run in self.rows])

    def __repr__(self) -> str:
        return str(self)

    def _describe(self) -> Description:
        headings = [heading for heading, _ in COLUMNS.values()]
        align = "".join("r" if style else "l" for _, style in COLUMNS.values())
        body = Table(headings, [[_cell(run, name) for name in COLUMNS] for run in self.rows], align)
        return Description("Comparison", [Notes([self.problem]), body, Notes(_LEGEND), Notes(self.notes)])


def _cell(run: Run, name: str) -> Line:
    if name == "verdict":
        return State(run.verdict)
    value = getattr(run, name)
    return "-" if value is None else format(value, COLUMNS[name][1])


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
    """Run each cvxpy solver once on each form, and each native solver once.

    Parameters
    ----------
    problem : Problem, cvxpy.Problem or form
        As `svm`, `ridge`, `logistic` or `Problem` states it. The others are run beside their derived dual.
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
        A row for each run. A solver that fails gets a row too, and raises nothing.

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
    run = Run(f"native {SOLVERS[solver].form}", solver)
    try:
        solve_quietly(problem, solver, max_time=0.05)  # off the clock, since a first call compiles
        start = time.perf_counter()
        return _answered(run, solve_quietly(problem, solver, tol=tol), start, SOLVERS[solver].form)
    except (SolverError, TooLargeError) as error:
        return replace(run, verdict="unsupported", status=str(error))


def _run(form: StatedForm, solver: str, tol: float) -> Run:
    variables, constraints = (
        sum(p.size for p in parts) for parts in (form.cvxpy.variables(), form.cvxpy.constraints)
    )
    run = Run(form.name, solver.upper(), variables, constraints)
    try:
        form = suited(form, backends.require(solver, form.cvxpy, form.name))
    except SolverError as error:
        return replace(run, verdict="unsupported", status=str(error))
    start = time.perf_counter()
    try:
        candidate, status, written = form._run(run.solver, {})
    except SolverError as error:
        return replace(run, status=str(error), seconds=time.perf_counter() - start)
    raw = conclude(form.problem, candidate, Attempt(run.solver, form.name, status=status), tol)
    run = replace(run, objective_as_written=written, raw_gap=raw.certificate.relative_gap)
    return _answered(run, polished(raw), start, form.kind)


def _answered(run: Run, solution: Solution, start: float, kind: str) -> Run:
    certificate = solution.certificate
    return replace(
        run,
        objective=certificate.dual if kind == "dual" else certificate.primal,
        gap=certificate.relative_gap,
        support=len(solution.support),
        seconds=time.perf_counter() - start,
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
