"""Relations and whole problems, laid out in rows as a book would."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dualforms._core import tex
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.functions import ALONG, FUNCTIONS, Options
from dualforms.convex.algebra.relations import Program, Relation
from dualforms.convex.algebra.rewriting import gathered
from dualforms.convex.algebra.terms import Node, Part, Term, add, nodes, of, ones, raised, uniform, zero
from dualforms.convex.writing.entries import Entries
from dualforms.convex.writing.formulas import Writer
from dualforms.convex.writing.notation import Notation
from dualforms.convex.writing.styles import Style

Rows = list[Sequence[str]]
# More constraints are counted, not shown.
MOST_RELATIONS = 40
# How much fits on a line: characters of text, or symbols of LaTeX.
_LINE = {False: 88, True: 52}
_MIRRORED = {"<=": ">=", ">=": "<=", "==": "=="}


class Sides(NamedTuple):
    left: Term
    sign: str
    right: Term


def sides(relation: Relation) -> Sides:
    """An equality or inequality arranged for reading, with few minus signs."""
    varying, fixed = relation.term.split()
    sign = relation.kind
    parts = gathered(varying).parts
    curved = [part for part in parts if not part.node.affine]
    leading = curved or parts
    negative = sum(part.number < 0 for part in leading)
    if leading and (2 * negative > len(leading) or (2 * negative == len(leading) and leading[0].number < 0)):
        varying = -varying
        fixed = -fixed
        sign = _MIRRORED[sign]
    if curved:
        left = _only(varying, lambda part: not part.node.affine)
        return Sides(left, sign, left - varying - fixed)
    positive = _only(varying, lambda part: part.number > 0)
    if not fixed and len(parts) > 1 and positive:
        return Sides(positive, sign, positive - varying)
    named = all(p.node.op != "ones" or (p.factors and not fixed.shape) for p in fixed.parts)
    if fixed and named and all(p.number > 0 for p in fixed.parts):
        return Sides(varying + fixed, sign, zero(fixed.shape))
    return Sides(varying, sign, -fixed)


def _only(term: Term, chosen: Callable[[Part], bool]) -> Term:
    return Term(tuple(filter(chosen, term.parts)), term.shape)


class Page:
    """Writes relations and problems in one style. With `entries`, each array is written out."""

    def __init__(self, notation: Notation, style: Style, entries: Entries | None = None) -> None:
        self.style = style
        self.write = Writer(notation, style)
        self.entries = entries
        self.indent = r"\quad " if style.is_latex else "  "

    def formula(self, term: Term) -> str:
        return self.write(self.entries.whole(term) if self.entries else term)

    def label(self, unknown: Term) -> str:
        """An unknown's own symbol, even where its entries are written out."""
        return self.write(unknown)

    def stationary(self, row: Term, variable: Node) -> list[str]:
        """row = 0, solved for the variable if that stands in it once and bare."""
        own = [part for part in row.parts if variable in part.node.unknowns]
        if len(own) != 1 or own[0].node != variable:
            return self.relations([Relation("==", (row,))])
        number, factors, _ = own[0]
        rest = row - Term((own[0],), row.shape)
        return self.equation(of(variable), rest.scaled(-1 / number, raised(factors, -1)))

    def equation(self, left: Term, right: Term) -> list[str]:
        if not self.entries:
            return [f"{self.write(left)} = {self._side(right, '')}"]
        pairs = dict.fromkeys(zip(self.entries(left).ravel("F"), self.entries(right).ravel("F"), strict=True))
        return [f"{self.write(a)} = {self.write(b)}" for a, b in pairs]

    def lines(self, term: Term, start: str = "", as_ordered: bool = False) -> list[str]:
        """A scalar, on as many lines as it needs."""
        if self.entries and as_ordered:
            term = add(map(self.entries.whole, term.summands()), ())
        elif self.entries or not as_ordered:
            term = self.entries.whole(term) if self.entries else _by_degree(term)
        first, *others = self.write.summands(term, as_ordered=as_ordered)
        lines = [f"{start} {first}".lstrip()]
        for piece in others:
            if self._width(lines[-1] + piece) > _LINE[self.style.is_latex]:
                lines.append(self.indent + piece)
            else:
                lines[-1] += f" {piece}"
        return lines

    def sided(self, left: str, right: str) -> Rows:
        """The two sides of an equation, on one line if they fit."""
        fits = self._width(left + right) <= _LINE[self.style.is_latex]
        return [(f"{left} {right}",)] if fits else [(left,), (self.indent + right,)]

    def _width(self, formula: str) -> int:
        if not self.style.is_latex:
            return len(formula)
        return len(re.sub(r"[\s{}_^]", "", re.sub(r"\\[a-zA-Z]+", "x", formula)))

    def relations(self, relations: Iterable[Relation], strict: bool = False) -> list[str]:
        """Two bounds on one thing are chained, and in a problem by entries the plain signs share a line."""
        split = self.entries.relations if self.entries else _by_entries
        listed = [relation for whole in relations for relation in split(whole)]
        shown = listed[:MOST_RELATIONS]
        lines: list[str] = []
        signs: list[str] = []
        while shown:
            relation = shown.pop(0)
            if relation.kind not in ("<=", "=="):
                lines.append(self._cone(relation, strict))
                continue
            own = sides(relation)
            partner = next((r for r in shown if r.kind == "<=" and _opposite(own, sides(r))), None)
            if partner is not None:
                shown.remove(partner)
                lines.append(self._chain(own, sides(partner)))
            else:
                plain = own.sign != "==" and not own.right and own.left.depth == 1 == len(own.left.parts)
                (signs if plain else lines).append(self._comparison(own, strict))
        lines += [self.style("and").join(signs[k : k + 6]) for k in range(0, len(signs), 6)]
        if len(listed) > MOST_RELATIONS:
            lines.append(self.style.words(f"and {len(listed) - MOST_RELATIONS:,} more constraints"))
        return lines

    def _side(self, term: Term, index: str) -> str:
        """A bound that is the same for every entry is written as a scalar."""
        scalar = uniform(term)
        return self.write(term, index) if scalar is None else self.write(scalar)

    def _comparison(self, own: Sides, strict: bool) -> str:
        left, sign, right = own
        relation = self.style(sign.removesuffix("=") if strict and sign != "==" else sign)
        node = left.node
        if (
            node is not None
            and node.op == "abs"
            and node.shape
            and sign == "<="
            and uniform(right) is not None
        ):
            inside = self.write(node.args[0])
            inside = self.style.function("vec", inside) if len(node.shape) > 1 else inside
            largest = self.style("_", self.style("norm", inside), self.style("inf"))
            return f"{largest} {relation} {self._side(right, '')}"
        index = "i" if len(left.shape) == 1 and _by_rows(left) else ""
        each = self.style("and") + self.style.words("for each ") + "i" if index else ""
        return f"{self.write(left, index)} {relation} {self._side(right, index)}{each}"

    def _chain(self, a: Sides, b: Sides) -> str:
        lower, upper = (a, b) if a.sign == ">=" else (b, a)
        at_most = self.style("<=")
        chain = (self._side(lower.right, ""), self.write(a.left), self._side(upper.right, ""))
        return f" {at_most} ".join(chain)

    def _cone(self, relation: Relation, strict: bool) -> str:
        style = self.style
        if relation.kind == "psd":
            return f"{self.write(relation.term)} {style('definite' if strict else 'psd')}"
        if relation.kind == "soc":
            t, X = relation.args
            size = Node("abs" if X.shape == t.shape else "norm", (X,), t.shape, Options(relation.axis, 2))
            return self._comparison(Sides(of(size), "<=", t), strict)
        args = list(map(self.write, relation.args))
        cone = (
            style("cone", "exp") if relation.kind == "exp" else style("cone", "pow") + style("()", args.pop())
        )
        inside = style.function("int", cone) if strict else cone
        return f"{style('()', ', '.join(args))} {style('in')} {inside}"

    def program(self, program: Program, labels: Sequence[str] = (), primal: bool = False) -> Rows:
        """`labels` has a remark for each relation, to stand in brackets. A primal keeps its terms' order."""
        style = self.style
        sense = "maximize" if program.maximise else "minimize"
        objective = [(line,) for line in self.lines(program.objective, as_ordered=primal)]
        constraints: Rows = [(line,) for line in self.relations(program.relations)] if not labels else []
        for relation, label in list(zip(program.relations, labels, strict=False))[:MOST_RELATIONS]:
            first, *others = self.relations([relation]) or ["0 = 0"]
            constraints += [(first, f"[{label}]"), *((line,) for line in others)]
        if len(labels) > MOST_RELATIONS:
            constraints.append((style.words(f"and {len(labels) - MOST_RELATIONS:,} more constraints"),))
        return [
            *headed(style.words(sense), objective),
            *headed(style.words("subject to"), constraints),
        ]

    def block(self, rows: Rows) -> str:
        """Rows as left-aligned columns."""
        if self.style.is_latex:
            return tex.aligned(rows)
        count = max(map(len, rows), default=0)
        widths = [max((len(row[k]) for row in rows if len(row) > k + 1), default=0) for k in range(count)]
        padded = (
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)) for row in rows
        )
        return "\n".join(line.rstrip() for line in padded)


