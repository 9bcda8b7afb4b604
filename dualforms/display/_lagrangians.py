"""The parts of each textbook derivation that differ between methods."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dualforms._core import tex
from dualforms.display import _relatives as relatives
from dualforms.display import _statements as statements
from dualforms.display._notation import Symbols
from dualforms.display._relatives import EPSILON, RHO
from dualforms.display._statements import ALPHA, ENTROPY, Statement

# A heading or a variable, and the relation that stands beside it.
Labelled = tuple[str, str]
_SIGNED = r"y_i \alpha_i"
_CAPPED = "The slacks drop out, and since their multipliers cannot be negative, {} capped at the price."


class Parts(NamedTuple):
    primal: Statement
    reason: str
    lagrangian: str
    stationarity: list[Labelled]
    gathered: list[str]  # L with its terms gathered by variable, and then with the best w put in
    dual: Statement
    conditions: list[Labelled]
    remark: str = ""  # on the substitution


class Linear(NamedTuple):
    """A variable in which L is linear. It is stationary where `price` equals the sum of `multipliers`."""

    variable: str
    price: str
    multipliers: str

    def condition(self) -> Labelled:
        return self.variable, f"{self.multipliers} = {self.price}"

    def term(self) -> str:
        product = f"({self.price} {_minus(self.multipliers)}) {self.variable}"
        return rf"+ \sum_i {product}" if self.variable.endswith("_i") else f"+ {product}"


def _minus(formula: str) -> str:
    """Each term of a sum, with its sign changed."""
    flipped = {"+": "-", "-": "+"}
    return " ".join(flipped[term[0]] + term[1:] for term in tex.split(tex.signed(formula), ("+", "-")))


def _excess(relation: str) -> str:
    """The g of g <= 0."""
    left, rest = tex.split(relation, (r"\le", r"\ge"))
    sign, right = rest.split(" ", 1)
    less, more = (left, right) if sign == r"\le" else (right, left)
    return f"{less} {_minus(more)}"


def _weighted(relation: str, multiplier: str) -> tuple[str, str]:
    """An inequality's term in L, as its sign and a product that is zero at the optimum."""
    if relation.endswith(r" \ge 0"):
        return "-", f"{multiplier} {relation.split()[0]}"
    return "+", f"{multiplier} ({_excess(relation)})"


def _lagrangian(primal: Statement) -> str:
    terms = list(primal.objective)
    for relation, multiplier in primal.constraints:
        sign, product = _weighted(relation, multiplier)
        terms.append(tex.product(sign, r"\sum_i" if multiplier.endswith("_i") else "", product))
    return tex.joined(terms)


def _conditions(primal: Statement) -> list[Labelled]:
    """The KKT conditions but for stationarity, where every constraint is an inequality."""
    relations = {
        "primal feasibility": [relation for relation, _ in primal.constraints],
        "dual feasibility": [rf"{multiplier} \ge 0" for _, multiplier in primal.constraints],
        "complementary slackness": [f"{_weighted(*constraint)[1]} = 0" for constraint in primal.constraints],
    }
    return [(name, r",\quad ".join(each)) for name, each in relations.items()]


def _in_w(t: Symbols, b: str, remainder: str) -> tuple[list[Labelled], list[str]]:
    """Stationarity in w and w0, and L before and after it is used. `remainder` is L's other terms, signed."""
    penalty = tex.joined(t.penalty(scaled=False))
    stationary = [("w", rf"w = \sum_i {b} \phi(x_i)")]
    terms = rf"{penalty} - w^\top \sum_i {b} \phi(x_i)"
    if t.offset:
        stationary.append(("w_0", rf"\sum_i {b} = 0"))
        terms += rf" - w_0 \sum_i {b}"
    return stationary, [f"{terms} {remainder}", f"-{penalty} {remainder}"]


