"""`derive`: from a problem's primal to its dual, step by step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dualforms._core import tex
from dualforms.convex.steps import Derivation, Step
from dualforms.display._lagrangians import TEXTBOOK, Parts
from dualforms.display._notation import Symbols
from dualforms.display._typeset import data, inner_products, lines
from dualforms.forms.build import literal_method
from dualforms.forms.general import in_cvxpy
from dualforms.problem import Problem, require_problem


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
    return _derivation(problem, names)._for_slides()


def _derivation(problem: Any, names: Mapping[str, Any] | None) -> Derivation:
    if (general := in_cvxpy(problem, names)) is not None:
        from dualforms.convex.derivation import derivation
        from dualforms.convex.dualising import Dualisation

        return derivation(Dualisation(*general), problem)
    method = literal_method(require_problem(problem))
    if method not in TEXTBOOK:
        from dualforms.display._any_loss import derive_for_loss

        return derive_for_loss(problem)
    return _as_in_books(problem, TEXTBOOK[method](Symbols(problem)))


def _as_in_books(problem: Problem, parts: Parts) -> Derivation:
    """The derivation that ends in a literal form."""
    stationary = parts.stationarity
    kkt = [("" if k else "stationarity", result) for k, (_, result) in enumerate(stationary)]
    kkt += parts.conditions
    lagrangian = f"L = {parts.lagrangian}"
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
        _substitution(problem, parts),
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
    if problem.ball:
        return "Slater's condition asks for a ball with every row strictly inside. A large one will do."
    feasible = "There always is one."
    if problem.hard:
        assumed = "the classes are separable" if problem.hard_margin else "some f fits in the tube"
        feasible = f"There is one if {assumed}, as is assumed."
    return f"The constraints are linear, so Slater's condition asks only for a feasible point. {feasible}"


def _substitution(problem: Problem, parts: Parts) -> Step:
    reason = f"Gather the terms in {'c' if problem.ball else 'w'}, and put those conditions in. "
    reason += "The features then meet only in inner products, which the kernel gives."
    values = [*parts.gathered, tex.joined(parts.dual.objective)]
    rows = [("" if k else "L", f"= {value}") for k, value in enumerate(values)]
    return Step("Substitution", f"{reason} {parts.remark.strip()}".strip(), tex.aligned(rows))