def headed(head: str, rows: Sequence[Sequence[str]]) -> Rows:
    return [("" if k else head, *row) for k, row in enumerate(rows)]


def _by_entries(relation: Relation) -> list[Relation]:
    """A vector that was put together from scalars, such as tr(F_i Z) + c_i, has a line for each."""
    term = relation.term
    if relation.kind not in ("<=", "==") or len(term.shape) != 1 or term.size > MOST_RELATIONS:
        return [relation]
    parts = term.split()[0].parts
    if not parts or any(part.node.op != "put" or part.node.args[0].shape for part in parts):
        return [relation]
    entries = (linear.take(term, i) for i in range(term.size))
    return [Relation(relation.kind, (entry,)) for entry in entries if entry]


def _by_degree(term: Term) -> Term:
    """Linear parts, then curved ones, then constants."""
    return Term(
        tuple(sorted(term.parts, key=lambda p: (not p.node.unknowns, 0 if p.node.affine else p.node.depth))),
        term.shape,
    )


def _opposite(a: Sides, b: Sides) -> bool:
    return a.left == b.left and {a.sign, b.sign} == {"<=", ">="} and a.left.affine


def _by_rows(term: Term) -> bool:
    """Whether a vector has a function of each row of a matrix, and so reads better with an index."""
    for node in nodes([term]):
        reduces = node.op in FUNCTIONS and FUNCTIONS[node.op].kind == ALONG and bool(node.shape)
        sums = node.op == "matmul" and node.args[1] == ones(node.args[1].shape)
        if reduces or (sums and any(part.node.op in FUNCTIONS for part in node.args[0].parts)):
            return True
    return False