def _quadratic_program(
    t: Symbols, sides: tuple[Statement, Statement], reason: str, b: str, constant: str, own: Sequence[Linear]
) -> Parts:
    """Any primal that is |w|^2 / 2 plus linear terms, under linear inequalities.

    `b` is the coefficient of phi(x_i) in w, and `constant` the signed terms of L with no primal variable.
    """
    primal, dual = sides
    stationary, gathered = _in_w(t, b, tex.product(constant, *(variable.term() for variable in own)))
    stationary += [variable.condition() for variable in own]
    capped = "" if t.problem.slackless else _CAPPED.format("alpha is" if ALPHA in b else "a and a* are")
    return Parts(primal, reason, _lagrangian(primal), stationary, gathered, dual, _conditions(primal), capped)


def _slacks(t: Symbols, multiplier: str = ALPHA, side: str = "") -> list[Linear]:
    if t.problem.slackless:
        return []
    return [Linear(rf"\xi{side}_i", t.rows()[0].cost, rf"{multiplier}{side}_i + \mu{side}_i")]


def _with_remark(parts: Parts, remark: str) -> Parts:
    return parts._replace(remark=f"{parts.remark} {remark}")


def _svm(t: Symbols) -> Parts:
    if t.problem.slackless:
        sides = statements.hard_margin_primal(t), statements.hard_margin_dual(t)
        reason = "The widest margin is the shortest w that puts every row at a margin of 1 or more."
    else:
        sides = statements.slack_primal(t), statements.soft_margin_dual(t)
        reason = "A row may fall short of the margin by its slack, at a price."
    return _quadratic_program(t, sides, reason, _SIGNED, r"+ \sum_i \alpha_i", _slacks(t))


def _nu_svm(t: Symbols) -> Parts:
    sides = relatives.nu_svm_primal(t), relatives.nu_svm_dual(t)
    reason = "The margin rho is a variable. Each unit of it earns nu, and a row may fall short at a price."
    margin = Linear(RHO, r"\sum_i \alpha_i", r"\nu + \delta")
    return _with_remark(
        _quadratic_program(t, sides, reason, _SIGNED, "", [margin, *_slacks(t)]),
        "So does rho, which leaves the sum of alpha at least nu.",
    )


def _one_class(t: Symbols) -> Parts:
    sides = relatives.one_class_primal(t), relatives.one_class_dual(t)
    reason = "A plane parts the rows from the origin, as far out as it can. A row may fall short at a price."
    margin = Linear(RHO, r"\sum_i \alpha_i", "1")
    return _with_remark(
        _quadratic_program(t, sides, reason, rf"{ALPHA}_i", "", [margin, *_slacks(t)]),
        "So does rho, which leaves alpha summing to 1.",
    )


def _tube(t: Symbols, sides: tuple[Statement, Statement], reason: str, width: str, *own: Linear) -> Parts:
    b = "(a_i - a^*_i)"
    slacks = [*_slacks(t, "a"), *_slacks(t, "a", "^*")]
    parts = _quadratic_program(t, sides, reason, b, tex.product(rf"+ \sum_i y_i {b}", width), [*own, *slacks])
    return _with_remark(parts, "Write alpha for a - a*.")


def _svr(t: Symbols) -> Parts:
    width = rf"- {EPSILON} \sum_i (a_i + a^*_i)"
    if t.problem.slackless:
        reason = "The flattest f is the shortest w that keeps every row within epsilon."
        return _tube(t, (relatives.hard_tube_primal(t), relatives.svr_dual(t)), reason, width)
    reason = "A row may lie above or below the tube by its slack, at a price."
    return _tube(t, (relatives.svr_primal(t), relatives.svr_dual(t)), reason, width)


def _nu_svr(t: Symbols) -> Parts:
    reason = "The tube's half-width epsilon is a variable with a price. So is each row's distance outside it."
    width = Linear(EPSILON, r"C \nu n", r"\sum_i (a_i + a^*_i) + \delta")
    return _with_remark(
        _tube(t, (relatives.nu_svr_primal(t), relatives.nu_svr_dual(t)), reason, "", width),
        "Epsilon drops out too, which leaves the sum of a + a* at most its price.",
    )


