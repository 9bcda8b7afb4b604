"""`derive`: from a problem's primal to its dual, step by step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from dualforms._core import tex
from dualforms.convex.steps import Derivation, Step
from dualforms.display import _statements as statements
from dualforms.display._notation import Symbols
from dualforms.display._statements import ALPHA, ENTROPY, Statement
from dualforms.display._typeset import data, inner_products, lines
from dualforms.forms.general import in_cvxpy
from dualforms.problem import Problem, require_problem


class _Parts(NamedTuple):
    """What differs between methods. The Lagrangian's terms in w and w0 are the same for all."""

    primal: Statement
    reason: str
    lagrangian: str  # after the penalty
    b: str  # the coefficient of phi(x_i) in w
    own: list[tuple[str, str]]  # stationarity in the method's own variables
    remainder: str  # what is left of the Lagrangian's other terms
    dual: Statement
    conditions: list[tuple[str, str]]
    remark: str = ""  # on the substitution


def derive(problem: Any, names: Mapping[str, Any] | None = None) -> Derivation:
    """The steps from primal to dual: Lagrangian, stationarity, substitution and the KKT conditions.

    Parameters
    ----------
    problem : Problem, cvxpy.Problem or form
        Anything that `dual` takes.
    names : dict, optional
        For a cvxpy problem or a form, the names to show, as for `dual`.

    Returns
    -------
    Derivation
        It shows as typeset mathematics in a notebook.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> [step.title for step in dfm.derive(problem).steps]
    ['Primal', 'Lagrangian', 'Stationarity', 'Substitution', 'Dual', 'KKT conditions']
    """
    if (general := in_cvxpy(problem, names)) is not None:
        from dualforms.convex.derivation import derivation
        from dualforms.convex.dualising import Dualisation

        return derivation(Dualisation(*general), problem)
    t = Symbols(require_problem(problem))
    method = "svm" if problem.hard_margin else problem.method if problem.penalty.kernelised else None
    if method not in _LITERAL:
        from dualforms.display._any_loss import derive_for_loss

        return derive_for_loss(problem)
    return _as_in_books(t, _LITERAL[method](t))


def _as_in_books(t: Symbols, parts: _Parts) -> Derivation:
    """The derivation that ends in a literal form."""
    problem = t.problem
    stationary = _stationarity(t, parts)
    kkt = [
        ("" if k else "stationarity", result) for k, (_, result) in enumerate(stationary)
    ] + parts.conditions
    lagrangian = f"L = {tex.joined(t.penalty(scaled=False))} + {parts.lagrangian}"
    scaled = "" if problem.uses_C else " The objective is divided by lambda, which moves no minimiser."
    back = "" if problem.uses_C else " Its optimum, times lambda, is that of the problem as first stated."
    steps = (
        Step("Primal", parts.reason + scaled, tex.aligned(lines(parts.primal, data(problem, False)))),
        Step("Lagrangian", "Each constraint joins the objective, weighted by its multiplier.", lagrangian),
        Step(
            "Stationarity",
            "Minimise L over the primal variables, with the multipliers held.",
            tex.aligned((rf"\text{{in }} {x} \text{{:}}", result) for x, result in stationary),
        ),
        _substitution(t, parts),
        Step(
            "Dual",
            "That minimum bounds the primal from below for any such multipliers. Take the best bound." + back,
            tex.aligned(lines(parts.dual, [inner_products(problem, True)])),
        ),
        Step(
            "KKT conditions",
            f"{_strong_duality(problem)} So there is no gap, and a point is optimal exactly when these hold.",
            tex.aligned((tex.text(name), relation) for name, relation in kkt),
        ),
    )
    return Derivation(problem, steps)


def _strong_duality(problem: Problem) -> str:
    feasible = (
        "There is one if the classes are separable, as is assumed."
        if problem.hard_margin
        else "There always is one."
    )
    return f"The constraints are linear, so Slater's condition asks only for a feasible point. {feasible}"


def _stationarity(t: Symbols, parts: _Parts) -> list[tuple[str, str]]:
    weights = ("w", rf"w = \sum_i {parts.b} \phi(x_i)")
    offset = [("w_0", rf"\sum_i {parts.b} = 0")] if t.problem.offset else []
    return [weights, *offset, *parts.own]


