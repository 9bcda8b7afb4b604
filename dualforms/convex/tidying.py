"""From the dual that the sweep gives to the one that a book prints.

Each step solves an equality for an unknown, or maximises over one in closed form, so none changes the value.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import reciprocal
from dualforms.convex.algebra.functions import function
from dualforms.convex.algebra.numbers import Evaluator, evaluate, signs, trends
from dualforms.convex.algebra.relations import Program, Relation, entry_by_entry
from dualforms.convex.algebra.rewriting import Substitution
from dualforms.convex.algebra.terms import (
    LINEAR,
    Node,
    Part,
    Term,
    add,
    in_order,
    nodes,
    of,
    raised,
    uniform,
    zero,
)

# A row with more parts is left alone: solving it would lengthen the dual, at a cost that grows as its square.
_LONGEST_ROW = 64
_OBJECTIVE = "objective"


class Step(NamedTuple):
    """`node` was replaced by `term`, for one of these reasons:

    "solved": an equality gave it.  "slack": it did so, and the unknown's sign became an inequality.
    "pressed": the best value is at its bound.  "known": a constraint fixes this sum.
    """

    reason: str
    node: Node
    term: Term


class _Pivot(NamedTuple):
    unknown: Node
    term: Term
    remainder: list[Term]  # the entries of the row that do not hold the unknown


class Tidier:
    """`program` is the dual so far, and `resolved` writes any term of the untidied dual in its unknowns.

    The unknowns in `kept` are never removed.
    """

    def __init__(self, program: Program, kept: Collection[Node] = ()) -> None:
        self.steps: list[Step] = []
        self._maximise = program.maximise
        self._kept = kept
        self._keys = itertools.count()
        self._entries: dict[int, Relation] = {}  # the constraints, and each part of the objective
        self._uses: dict[Node, set[int]] = {}
        self._resolve: Substitution | None = None
        for relation in (
            *(Relation(_OBJECTIVE, (p,)) for p in program.objective.summands()),
            *program.relations,
        ):
            self._store(next(self._keys), relation)

    @property
    def program(self) -> Program:
        entries = self._entries.values()
        objective = add((entry.term for entry in entries if entry.kind == _OBJECTIVE), ())
        relations = dict.fromkeys(entry for entry in entries if entry.kind != _OBJECTIVE)
        return Program(self._maximise, objective, tuple(r for r in relations if not _always_holds(r)))

    def resolved(self, term: Term) -> Term:
        if self._resolve is None:
            final: dict[Node, Term] = {}
            for step in reversed(self.steps):
                if step.reason != "known":
                    needed = {node: final[node] for node in step.term.unknowns if node in final}
                    final[step.node] = Substitution(needed)(step.term)
            self._resolve = Substitution(final)
        return self._resolve(term)

    def tidy(self) -> Tidier:
        """Apply every rule, the most telling first, until none applies."""
        rules = (self._stack, self.solve_for_slopes, self._drop_slacks, self._merge_copies, self._press)
        while any(rule() for rule in rules):
            pass
        self._use_known_sums()
        self._drop_needless_signs()
        return self

    def _store(self, key: int, relation: Relation | None) -> None:
        for unknown in self._entries[key].unknowns if key in self._entries else ():
            self._uses[unknown].discard(key)
        if relation is None:
            del self._entries[key]
            return
        self._entries[key] = relation
        for unknown in relation.unknowns:
            self._uses.setdefault(unknown, set()).add(key)

    def _using(self, unknown: Node) -> dict[int, Relation]:
        return {key: self._entries[key] for key in sorted(self._uses[unknown])}

    def _constraints_on(self, unknown: Node) -> int:
        return sum(self._entries[key].kind != _OBJECTIVE for key in self._uses[unknown])

    def _replace(self, reason: str, unknown: Node, term: Term) -> None:
        self.steps.append(Step(reason, unknown, term))
        self._resolve = None
        substitution = Substitution({unknown: term})
        for key, relation in self._using(unknown).items():
            self._store(key, relation.mapped(substitution))

    # Equalities that are solved for an unknown.

    def solve_for_slopes(self, chosen: Callable[[Relation], bool] = lambda _: True) -> bool:
        """A slope that stands bare in a stationarity row. This alone turns |w|^2 into |X'(y a)|^2."""
        return self._solve(
            "solved", lambda v, row: v.data.role == "slope" and row.variable is not None and chosen(row)
        )

    def _drop_slacks(self) -> bool:
        """A multiplier that stands bare in one row and has only its own bounds besides."""

        def is_slack(v: Node, row: Relation) -> bool:
            others = [relation for relation in self._using(v).values() if relation is not row]
            bounds = all(r.kind in ("<=", "psd") and r.unknowns == {v} and r.term.affine for r in others)
            return v.data.role != "slope" and bool(others) and bounds and all(_is_bound(r, v) for r in others)

        return self._solve("slack", is_slack)

    def _merge_copies(self) -> bool:
        """Vectors of multipliers that a row only ties together, as l1 + l2 = 1, if one costs nothing."""

        def is_copy(v: Node, row: Relation) -> bool:
            plain = all(part.node.op == "unknown" or not part.node.unknowns for part in row.term.parts)
            free = all(relation.kind in ("<=", "==") for relation in self._using(v).values())
            own = v.data.role == "==" and len(self._uses[v]) > 1
            return (
                bool(v.shape) and free and (plain or own) and v.data.name is None and row.variable is not None
            )

        return self._solve("solved", is_copy)

    def _solve(self, reason: str, allowed: Callable[[Node, Relation], bool]) -> bool:
        before = len(self.steps)
        for key in [key for key, entry in self._entries.items() if entry.kind == "=="]:
            row = self._entries[key]
            parts = row.term.parts if len(row.term.parts) <= _LONGEST_ROW else ()
            candidates = [(part, v) for part in parts if (v := _bare(part)) and v not in self._kept]
            # The unknown in the fewest constraints goes, and of equals the later one.
            candidates.sort(key=lambda pair: (self._constraints_on(pair[1]), -pair[1].serial))
            pivots = (_pivot(row.term, part, v) for part, v in candidates if allowed(v, row))
            if pivot := next(filter(None, pivots), None):
                rest = [Relation("==", (term,), variable=row.variable) for term in pivot.remainder]
                self._store(key, None)
                self._replace(reason, pivot.unknown, pivot.term)
                for relation in rest:
                    self._store(next(self._keys), relation)
        return len(self.steps) > before

    # Unknowns that are maximised out.

    def _nonnegative(self) -> set[Node]:
        bounded = ((-entry.term).node for entry in self._entries.values() if entry.kind == "<=")
        return {node for node in bounded if node is not None and node.op == "unknown"}

    def _press(self) -> bool:
        """An unknown that the objective and every other constraint would have smaller, or larger."""
        before = len(self.steps)
        nonnegative = self._nonnegative()
        for v in in_order(self._uses.keys() - set(self._kept)):
            if all(relation.kind != "==" for relation in self._using(v).values()):
                bound = self._tight_bound(v, 1, nonnegative) if self._uses[v] else None
                if bound is None and self._uses[v] and v.data.role == "slope":
                    bound = self._tight_bound(v, -1, nonnegative)
                if bound is not None:
                    self._replace("pressed", v, bound)
                    nonnegative = self._nonnegative()
        return len(self.steps) > before

    def _tight_bound(self, v: Node, side: int, nonnegative: set[Node]) -> Term | None:
        """v's bound from below (side 1) or above (-1), if nothing is lost by moving v to it."""
        uses = list(self._using(v).values())
        if Relation("psd", (of(v),)) in uses:
            others = [r for r in uses if r != Relation("psd", (of(v),))]
            return (
                zero(v.shape) if side == 1 and others and all(_lowers_log_det(r, v) for r in others) else None
            )
        bounds = {r: bound for r in uses if (bound := _bound(r, v, side)) is not None}
        others = [relation for relation in uses if relation not in bounds]
        ends = set(bounds.values())
        if len(ends) == 2 and side == 1 and all(-1 not in signs(end, nonnegative - {v}) for end in ends):
            ends.discard(zero(v.shape))
        if len(ends) != 1 or not others or any(r.kind not in ("<=", _OBJECTIVE) for r in others):
            return None
        end = ends.pop()
        if v.data.symmetric and end and not linear.is_symmetric(end):
            return None
        # A constraint's multiplier stays, as in the books, unless the constraint is idle inside a function.
        if v.data.role != "slope" and (end or any(_is_linear_in(r.term, v) for r in others)):
            return None
        # Signs must hold all the way down to the bound, and where it bends cvxpy must be able to see them.
        known = (nonnegative if end.affine else set()) - {v}
        if side == 1 and -1 not in signs(end, known):
            known = known | {v}
        for relation in others:
            worse = -side if relation.kind == "<=" else side
            if worse in trends(relation.term, v, known) or _leaves_domain(relation.term, v, side, known):
                return None
        return end

    # Simplifications that remove no unknown.

    def _stack(self) -> bool:
        found = list(entry_by_entry(self._entries))
        for (first, *others), relation in found:
            self._store(first, relation)
            for key in others:
                self._store(key, None)
        return bool(found)

    def _use_known_sums(self) -> None:
        """Inside a function, a sum that a constraint fixes is its value, as with a denominator sum(a) = 1."""
        for row in [entry for entry in self._entries.values() if entry.kind == "=="]:
            varying, fixed = row.term.split()
            if len(varying.parts) != 1 or not fixed or not _is_divisor(varying.parts[0]):
                continue
            number, factors, node = varying.parts[0]
            if node.op not in ("inner", "matmul"):
                continue
            value = fixed.scaled(-1 / number, raised(factors, -1))
            users = self._using(in_order(node.unknowns)[0]).items()
            curved = {key: r for key, r in users if not r.term.affine and node in nodes(r.args)}
            for key, relation in curved.items():
                self._store(key, relation.mapped(Substitution({node: value})))
            if curved:
                self.steps.append(Step("known", node, value))

    def _drop_needless_signs(self) -> None:
        """|a| is a where a >= 0 is stated, -|u| <= 0 says nothing, and |u| <= t makes t >= 0 needless."""
        nonnegative = self._nonnegative()
        for key, relation in list(self._entries.items()):
            if relation.kind == "==" and len(relation.term.parts) == 1:
                self._store(key, _with_unit_coefficient(relation))
            if relation.kind != "<=":
                continue
            if relation.term.affine:
                implied = (v := (-relation.term).node) in nonnegative and v and self._is_above_a_norm(v)
                self._store(key, None if implied else _with_unit_coefficient(relation))
                continue
            if 1 not in signs(relation.term) and not _restricted(relation.term):
                self._store(key, None)
                continue
            sizes = [part.node for part in relation.term.parts if part.node.op == "abs"]
            plain = {node: node.args[0] for node in sizes if node.args[0].node in nonnegative}
            self._store(key, relation.mapped(Substitution(plain)))

    def _is_above_a_norm(self, v: Node) -> bool:
        bounds = (_bound(relation, v, 1) for relation in self._using(v).values())
        return any(end and end.node and end.node.op == "norm" for end in bounds)


