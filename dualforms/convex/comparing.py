"""`compare` for a cvxpy problem: the primal beside its dual, on each solver."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import cvxpy as cp

from dualforms._core.description import Description, Notes, Table
from dualforms._core.displayable import Displayable
from dualforms._core.records import json_ready
from dualforms._core.timing import milliseconds, timed
from dualforms.convex import backends, conclusions
from dualforms.convex.algebra.emitting import Emitter
from dualforms.convex.algebra.numbers import DOMAIN_SLACK, Evaluator
from dualforms.convex.algebra.terms import nodes
from dualforms.convex.dualising import Dualisation
from dualforms.convex.reading.primal import Primal
from dualforms.errors import SolverError

# Field -> heading and number format.
_COLUMNS = {
    "form": ("form", ""),
    "solver": ("solver", ""),
    "variables": ("vars", "d"),
    "constraints": ("cons", "d"),
    "value": ("value", "#.10g"),
    "residual": ("residual", ".0e"),
    "gap": ("gap", ".0e"),
    "seconds": ("solver ms", "f"),
    "status": ("status", ""),
}
_LEGEND = (
    "residual: the largest violation of that form's constraints, at the solver's point.",
    "gap: the distance from the other form's value on the same solver, relative to it or to 1.",
    "status: the solver's own word, at its default settings.",
)


@dataclass(frozen=True)
class SideRun:
    """One solver on the primal or on the dual. A figure that does not exist is None.

    Attributes
    ----------
    form, solver : str
        What ran: "primal" or "dual", and the solver's name.
    variables, constraints : int
        Scalar counts, as the form is written.
    value : float
        The optimal value that the solver reports. `objective` is the same.
    residual : float
        The largest violation of this form's constraints.
    gap : float
        The distance from the other form's value on this solver, relative to it or to 1.
    seconds : float
        The solver's own time, without importing or cvxpy's compiling. A quick run is the best of three.
    status : str
        What the solver said, or "unsupported" or "failed".

    Examples
    --------
    >>> import cvxpy as cp, dualforms as dfm
    >>> x = cp.Variable(5)
    >>> run = dfm.compare(cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) == 5]), "CLARABEL")[1]
    >>> print(run.form, run.variables, round(run.value, 6))
    dual 1 5.0
    """

    form: str
    solver: str
    variables: int
    constraints: int
    value: float | None = None
    residual: float | None = None
    gap: float | None = None
    seconds: float | None = None
    status: str = "failed"

    @property
    def objective(self) -> float | None:
        """`value`, under the name that it has in a comparison of our own forms."""
        return self.value


@dataclass(frozen=True, repr=False)
class DualComparison(Displayable):
    """What `compare` returns for a cvxpy problem: a sequence of runs that prints as a table.

    Attributes
    ----------
    problem : cvxpy.Problem
        What was solved. Its variables and multipliers keep the values that they had.
    rows : tuple of SideRun
        The primal and then the dual, for each solver.
    notes : tuple of str
        Why each run that gave no answer failed.

    Examples
    --------
    >>> import cvxpy as cp, dualforms as dfm
    >>> x = cp.Variable(5)
    >>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) == 5])
    >>> [(run.form, run.variables) for run in dfm.compare(problem, "CLARABEL")]
    [('primal', 5), ('dual', 1)]
    """

    problem: Any
    rows: tuple[SideRun, ...]
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[SideRun]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> SideRun:
        return self.rows[index]

    @property
    def conclusion(self) -> tuple[str, ...]:
        """What the measurements say, in a few sentences."""
        return tuple(conclusions.of_cvxpy_problem(self.rows))

    def to_dict(self) -> dict[str, Any]:
        """The rows, notes and conclusion as JSON data.

        Returns
        -------
        dict
            Ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x = cp.Variable()
        >>> dfm.compare(cp.Problem(cp.Minimize(x**2), [x >= 3]), "CLARABEL").to_dict()["rows"][1]["form"]
        'dual'
        """
        rows = list(map(asdict, self.rows))
        return dict(json_ready({"rows": rows, "notes": self.notes, "conclusion": self.conclusion}))

    def to_dataframe(self) -> Any:
        """The runs as a table of pandas.

        Returns
        -------
        pandas.DataFrame
            One row for each run, with the fields of `SideRun`.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x = cp.Variable()
        >>> dfm.compare(cp.Problem(cp.Minimize(x**2), [x >= 3]), "CLARABEL").to_dataframe().shape
        (2, 9)
        """
        import pandas as pd

        return pd.DataFrame(map(asdict, self.rows))

    def __repr__(self) -> str:
        return str(self)

    def _describe(self) -> Description:
        cells = [[_cell(run, name) for name in _COLUMNS] for run in self.rows]
        headings = [heading for heading, _ in _COLUMNS.values()]
        align = "".join("r" if style else "l" for _, style in _COLUMNS.values())
        table = Table(headings, cells, align, keys=2, minor=("vars", "cons", "value"))
        ending = Notes(self.conclusion, "Conclusion")
        return Description("Comparison", [table, Notes(_LEGEND), Notes(self.notes), ending])


def _cell(run: SideRun, name: str) -> str:
    if (value := getattr(run, name)) is None:
        return "-"
    return milliseconds(value) if name == "seconds" else format(value, _COLUMNS[name][1])


class _Untouched(cp.Problem):  # type: ignore[misc]
    """A problem that keeps its answer to itself, and writes none into the user's variables."""

    def unpack(self, solution: Any) -> None:
        self._solution = solution


