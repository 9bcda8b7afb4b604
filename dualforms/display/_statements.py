"""Each function of `dualforms.forms`, under the same name, as mathematics."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dualforms._core import tex
from dualforms.display._losses import conjugate_definition, domain, loss_definition
from dualforms.display._notation import Row, Symbols, Term
from dualforms.display._penalties import minus_conjugate, penalty_definitions

ALPHA = r"\alpha"
XI = r"\xi"
MU = r"\mu"
ENTROPY = r"H(p) = -p \log(p) - (1 - p) \log(1 - p)"
# A relation, and the name of its multiplier.
Constraint = tuple[str, str]


class Statement(NamedTuple):
    sense: str
    variables: str
    objective: list[str]  # signed terms
    constraints: Sequence[Constraint] = ()
    definitions: Sequence[str] = ()


def alpha(row: Row) -> str:
    return row(ALPHA)


def primal_variables(t: Symbols, *others: str) -> str:
    model = ["w", "w_0"] if t.offset else ["w"]
    return ", ".join([*model, *others])


def each(t: Symbols, relation: Term, multiplier: Term) -> list[Constraint]:
    return [(relation(row), multiplier(row)) for row in t.rows()]


def balance(t: Symbols, symbol: str, signed: bool) -> list[Constraint]:
    total = tex.joined(t.total(t.y if signed else t.one, lambda r: r(symbol)))
    return [(f"{total} = 0", "w_0")] if t.problem.offset else []


def _lower(t: Symbols) -> list[Constraint]:
    return each(t, lambda r: rf"{r(ALPHA)} \ge 0", lambda r: r(r"\nu"))


def hard_margin_primal(t: Symbols) -> Statement:
    return Statement(
        "minimize", primal_variables(t), t.penalty(), each(t, lambda r: rf"{r.margin} \ge 1", alpha)
    )


def hard_margin_dual(t: Symbols) -> Statement:
    objective = t.total(t.one, alpha) + t.quadratic(ALPHA, True)
    return Statement("maximize", ALPHA, objective, _lower(t) + balance(t, ALPHA, True))


def slack_primal(t: Symbols) -> Statement:
    margin = each(t, lambda r: rf"{r.margin} \ge 1 - {r(XI)}", alpha)
    slack = each(t, lambda r: rf"{r(XI)} \ge 0", lambda r: r(MU))
    objective = t.penalty() + t.total(t.loss, lambda r: r(XI))
    return Statement("minimize", primal_variables(t, XI), objective, margin + slack)


def hinge_primal(t: Symbols) -> Statement:
    objective = t.penalty() + t.total(t.loss, lambda r: rf"\max(0, 1 - {r('m')})")
    return Statement(
        "minimize", primal_variables(t, "m"), objective, each(t, lambda r: f"{r('m')} = {r.margin}", alpha)
    )


def soft_margin_dual(t: Symbols) -> Statement:
    upper = each(t, lambda r: rf"{r(ALPHA)} \le {r.cost}", lambda r: r(XI))
    return hard_margin_dual(t)._replace(constraints=_lower(t) + upper + balance(t, ALPHA, True))


def ridge_primal(t: Symbols) -> Statement:
    losses = t.total(t.half_loss, lambda r: f"({r.residual})^2")
    return Statement("minimize", primal_variables(t), losses + t.penalty())


def ridge_dual(t: Symbols) -> Statement:
    objective = t.total(t.y, alpha) + t.total(t.ridge, lambda r: f"{r(ALPHA)}^2", -1)
    return Statement("maximize", ALPHA, objective + t.quadratic(ALPHA, False), balance(t, ALPHA, False))


def logistic_primal(t: Symbols) -> Statement:
    losses = t.total(t.loss, lambda r: rf"\log(1 + \exp(-{_factor(r.margin)}))")
    return Statement("minimize", primal_variables(t), losses + t.penalty())


def logistic_dual(t: Symbols) -> Statement:
    objective = t.total(t.cost, lambda r: f"H({r('p')})") + t.quadratic(ALPHA, True)
    scaled = r",\quad ".join(f"{r(ALPHA)} = {_times(r.share, r('p'))}" for r in t.rows())
    definitions = [scaled, ENTROPY + r" \quad \text{for } 0 \le p \le 1"]
    return Statement("maximize", "p", objective, balance(t, ALPHA, True), definitions)


def generic_primal(t: Symbols) -> Statement:
    objective = t.total(t.loss, lambda r: rf"\ell({r.y}, {r('z')})") + t.penalty()
    lam = "" if t.problem.uses_C else r"\lambda"
    fit = each(t, lambda r: f"{r('z')} = {r.f}", lambda r: tex.product(lam, r("b")))
    return Statement("minimize", primal_variables(t, "z"), objective, fit, loss_definition(t.problem.loss))


def generic_dual(t: Symbols) -> Statement:
    loss = t.problem.loss
    objective = _conjugates(t) + t.quadratic("b", False)
    inside = [bound for side in zip(*(domain(t.problem, r) for r in t.rows()), strict=True) for bound in side]
    definitions = [r",\quad ".join(f"{r('b')} = -{_times(r.cost, r('u'))}" for r in t.rows())]
    definitions += [conjugate_definition(t.problem), *loss_definition(loss)]
    return Statement("maximize", "u", objective, inside + balance(t, "b", False), definitions)


def l1_primal(t: Symbols) -> Statement:
    return generic_primal(t)


def l1_dual(t: Symbols) -> Statement:
    plain = generic_dual(t)
    box = [
        bound
        for total, w in t.correlations("b")
        for bound in ((rf"{total} \le 1", f"{w}^+"), (rf"{total} \ge -1", f"{w}^-"))
    ]
    return plain._replace(objective=_conjugates(t), constraints=[*box, *plain.constraints])


def penalised_primal(t: Symbols) -> Statement:
    plain = generic_primal(t)
    return plain._replace(definitions=[*plain.definitions, *penalty_definitions(t.problem.penalty, False)])


def penalised_dual(t: Symbols) -> Statement:
    plain = generic_dual(t)
    penalty = t.problem.penalty
    slopes = [(f"{total} = {w.replace('w', 'v')}", w) for total, w in t.correlations("b")]
    if penalty.bound < math.inf:
        slopes.append((rf"\lVert v \rVert_\infty \le {tex.number(penalty.bound)}", ""))
    return Statement(
        "maximize",
        "u, v",
        [*_conjugates(t), *minus_conjugate(penalty)],
        [*slopes, *plain.constraints],
        [*plain.definitions, *penalty_definitions(penalty, True)],
    )


def _conjugates(t: Symbols) -> list[str]:
    return t.total(t.cost, lambda r: rf"\ell^*({r.y}, {r('u')})", -1)


def _times(coefficient: str, symbol: str) -> str:
    return symbol if coefficient == "1" else f"{coefficient} {symbol}"


def _factor(margin: str) -> str:
    return margin if margin.startswith("y_i") else f"({margin})"


STATEMENTS: dict[str, Callable[[Symbols], Statement]] = {
    function.__name__: function
    for function in (
        *(hard_margin_primal, hard_margin_dual, slack_primal, hinge_primal, soft_margin_dual),
        *(ridge_primal, ridge_dual, logistic_primal, logistic_dual, generic_primal, generic_dual),
        *(l1_primal, l1_dual, penalised_primal, penalised_dual),
    )
}
