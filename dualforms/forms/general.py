"""What `dual`, `derive` and `compare` hand to the general mechanism: a cvxpy problem, and names for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dualforms.errors import InputError
from dualforms.forms.edited import EditedForm
from dualforms.forms.stated import StatedForm
from dualforms.gram import FeatureGram
from dualforms.problem import Problem


def in_cvxpy(problem: Any, names: Mapping[str, Any] | None) -> tuple[Any, Mapping[str, Any] | None] | None:
    """None for a Problem, whose dual is a literal form."""
    if isinstance(problem, Problem):
        if names is not None:
            raise InputError(
                "names is for a cvxpy problem or a form. A Problem has its own, so leave it out."
            )
        return None
    if isinstance(problem, StatedForm | EditedForm):
        return problem.cvxpy, _with_form_names(problem, names)
    import cvxpy as cp

    if not isinstance(problem, cp.Problem):
        raise InputError(
            f"problem is a {type(problem).__name__}. Pass a cvxpy.Problem, or make one with dualforms.svm, "
            "ridge, logistic or Problem."
        )
    return problem, names


def _with_form_names(
    form: StatedForm | EditedForm, names: Mapping[str, Any] | None
) -> Mapping[str, Any] | None:
    """A form's own names are offered, and those that it does not use go unremarked."""
    from dualforms.convex.reading.names import Offered

    if names is not None and not isinstance(names, Mapping):
        return names
    stated = form.original if isinstance(form, EditedForm) else form
    problem = stated.problem
    rows = stated.rows
    data: dict[str, Any] = {} if problem.loss.novelty else {"y": problem.y[rows]}
    if stated.encoding == "factor":
        data["Phi"] = problem.gram.coordinates[rows]
    else:
        data["K"] = problem.gram.block(rows, rows)
    if problem.ball:
        data["k"] = problem.raw_gram.diagonal[rows]
    if problem.tube:
        data["epsilon"] = problem.tube
    if "nu" in problem.parameters and problem.loss.classifier:
        data["nu"] = problem.nu
    if not problem.slackless:
        weighted = (problem.sample_weight[rows] != 1).any()
        if weighted or "C" in problem.parameters:
            data["C"] = problem.costs[rows] if weighted else problem.C
        data |= {"s": problem.sample_weight[rows]} if weighted else {}
        data |= {} if problem.uses_C else {"lambda": problem.lam}
    renamed = {id(value) for value in (names or {}).values()}
    constraints = {name: c for name, c in form.constraints.items() if id(c) not in renamed}
    centred = isinstance(problem.gram, FeatureGram) and problem.gram.centre.any()
    meanings = {"Phi": "has the rows phi(x_i)" + (", less their median" if centred else "")}
    meanings["k"] = "holds the squared length of each row of Phi" if centred else "is the diagonal of K"
    if "C" not in problem.parameters and problem.nu is not None:
        meanings["C"] = "holds each row's weight over " + ("n" if problem.loss.classifier else "nu n")
    offered = {name: Offered(value, meanings.get(name, "")) for name, value in data.items()}
    return {**offered, **constraints, **(names or {})}