def _with_unit_coefficient(relation: Relation) -> Relation:
    varying, fixed = relation.term.split()
    if len(varying.parts) != 1 or (fixed and not varying.shape) or varying.parts[0].node.op == "put":
        return relation
    if relation.kind == "<=" and (scalar := uniform(relation.term)) is not None:  # every entry says the same
        relation = replace(relation, args=(scalar,))
    return relation.mapped(lambda term: term.scaled(1 / abs(varying.parts[0].number)))


def _always_holds(relation: Relation) -> bool:
    fixed = not relation.unknowns and not any(arg.live for arg in relation.args)
    return fixed and relation.violation(Evaluator()) == 0


def _is_divisor(part: Part) -> bool:
    """A parameter may be zero later."""
    return all(not factor.live and evaluate(of(factor)) != 0 for factor, _ in part.factors)


def _bare(part: Part) -> Node | None:
    """The unknown of a part that does no more than scale and move its entries."""
    node: Node | None = part.node
    while node is not None and node.unknowns and node.op in ("mul", "transpose", "take", "put"):
        node = node.args[-1].node
    return node if node is not None and node.op == "unknown" else None


def _pivot(row: Term, part: Part, v: Node) -> _Pivot | None:
    """row = 0, solved for the unknown in one of its parts."""
    rest = Term(tuple(other for other in row.parts if other != part), row.shape)
    if v in rest.unknowns or not _is_divisor(part):
        return None
    term = rest.scaled(-1 / part.number, raised(part.factors, -1))
    remainder = []
    node = part.node
    while node != v:
        if node.op == "mul":
            scale = node.args[0]
            if scale.live or not evaluate(scale).all():
                return None
            term = linear.product(scale if (abs(evaluate(scale)) == 1).all() else reciprocal(scale), term)
        else:
            if node.op != "transpose" and not linear.is_distinct(node.data.array):
                return None
            if node.op == "take" and node.size < node.args[0].size:
                return None
            if node.op == "put":
                remainder.append(-linear.take(term, np.setdiff1d(np.arange(node.size), node.data.array)))
            term = linear.adjoint(node, term)[1]  # for these maps, the adjoint is the inverse
        node = node.args[-1].parts[0].node
    if v.data.symmetric and not linear.is_symmetric(term):
        return None
    return _Pivot(v, term, remainder)


