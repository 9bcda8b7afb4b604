"""Applies the nonlinear functions, so that the usual spellings of one formula give one term."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.functions import ALONG, ENTRYWISE, FUNCTIONS, Options
from dualforms.convex.algebra.terms import Node, Term, common, full, of, raised, uniform, zero

# Of the even functions that are homogeneous in their first argument.
_DEGREES = dict.fromkeys(["square", "square_over", "squares_over", "quad", "quad_over"], 2)
_DEGREES |= dict.fromkeys(["abs", "norm", "sigma_max", "nuclear"], 1)


def call(name: str, *args: Term, axis: int | None = None, p: Any = None, bends: tuple[int, ...] = ()) -> Term:
    """A function of `FUNCTIONS`. `bends` is as in `Node`, and matters only in a primal problem."""
    kind = FUNCTIONS[name].kind
    shape = args[0].shape if kind == ENTRYWISE else ()
    if kind == ALONG and axis is not None:
        shape = (args[0].shape[1 - axis],)
    node = Node(name, args, shape, Options(axis, p), bends if any(bends) else ())
    for rule in (_folded, _unshaped, _fused, _homogeneous, _plain_denominator):
        if (simpler := rule(node)) is not None:
            return simpler
    return of(node)


def recall(node: Node, *args: Term) -> Term:
    """The same function of other arguments."""
    return call(node.op, *args, axis=node.data.axis, p=node.data.p, bends=node.bends)


def squares(term: Term, axis: int | None = None) -> Term:
    return linear.total(call("square", term), axis)


def reciprocal(term: Term) -> Term:
    """One over each entry of a constant."""
    number, factors, rest = common(term)
    if len(rest.parts) == 1 and rest.parts[0].node.op == "ones":
        return rest.scaled(1 / number, raised(factors, -1))
    if (node := rest.node) is not None and node.op == "power" and node.data.p == -1:
        return node.args[0].scaled(1 / number, raised(factors, -1))
    return of(Node("power", (rest,), rest.shape, Options(p=-1))).scaled(1 / number, raised(factors, -1))


def number_of(term: Term) -> float | None:
    """The plain number that fills a term, if one does."""
    if any(part.factors or part.node.op != "ones" for part in term.parts):
        return None
    return sum(part.number for part in term.parts)


def _folded(node: Node) -> Term | None:
    """A function of plain numbers is a number."""
    numbers = [number_of(arg) for arg in node.args]
    if None in numbers or FUNCTIONS[node.op].kind != ENTRYWISE or node.op == "inverse":
        return None
    with np.errstate(all="ignore"):
        value = FUNCTIONS[node.op].numeric(node.data, *map(np.float64, numbers))
    return full(value, node.shape) if np.isfinite(value) else None


def _unshaped(node: Node) -> Term | None:
    """f(vec(Z)) is vec(f(Z)), and the norm of vec(Z) is that of Z."""
    z = node.args[0]
    if node.op not in ("square", "abs", "norm") or node.data.axis is not None:
        return None
    shapes = {part.node.args[0].shape for part in z.parts if linear.is_reshape(part.node)}
    if len(shapes) != 1 or not all(linear.is_reshape(p.node) or p.node.op == "ones" for p in z.parts):
        return None
    return linear.reshape(recall(node, linear.reshape(z, shapes.pop())), node.shape)


def _fused(node: Node) -> Term | None:
    inside = node.args[0].node
    if node.op == "power" and node.data.p == 2:
        return call("square", *node.args, bends=node.bends)
    if node.op == "power" and node.data.p == 1:
        return node.args[0]
    if node.op == "norm" and (node.data.p == 1 or not node.args[0].shape):
        return linear.total(call("abs", *node.args, bends=node.bends), node.data.axis)
    if node.op == "quad" and node.args[1] == linear.eye(node.args[0].size):
        return linear.total(call("square", node.args[0], bends=node.bends[:1]))
    if inside is None:
        return None
    if node.op in ("square", "abs") and inside.op == "abs":
        return call(node.op, *inside.args, bends=inside.bends)
    if node.op == "abs" and inside.op == "norm":
        return node.args[0]
    if node.op == "square" and inside.op == "norm" and inside.data.p == 2:
        return linear.total(call("square", *inside.args, bends=inside.bends), inside.data.axis)
    if node.op == "max" and inside.op == "abs":
        return call("norm", *inside.args, axis=node.data.axis, p=np.inf, bends=inside.bends)
    return None


def _homogeneous(node: Node) -> Term | None:
    """Coefficients come out of squares and norms, and the sign that they cannot see is dropped."""
    if node.op in ("quad", "quad_over"):
        number, factors, P = common(node.args[1])
        if number != 1:
            return number * recall(node, node.args[0], P.scaled(1, factors), *node.args[2:])
    degree = _DEGREES.get(node.op)
    if degree is None or not node.args[0].affine:
        return None
    if not node.args[0] and not node.op.endswith("_over"):
        return zero(node.shape)
    number, factors, z = common(node.args[0])
    if degree == 1 or any(factor.live for factor, _ in factors):  # their sign is not known
        z = z.scaled(1, factors)
        factors = ()
    if all(part.number < 0 for part in z.parts):
        z = -z
    if z == node.args[0]:
        return None
    return recall(node, z, *node.args[1:]).scaled(number**degree, raised(factors, degree))


def _plain_denominator(node: Node) -> Term | None:
    """A perspective at a constant t is no longer one."""
    t = uniform(node.args[-1]) if node.op.endswith("_over") else None
    if t is None or not t.constant or len(t.parts) != 1 or t.parts[0].number < 0:
        return None
    z = node.args[0]
    if node.op == "exp_over":
        return linear.product(t, call("exp", linear.product(reciprocal(t), z)))
    if node.op == "quad_over":
        return linear.product(reciprocal(t), call("quad", z, node.args[1]))
    top = linear.product(reciprocal(t), call("square", z, bends=node.bends[:1]))
    return top if node.op == "square_over" else linear.total(top)