def jobs(problem: Any, solvers: Sequence[str] | None) -> list[tuple[str, Callable[[], tuple[SideRun, str]]]]:
    """Each run, with a description. By default every installed solver that takes either form has both."""
    work = Dualisation(problem)
    work = work if work.is_finite() else work.frozen()
    dual = Emitter().problem(work.program)
    forms: dict[str, Callable[[], Any]] = {
        "primal": lambda: _Untouched(problem.objective, problem.constraints),
        "dual": lambda: _Untouched(dual.objective, dual.constraints),
    }
    if solvers is None:
        stated = [make() for make in forms.values()]
        continuous = (name for name in backends.installed() if name != "ECOS_BB")
        solvers = [name for name in continuous if any(backends.accepts(name, form) for form in stated)]
    return [
        (f"{s} on the {form}", partial(_run, form, make, s)) for s in solvers for form, make in forms.items()
    ]


def comparison(problem: Any, runs: list[tuple[SideRun, str]]) -> DualComparison:
    rows = [run for run, _ in runs]
    with_gaps = [replace(run, gap=_gap(run, rows[k ^ 1])) for k, run in enumerate(rows)]
    return DualComparison(problem, tuple(with_gaps), tuple(note for _, note in runs if note))


def _gap(run: SideRun, other: SideRun) -> float | None:
    if run.value is None or other.value is None or not math.isfinite(run.value - other.value):
        return None
    return abs(run.value - other.value) / max(abs(other.value), 1.0)


def _run(form: str, make: Callable[[], Any], solver: str) -> tuple[SideRun, str]:
    problem = make()
    unknowns = sum(variable.size for variable in problem.variables())
    run = SideRun(form, solver.upper(), unknowns, sum(constraint.size for constraint in problem.constraints))
    try:
        backends.require(solver, problem, form)
    except SolverError as error:
        return replace(run, status="unsupported"), str(error)
    failure, times = timed(partial(_solve, problem, run.solver))
    run = replace(run, seconds=times.solver)
    if failure:
        return run, f"{run.solver} on the {form} {failure}."
    answer = problem.solution
    run = replace(run, status=answer.status)
    residual = _residual(problem, answer.primal_vars) if answer.primal_vars else None
    return replace(
        run, value=None if answer.opt_val is None else float(answer.opt_val), residual=residual
    ), ""


def _solve(problem: Any, solver: str) -> str:
    """Why the solver failed, if it did."""
    try:
        with contextlib.suppress(backends.NoPointError):  # the variables are not where this answer is
            backends.run(problem, solver, {})
    except SolverError as error:
        return str(error)
    return ""


def _residual(problem: Any, values: dict[int, Any]) -> float | None:
    primal = Primal(problem, literal=True, frozen=True)
    point = {v.unknown: v.free_entries(values[v.source.id]) for v in primal.variables.values()}
    value = Evaluator(point, DOMAIN_SLACK)
    relations = [c.relation for c in primal.constraints if c.relation.unknowns <= point.keys()]
    if any(node.op == "foreign" and node.data.is_implicit for r in relations for node in nodes(r.args)):
        return None
    return max((relation.violation(value) for relation in relations), default=0.0)
