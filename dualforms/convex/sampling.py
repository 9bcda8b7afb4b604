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
from dualforms.errors import SolverError

_SOLVER = "CLARABEL"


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
        self._objective = self._emitter(program.objective)
        self._constraints = [*map(self._emitter.constraint, self.relations)]
        self._constraints += self._emitter.epigraphs

    @cached_property
    def _nearest(self) -> Any:
        return cp.Problem(cp.Minimize(cp.norm(self._point - self._target)), self._constraints)

    @cached_property
    def _height(self) -> Any:
        return cp.Problem(cp.Maximize(self._objective), [*self._constraints, self._point == self._target])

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
        nearest = self.nearest(point)
        return None if nearest is None else float(np.abs(nearest - point).max())

    def height(self, point: Array) -> Height | None:
        self._target.value = point
        status = _solved(self._height)
        if status != "optimal":
            return Height(math.inf, None) if status == "unbounded" else None
        values = {node: variable.value for node, variable in self._emitter.variables.items()}
        return Height(float(self._height.solution.opt_val), Evaluator(values, DOMAIN_SLACK))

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
