"""All that is worked out about one problem's dual, for the public classes to show, solve and check."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core.types import Array
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.relations import Program
from dualforms.convex.algebra.rewriting import Substitution
from dualforms.convex.algebra.terms import Node, Shape, Term, nodes, of, ones, uniform, zero
from dualforms.convex.ball import enclosing_ball
from dualforms.convex.gram import Gram
from dualforms.convex.lookup import Lookup
from dualforms.convex.reading.primal import Multiplier, Primal
from dualforms.convex.sweep import Lagrangian
from dualforms.convex.tidying import Tidier
from dualforms.convex.writing import entries
from dualforms.convex.writing.notation import Notation
from dualforms.convex.writing.statements import Page
from dualforms.convex.writing.styles import Style
from dualforms.errors import InputError


class Dualisation:
    """`program` is the tidy dual, in the primal's units: a maximisation's dual minimises."""

    def __init__(self, problem: Any, names: Mapping[str, Any] | None = None, frozen: bool = False) -> None:
        self.names = dict(names) if isinstance(names, Mapping) else names
        self.primal = Primal(problem, names, frozen=frozen)
        self.lagrangian = Lagrangian(self.primal)
        self.reported = self.primal.reported | self._named_slopes()
        self.ball = enclosing_ball(self.primal)
        self.tidier = Tidier(self.lagrangian.dual)
        self.program = self.oriented(self.ball.dual if self.ball else self.tidier.tidy().program)
        self.gram = Gram.find(self.program.terms)
        self.kept_directions: Array | None = None  # of a Gram matrix that was projected
        self.original = self  # the one on the user's own data, if this has another Gram matrix

    def oriented(self, program: Program) -> Program:
        return Program(False, -program.objective, program.relations) if self.primal.maximise else program

    def on_gram(self, gram: Gram, kept_directions: Array | None) -> Dualisation:
        other = copy.copy(self.original)
        other.gram = gram
        other.kept_directions = kept_directions
        other.program = other.swapped(self.original.program)
        vars(other).pop("notation", None)
        return other

    def is_finite(self) -> bool:
        """Whether the parameters' present values leave every constant in the dual a number."""
        terms = self.program.terms
        terms += [arg for node in nodes(terms) if node.live for arg in node.args]
        parts = [part for term in terms if term.live for part in term.parts]
        constants = [ones().scaled(1, part.factors) for part in parts]
        constants += [of(part.node) for part in parts if part.node.live and not part.node.unknowns]
        value = Evaluator()
        return all(np.isfinite(value(constant)).all() for constant in constants)

    def frozen(self) -> Dualisation:
        """The dual for the parameters' present values."""
        other = Dualisation(self.primal.problem, self.names, frozen=True)
        if self.original is self:
            return other
        if other.gram is None or self.gram is None:
            raise InputError(
                "At these parameter values the dual has no Gram matrix. Make the penalty positive."
            )
        return other.on_gram(self.gram, self.kept_directions)

    def multipliers(self, convert: Callable[[Term, Shape], Any], tidy: bool = True) -> Lookup:
        """Every multiplier by name, as `convert` gives it. The dual's unknowns are found by symbol too."""
        unknowns = {self.name(node): Multiplier((of(node),), (node.shape,)) for node in self.program.unknowns}
        names = list(self.reported)
        if self.original is not self:
            names = [name for name in names if None not in map(self.in_unknowns, self.reported[name].terms)]

        def value(name: str) -> Any:
            terms, shapes, _ = self.reported.get(name) or unknowns[name]
            found = [self.in_unknowns(term) if tidy and name in self.reported else term for term in terms]
            converted = [
                convert(term, shape) for term, shape in zip(found, shapes, strict=True) if term is not None
            ]
            return converted if len(converted) > 1 else converted[0]

        aliases = {
            id(found.source): name for name, found in self.reported.items() if found.source is not None
        }
        return Lookup(names, value, aliases, unknowns)

    @property
    def subject(self) -> str:
        primal = self.primal
        unknowns = sum(variable.source.size for variable in primal.variables.values())
        constraints = len(primal.names.constraints)
        sizes = f"{unknowns:,} unknown{'' if unknowns == 1 else 's'}"
        sizes += f" and {constraints:,} constraint{'' if constraints == 1 else 's'}"
        return f"a {'maximisation' if primal.maximise else 'minimisation'} with {sizes}"

    @property
    def notes(self) -> Iterator[str]:
        if cones := self.lagrangian.through_cones:
            yield f"Dualised through cvxpy's cones, for want of a conjugate in the table: {', '.join(cones)}."
        if self.ball is not None:
            yield "The distances were squared first, as books do. That changes no solution."
        names = self.primal.names
        shown = {node.data.name for node in nodes(self.primal.program.terms) if node.op == "data"}
        shown |= {name.rpartition("_")[0] for name in shown if name} | names.offered.keys()
        if unused := [name for name in (*names.arrays, *names.lists, *names.scalars) if name not in shown]:
            yield (
                f"Not shown by name, since no constant of the problem is clearly it: {', '.join(unused)}. "
                "cvxpy.Constant(value, name=...) names one for certain."
            )

    def swapped(self, program: Program) -> Program:
        """A program on the user's data, with this dual's Gram matrix."""
        if self.original is self or self.original.gram is None or self.gram is None:
            return program
        return program.mapped(self.original.gram.swap(self.gram, program.terms))

    def needs_features(self, terms: list[Term]) -> bool:
        """Whether these terms hold the user's data in a way that another Gram matrix cannot replace."""
        gram = self.original.gram
        return self.original is not self and gram is not None and not gram.suffices(terms)

    def in_unknowns(self, term: Term) -> Term | None:
        """A term of the untidied dual in the tidy one's unknowns. None if it needs features that are gone."""
        term = Substitution(self.ball.multipliers)(term) if self.ball else self.tidier.resolved(term)
        if self.needs_features([term]):
            return None
        idle = term.unknowns - self._unknowns  # any value would do for these
        term = Substitution({node: zero(node.shape) for node in idle})(term)
        return self.swapped(Program(True, term, ())).objective

    @cached_property
    def _unknowns(self) -> frozenset[Node]:
        return frozenset(self.program.unknowns)

    def _named_slopes(self) -> dict[str, Multiplier]:
        """A named term of the problem has its outermost atom's slope for a multiplier."""
        found = {}
        atoms = {atom.node: atom for atom in self.lagrangian.atoms}
        for name, expression in self.primal.names.expressions.items():
            term = self.primal.reader.finished(self.primal.reader(expression))
            inside = (atoms[node] for node in nodes([term]) if node in atoms)
            slopes = next(([u for u in atom.conjugate.slopes if u] for atom in inside), None)
            if not slopes:
                raise InputError(
                    f"names[{name!r}] is an expression with no multiplier. Name a nonlinear term of the "
                    "problem, such as its loss, or a constraint."
                )
            own = slopes[0] if slopes[0].node is not None or len(slopes[0].parts) > 1 else -slopes[0]
            if own.node is not None and own.node.op == "unknown":
                own.node.data.name = name
            else:
                own = slopes[0]
            found[name] = Multiplier((own,), (own.shape,))
        return found

    @cached_property
    def slopes(self) -> dict[Node, Term]:
        """The atom that each slope belongs to, as the user would know it."""
        found: dict[Node, Term] = {}
        for node, weight, conjugate in self.lagrangian.atoms:
            scalar = uniform(weight)
            summed = scalar is not None and scalar.constant
            atom = linear.total(of(node)) if summed else of(node)
            for slope in filter(None, conjugate.slopes):
                found |= {u: atom for u in slope.unknowns if u not in found and u.data.role == "slope"}
        return found

    @cached_property
    def notation(self) -> Notation:
        terms = [*self.primal.program.terms, *self.lagrangian.dual.terms, *self.program.terms]
        leaves = [node for node in nodes(terms) if node.op in ("unknown", "data")]
        return Notation(
            sorted(leaves, key=lambda node: node.serial), self.program, self.gram, self.primal.objective
        )

    def name(self, unknown: Node) -> str:
        return self.notation(unknown).text

    def page(self, style: Style) -> Page:
        small = self.gram is None and entries.suits(self.primal.program, self.program)
        return Page(self.notation, style, entries.Entries(self.notation) if small else None)