def _svdd(t: Symbols) -> Parts:
    if t.problem.slackless:
        primal = relatives.least_ball_primal(t)
        reason = "The least ball, with centre c and radius R, that holds every row."
    else:
        primal = relatives.svdd_primal(t)
        reason = "A small ball, with centre c and radius R. A row may lie outside by its slack, at a price."
    own = [Linear("R^2", "1", r"\sum_i \alpha_i"), *_slacks(t)]
    remainder = " ".join(variable.term() for variable in own)
    mean = r"\sum_i \alpha_i \phi(x_i)"
    stationary = [variable.condition() for variable in own]
    stationary.insert(1, ("c", f"c = {mean}"))
    lengths = r"\sum_i \alpha_i K_{ii}"
    gathered = [
        rf"{lengths} - 2 c^\top {mean} + \lVert c \rVert^2 \sum_i \alpha_i {remainder}",
        rf"{lengths} - \lVert c \rVert^2 {remainder}",
    ]
    remark = "" if t.problem.slackless else _CAPPED.format("alpha is")
    dual = relatives.svdd_dual(t)
    return Parts(primal, reason, _lagrangian(primal), stationary, gathered, dual, _conditions(primal), remark)


def _named_values(t: Symbols, name: str, losses: str, relation: str) -> Statement:
    """A primal in which each row's loss has a variable of its own, tied to w by a constraint."""
    objective = [*t.penalty(scaled=False), f"+ {losses}"]
    return Statement("minimize", statements.primal_variables(t, name), objective, [(relation, rf"{ALPHA}_i")])


def _ridge(t: Symbols) -> Parts:
    row = t.rows()[0]
    losses = tex.product(r"\tfrac{1}{2 \lambda} \sum_i", t.s, "r_i^2")
    relation = f"r_i = {row.residual}"
    primal = _named_values(t, "r", losses, relation)
    stationary, gathered = _in_w(t, row(ALPHA), rf"+ \sum_i \alpha_i (y_i - r_i) + {losses}")
    return Parts(
        primal,
        "Naming the residuals gives each row a constraint, and so a multiplier.",
        rf"{tex.joined(primal.objective)} + \sum_i \alpha_i ({row.residual} - r_i)",
        [*stationary, ("r_i", rf"\alpha_i = {row.share} r_i")],
        gathered,
        statements.ridge_dual(t),
        [("primal feasibility", relation)],
    )


def _logistic(t: Symbols) -> Parts:
    row = t.rows()[0]
    losses = tex.joined(t.total(t.cost, lambda _: r"\log(1 + \exp(-m_i))"))
    relation = f"m_i = {row.margin}"
    primal = _named_values(t, "m", losses, relation)._replace(definitions=[ENTROPY])
    (remainder,) = t.total(t.cost, lambda _: r"(\log(1 + \exp(-m_i)) + p_i m_i)")
    stationary, gathered = _in_w(t, _SIGNED, remainder)
    return Parts(
        primal,
        "Naming the margins gives each row a constraint, and so a multiplier.",
        rf"{tex.joined(primal.objective)} + \sum_i \alpha_i (m_i - {row.margin})",
        [*stationary, ("m_i", rf"\alpha_i = {row.share} p_i,\quad p_i = \frac{{1}}{{1 + \exp(m_i)}}")],
        gathered,
        statements.logistic_dual(t),
        [("primal feasibility", relation)],
        "With m = log((1 - p) / p), each row's bracket is the entropy H(p).",
    )


TEXTBOOK: dict[str | None, Callable[[Symbols], Parts]] = {
    function.__name__.removeprefix("_"): function
    for function in (_svm, _nu_svm, _one_class, _svr, _nu_svr, _svdd, _ridge, _logistic)
}
