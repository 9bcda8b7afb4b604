"""A dual as a function of some chosen multipliers, with its other unknowns maximised out."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from dualforms._core.types import Array
from dualforms.convex import backends
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.emitting import Emitter, flat
from dualforms.convex.algebra.functions import FUNCTIONS, function
from dualforms.convex.algebra.numbers import DOMAIN_SLACK, Evaluator
from dualforms.convex.algebra.relations import Program, Relation, nonnegative
from dualforms.convex.algebra.terms import Leaf, Term, nodes, unknown
from dualforms.convex.facets import coefficients
from dualforms.errors import SolverError

_SOLVER = "CLARABEL"
# A point that breaks no constraint by more than this share of its terms is inside, with no need of a solver.
_INSIDE = 1e-10
# A height is not settled if the solver's figure and the objective at its point differ by this share.
_STEADY = 1e-7


class Height(NamedTuple):
    """The objective at a point, and the values of all unknowns there. `at` is None if it is unbounded."""

    value: float
    at: Evaluator | None


class Surface:
    """`chosen` are affine terms of a maximisation. A point is their entries, one after another.

    A method returns None where the solver gives no answer.
    """

    def __init__(self, program: Program, chosen: list[Term]) -> None:
        self.program = program
        self.chosen = chosen
        self.relations = tuple(dict.fromkeys([*program.relations, *_domain(program)]))
        self._emitter = Emitter()
        self._point = cp.hstack([flat(self._emitter(term)) for term in chosen])
        self._target = cp.Parameter(self._point.size)
        self._gain = cp.Parameter(nonneg=True)
        self._objective = self._emitter(program.objective)
        self._constraints = [*map(self._emitter.constraint, self.relations)]
        self._constraints += self._emitter.epigraphs

    @cached_property
    def _nearest(self) -> Any:
        return cp.Problem(cp.Minimize(cp.norm(self._point - self._target)), self._constraints)

    @cached_property
    def _height(self) -> Any:
        objective = cp.Maximize(self._gain * self._objective)
        return cp.Problem(objective, [*self._constraints, self._point == self._target])

    @cached_property
    def _coordinates(self) -> tuple[Any, Array] | None:
        """M and m with point = M x + m, if each entry of the unknowns x can be read off the point."""
        mapped = frozenset().union(*(term.unknowns for term in self.chosen))
        if mapped != set(self.program.unknowns):
            return None
        M, shift = coefficients(self.chosen, self.program.unknowns)
        is_square = M.shape[0] == M.shape[1] == M.count_nonzero()
        return (M, shift) if is_square and abs(M).sum(axis=0).all() and abs(M).sum(axis=1).all() else None

    def _at(self, point: Array) -> Evaluator | None:
        if self._coordinates is None:
            return None
        M, shift = self._coordinates
        unknowns = self.program.unknowns
        x = M.T @ (point - shift) / (M * M).sum(axis=0)
        parts = np.split(x, np.cumsum([node.size for node in unknowns])[:-1])
        return Evaluator(dict(zip(unknowns, parts, strict=True)), DOMAIN_SLACK)

    def best(self) -> Array | None:
        problem = cp.Problem(cp.Maximize(self._objective + 0 * cp.sum(self._point)), self._constraints)
        return np.array(self._point.value) if _solved(problem) == "optimal" else None

    def is_empty(self) -> bool:
        self._target.value = np.zeros(self._point.size)
        return _solved(self._nearest) == "infeasible"

    def nearest(self, point: Array) -> Array | None:
        """The feasible point that is nearest."""
        self._target.value = point
        return np.array(self._point.value) if _solved(self._nearest) == "optimal" else None

    def distance(self, point: Array) -> float | None:
        at = self._at(point)
        free = not any(node.data.symmetric for node in self.program.unknowns)  # no relation states that
        if at and free and all(relation.relative_violation(at) <= _INSIDE for relation in self.relations):
            return 0.0
        nearest = self.nearest(point)
        return None if nearest is None else float(np.abs(nearest - point).max())

    def height(self, point: Array, unit: float) -> Height | None:
        """At a feasible point. The solver works in this `unit`, since its accuracy is absolute below 1."""
        if (at := self._at(point)) is not None:
            value = float(at(self.program.objective))
            return Height(value, at) if math.isfinite(value) else None
        self._gain.value = 1 / unit
        self._target.value = point
        status = _solved(self._height)
        if status != "optimal":
            return Height(math.inf, None) if status == "unbounded" else None
        values = {node: variable.value for node, variable in self._emitter.variables.items()}
        at = Evaluator(values, DOMAIN_SLACK)
        parts = [float(at(part)) for part in self.program.objective.summands()]
        drift = abs(sum(parts) - unit * float(self._height.solution.opt_val))
        return Height(sum(parts), at) if drift <= _STEADY * (sum(map(abs, parts)) + unit) < math.inf else None

    def broken_by(self, point: Array) -> list[Relation]:
        """The constraints that must give way for the point to be feasible, the one that gives most first."""
        slacks = [unknown((), Leaf()) for _ in self.relations]
        emitter = Emitter()
        constraints = [
            emitter.constraint(r) for pair in zip(self.relations, slacks, strict=True) for r in _eased(*pair)
        ]
        constraints.append(cp.hstack([flat(emitter(term)) for term in self.chosen]) == point)
        amounts = cp.hstack([cp.Constant(0.0), *map(emitter, slacks)])
        problem = cp.Problem(cp.Minimize(cp.sum(amounts)), [*constraints, amounts >= 0, *emitter.epigraphs])
        if _solved(problem) != "optimal":
            return []
        given = amounts.value[1:]
        return [self.relations[k] for k in np.argsort(-given) if given[k] > 1e-4 * given.max() > 0]


def _solved(problem: Any) -> str:
    """A status that is one of cvxpy's exact ones, or "failed"."""
    for options in (backends.TIGHT[_SOLVER], {}):
        try:
            status = backends.run(problem, _SOLVER, options)
        except backends.NoPointError as error:
            status = error.status
        except SolverError:
            continue
        if status in ("optimal", "infeasible", "unbounded"):
            return status
    return "failed"


def _domain(program: Program) -> list[Relation]:
    """What the objective's functions need of their affine arguments."""
    found = []
    for node in nodes([program.objective]):
        if node.op == "log_det" and node.unknowns:
            found.append(Relation("psd", node.args))
        elif node.op in FUNCTIONS:
            needed = (node.args[k] for k in function(node).needs_nonnegative)
            found += [nonnegative(z) for z in needed if z.unknowns and z.affine]
    return found


def _eased(relation: Relation, slack: Term) -> list[Relation]:
    """The relation, loosened by a scalar."""
    first, *others = relation.args
    if relation.kind == "psd":
        return [Relation("psd", (first + linear.product(slack, linear.eye(first.shape[0])),))]
    room = linear.spread(slack, first.shape)
    if relation.kind in ("<=", "=="):
        signs = (1, -1) if relation.kind == "==" else (1,)
        return [Relation("<=", (sign * first - room,)) for sign in signs]
    if relation.kind == "exp":
        return [Relation("exp", (first - room, others[0] + room, others[1] + room))]
    if relation.kind == "pow":
        others[0] = others[0] + room
    return [Relation(relation.kind, (first + room, *others), relation.axis)]
