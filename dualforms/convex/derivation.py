"""From a primal to its dual, step by step, in the terms that the dual was made from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.relations import Program, Relation
from dualforms.convex.algebra.rewriting import Substitution
from dualforms.convex.algebra.terms import Node, Term, add, nodes, of, zero
from dualforms.convex.cones import dual_cone
from dualforms.convex.dualising import Dualisation
from dualforms.convex.gradients import slope_at_optimum
from dualforms.convex.reading.primal import Constraint
from dualforms.convex.steps import Derivation, Step
from dualforms.convex.strong_duality import strong_duality
from dualforms.convex.sweep import Atom
from dualforms.convex.tidying import Tidier
from dualforms.convex.writing.legend import gram_line, legend
from dualforms.convex.writing.statements import MOST_RELATIONS, Page, Rows, headed
from dualforms.convex.writing.styles import LATEX, TEXT

_WHY = {
    "slack": "only a slack",
    "solved": "by an equality",
    "pressed": "its best value",
    "known": "by a constraint",
}


class _Draft(NamedTuple):
    title: str
    reason: str
    rows: Callable[[Page], Rows]


def derivation(
    work: Dualisation, problem: Any, meanings: Callable[[Page, bool], list[str]] | None = None
) -> Derivation:
    """`meanings` replaces the legend of the primal and, given True, of the dual."""
    steps = []
    plain = []
    for title, reason, rows in _Drafts(work, meanings):
        latex, text = (
            page.block(found) if (found := rows(page)) else "" for page in map(work.page, (LATEX, TEXT))
        )
        steps.append(Step(title, reason, latex))
        plain.append("\n".join(f"    {line}" for line in text.splitlines()))
    return Derivation(problem, tuple(steps), tuple(plain), work.subject)


class _Drafts:
    """Formulas are in the primal's own sense: for a maximisation, L and g are minus the sweep's."""

    def __init__(self, work: Dualisation, meanings: Callable[[Page, bool], list[str]] | None) -> None:
        self._work = work
        self._meanings = meanings
        self._lagrangian = work.lagrangian
        self._sign = -1 if work.primal.maximise else 1
        self._solved = Tidier(work.lagrangian.dual)
        self._solved.solve_for_slopes()
        gone = {step.node for step in self._solved.steps}
        smooth = {atom.node: found for atom in work.lagrangian.atoms if (found := slope_at_optimum(atom))}
        self._gradients = dict(smooth.values())
        # A smooth atom whose slope a row gives is just differentiated. The others need their conjugates.
        self._direct = {node: slope for node, (slope, _) in smooth.items() if slope in gone}
        self._conjugated = [atom for atom in work.lagrangian.atoms if atom.node not in self._direct]
        self._differentiated = Substitution({u: self._gradients[u] for u in self._direct.values()})

    def __iter__(self) -> Iterator[_Draft]:
        work = self._work
        best, side, worst = (
            ("Maximise", "above", "rises") if self._sign < 0 else ("Minimise", "below", "falls")
        )
        yield _Draft(
            "Primal",
            "Each constraint's multiplier is in brackets."
            if work.primal.constraints
            else "The problem as stated.",
            self._primal,
        )
        if cones := work.lagrangian.through_cones:
            reason = f"The table of conjugates lacks {', '.join(cones)}, which cvxpy writes with cones."
            yield _Draft("Cones", reason, self._conic)
        reason = "Each constraint joins the objective, weighted by its multiplier."
        yield _Draft(
            "Lagrangian",
            reason if work.primal.constraints else "With no constraints, it is the objective.",
            self._sum,
        )
        if self._conjugated:
            reason = (
                "Each of these terms is the best of a family of linear ones. Put one of the family in its "
                "place in L: that still gives a bound, and brings in a new unknown to choose."
            )
            yield _Draft("Conjugates", reason, self._conjugates)
        reason = f"{best} L over each primal variable, with the other unknowns held."
        yield _Draft("Stationarity", reason, self._stationarity)
        reason = f"Put those conditions in: where they cannot hold, L {worst} without limit."
        reason += " The multipliers keep their signs." if work.primal.constraints else ""
        yield _Draft("Dual function", reason, self._function)
        if work.ball is not None:
            reason = (
                "That dual has a vector for each point. Squaring the constraints changes no solution, and "
                "the same steps then leave one weight for each point."
            )
            squared = work.ball.squared
            yield _Draft("Squaring", reason, lambda page: [(line,) for line in page.relations([squared])])
        elif self._later_steps():
            yield _Draft("Simplification", "None of these changes the best value of g.", self._simplification)
        yield _Draft(
            "Dual", f"g bounds the primal from {side} for any such unknowns. Take the best bound.", self._dual
        )
        words, strict = strong_duality(work.lagrangian.conic)
        yield _Draft(
            "Strong duality", words, lambda page: [(line,) for line in page.relations(strict, strict=True)]
        )
        reason = "A point that meets these is optimal. Under the condition above, every optimum meets them."
        yield _Draft("KKT conditions", reason, self._kkt)

    def _labelled(self, page: Page, program: Program) -> Rows:
        constraints = self._work.primal.constraints[: len(program.relations)]
        labels = [", ".join(map(page.label, constraint.multipliers)) for constraint in constraints]
        return page.program(program, labels, primal=True)

    def _where(self, page: Page, lines: list[str], dual: bool) -> Rows:
        chosen = lines if self._meanings is None else self._meanings(page, dual)
        return headed(page.style.words("where"), [(line,) for line in chosen])

    def _primal(self, page: Page) -> Rows:
        program = self._work.primal.program
        rows = self._labelled(page, program)
        invented = [node for node in program.unknowns if node.data.name is None]
        return rows + self._where(page, legend(page, invented, {}, gram=self._uses_gram(program)), False)

    def _conic(self, page: Page) -> Rows:
        return self._labelled(page, self._lagrangian.conic)

    def _dual(self, page: Page) -> Rows:
        work = self._work
        rows = page.program(work.program)
        return rows + self._where(page, legend(page, work.program.unknowns, work.slopes), True)

    def _pairs(self) -> list[tuple[Constraint, Relation]]:
        return list(zip(self._work.primal.constraints, self._lagrangian.conic.relations, strict=True))

    def _sum(self, page: Page) -> Rows:
        terms = [self._lagrangian.conic.objective]
        for constraint, relation in self._pairs():
            sign = self._sign if relation.kind in ("<=", "==") else -self._sign
            terms += [
                sign * _paired(m, g) for m, g in zip(constraint.multipliers, relation.args, strict=False)
            ]
        return [(line,) for line in page.lines(add(terms, ()), "L =", as_ordered=True)]

    def _fenchel(self, atom: Atom) -> tuple[Term, Term]:
        """The weighted atom, and the linear function of its arguments that it is the best of."""
        node, weight, conjugate = atom
        args = map(self._lagrangian.without_replaced, node.args)
        pairs = [_paired(u, z) for u, z in zip(conjugate.slopes, args, strict=True) if u is not None]
        weighted = linear.inner(weight, of(node)) if weight.constant else _paired(weight, of(node))
        return self._sign * weighted, self._sign * (add(pairs, ()) - conjugate.value)

    def _conjugates(self, page: Page) -> Rows:
        rows: Rows = []
        for atom in self._conjugated[:MOST_RELATIONS]:
            weighted, linearised = self._fenchel(atom)
            slopes = (
                frozenset().union(*(u.unknowns for u in atom.conjugate.slopes if u)) - atom.weight.unknowns
            )
            over = ", ".join(page.label(of(u)) for u in sorted(slopes, key=lambda u: u.serial))
            best = page.style("best", "min" if self._sign < 0 else "max", over, page.formula(linearised))
            rows += page.sided(page.formula(weighted), f"= {best}")
            start = 2 * page.indent + page.style.words("with ")
            rows += [(start + line,) for line in page.relations(atom.conjugate.domain)]
        return rows

    def _rows(self, page: Page) -> Iterator[tuple[Node, list[str]]]:
        for variable, row in list(self._lagrangian.rows.items())[:MOST_RELATIONS]:
            if row:
                yield variable, page.stationary(self._differentiated(row), variable)

    def _stationarity(self, page: Page) -> Rows:
        words = page.style.words
        return [
            row
            for variable, lines in self._rows(page)
            for row in headed(
                words("in ") + page.label(of(variable)) + words(":"), [(line,) for line in lines]
            )
        ]

    def _function(self, page: Page) -> Rows:
        program = self._work.oriented(self._solved.program)
        value = [("", line) for line in page.lines(program.objective, "g =")]
        rows = value + headed(page.style.words("if"), [(line,) for line in page.relations(program.relations)])
        if self._uses_gram(program):
            rows.append((page.style.words("where"), gram_line(page)))
        return rows

    def _uses_gram(self, program: Program) -> bool:
        gram = self._work.gram
        return gram is not None and any(map(gram.use, nodes(program.terms)))

    def _later_steps(self) -> list[Any]:
        return self._work.tidier.steps[len(self._solved.steps) :]

    def _simplification(self, page: Page) -> Rows:
        return [
            (line, page.style.words(f"({_WHY[reason]})"))
            for reason, node, term in self._later_steps()[:MOST_RELATIONS]
            for line in page.equation(of(node), term)
        ]

    def _kkt(self, page: Page) -> Rows:
        pairs = self._pairs()
        signs = [relation for constraint, _ in pairs for relation in dual_cone(constraint)]
        signs += [relation for atom in self._conjugated for relation in atom.conjugate.domain]
        conditions = {
            "stationarity": [line for _, lines in self._rows(page) for line in lines],
            "slopes": [
                line for atom in self._conjugated[:MOST_RELATIONS] for line in self._slope(page, atom)
            ],
            "primal feasibility": page.relations(relation for _, relation in pairs),
            "dual feasibility": page.relations(relation.mapped(self._differentiated) for relation in signs),
            "complementary slackness": [
                line
                for constraint, relation in pairs[:MOST_RELATIONS]
                if relation.kind != "=="
                for line in _slackness(page, constraint, relation)
            ],
        }
        words = page.style.words
        return [
            row for name, lines in conditions.items() for row in headed(words(name), [(x,) for x in lines])
        ]

    def _slope(self, page: Page, atom: Atom) -> list[str]:
        """A smooth atom's slope is its derivative. Any other's attains the best in its conjugate."""
        if (found := slope_at_optimum(atom, nested=True)) is not None:
            sides = [of(found[0]), self._differentiated(found[1])]
            if atom.node.op == "quad" and atom.conjugate.slopes[0] != sides[0]:  # P is singular
                sides = [linear.matmul(atom.node.args[1], side) for side in sides]
            return page.equation(*sides)
        return page.equation(*map(self._differentiated, self._fenchel(atom)))


def _paired(multiplier: Term, term: Term, entrywise: bool = False) -> Term:
    """Their inner product, left as a product for the reader."""
    if not term or not multiplier:
        return zero(term.shape if entrywise else ())
    if term.constant or multiplier.constant:
        return (linear.product if entrywise else linear.inner)(multiplier, term)
    flips = [all(part.number < 0 for part in factor.parts) for factor in (multiplier, term)]
    factors = tuple(
        -factor if flip else factor for factor, flip in zip((multiplier, term), flips, strict=True)
    )
    node = Node("mul", factors, term.shape) if entrywise or not term.shape else Node("inner", factors, ())
    return -of(node) if flips[0] != flips[1] and not entrywise else of(node)


def _slackness(page: Page, constraint: Constraint, relation: Relation) -> list[str]:
    if relation.kind == "<=":
        product = _paired(constraint.multipliers[0], relation.term, entrywise=True)
    else:
        product = add(map(_paired, constraint.multipliers, relation.args), ())
    return page.equation(product, zero(product.shape))