def _is_bound(relation: Relation, v: Node) -> bool:
    return [part.node for part in relation.term.split()[0].parts] == [v]


def _bound(relation: Relation, v: Node, side: int) -> Term | None:
    """g, if the relation is v >= g (side 1) or v <= g (side -1)."""
    parts = [part for part in relation.term.parts if v in part.node.unknowns]
    if relation.kind != "<=" or len(parts) != 1 or parts[0].node != v or parts[0].factors:
        return None
    number = parts[0].number
    return (relation.term - number * of(v)).scaled(-1 / number) if number * side < 0 else None


def _is_linear_in(term: Term, v: Node) -> bool:
    return any(part.node.affine and v in part.node.unknowns for part in term.parts)


def _leaves_domain(term: Term, v: Node, side: int, known: set[Node]) -> bool:
    """Whether moving v to its bound could take an argument out of its function's domain."""
    return any(side in trends(argument, v, known) for argument in _restricted(term))


def _restricted(term: Term) -> list[Term]:
    """The arguments inside a term that must not be negative."""
    functions = (node for node in nodes([term]) if node.args and node.unknowns and node.op not in LINEAR)
    return [node.args[k] for node in functions for k in function(node).needs_nonnegative]


def _lowers_log_det(relation: Relation, Z: Node) -> bool:
    """Whether this part of the objective is c log det(S - Z), which is largest at Z = 0."""
    if relation.kind != _OBJECTIVE or len(relation.term.parts) != 1:
        return False
    node = relation.term.parts[0].node
    if node.op != "log_det":
        return False
    inside = [part for part in node.args[0].parts if Z in part.node.unknowns]
    return (
        len(inside) == 1
        and inside[0].node == Z
        and inside[0].number < 0
        and not any(factor.live or evaluate(of(factor)) < 0 for factor, _ in inside[0].factors)
    )
