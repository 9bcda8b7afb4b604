"""The condition under which a given problem has no duality gap."""

from __future__ import annotations

from typing import NamedTuple

from dualforms.convex.algebra.functions import FUNCTIONS, function
from dualforms.convex.algebra.relations import Program, Relation, nonnegative
from dualforms.convex.algebra.terms import LINEAR, Node, nodes

_POLYHEDRAL = ("abs", "maximum", "max", "sum_largest")
_THEN = "Then there is no gap, and if the optimum is finite the dual attains it."


class Condition(NamedTuple):
    """`strict` are the relations that some feasible point must meet strictly."""

    words: str
    strict: list[Relation]


def strong_duality(primal: Program) -> Condition:
    """Slater's condition, in which linear and piecewise linear constraints need not be strict."""
    functions = [
        node for node in nodes(primal.terms) if node.unknowns and node.args and node.op not in LINEAR
    ]
    curved = [relation for relation in primal.relations if not _is_polyhedral(relation)]
    domains = list(dict.fromkeys(relation for node in functions for relation in _domain(node)))
    if curved:
        words = "Convexity is not enough. Slater's condition asks for a feasible point strict in these."
        return Condition(f"{words} {_THEN}", curved + domains)
    if domains:
        words = "Slater's condition asks for a feasible point strictly inside the objective's domain."
        linear = " The constraints are linear, so they need not hold strictly." if primal.relations else ""
        return Condition(f"{words}{linear} {_THEN}", domains)
    if not primal.relations:
        words = (
            "The objective is finite everywhere and there are no constraints, so Slater's condition holds."
        )
        return Condition(f"{words} There is no gap, and if the optimum is finite the dual attains it.", [])
    if all(map(_is_piecewise_linear, functions)):
        words = (
            "This is a linear program, so it is enough that the primal or the dual has a feasible point: "
            "Slater's strict inequalities are not needed."
        )
        return Condition(f"{words} {_THEN}", [])
    words = (
        "The constraints are linear and the objective is finite everywhere, so Slater's condition asks only "
        "for a feasible point."
    )
    return Condition(f"{words} {_THEN}", [])


def _is_piecewise_linear(node: Node) -> bool:
    return node.op in _POLYHEDRAL or (node.op == "norm" and node.data.p == float("inf"))


def _is_polyhedral(relation: Relation) -> bool:
    functions = (node for node in nodes(relation.args) if node.unknowns and node.op in FUNCTIONS)
    return relation.kind in ("<=", "==") and all(map(_is_piecewise_linear, functions))


def _domain(node: Node) -> list[Relation]:
    if node.op == "log_det":
        return [Relation("psd", node.args)]
    return [nonnegative(node.args[k]) for k in function(node).needs_nonnegative if node.args[k].unknowns]
