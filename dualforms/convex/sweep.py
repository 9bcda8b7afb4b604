"""The Lagrangian, by one reverse sweep over the primal, and from it the dual before any tidying.

Pushing a weight W to a term e adds <W, e> to the Lagrangian. A linear operator passes the adjoint of W on, as
in backpropagation. An atom is replaced by its conjugate, and passes its slope on. What reaches a constant is
the dual's objective, and what reaches a variable must be zero.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import recall
from dualforms.convex.algebra.functions import ENTRYWISE, function
from dualforms.convex.algebra.numbers import evaluate
from dualforms.convex.algebra.relations import Program, Relation, nonnegative
from dualforms.convex.algebra.rewriting import Substitution
from dualforms.convex.algebra.terms import LINEAR, Node, Term, add, nodes, of, ones, zero
from dualforms.convex.cones import atom_name, dual_cone, through_cones
from dualforms.convex.conjugates import TABLE, Conjugate, Weight, slope
from dualforms.convex.reading.primal import Primal

# Their conjugates do not divide by the weight.
_HOMOGENEOUS = ("abs", "maximum")


class Atom(NamedTuple):
    """A nonlinear atom f(z) with its weight W in the Lagrangian, which is negative for a concave one.

    <W, f(z)> + conjugate.value - sum <slope, z> is its share of the gap, and is never negative.
    """

    node: Node
    weight: Term
    conjugate: Conjugate


class Lagrangian:
    """`dual` maximises the dual function of minimising the objective, or minus it for a maximisation.

    `rows` has what multiplies each primal unknown. `through_cones` names the atoms that the table lacks.
    """

    def __init__(self, primal: Primal, table: Mapping[str, Any] = TABLE) -> None:
        self.primal = primal
        self.atoms: list[Atom] = []
        self.through_cones: list[str] = []
        self.replaced: dict[Node, Term] = {}
        self.rows: dict[Node, Term] = {}
        self._table = table
        self._objective: list[Term] = []
        self._domain: list[Relation] = []
        self._weights: dict[Node, list[Term]] = {}
        self._waiting: list[tuple[int, int, Node]] = []
        self._constraints = 0
        self._restricted = 0
        self._push(primal.objective, -ones() if primal.maximise else ones())
        self._sweep()
        rows = [Relation("==", (row,), variable=variable) for variable, row in self.rows.items() if row]
        self.dual = Program(True, add(self._objective, ()), (*rows, *self._domain))

    @cached_property
    def conic(self) -> Program:
        """The primal as it was dualised: with cones in the place of the atoms that the table lacks."""
        primal = self.primal
        program = Program(primal.maximise, primal.objective, tuple(c.relation for c in primal.constraints))
        return program.mapped(self.without_replaced)

    def without_replaced(self, term: Term) -> Term:
        while self.replaced and not self.replaced.keys().isdisjoint(nodes([term])):
            term = Substitution(self.replaced)(term)
        return term

    def _sweep(self) -> None:
        self._push_constraints()
        while self._waiting:
            node = heapq.heappop(self._waiting)[2]
            weight = add(self._weights.pop(node), node.shape)
            if node.op not in LINEAR:
                self._dualise(node, weight)
            elif weight:
                self._push(*linear.adjoint(node, weight))
        for variable in self.primal.reader.variables.values():
            node = variable.unknown
            row = add(self._weights.pop(node, []), node.shape)
            self.rows[node] = linear.symmetric_part(row) if node.data.symmetric else row

    def _push_constraints(self) -> None:
        """Those that are new since the last call."""
        for constraint in self.primal.constraints[self._constraints :]:
            sign = 1 if constraint.relation.kind in ("<=", "==") else -1
            for term, multiplier in zip(constraint.relation.args, constraint.multipliers, strict=False):
                self._push(term, sign * multiplier)
            self._domain += dual_cone(constraint)
        self._constraints = len(self.primal.constraints)
        for node in self.primal.reader.restricted[self._restricted :]:
            self._push(of(node), zero(node.shape))
        self._restricted = len(self.primal.reader.restricted)

    def _push(self, term: Term, weight: Term) -> None:
        varying, fixed = term.split()
        if fixed:
            self._objective.append(linear.inner(fixed, weight))
        for number, factors, node in varying.parts:
            if node not in self._weights and node.op != "unknown":
                # The deepest goes first, so a node is visited once, after all that use it.
                heapq.heappush(self._waiting, (-node.depth, node.serial, node))
            self._weights.setdefault(node, []).append(weight.scaled(number, factors))

    def _dualise(self, node: Node, weight: Term) -> None:
        if node.op == "foreign" or node.op not in self._table:
            self._use_cones(node, weight)
            return
        t = -weight if function(node).concave else weight
        fixed = evaluate(t) if t.constant and not t.live else None
        positive = t.constant and (fixed is None or bool(fixed.all()))
        if fixed is not None and not fixed.any():
            self._add_atom(node, weight, _domain_only(node))
        elif fixed is not None and not fixed.all() and _can_split(node):
            for chosen in (fixed.T != 0, fixed.T == 0):
                places = linear.positions(node.shape).T[chosen]
                args = [linear.take(z, places) if z.shape == node.shape else z for z in node.args]
                self._push(recall(node, *args), linear.take(weight, places))
        elif conjugate := self._table[node.op](node, Weight(t, positive)):
            self._add_atom(node, weight, conjugate)
        else:
            self._use_cones(node, weight)

    def _add_atom(self, node: Node, weight: Term, conjugate: Conjugate) -> None:
        # f is monotone where an argument bends, and the slope must have that sign for the bound to hold.
        pairs = zip(conjugate.slopes, node.bends, strict=False)
        signs = [nonnegative(bend * u) for u, bend in pairs if u is not None and bend]
        conjugate = conjugate._replace(domain=tuple(dict.fromkeys([*signs, *conjugate.domain])))
        self.atoms.append(Atom(node, weight, conjugate))
        self._objective.append(-conjugate.value)
        self._domain += conjugate.domain
        for z, u in zip(node.args, conjugate.slopes, strict=True):
            if u is not None:
                self._push(z, u)

    def _use_cones(self, node: Node, weight: Term) -> None:
        if atom_name(node) not in self.through_cones:
            self.through_cones.append(atom_name(node))
        if node not in self.replaced:
            self.replaced[node] = linear.reshape(through_cones(node, self.primal.reader), node.shape)
        self._push(self.replaced[node], weight)
        self.primal.read_hidden()
        self._push_constraints()


def _can_split(node: Node) -> bool:
    """Whether the entries with weight zero are better taken apart: their cones would have no interior."""
    return function(node).kind == ENTRYWISE and node.op not in _HOMOGENEOUS


def _domain_only(node: Node) -> Conjugate:
    """With weight zero, all that is left of an atom is its domain."""
    if node.op == "log_det":
        U = slope(node.args[0].shape, symmetric=True)
        return Conjugate((-U,), zero(), (Relation("psd", (U,)),))
    restricted = function(node).needs_nonnegative
    slopes = [slope(z.shape) if k in restricted and z.unknowns else None for k, z in enumerate(node.args)]
    domain = tuple(nonnegative(u) for u in slopes if u is not None)
    return Conjugate(tuple(None if u is None else -u for u in slopes), zero(), domain)
