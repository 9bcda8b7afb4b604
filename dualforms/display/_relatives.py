"""The forms of the SVM's relatives as mathematics, under the names that `dualforms.forms` gives them."""

from __future__ import annotations

from collections.abc import Callable

from dualforms._core import tex
from dualforms.display._notation import Row, Symbols
from dualforms.display._statements import (
    ALPHA,
    MU,
    XI,
    Constraint,
    Statement,
    alpha,
    balance,
    each,
    primal_variables,
)

RHO = r"\rho"
EPSILON = r"\varepsilon"
NU = r"\nu"
ETA = r"\eta"  # the multiplier of a lower bound, since nu is taken
# A tube has two sides, and so two of each slack and multiplier.
SIDES = ("", "^*")


def _slacks(t: Symbols, side: str = "") -> list[Constraint]:
    return each(t, lambda r: rf"{r(XI + side)} \ge 0", lambda r: r(MU + side))


def _box(t: Symbols, symbol: str, side: str = "") -> list[Constraint]:
    lower = each(t, lambda r: rf"{r(symbol + side)} \ge 0", lambda r: r(ETA + side))
    if t.problem.slackless:
        return lower
    return lower + each(t, lambda r: rf"{r(symbol + side)} \le {r.cost}", lambda r: r(XI + side))


def _price_of_slacks(t: Symbols) -> list[str]:
    return t.total(t.cost, lambda r: r(XI))


def _sum_of_alpha(t: Symbols) -> str:
    return tex.joined(t.total(t.one, alpha))


def nu_svm_primal(t: Symbols) -> Statement:
    objective = [*t.penalty(), t.times(NU, t.nu, RHO, -1), *_price_of_slacks(t)]
    margin = each(t, lambda r: rf"{r.margin} \ge {RHO} - {r(XI)}", alpha)
    constraints = [*margin, *_slacks(t), (rf"{RHO} \ge 0", r"\delta")]
    return Statement("minimize", primal_variables(t, RHO, XI), objective, constraints)


def nu_svm_dual(t: Symbols) -> Statement:
    budget = (rf"{_sum_of_alpha(t)} \ge {t.constant(NU, t.nu)}", RHO)
    constraints = [*_box(t, ALPHA), *balance(t, ALPHA, True), budget]
    return Statement("maximize", ALPHA, t.quadratic(ALPHA, True), constraints)


def one_class_primal(t: Symbols) -> Statement:
    objective = [*t.penalty(), f"- {RHO}", *_price_of_slacks(t)]
    margin = each(t, lambda r: rf"{r.f} \ge {RHO} - {r(XI)}", alpha)
    return Statement("minimize", f"w, {RHO}, {XI}", objective, margin + _slacks(t))


def one_class_dual(t: Symbols) -> Statement:
    constraints = [*_box(t, ALPHA), (f"{_sum_of_alpha(t)} = 1", f"-{RHO}")]
    return Statement("maximize", ALPHA, t.quadratic(ALPHA, False), constraints)


def svdd_primal(t: Symbols) -> Statement:
    ball = each(t, lambda r: rf"{t.distance(r)} \le R^2 + {r(XI)}", alpha)
    return Statement("minimize", f"c, R^2, {XI}", ["+ R^2", *_price_of_slacks(t)], ball + _slacks(t))


def svdd_dual(t: Symbols) -> Statement:
    objective = t.total(t.diagonal(), alpha) + t.quadratic(ALPHA, False, half=False)
    total = (f"{_sum_of_alpha(t)} = 1", r"R^2 - \lVert c \rVert^2")
    return Statement("maximize", ALPHA, objective, [*_box(t, ALPHA), total])


def least_ball_primal(t: Symbols) -> Statement:
    return Statement("minimize", "c, R^2", ["+ R^2"], each(t, lambda r: rf"{t.distance(r)} \le R^2", alpha))


def _tube(t: Symbols, width: str) -> list[Constraint]:
    """The rows above the tube, and then those below it."""

    def limit(r: Row, side: str) -> str:
        return width if t.problem.slackless else f"{width} + {r(XI + side)}"

    above = each(t, lambda r: rf"{r.residual} \le {limit(r, '')}", lambda r: r("a"))
    below = each(t, lambda r: rf"{r.excess} \le {limit(r, '^*')}", lambda r: r("a^*"))
    return above + below if t.problem.slackless else [*above, *below, *_slacks(t), *_slacks(t, "^*")]


def _both(symbol: str) -> Callable[[Row], str]:
    return lambda r: f"({r(symbol)} + {r(symbol + '^*')})"


def hard_tube_primal(t: Symbols) -> Statement:
    return Statement("minimize", primal_variables(t), t.penalty(), _tube(t, t.constant(EPSILON, t.epsilon)))


def svr_primal(t: Symbols) -> Statement:
    objective = t.penalty() + t.total(t.cost, _both(XI))
    variables = primal_variables(t, XI, f"{XI}^*")
    return Statement("minimize", variables, objective, _tube(t, t.constant(EPSILON, t.epsilon)))


def nu_svr_primal(t: Symbols) -> Statement:
    objective = [*t.penalty(), t.times(*_budget(t), EPSILON), *t.total(t.cost, _both(XI))]
    constraints = [*_tube(t, EPSILON), (rf"{EPSILON} \ge 0", r"\delta")]
    return Statement("minimize", primal_variables(t, EPSILON, XI, f"{XI}^*"), objective, constraints)


def _budget(t: Symbols) -> tuple[str, float]:
    return rf"C {NU} n", t.problem.offsets.budget


def _tube_dual(t: Symbols, width: list[str], *others: Constraint) -> Statement:
    objective = [*t.total(t.y, alpha), *width, *t.quadratic(ALPHA, False)]
    boxes = [bound for side in SIDES for bound in _box(t, "a", side)]
    constraints = [*boxes, *balance(t, ALPHA, False), *others]
    return Statement("maximize", "a, a^*", objective, constraints, [rf"{ALPHA}_i = a_i - a^*_i"])


def svr_dual(t: Symbols) -> Statement:
    return _tube_dual(t, t.total(t.uniform(EPSILON, t.epsilon), _both("a"), -1))


def nu_svr_dual(t: Symbols) -> Statement:
    total = tex.joined(t.total(t.one, _both("a")))
    return _tube_dual(t, [], (rf"{total} \le {t.constant(*_budget(t))}", EPSILON))


STATEMENTS: dict[str, Callable[[Symbols], Statement]] = {
    function.__name__: function
    for function in (
        *(nu_svm_primal, nu_svm_dual, one_class_primal, one_class_dual, svdd_primal, svdd_dual),
        *(least_ball_primal, hard_tube_primal, svr_primal, svr_dual, nu_svr_primal, nu_svr_dual),
    )
}
# With no slacks the multipliers have no cap, and nothing else changes.
STATEMENTS |= {"least_ball_dual": svdd_dual, "hard_tube_dual": svr_dual}
