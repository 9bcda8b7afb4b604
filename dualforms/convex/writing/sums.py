"""The outer layer of a formula: signs, coefficients and brackets."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from dualforms.convex.algebra.rewriting import gathered
from dualforms.convex.algebra.terms import Node, Part, Positions, Term
from dualforms.convex.writing.notation import Notation
from dualforms.convex.writing.styles import Style, as_fraction

# How tightly a formula holds together: it needs brackets wherever a higher level is asked for.
SUM, HADAMARD, PRODUCT, POWER, ATOM = range(5)
# A longer sum is cut, and says so.
MOST_PARTS = 40
_FRACTIONS = ("square_over", "squares_over", "quad_over")
_SHORT = ("unknown", "data", "mul")


class Formula(NamedTuple):
    written: str
    level: int


class SumWriter(ABC):
    """Call it on a term. `leaves` and `selections` gather what it has written, for a legend."""

    def __init__(self, notation: Notation, style: Style) -> None:
        self.notation = notation
        self.style = style
        self.leaves: dict[Node, None] = {}
        self.selections: dict[tuple[Positions, int], None] = {}

    def __call__(self, term: Term, index: str = "") -> str:
        """With `index`, such as "i", the general entry."""
        return self._term(term, index).written

    def summands(self, term: Term, index: str = "", as_ordered: bool = False) -> list[str]:
        """The formula in pieces that may go on separate lines."""
        parts = gathered(term).parts if as_ordered else _positive_first(gathered(term).parts)
        written = [self._part(part, index, len(parts) > 1).written for part in parts[:MOST_PARTS]]
        pieces = [
            f"{'-' if part.number < 0 else '+'} {formula}" if k else "-" * (part.number < 0) + formula
            for k, (part, formula) in enumerate(zip(parts, written, strict=False))
        ]
        if len(parts) > MOST_PARTS:
            pieces.append(
                f"+ {self.style('...')} {self.style.words(f'({len(parts) - MOST_PARTS:,} more terms)')}"
            )
        return pieces or ["0"]

    def _term(self, term: Term, index: str = "") -> Formula:
        parts = gathered(term).parts
        if len(parts) == 1 and parts[0].number > 0:
            return self._part(parts[0], index, False)
        return Formula(" ".join(self.summands(term, index)), SUM if parts else ATOM)

    def _at(self, level: int, formula: Formula) -> str:
        return formula.written if formula.level >= level else self.style("()", formula.written)

    def _tight(self, term: Term, level: int, index: str = "") -> str:
        return self._at(level, self._term(term, index))

    def _part(self, part: Part, index: str, in_sum: bool) -> Formula:
        """Without its sign."""
        coefficient = self._coefficient(part)
        node = part.node
        square = len(node.shape) == 2 and node.shape[0] == node.shape[1]  # 1 would be taken for I
        if node.op == "ones" and not (node.shape and (self.style.is_latex or square) and not index):
            return coefficient or Formula("1", ATOM)
        if (k := _whole_divisor(part)) and node.op in _FRACTIONS:
            return self._node(
                Node(node.op, (*node.args[:-1], k * node.args[-1]), node.shape, node.data), index
            )
        formula = self._node(node, index)
        short = node.op in _SHORT or (node.op in ("outer", "times") and formula.level == ATOM)
        if not self.style.is_latex and short and any(power < 0 for _, power in part.factors):
            return self._coefficient(part, self._at(PRODUCT, formula)) or formula  # s/lam, not 1/lam s
        if coefficient is None:
            return Formula(self._at(HADAMARD, formula), PRODUCT) if in_sum else formula
        return Formula(self.style.beside(self._at(PRODUCT, coefficient), self._at(PRODUCT, formula)), PRODUCT)

    def _coefficient(self, part: Part, last: str = "") -> Formula | None:
        """`last` joins the numerator."""
        style = self.style
        size = abs(part.number)
        if not part.factors:
            written = style.number(size)
            return (
                None
                if written == "1"
                else Formula(written, ATOM if re.fullmatch(r"[\d.]+", written) else PRODUCT)
            )
        ratio = as_fraction(size)
        sides = []
        for sign, number in (
            (1, ratio.numerator if ratio else size),
            (-1, ratio.denominator if ratio else 1),
        ):
            powers = [
                self._factor(node, sign * p, len(part.factors)) for node, p in part.factors if sign * p > 0
            ]
            sides.append([style.number(number), *powers] if number != 1 else powers)
        top = style.beside(*sides[0], last)
        bottom = style.beside(*sides[1])
        if not bottom:
            alone = len(sides[0]) == 1 and part.factors[0][1] == 1
            return Formula(top, max(self._node(part.factors[0][0], "").level, PRODUCT) if alone else PRODUCT)
        return self._fraction(
            Formula(top or "1", PRODUCT), Formula(bottom, PRODUCT if " " in bottom else ATOM)
        )

    def _factor(self, node: Node, power: int, count: int) -> str:
        formula = self._node(node, "")
        if power > 1:
            return self._power(formula, str(power)).written
        return self._at(PRODUCT if count == 1 and node.op != "inner" else POWER, formula)

    def _fraction(self, top: Formula, bottom: Formula) -> Formula:
        if self.style.is_latex:
            return Formula(self.style("/", top.written, bottom.written), PRODUCT)
        return Formula(self.style("/", self._at(PRODUCT, top), self._at(POWER, bottom)), PRODUCT)

    def _power(self, base: Formula, exponent: str) -> Formula:
        if base.written == "1":
            return base
        if not self.style.is_latex and not re.fullmatch(r"-?[\d.]+", exponent):
            exponent = f"({exponent})"
        return Formula(self.style("^", self._base(base), exponent.replace(r"\tfrac", r"\frac")), POWER)

    def _base(self, formula: Formula) -> str:
        """Before a superscript."""
        starred = self.style.is_latex and formula.written.endswith("^*")
        return f"{{{formula.written}}}" if starred and formula.level == ATOM else self._at(ATOM, formula)

    def _transposed(self, term: Term) -> str:
        return self.style("'", self._base(self._term(term)))

    def _product(self, *factors: str) -> Formula:
        return Formula(self.style.beside(*factors), PRODUCT)

    def _call(self, name: str, *arguments: str) -> Formula:
        return Formula(self.style.function(name, *arguments), POWER)

    def _indexed(self, term: Term | Node, *index: str) -> Formula:
        node = term if isinstance(term, Node) else term.node
        subscripts = ["".join(index)] if all(map(str.isalpha, index)) else index
        if node is not None and node.op in ("unknown", "data"):
            self.leaves[node] = None
            return Formula(self.style.indexed(self.notation(node), subscripts), ATOM)
        whole = self._node(term, "") if isinstance(term, Node) else self._term(term)
        return Formula(self.style.below(self.style("()", whole.written), subscripts), ATOM)

    @abstractmethod
    def _node(self, node: Node, index: str) -> Formula: ...


def _whole_divisor(part: Part) -> int | None:
    """k, if the coefficient is plus or minus 1/k."""
    ratio = None if part.factors else as_fraction(abs(part.number))
    return ratio.denominator if ratio and ratio.numerator == 1 < ratio.denominator else None


def _positive_first(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """A sum opens with a positive part if it can, but a long one not with a plain number."""
    fit = (
        p
        for p in parts
        if p.number > 0 and (p.node.op != "ones" or p.factors or len(parts) == 2 or p is parts[0])
    )
    lead = next(fit, None)
    return parts if lead is None else (lead, *(part for part in parts if part is not lead))
