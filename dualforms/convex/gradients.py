"""The slope of a smooth atom at its argument, so that a derivation can say w = X'a as books do."""

from __future__ import annotations

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import call
from dualforms.convex.algebra.functions import is_even
from dualforms.convex.algebra.linear import product
from dualforms.convex.algebra.terms import Node, Term, of, ones
from dualforms.convex.sweep import Atom


def slope_at_optimum(atom: Atom, nested: bool = False) -> tuple[Node, Term] | None:
    """The atom's unknown, and its value in the primal's variables. None where there may be a kink.

    An atom of a curved argument has one only with `nested`: the atoms inside it are weighted by that unknown.
    """
    node, weight, conjugate = atom
    slope, *others = conjugate.slopes
    if slope is None or any(others) or (node.bends and not nested) or not weight:
        return None
    own = slope.unknowns - weight.unknowns
    if node.op == "quad" and len(own) == 1 and slope.parts[0].node not in own:  # Dorn's copy of the argument
        return next(iter(own)), node.args[0] if weight.constant else 2 * product(weight, node.args[0])
    derivative = _derivative(node)
    if derivative is None or len(slope.parts) != 1 or slope.parts[0].node not in own:
        return None
    if node.op == "log_sum_exp" and node.shape:
        weight = linear.spread(weight, derivative.shape, node.data.axis)
    return slope.parts[0].node, product(weight, derivative).scaled(1 / slope.parts[0].number)


def _derivative(node: Node) -> Term | None:
    z = node.args[0]
    one = ones(z.shape)
    match node.op:
        case "square":
            return 2 * z
        case "quad":
            return 2 * linear.matmul(node.args[1], z)
        case "exp":
            return of(node)
        case "log":
            return call("power", z, p=-1)
        case "rel_entr":
            return one + call("log", z) - call("log", node.args[1])
        case "logistic":
            return call("power", one + call("exp", -z), p=-1)
        case "log_sum_exp":
            return call("exp", z - linear.spread(of(node), z.shape, node.data.axis))
        case "log_det":
            return call("inverse", linear.symmetric_part(z))
        case "power" if node.data.p < 1 and not is_even(node.data.p):
            return float(node.data.p) * call("power", z, p=node.data.p - 1)
    return None
