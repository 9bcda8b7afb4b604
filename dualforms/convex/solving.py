"""Solves a dual, recovers the primal point, and holds each against the other."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dualforms._core.description import Description, Figures, Notes, listed, more
from dualforms._core.displayable import Displayable
from dualforms._core.records import json_ready
from dualforms._core.types import Array
from dualforms.convex import backends
from dualforms.convex.algebra.emitting import Emitter
from dualforms.convex.algebra.numbers import DOMAIN_SLACK, Evaluator
from dualforms.convex.algebra.terms import Node, of
from dualforms.convex.dualising import Dualisation
from dualforms.convex.lookup import Lookup
from dualforms.convex.recovery import Twin
from dualforms.errors import NotCertifiedWarning, SolverError

# A run whose residuals and gap are all below this ends the search for a better one.
_SETTLED = 1e-7
# The simplex method can finish a linear program to this, in little time if it has at most so many unknowns.
_SETTLED_LINEAR = 1e-10
_LARGEST_FINISHED = 5000
# Above this, the best run's figures are too rough to pass without a warning.
_ROUGH = 1e-3
_PREFERRED = ("CLARABEL", "HIGHS", "ECOS", "SCS")
_SIMPLEX_FIRST = ("HIGHS", "CLARABEL", "ECOS", "SCS")
_MOST_SHOWN = 12
_NO_POINT = {
    "infeasible": "The dual has no feasible point. The primal is unbounded or infeasible, or there is a gap.",
    "unbounded": "The dual is unbounded, so the primal has no feasible point.",
}


@dataclass(frozen=True, repr=False, eq=False)
class DualSolution(Displayable):
    """What `Dual.solve` returns. Its figures are the solver's, recomputed: they are evidence, not bounds.

    Attributes
    ----------
    value : float
        The dual's optimal value, in the primal's units. It is infinite if there is no optimum.
    status, solver : str
        What the solver said, and which it was.
    multipliers : mapping
        Each constraint's multiplier, by name or by the constraint, as its `dual_value` would be.
    variables : mapping
        The dual's own unknowns, by the symbols that it prints.
    primal : mapping
        The primal point, by name or by the variable.
    coefficients : mapping
        After `kernelize`: for a variable w of the feature space, the c with w = sum c_i phi(x_i).
    primal_value : float or None
        The primal's objective at that point.
    primal_residual, dual_residual : float or None
        Each side's largest violation of a constraint, relative to its largest term or to 1.
    notes : tuple of str
        What a reader of these figures should know.

    Examples
    --------
    >>> import cvxpy as cp, dualforms as dfm
    >>> x = cp.Variable(name="x")
    >>> result = dfm.dual(cp.Problem(cp.Minimize(x**2), [(x >= 3).set_label("floor")])).solve()
    >>> print(f"{result.value:.4f} {result.multipliers['floor']:.4f} {result.primal[x]:.4f}")
    9.0000 6.0000 3.0000
    """

    value: float
    status: str
    solver: str
    multipliers: Mapping[Any, Any] = field(default_factory=Lookup.empty)
    variables: Mapping[str, Array] = field(default_factory=Lookup.empty)
    primal: Mapping[Any, Array] = field(default_factory=Lookup.empty)
    coefficients: Mapping[Any, Array] = field(default_factory=Lookup.empty)
    primal_value: float | None = None
    primal_residual: float | None = None
    dual_residual: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def gap(self) -> float | None:
        """How far apart the two values are, relative to the dual's or to 1."""
        if self.primal_value is None:
            return None
        return abs(self.primal_value - self.value) / max(abs(self.value), 1.0)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON data.

        Returns
        -------
        dict
            Ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x = cp.Variable(name="x")
        >>> round(dfm.dual(cp.Problem(cp.Minimize(x**2), [x >= 3])).solve().to_dict()["primal"]["x"], 4)
        3.0
        """
        return dict(json_ready(vars(self) | {"gap": self.gap}))

    def __repr__(self) -> str:
        return f"<DualSolution: {self.status}, value {self.value:.10g}, by {self.solver}>"

    def _describe(self) -> Description:
        figures = [
            ("solver", f"{self.solver}, which reports {self.status}"),
            ("dual value", f"{self.value:.10g}"),
        ]
        if self.primal_value is not None:
            figures.append(("primal value", f"{self.primal_value:.10g}"))
        residuals = {
            "gap": self.gap,
            "dual residual": self.dual_residual,
            "primal residual": self.primal_residual,
        }
        figures += [(name, f"{value:.0e}") for name, value in residuals.items() if value is not None]
        groups = {
            "Multipliers": self.multipliers or self.variables,
            "Primal point": self.primal,
            "Coefficients on the training rows": self.coefficients,
        }
        blocks = [_values(heading, values) for heading, values in groups.items()]
        return Description("Solution of the dual", [Figures(figures), *blocks, Notes(self.notes)])


def brief(value: Any) -> str:
    """An array's first entries. Those far below the largest are a solver's zeros."""
    if isinstance(value, list):
        return "; ".join(map(brief, value))
    entries = np.ravel(value)
    rounded = np.where(np.abs(entries) > _SETTLED * np.abs(entries).max(initial=0.01), entries, 0.0).tolist()
    text = listed(rounded, _MOST_SHOWN // 2, "{:.6g}".format)
    return f"[{text}]" if np.ndim(value) else text


def _values(heading: str, values: Mapping[str, Any]) -> Notes:
    lines = [f"{name} = {brief(values[name])}" for name in list(values)[:_MOST_SHOWN]]
    return Notes(lines, heading, more(len(values), len(lines)))


def solve(
    work: Dualisation, problem: Any, emitter: Emitter, solver: str | None, options: dict[str, Any]
) -> DualSolution:
    """`problem` is the tidy dual as `emitter` made it. It is left holding the answer that is returned."""
    twin = Twin(work)
    twin_problem = None if twin.program is None else twin.problem()
    found: list[tuple[DualSolution, str, dict[str, Any]]] = []
    failures = []
    small = sum(node.size for node in work.program.unknowns) <= _LARGEST_FINISHED
    settled = _SETTLED_LINEAR if small and problem.is_lp() else _SETTLED
    order = _SIMPLEX_FIRST if settled == _SETTLED_LINEAR else _PREFERRED
    for name, settings in _runs(problem, backends.chosen(solver, options, problem, "dual"), options, order):
        try:
            result = _dual_side(work, problem, emitter, name, settings)
        except SolverError as error:
            failures.append(f"{name} {error}")
            continue
        if math.isfinite(result.value):
            result = _with_primal(work, result, twin, twin_problem, settings)
        found.append((result, name, settings))
        agreeing = {other.solver for other, *_ in found if other.value == result.value}
        if _error(result) <= settled or (math.isinf(result.value) and len(agreeing) > 1):
            break
    if not found:
        raise SolverError(
            f"No answer: {'; '.join(failures)}.", remedy="Rescale the data, or name another solver."
        )
    best, name, settings = min(found, key=lambda run: _error(run[0]))
    if best is not found[-1][0] or failures:
        _dual_side(work, problem, emitter, name, settings)
    if math.isfinite(best.value) and _error(best) > _ROUGH:
        message = (
            "The dual's answer and the primal point do not confirm each other. See the gap and residuals."
        )
        warnings.warn(message, NotCertifiedWarning, stacklevel=3)
        return replace(best, notes=(*best.notes, message))
    return best


def _runs(
    problem: Any, named: str | None, options: dict[str, Any], order: tuple[str, ...]
) -> Iterator[tuple[str, dict[str, Any]]]:
    if named and options:
        yield named, options
        return
    for name in [named] if named else (name for name in order if name in backends.installed()):
        if named or backends.accepts(name, problem):
            yield from (
                (name, settings) for settings in [backends.TIGHT.get(name), {}] if settings is not None
            )


def _error(result: DualSolution) -> float:
    """A claim that there is no optimum loses to an answer that holds up, and beats one that does not."""
    if math.isinf(result.value):
        return _ROUGH
    figures = [result.gap, result.dual_residual, result.primal_residual]
    worst = max((math.inf if math.isnan(x) else x for x in figures if x is not None), default=0.0)
    return worst if result.primal or result.coefficients else max(worst, 2 * _SETTLED)


def _dual_side(
    work: Dualisation, problem: Any, emitter: Emitter, solver: str, options: dict[str, Any]
) -> DualSolution:
    try:
        status = backends.run(problem, solver, options)
    except backends.NoPointError as error:
        status = error.status
    kind = status.removesuffix("_inaccurate")
    if kind not in _NO_POINT and problem.solution.opt_val == (-1 if work.program.maximise else 1) * math.inf:
        kind = status = "infeasible"  # a constant outside the objective's domain, as in -log(0)
    if kind in _NO_POINT:
        sign = 1 if (kind == "unbounded") == work.program.maximise else -1
        return DualSolution(sign * math.inf, status, solver, notes=(_NO_POINT[kind],))
    point = {node: emitter.variables[node].value for node in work.program.unknowns}
    if any(x is None for x in point.values()):
        raise SolverError(f"reported {status}")
    value = Evaluator(point, DOMAIN_SLACK)
    variables = {work.name(node): value(of(node)) for node in point}
    multipliers = work.multipliers(lambda term, shape: value(term).reshape(shape, order="F")[()])
    list(multipliers.values())  # now, before a parameter can change
    optimum = float(problem.solution.opt_val)
    return DualSolution(
        optimum, status, solver, multipliers, variables, dual_residual=work.program.violation(value)
    )


def _with_primal(
    work: Dualisation, result: DualSolution, twin: Twin, problem: Any, options: dict[str, Any]
) -> DualSolution:
    if problem is None:
        return replace(result, notes=("The primal point needs the features, so it is not recovered.",))
    solver = result.solver if backends.accepts(result.solver, problem) else _PREFERRED[0]
    try:
        backends.run(problem, solver, options if solver == result.solver else {})
    except SolverError as error:
        return replace(
            result, notes=(f"The primal point is not recovered: on the untidied dual {solver} {error}.",)
        )
    point = twin.point()
    value = Evaluator(point, DOMAIN_SLACK)
    variables = work.primal.variables
    known = {name: v for name, v in variables.items() if v.unknown in point}
    primal = {name: value(v.term).reshape(v.source.shape, order="F")[()] for name, v in known.items()}
    result = replace(result, primal=_by_variable(work, primal))
    if work.original is not work:
        return replace(result, coefficients=_by_variable(work, _named(work, twin.coefficients(point))))
    program = work.lagrangian.conic
    return replace(
        result, primal_value=float(value(program.objective)), primal_residual=program.violation(value)
    )


def _named(work: Dualisation, values: dict[Node, Array]) -> dict[str, Array]:
    return {name: values[v.unknown] for name, v in work.primal.variables.items() if v.unknown in values}


def _by_variable(work: Dualisation, values: dict[str, Array]) -> Lookup:
    aliases = {id(variable.source): name for name, variable in work.primal.variables.items()}
    return Lookup(values, values.__getitem__, aliases)
