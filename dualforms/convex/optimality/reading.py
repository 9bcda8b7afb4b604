"""Takes a cvxpy problem apart: minimise f, with named constraints g <= 0 and h == 0."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from cvxpy.expressions.leaf import Leaf
from scipy import sparse

from dualforms._core.types import Array, Expression
from dualforms.errors import InputError

_BOUNDS = {"nonneg", "nonpos", "pos", "neg", "bounds"}
# Evaluating these solves another problem or overwrites variables.
_IMPLICIT = {"SuppFuncAtom", "perspective"}
# A negative eigenvalue below this share of the largest is taken for rounding.
_PSD_ROUNDING = 1e-10


@dataclass(frozen=True)
class Condition:
    """expr <= 0 or expr == 0. A bound implied by an attribute or a domain has no multiplier."""

    name: str
    expr: Expression
    equality: bool
    multiplier: Array | None


@dataclass
class Program:
    objective: Expression | None  #: to be minimised; None if it cannot be evaluated
    maximise: bool
    variables: dict[str, Any]
    conditions: list[Condition] = field(default_factory=list)
    blind: set[int] = field(default_factory=set)  #: variables whose stationarity has unknown terms
    unjudged: list[str] = field(default_factory=list)
    complete: bool = True  #: whether the conditions, if met, prove optimality

    def skip(self, reason: str, variables: Any = ()) -> None:
        self.unjudged.append(reason)
        self.blind |= {v.id for v in variables}
        self.complete = False


def flat(value: Any) -> Array:
    """A value as a vector, in cvxpy's column-major order."""
    return np.array(value.toarray() if sparse.issparse(value) else value, dtype=float).ravel(order="F")


def read(problem: Any, names: Mapping[str, Any]) -> Program:
    _require_convex(problem)
    constraints = _named(problem, names)
    variables: dict[str, Any] = {}
    for variable in problem.variables():
        variables[_unique(variable.name(), variables)] = variable
    maximise = isinstance(problem.objective, cp.Maximize)
    objective = -problem.objective.expr if maximise else problem.objective.expr
    program = Program(objective, maximise, variables)
    _require_values(problem)
    if not _read_atoms(program, objective, "the objective"):
        program.objective = None
    copies = Counter(map(id, problem.constraints))
    for name, constraint in constraints.items():
        _read_constraint(program, name, constraint, copies[id(constraint)] > 1)
    for name, variable in variables.items():
        _read_attributes(program, name, variable)
    return program


def _require_convex(problem: Any) -> None:
    if not isinstance(problem, cp.Problem):
        raise InputError(
            f"kkt needs a cvxpy.Problem, not a {type(problem).__name__}. For a form, pass form.cvxpy."
        )
    if problem.is_mixed_integer():
        raise InputError(
            "The problem has integer or boolean variables, so it is not convex. Check its relaxation."
        )
    if any(leaf.is_complex() for leaf in [*problem.variables(), *problem.parameters(), *problem.constants()]):
        raise InputError("The problem holds complex numbers. State it in their real and imaginary parts.")
    parts = {"The objective": problem.objective} | {
        f"Constraint {i}": c for i, c in enumerate(problem.constraints)
    }
    for place, part in parts.items():
        if not part.is_dcp():
            raise InputError(
                f"{place} is not convex by cvxpy's DCP rules, so the KKT conditions would prove nothing. "
                "Rewrite it by those rules; a matrix that is PSD up to rounding goes in cvxpy.psd_wrap."
            )


def _require_values(problem: Any) -> None:
    for parameter in problem.parameters():
        if parameter.value is None:
            raise InputError(f"Parameter {parameter.name()!r} has no value. Set it, and solve the problem.")
    for variable in problem.variables():
        if variable.value is None or not np.isfinite(flat(variable.value)).all():
            status = f" The last solve ended as {problem.status!r}." if problem.status else ""
            raise InputError(
                f"Variable {variable.name()!r} has no finite value.{status} "
                "Solve the problem, or set its .value."
            )


def _unique(name: str, taken: Any) -> str:
    candidate, copy = name, 1
    while candidate in taken:
        copy += 1
        candidate = f"{name} ({copy})"
    return candidate


