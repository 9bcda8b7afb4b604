"""Substitution into terms, and the gathering of common factors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import recall, reciprocal
from dualforms.convex.algebra.terms import LINEAR, Node, Part, Term, add, common, of, ones

_OPERATORS: dict[str, Callable[..., Term]] = {
    "group": lambda term: term,
    "inner": linear.inner,
    "matmul": linear.matmul,
    "outer": linear.outer,
    "times": linear.product,
    "mul": linear.product,
    "transpose": linear.transpose,
    "diag": linear.diag,
    "diagonal": linear.diagonal,
}


def rebuilt(node: Node, args: list[Term]) -> Term:
    """The same operator or function on other arguments."""
    match node.op:
        case "take":
            return linear.take(args[0], node.data.array)
        case "put":
            return linear.put(args[0], node.data.array, node.shape)
        case "cumsum":
            return linear.cumsum(args[0], node.data)
        case "foreign":
            return of(Node("foreign", tuple(args), node.shape, node.data, node.bends))
    return _OPERATORS[node.op](*args) if node.op in LINEAR else recall(node, *args)


class Substitution:
    """Call it on a term to replace nodes. What is put in is not searched again."""

    def __init__(self, replacements: Mapping[Node, Term]) -> None:
        self._done = dict(replacements)
        self._constants = any(not node.unknowns for node in replacements)
        self._unknowns = frozenset().union(*(node.unknowns for node in replacements))

    def __call__(self, term: Term) -> Term:
        if not term or not (self._constants or term.unknowns & self._unknowns):
            return term
        parts = [self._part(part) for part in term.parts]
        return add(parts, parts[0].shape)

    def _part(self, part: Part) -> Term:
        if not self._constants:
            return self._node(part.node).scaled(part.number, part.factors)
        result = part.number * self._node(part.node)
        for factor, power in part.factors:
            new = self._node(factor) if power > 0 else reciprocal(self._node(factor))
            for _ in range(abs(power)):
                result = linear.product(new, result)
        return result

    def _node(self, node: Node) -> Term:
        if node not in self._done:
            args = [self(arg) for arg in node.args]
            self._done[node] = of(node) if tuple(args) == node.args else rebuilt(node, args)
        return self._done[node]


def gathered(term: Term) -> Term:
    """With A x - A y written A (x - y). It is for emitting: the result is no longer in normal form."""
    groups: dict[Any, list[Part]] = {}
    for part in term.parts:
        groups.setdefault(_outermost(part.node) or part, []).append(part)
    return Term(
        tuple(parts[0] if len(parts) == 1 else _joined(parts) for parts in groups.values()), term.shape
    )


def _outermost(node: Node) -> Any:
    """A key that is equal for nodes which apply one linear map to their unknowns."""
    if node.op not in LINEAR or not node.affine or node.op == "group":
        return None
    if node.op == "matmul" and node.args[0].constant:  # so that X'y - X'a joins too
        return node.op, node.shape, node.args[0]
    varying = [not arg.constant for arg in node.args]
    if sum(varying) != 1:
        return None
    return node.op, node.data, node.shape, tuple(arg.shape if arg.unknowns else arg for arg in node.args)


def _joined(parts: list[Part]) -> Part:
    node = parts[0].node
    side = 0 if node.args[0].unknowns else 1
    inside = add((p.node.args[side].scaled(p.number, p.factors) for p in parts), node.args[side].shape)
    number, factors, inside = common(inside)
    mixed = node.op == "mul" and any(part.number > 0 for part in inside.parts)
    if inside and not mixed and min(inside.parts, key=_first_unknown).number < 0:
        number = -number
        inside = -inside
    args = tuple(inside if k == side else arg for k, arg in enumerate(node.args))
    return Part(number, factors, Node(node.op, args, node.shape, node.data))


def _first_unknown(part: Part) -> int:
    return min((node.serial for node in part.node.unknowns), default=-1)


def summed_function(node: Node) -> Node | None:
    """f(z), if the node is the plain sum of its entries."""
    if node.op == "inner" and node.args[0] == ones(node.args[0].shape):
        inside = node.args[1].node
        if inside is not None and inside.args and inside.op not in LINEAR:
            return inside
    return None
