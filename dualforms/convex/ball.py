"""The least enclosing ball, when it is stated with distances and not with their squares.

Its Lagrange dual then has a vector for each point. Books square the constraints first, which changes no
solution and leaves one weight for each point. This is that dual, in the units of the problem as stated.
"""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import call, squares
from dualforms.convex.algebra.relations import Program, Relation, equal, nonnegative
from dualforms.convex.algebra.rewriting import Substitution
from dualforms.convex.algebra.terms import Leaf, Node, Term, of, ones, uniform, unknown, zero
from dualforms.convex.reading.primal import Constraint, Primal


class Ball(NamedTuple):
    """`multipliers` gives the primal's in terms of the weights, at the optimum."""

    dual: Program
    weights: Term
    multipliers: dict[Node, Term]
    squared: Relation  # the constraints, as they were restated


def enclosing_ball(primal: Primal) -> Ball | None:
    """For: minimise R or R^2, with |x_i - c| <= R or with R = max |x_i - c|."""
    if primal.maximise or len(primal.objective.parts) != 1 or primal.objective.live:
        return None
    scale, factors, node = primal.objective.parts[0]
    is_squared = node.op == "square"
    radius = node.args[0].node if is_squared else node
    if scale < 0 or factors or radius is None:
        return None
    others = [c for c in primal.constraints if c.relation != nonnegative(of(radius))]
    if radius.op == "max" and not primal.constraints:
        found = _distances(radius.args[0])
    elif radius.op == "unknown" and len(others) == 1:
        found = _distances(_bounded(others[0].relation, radius))
    else:
        return None
    if found is None:
        return None
    X, centre = found
    constraint = others[0] if others else None
    leaf = constraint.multipliers[0].parts[0].node.data if constraint else Leaf(meaning="distance <= radius")
    alpha = unknown(X.shape[:1], Leaf(leaf.name, "<=", meaning=f"{leaf.meaning}, with both sides squared"))
    spread = linear.inner(squares(X, 1), alpha) - squares(linear.matmul(alpha, X))
    objective = scale * (spread if is_squared else call("power", spread, p=Fraction(1, 2)))
    dual = Program(True, objective, (equal(linear.total(alpha), ones()), nonnegative(alpha)))
    multipliers = {c.multipliers[0].parts[0].node: zero() for c in primal.constraints if c is not constraint}
    if constraint is not None:
        multipliers |= _multipliers(constraint, X, centre, alpha, spread, scale, is_squared)
    distances = squares(X - linear.spread(centre, X.shape, 0), 1)
    squared = Relation("<=", (distances - linear.spread(call("square", of(radius)), alpha.shape),))
    return Ball(dual, alpha, multipliers, squared)


def _bounded(relation: Relation, radius: Node) -> Term:
    """What the relation keeps below the radius."""
    if relation.kind == "soc" and relation.axis is not None and uniform(relation.args[0]) == of(radius):
        return call("norm", relation.args[1], axis=relation.axis, p=2)
    if relation.kind == "<=":
        return relation.term + linear.spread(of(radius), relation.term.shape)
    return zero()


def _distances(term: Term) -> tuple[Term, Term] | None:
    """X and c, if the term is the distance from each row of X to an unknown c."""
    node = term.node
    if node is None or node.op != "norm" or node.data.p != 2 or node.data.axis is None:
        return None
    varying, fixed = (node.args[0] if node.data.axis else linear.transpose(node.args[0])).split()
    if len(varying.parts) != 1 or not fixed:
        return None
    number, factors, rows = varying.parts[0]
    if rows.op != "outer" or rows.args[0] != ones(node.shape) or factors or abs(number) != 1:
        return None
    centre = rows.args[1].node
    return (-number * fixed, rows.args[1]) if centre is not None and centre.op == "unknown" else None


def _multipliers(
    constraint: Constraint, X: Term, centre: Term, alpha: Term, spread: Term, scale: float, is_squared: bool
) -> dict[Node, Term]:
    radius = call("power", spread, p=Fraction(1, 2))
    prices = scale * (2 * linear.product(radius, alpha) if is_squared else alpha)
    terms = [prices]
    if constraint.relation.kind == "soc":  # its second multiplier points against the argument
        at_optimum = Substitution({centre.parts[0].node: linear.matmul(alpha, X)})
        z = at_optimum(constraint.relation.args[1])
        lengths = linear.product(call("power", spread, p=Fraction(-1, 2)), prices)
        terms.append(-linear.product(linear.spread(lengths, z.shape, constraint.relation.axis), z))
    return {m.parts[0].node: term for m, term in zip(constraint.multipliers, terms, strict=True)}
