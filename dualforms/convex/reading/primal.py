"""A whole cvxpy problem in terms: its objective, its constraints, and a multiplier for each."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.reductions.cone2cone.approx import ApproxCone2Cone

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.numbers import evaluate
from dualforms.convex.algebra.relations import Program, Relation
from dualforms.convex.algebra.terms import Leaf, Shape, Term, add, nodes, squeezed, unknown, zero
from dualforms.convex.reading.affine import broadcast, kind_of
from dualforms.convex.reading.expressions import Reader, Variable
from dualforms.convex.reading.names import Names, unique
from dualforms.convex.reading.refusals import quoted, require_dualisable
from dualforms.errors import InputError

_SCALAR_KINDS = {"Inequality": "<=", "NonPos": "<=", "NonNeg": "<=", "Equality": "==", "Zero": "=="}
_CONES = {"SOC": "soc", "ExpCone": "exp", "PowCone3D": "pow", "PowConeND": "pownd"}


@dataclass(frozen=True)
class Constraint:
    """One block of the primal. A cone has a multiplier for each of its arguments.

    `origin` is "problem", "attribute" for a variable's, or "atom" for one that cvxpy hides inside an atom.
    """

    name: str
    relation: Relation
    multipliers: tuple[Term, ...]
    origin: str


class Multiplier(NamedTuple):
    """What is reported under one name: terms in the multipliers, and the shapes that cvxpy gives them."""

    terms: tuple[Term, ...]
    shapes: tuple[Shape, ...]
    source: Any = None  # the cvxpy constraint, if it is one


class Primal:
    """`objective` is as the user wrote it. `reported` has each constraint's multiplier, by name.

    A loop's constraints are one `Constraint`, and each is still in `reported`. See `Reader` for the options.
    """

    def __init__(
        self,
        problem: Any,
        names: Mapping[str, Any] | None = None,
        literal: bool = False,
        frozen: bool = False,
    ) -> None:
        self.problem = problem
        self.names = Names(problem, names)
        require_dualisable(problem, self.names.constraints, self.names.variables)
        self.maximise = isinstance(problem.objective, cp.Maximize)
        self.reader = Reader(problem, self.names, literal, frozen)
        self.constraints: list[Constraint] = []
        self.reported: dict[str, Multiplier] = {}
        self._declared = 0
        self.objective = self.reader.finished(self.reader(problem.objective.expr))
        self._read_constraints()
        self.variables = {name: self._variable(source) for name, source in self.names.variables.items()}
        self.read_hidden()
        self.program = Program(self.maximise, self.objective, tuple(c.relation for c in self.constraints))
        self._require_finite()

    def _variable(self, source: Any) -> Variable:
        self.reader(source)
        return self.reader.variables[source.id]

    def _read_constraints(self) -> None:
        names = {id(constraint): name for name, constraint in self.names.constraints.items()}
        lists = {id(c): name for name, group in self.names.groups.items() for c in group}

        def label(constraint: Any) -> Any:
            alone = id(constraint) in self.names.of or kind_of(constraint) not in (*_SCALAR_KINDS, "SOC")
            return id(constraint) if alone else (constraint.label, lists.get(id(constraint)))

        order = {key: i for i, key in enumerate(names)}
        groups = self.reader.loops.groups(list(self.names.constraints.values()), label)
        for group in sorted(groups, key=lambda group: order[id(group[0])]):
            own = [names[id(constraint)] for constraint in group]
            given = lists.get(id(group[0])) or group[0].label
            if len(group) == 1 or not self._add_loop(group, own, given):
                for constraint, name in zip(group, own, strict=True):
                    named = id(constraint) in self.names.of or constraint.label
                    self._add(constraint, name, "problem", name if named else None)
        self.reported = {
            name: self.reported[name] for name in self.names.constraints if name in self.reported
        }
        for name, group in self.names.groups.items():
            self._report_list(name, [self.reported.get(names[id(constraint)]) for constraint in group])

    def _report_list(self, name: str, members: list[Multiplier | None]) -> None:
        """A named list's multipliers are stacked, with a row for each constraint."""
        alike = [member for member in members if member and member.shapes == members[0].shapes]  # type: ignore[union-attr]
        if len(alike) < len(members):
            return
        terms = []
        for k, shape in enumerate(map(squeezed, alike[0].shapes)):
            places = linear.positions((len(alike), *shape))
            terms.append(_joined([member.terms[k] for member in alike], places))
        self.reported[name] = Multiplier(tuple(terms), tuple(term.shape for term in terms))

    def _add_loop(self, group: list[Any], names: list[str], given: str | None) -> bool:
        kind = kind_of(group[0])
        if kind == "SOC" and group[0].args[0].size > 1:
            return False
        columns = zip(*(constraint.args for constraint in group), strict=True)
        args = [self.reader.loops.read(list(column)) for column in columns]
        sides = [arg for arg in args if arg is not None]
        if len(sides) < len(args) or (kind == "SOC" and len(sides[1].shape) < 2):
            return False
        title = given or f"{names[0]} and {len(names) - 1} like it"
        if kind == "SOC":
            multipliers = self._add_relation(title, Relation("soc", tuple(sides), 1), "problem", given)
        else:
            shape = (len(group), *squeezed(group[0].shape))
            sides = [side if side.shape == shape else linear.spread(side, shape, 1) for side in sides]
            term = _oriented(kind, sides)
            multipliers = (self._add_as_matrix(title, Relation(_SCALAR_KINDS[kind], (term,)), given),)
        numbered = [linear.positions(term.shape) for term in multipliers]
        for i, (constraint, name) in enumerate(zip(group, names, strict=True)):
            terms = tuple(
                linear.take(term, rows[i]) for term, rows in zip(multipliers, numbered, strict=True)
            )
            self.reported[name] = Multiplier(terms, _dual_shapes(constraint), constraint)
        return True

    def _add_as_matrix(self, name: str, relation: Relation, given: str | None) -> Term:
        """Two nested loops over the entries of a matrix get a matrix of multipliers."""
        varying, fixed = relation.term.split()
        for _, _, node in varying.parts if len(varying.shape) == 1 and not fixed.live else ():
            whole = node.op == "take" and len(node.args[0].shape) == 2 and node.args[0].size == node.size
            if whole and linear.is_distinct(node.data.array):
                places = np.argsort(node.data.array).reshape(node.args[0].shape, order="F")
                term = linear.take(varying, places) + self.reader.arrays.term(evaluate(fixed)[places])
                (multiplier,) = self._add_relation(name, Relation(relation.kind, (term,)), "problem", given)
                return linear.take(multiplier, node.data.array)
        return self._add_relation(name, relation, "problem", given)[0]

    def _add(self, constraint: Any, name: str, origin: str, symbol: str | None = None) -> None:
        kind = kind_of(constraint)
        if kind.endswith("ConeQuad"):  # cvxpy defines these by the cones that it replaces them with
            lead, others = ApproxCone2Cone.CANON_METHODS[type(constraint)](constraint, constraint.args)
            self.reader.inner += [lead, *others]
            return
        args = [self.reader(arg) for arg in constraint.args]
        if kind in _SCALAR_KINDS:
            pairs = zip(args, constraint.args, strict=True)
            term = _oriented(kind, [broadcast(term, arg.shape, constraint.shape) for term, arg in pairs])
            terms = self._add_relation(name, Relation(_SCALAR_KINDS[kind], (term,)), origin, symbol)
        elif kind == "PSD":
            terms = (self._add_psd(name, args[0], constraint.args[0].shape, origin, symbol),)
        elif kind == "RSOC":
            terms = self._add_rotated(name, args, constraint.axis, origin)
        elif kind in _CONES:
            args += [self.reader(constraint.alpha)] if kind.startswith("Pow") else []
            many = kind in ("SOC", "PowConeND") and all(arg.shape for arg in args)
            relation = Relation(_CONES[kind], tuple(args), constraint.axis if many else None)
            if kind == "SOC" and args[0].shape == args[1].shape != ():  # cones of one entry each
                relation = Relation("soc", tuple(args), len(args[0].shape))
            terms = self._add_relation(name, relation, origin, symbol)
        else:
            raise InputError(f"{quoted(constraint)} is a {kind}, whose dual cone is not known. Restate it.")
        if origin == "problem":
            self.reported[name] = Multiplier(terms, _dual_shapes(constraint), constraint)

    def _add_rotated(self, name: str, args: list[Term], axis: int, origin: str) -> tuple[Term, ...]:
        """2 t u >= |x|^2 is the second-order cone |(t - u, sqrt(2) x)| <= t + u."""
        t, u, X = args
        rows = linear.transpose(X) if t.shape and axis == 0 else X
        places = linear.positions((t.size, 1 + X.size // t.size))
        shape = squeezed(places.shape)
        tail = linear.put(t - u, places[:, 0], shape)
        tail += math.sqrt(2) * linear.put(linear.reshape(rows, places[:, 1:].shape), places[:, 1:], shape)
        relation = Relation("soc", (t + u, tail), 1 if t.shape else None)
        head, rest = self._add_relation(name, relation, origin, None)
        first = linear.take(rest, places[:, 0])
        others = linear.reshape(math.sqrt(2) * linear.take(rest, places[:, 1:]), rows.shape)
        return head + first, head - first, linear.transpose(others) if t.shape and axis == 0 else others

    def _add_psd(self, name: str, term: Term, shape: Shape, origin: str, symbol: str | None) -> Term:
        """Each matrix of a batch has a cone of its own."""
        places = linear.positions(shape)
        parts = []
        for index in np.ndindex(shape[:-2]):
            G = linear.take(term, places[index])
            relation = Relation("psd", (G,)) if G.shape else Relation("<=", (-G,))
            (multiplier,) = self._add_relation(name, relation, origin, None if index else symbol)
            parts.append(linear.put(multiplier, places[index], term.shape))
        return add(parts, term.shape)

    def _add_relation(
        self, name: str, relation: Relation, origin: str, symbol: str | None
    ) -> tuple[Term, ...]:
        """The multipliers. An infinite bound constrains nothing, so its entry is left out and has zero."""
        relation = relation.mapped(self.reader.finished)
        shape = relation.term.shape
        varying, fixed = relation.term.split()
        if relation.kind == "<=" and not fixed.live and np.isneginf(bounds := evaluate(fixed)).any():
            finite = ~np.isneginf(bounds.T)
            places = linear.positions(shape).T[finite]
            term = linear.take(varying, places) + self.reader.arrays.term(bounds.T[finite])
            (multiplier,) = self._add_relation(name, Relation("<=", (term,)), origin, symbol)
            return (linear.put(multiplier, places, shape),)
        if not relation.term.size:
            return (zero(shape),)
        count = len(relation.args) - relation.kind.startswith("pow")
        leaves = [Leaf(symbol, relation.kind, relation.kind == "psd", meaning=name)]
        leaves += [Leaf(role="cone", meaning=name) for _ in range(count - 1)]
        multipliers = tuple(
            unknown(arg.shape, leaf) for arg, leaf in zip(relation.args, leaves, strict=False)
        )
        self.constraints.append(Constraint(name, relation, multipliers, origin))
        return multipliers

    def read_hidden(self) -> None:
        """Add the attributes of the variables met since the last call, and the constraints inside atoms."""
        while self.reader.inner or self._declared < len(self.reader.variables):
            waiting = self.reader.inner
            self.reader.inner = []
            for constraint in waiting:
                self._add(constraint, "a constraint inside an atom", "atom")
            known = {variable.source.id: name for name, variable in self.variables.items()}
            for variable in list(self.reader.variables.values())[self._declared :]:
                self._declared += 1
                self._add_attributes(variable, known.get(variable.source.id))

    def _add_attributes(self, variable: Variable, name: str | None) -> None:
        source = variable.source
        for title, kind, term in self._attributes(variable):
            title = unique(f"{name} {title}", self.reported) if name else "a constraint inside an atom"
            origin = "attribute" if name else "atom"
            if kind == "psd":
                multiplier = self._add_psd(title, term, source.shape, origin, None)
            else:
                multiplier = self._add_bound(title, term, variable, origin)
            if name:
                self.reported[title] = Multiplier((multiplier,), (source.shape,))

    def _add_bound(self, name: str, term: Term, variable: Variable, origin: str) -> Term:
        """Only a variable's free entries are bounded."""
        node = variable.term.node
        if node is None or node.op not in ("put", "diag"):
            return self._add_relation(name, Relation("<=", (term,)), origin, None)[0]
        places = node.data.array if node.op == "put" else linear.positions(node.shape).diagonal()
        (multiplier,) = self._add_relation(name, Relation("<=", (linear.take(term, places),)), origin, None)
        return linear.put(multiplier, places, term.shape)

    def _attributes(self, variable: Variable) -> list[tuple[str, str, Term]]:
        attributes = variable.source.attributes
        x = variable.term
        found = [
            (title, kind, term)
            for keys, title, kind, term in [
                (("nonneg", "pos"), ">= 0", "<=", -x),
                (("nonpos", "neg"), "<= 0", "<=", x),
                (("PSD",), ">> 0", "psd", x),
                (("NSD",), "<< 0", "psd", -x),
            ]
            if any(attributes[key] for key in keys)
        ]
        for end, sign, title in zip(
            attributes["bounds"] or (), (-1, 1), (">= lower", "<= upper"), strict=False
        ):
            bound = self.reader(end) if isinstance(end, cp.Expression) else self.reader.arrays.term(end)
            bound = bound if bound.shape else linear.spread(bound, x.shape)
            if bound.live or np.isfinite(evaluate(bound)).any():
                found.append((title, "<=", sign * (x - bound)))
        return found

    def _require_finite(self) -> None:
        places = [
            ("The objective", (self.objective,)),
            *((c.name, c.relation.args) for c in self.constraints),
        ]
        checked: set[Any] = set()
        for place, terms in places:
            found = [node for node in nodes(terms) if node not in checked]
            checked.update(found)
            numbers = [p.number for term in (*terms, *(a for n in found for a in n.args)) for p in term.parts]
            numbers += [abs(n.data.value).max() for n in found if n.op == "data" and not n.live]
            if not np.isfinite(numbers).all():
                raise InputError(
                    f"{place[0].upper()}{place[1:]} has an infinite number that is not a missing bound. "
                    "Only the slack side of an inequality may be infinite."
                )


def _oriented(kind: str, sides: list[Term]) -> Term:
    """The g of g <= 0, or the h of h = 0."""
    return sides[0] - sides[1] if len(sides) == 2 else -sides[0] if kind == "NonNeg" else sides[0]


def _dual_shapes(constraint: Any) -> tuple[Shape, ...]:
    return tuple(variable.shape for variable in constraint.dual_variables)


def _joined(rows: list[Term], places: Any) -> Term:
    """Terms as the rows of one. Entries of one unknown are taken from it all at once."""
    picked = [row.node for row in rows]
    sources = {node.args[0] if node is not None and node.op == "take" else None for node in picked}
    if len(sources) == 1 and (source := sources.pop()) is not None:
        return linear.take(source, np.array([node.data.array for node in picked if node is not None]))
    shape = squeezed(places.shape)
    return add((linear.put(row, own, shape) for row, own in zip(rows, places, strict=True)), shape)