def _named(problem: Any, names: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(names, Mapping):
        raise InputError("names must map each name to a constraint, as in {'budget': constraint}.")
    present = {id(c) for c in problem.constraints}
    given: dict[int, str] = {}
    for name, constraint in names.items():
        if id(constraint) not in present:
            raise InputError(f"names[{name!r}] is not in problem.constraints. Pass the very same object.")
        if id(constraint) in given:
            raise InputError(f"{given[id(constraint)]!r} and {name!r} name the same constraint. Keep one.")
        given[id(constraint)] = str(name)
    named: dict[str, Any] = {}
    taken = set(given.values())
    for i, constraint in enumerate(problem.constraints):
        if id(constraint) in present:  # one listed twice has a single multiplier
            present.remove(id(constraint))
            name = given.get(id(constraint)) or _unique(constraint.label or f"constraint {i}", taken)
            taken.add(name)
            named[name] = constraint
    return named


def _read_constraint(program: Program, name: str, constraint: Any, repeated: bool) -> None:
    if not isinstance(constraint, Equality | Zero | Inequality | NonPos | NonNeg):
        cone = type(constraint).__name__
        program.skip(f"{name} ({cone}): only equalities and inequalities are judged", constraint.variables())
        return
    expr = -constraint.expr if isinstance(constraint, NonNeg) else constraint.expr
    if expr.size == 0 or not _read_atoms(program, expr, name):
        return
    dual = constraint.dual_value
    if dual is None and expr.is_constant():
        dual = np.zeros(expr.size)
    if dual is None or np.size(dual) != expr.size or not np.isfinite(dual).all():
        raise InputError(
            f"Constraint {name!r} has no finite multiplier of shape {expr.shape}. Solve the problem, "
            "or set constraint.dual_variables[0].value."
        )
    equality = isinstance(constraint, Equality | Zero)
    program.conditions.append(Condition(name, expr, equality, flat(dual)))
    if repeated:
        program.unjudged.append(
            f"the multiplier for the repeat of {name}: cvxpy keeps only one, so the best one was assumed"
        )
        _imply(program, f"the repeat of {name}", [expr <= 0, -expr <= 0] if equality else [expr <= 0])


def _read_attributes(program: Program, name: str, variable: Any) -> None:
    declared = {key for key, value in variable.attributes.items() if value is not None and value is not False}
    if others := ", ".join(sorted(declared - _BOUNDS)):
        program.skip(f"the attribute {others} of {name}, which has no multiplier", [variable])
    if bounds := ", ".join(sorted(declared & _BOUNDS)):
        program.unjudged.append(
            f"the multiplier for the attribute {bounds} of {name}: "
            "cvxpy keeps none, so the best one was assumed"
        )
        _imply(program, f"the attribute {bounds} of {name}", variable.domain)


def _imply(program: Program, name: str, domain: list[Any]) -> None:
    bounds = [c for c in domain if isinstance(c, Inequality) and c.is_dcp() and c.variables()]
    program.conditions += [Condition(name, c.expr, False, None) for c in bounds]


def _read_atoms(program: Program, expr: Expression, place: str) -> bool:
    """Record the atoms' domains and unproved convexity. False if the expression cannot be evaluated."""
    nodes = list(_nodes(expr, set()))
    for node in nodes:
        if not isinstance(node, Atom) or type(node).__name__ in _IMPLICIT:
            program.skip(f"{place}, since {type(node).__name__} has no explicit formula", expr.variables())
            return False
    for node in nodes:
        _imply(program, f"the domain of {atom_name(node)} in {place}", node._domain())
        if isinstance(node, QuadForm) and node.args[1].is_constant() and not _is_definite(node):
            program.skip(f"convexity: the matrix of quad_form in {place} is not semidefinite as declared")
    return True


def atom_name(atom: Any) -> str:
    return type(atom).__name__.removesuffix("Approx")


def _nodes(expr: Expression, seen: set[int]) -> Iterator[Any]:
    if id(expr) not in seen and not isinstance(expr, Leaf) and not expr.is_constant():
        seen.add(id(expr))
        yield expr
        for arg in expr.args if isinstance(expr, Atom) else ():
            yield from _nodes(arg, seen)


def _is_definite(form: Any) -> bool:
    """psd_wrap checks nothing, and a stationary point of an indefinite form need not be optimal."""
    P: Any = form.args[1].value * (1 if form.is_atom_convex() else -1)
    P = sparse.csr_array(P + P.T) if sparse.issparse(P) else np.atleast_2d(P + P.T)
    if (2 * P.diagonal() >= abs(P).sum(axis=1)).all():  # diagonally dominant
        return True
    P = P.toarray() if sparse.issparse(P) else P
    try:
        np.linalg.cholesky(P + _PSD_ROUNDING * np.linalg.norm(P) * np.eye(len(P)))
    except np.linalg.LinAlgError:
        return False
    return True
