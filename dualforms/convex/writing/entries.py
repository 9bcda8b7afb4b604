"""A small problem that was written with numbers is shown with them, entry by entry."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import call, recall
from dualforms.convex.algebra.functions import ALONG, ENTRYWISE, FUNCTIONS
from dualforms.convex.algebra.numbers import Evaluator, evaluate
from dualforms.convex.algebra.relations import Program, Relation
from dualforms.convex.algebra.terms import LINEAR, Leaf, Node, Part, Term, add, full, nodes, of, ones, unknown
from dualforms.convex.reading.loops import SMALL
from dualforms.convex.writing.notation import Notation


def suits(primal: Program, dual: Program) -> bool:
    """Whether both are small, with no array that has a name, and with some array or index to write out."""
    if max(sum(node.size for node in program.unknowns) for program in (primal, dual)) > SMALL:
        return False
    found = list(nodes([*primal.terms, *dual.terms]))
    if any(
        node.size > SMALL**2 or len(node.shape) > 2 or (node.live and node.op != "data" and not node.unknowns)
        for node in found
    ):
        return False
    arrays = [node for node in found if node.op == "data" and node.shape]
    if any(node.live or node.data.name is not None for node in arrays):
        return False
    if any(
        node.op in ("matmul", "inner", "mul", "outer", "quad", "quad_over") and _has_live_operand(node)
        for node in found
    ):
        return False
    return bool(arrays) or any(node.op in ("take", "put") for node in found)


def _has_live_operand(node: Node) -> bool:
    return any(arg.constant and arg.live and arg.shape for arg in node.args)


class Entries:
    """Call it on a term for an array of scalar terms, whose unknowns are the entries of the term's."""

    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self._done: dict[Node, Any] = {}

    def __call__(self, term: Term) -> Any:
        parts = [(_with_numbers(part), self._node(part.node)) for part in term.parts]
        return _array(
            term.shape,
            lambda i: _sorted(add((entries[i].scaled(p.number, p.factors) for p, entries in parts), ())),
        )

    def whole(self, term: Term) -> Term:
        """A scalar as it is, and an array as a node that is written in brackets."""
        return _bracketed(self(term))

    def relations(self, relation: Relation) -> list[Relation]:
        if relation.kind not in ("<=", "=="):
            return [relation.mapped(self.whole)]
        entries = dict.fromkeys(self(relation.term).ravel(order="F"))
        return [Relation(relation.kind, (term,), variable=relation.variable) for term in entries if term]

    def _node(self, node: Node) -> Any:
        if node not in self._done:
            self._done[node] = self._expanded(node)
        return self._done[node]

    def _expanded(self, node: Node) -> Any:
        if node.op == "ones" or (node.op == "unknown" and not node.shape):
            return _array(node.shape, lambda _: ones() if node.op == "ones" else of(node))
        if node.op == "unknown":
            return self._unknowns(node)
        if not node.unknowns:
            values = evaluate(of(node))
            return _array(node.shape, lambda i: full(float(values[i])))
        if node.op in LINEAR:
            return self._linear(node)
        if node.op in ("quad", "quad_over"):
            return _array((), lambda _: self._polynomial(node))
        if node.op in FUNCTIONS and FUNCTIONS[node.op].kind == ENTRYWISE and node.op != "inverse":
            args = [np.broadcast_to(self(arg), node.shape) for arg in node.args]
            return _array(node.shape, lambda i: recall(node, *(arg[i] for arg in args)))
        if node.op in FUNCTIONS and FUNCTIONS[node.op].kind == ALONG and node.shape:
            fibres = np.moveaxis(self(node.args[0]), node.data.axis, -1)
            options = node.data._replace(axis=None)
            return _array(node.shape, lambda i: of(Node(node.op, (_bracketed(fibres[i]),), (), options)))
        same = of(Node(node.op, tuple(map(self.whole, node.args)), node.shape, node.data))
        return _array(node.shape, lambda i: linear.take(same, linear.positions(node.shape)[i]))

    def _unknowns(self, node: Node) -> Any:
        made: dict[tuple[int, ...], Term] = {}
        for index in np.ndindex(node.shape):
            place = tuple(sorted(index)) if node.data.symmetric else index
            if place not in made:
                made[place] = unknown((), Leaf(role=node.data.role))
                self._notation.adopt(made[place].parts[0].node, node, [k + 1 for k in place])
            made[index] = made[place]
        return _array(node.shape, made.__getitem__)

    def _linear(self, node: Node) -> Any:
        varying = [arg for arg in node.args if arg.unknowns]
        if len(varying) == 2:  # a multiplier times its constraint
            a, b = map(self, varying)
            if node.op == "inner":
                return _array((), lambda _: add(map(_product, a.flat, b.flat), ()))
            return _array(node.shape, lambda i: _product(np.broadcast_to(a, node.shape)[i], b[i]))
        source = self(varying[0]).ravel()
        stand_in = unknown(varying[0].shape, Leaf())
        operator = of(
            Node(node.op, tuple(stand_in if a.unknowns else a for a in node.args), node.shape, node.data)
        )
        units = np.eye(len(source)).reshape(-1, *stand_in.shape)
        columns = [Evaluator({stand_in.parts[0].node: unit})(operator) for unit in units]
        return _array(
            node.shape,
            lambda i: add((x.scaled(float(c[i])) for x, c in zip(source, columns, strict=True)), ()),
        )

    def _polynomial(self, node: Node) -> Term:
        z = self(node.args[0])
        P = evaluate(node.args[1])
        products = (
            _monomial(p, q).scaled(float(P[i, j]))
            for i, j in np.ndindex(P.shape)
            for p, q in itertools.product(z[i].parts, z[j].parts)
        )
        form = add(products, ())
        if node.op == "quad":
            return form
        return _product(call("power", self.whole(node.args[2]), p=-1), form)


def _with_numbers(part: Part) -> Part:
    """Coefficients that were worked out from arrays, such as sum(c), are given by their values."""
    worked = tuple(
        (node, power)
        for node, power in part.factors
        if not node.live and any(inside.shape for inside in nodes(node.args))
    )
    number = float(evaluate(ones().scaled(part.number, worked)))
    return Part(number, tuple(factor for factor in part.factors if factor not in worked), part.node)


def _bracketed(array: Any) -> Term:
    entries: tuple[Term, ...] = tuple(array.ravel(order="F"))
    return of(Node("array", entries, array.shape)) if array.shape else entries[0]


def _array(shape: tuple[int, ...], entry: Any) -> Any:
    array = np.empty(shape, dtype=object)
    for index in np.ndindex(shape):
        array[index] = entry(index)
    return array


def _sorted(term: Term) -> Term:
    """Curved parts first and numbers last. What is left of a cancellation is rounding, and is dropped."""
    largest = max((abs(part.number) for part in term.parts), default=0.0)
    parts = [part for part in term.parts if abs(part.number) > 1e-15 * largest]
    parts.sort(
        key=lambda p: (not p.node.unknowns, p.node.op == "unknown", p.node.serial * (p.node.op == "unknown"))
    )
    return Term(tuple(parts), ())


def _product(a: Term, b: Term) -> Term:
    if a.constant or b.constant:
        return linear.product(a, b)
    return of(Node("mul", (a, b), ()))


def _monomial(p: Part, q: Part) -> Term:
    a, b = sorted((p.node, q.node), key=lambda node: node.serial)
    product = call("square", of(a)) if a == b else _product(of(a), of(b))
    return product.scaled(p.number, p.factors).scaled(q.number, q.factors)