def _substitution(t: Symbols, parts: _Parts) -> Step:
    penalty = tex.joined(t.penalty(scaled=False))
    offset = rf" - w_0 \sum_i {parts.b}" if t.problem.offset else ""
    rows = [("L", rf"= {penalty} - w^\top \sum_i {parts.b} \phi(x_i){offset} + {parts.remainder}")]
    reason = "Gather the terms in w, and put those conditions in. "
    reason += "The features then meet only in inner products, which the kernel gives."
    rows.append(("", rf"= -{penalty} + {parts.remainder}"))
    rows.append(("", f"= {tex.joined(parts.dual.objective)}"))
    return Step("Substitution", f"{reason} {parts.remark}".strip(), tex.aligned(rows))


def _svm(t: Symbols) -> _Parts:
    row = t.rows()[0]
    b = r"y_i \alpha_i"
    if t.problem.hard_margin:
        reason = "The widest margin is the shortest w that puts every row at a margin of 1 or more."
        conditions = [
            ("primal feasibility", rf"{row.margin} \ge 1"),
            ("dual feasibility", r"\alpha_i \ge 0"),
            ("complementary slackness", rf"\alpha_i (1 - {row.margin}) = 0"),
        ]
        primal = statements.hard_margin_primal(t)
        dual = statements.hard_margin_dual(t)
        return _Parts(
            primal,
            reason,
            rf"\sum_i \alpha_i (1 - {row.margin})",
            b,
            [],
            r"\sum_i \alpha_i",
            dual,
            conditions,
        )
    slacks = tex.joined(t.total(t.cost, lambda r: r(r"\xi")))
    return _Parts(
        statements.slack_primal(t),
        "A row may fall short of the margin by its slack, at a price.",
        rf"{slacks} + \sum_i \alpha_i (1 - \xi_i - {row.margin}) - \sum_i \mu_i \xi_i",
        b,
        [(r"\xi_i", rf"\alpha_i + \mu_i = {row.cost}")],
        rf"\sum_i \alpha_i + \sum_i ({row.cost} - \alpha_i - \mu_i) \xi_i",
        statements.soft_margin_dual(t),
        [
            ("primal feasibility", rf"{row.margin} \ge 1 - \xi_i,\quad \xi_i \ge 0"),
            ("dual feasibility", r"\alpha_i \ge 0,\quad \mu_i \ge 0"),
            ("complementary slackness", rf"\alpha_i (1 - \xi_i - {row.margin}) = 0,\quad \mu_i \xi_i = 0"),
        ],
        "The slacks drop out, and since their multipliers cannot be negative, alpha is capped at the price.",
    )


def _named_values(t: Symbols, name: str, losses: str, relation: str, multiplier: str) -> Statement:
    """A primal in which each row's loss has a variable of its own, tied to w by a constraint."""
    variables = statements.primal_variables(t, name)
    return Statement(
        "minimize", variables, [*t.penalty(scaled=False), f"+ {losses}"], [(relation, multiplier)]
    )


def _ridge(t: Symbols) -> _Parts:
    row = t.rows()[0]
    losses = tex.product(r"\tfrac{1}{2 \lambda} \sum_i", t.s, "r_i^2")
    relation = f"r_i = {row.residual}"
    return _Parts(
        _named_values(t, "r", losses, relation, row(ALPHA)),
        "Naming the residuals gives each row a constraint, and so a multiplier.",
        rf"{losses} + \sum_i \alpha_i ({row.residual} - r_i)",
        row(ALPHA),
        [("r_i", rf"\alpha_i = {row.share} r_i")],
        rf"\sum_i \alpha_i (y_i - r_i) + {losses}",
        statements.ridge_dual(t),
        [("primal feasibility", relation)],
    )


def _logistic(t: Symbols) -> _Parts:
    row = t.rows()[0]
    losses = tex.joined(t.total(t.cost, lambda _: r"\log(1 + \exp(-m_i))"))
    relation = f"m_i = {row.margin}"
    return _Parts(
        _named_values(t, "m", losses, relation, row(ALPHA))._replace(definitions=[ENTROPY]),
        "Naming the margins gives each row a constraint, and so a multiplier.",
        rf"{losses} + \sum_i \alpha_i (m_i - {row.margin})",
        r"y_i \alpha_i",
        [("m_i", rf"\alpha_i = {row.share} p_i,\quad p_i = \frac{{1}}{{1 + \exp(m_i)}}")],
        tex.joined(t.total(t.cost, lambda _: r"(\log(1 + \exp(-m_i)) + p_i m_i)")),
        statements.logistic_dual(t),
        [("primal feasibility", relation)],
        "With m = log((1 - p) / p), each row's bracket is the entropy H(p).",
    )


_LITERAL = {"svm": _svm, "ridge": _ridge, "logistic": _logistic}
