"""The derivation for any loss and penalty, by the mechanism that serves every cvxpy problem."""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np

from dualforms.convex.derivation import derivation
from dualforms.convex.dualising import Dualisation
from dualforms.convex.reading.names import Offered
from dualforms.convex.steps import Derivation
from dualforms.convex.writing.legend import legend
from dualforms.convex.writing.statements import Page
from dualforms.display._typeset import data, inner_products
from dualforms.problem import Problem

# Only the features' symbol is shown, so a stand-in of this width spares a factor of the Gram matrix.
_WIDTH = 2


def stated(problem: Problem) -> Dualisation:
    """The primal over lambda, with each row's margin or fit named so that its multiplier is alpha."""
    rows = np.flatnonzero(problem.costs)
    rows = np.repeat(rows, 2) if len(rows) == 1 else rows  # one row would be shown as scalars
    y = problem.y[rows]
    weights = problem.sample_weight[rows]
    w = cp.Variable(_WIDTH, name="w")
    f = cp.Parameter((len(rows), _WIDTH), name="Phi") @ w
    f = f + cp.Variable(name="w0") if problem.offset else f
    if problem.loss.classifier and _depends_on_the_margin(problem):
        z = cp.Variable(len(rows), name="m")
        losses = problem.loss.expression(np.ones(len(rows)), z)
        named = {"alpha": z == cp.multiply(y, f)}
    else:
        z = cp.Variable(len(rows), name="z")
        losses = problem.loss.expression(y, z)
        named = {"b" if problem.loss.classifier else "alpha": z == f}
    total = cp.Constant(weights, name="s") @ losses if (weights != 1).any() else cp.sum(losses)
    total = (
        cp.Constant(problem.C, name="C") * total
        if problem.uses_C
        else total / cp.Constant(problem.lam, name="lambda")
    )
    penalty = problem.penalty.expression(w)
    settings = {
        name: Offered(value) for name in ("epsilon", "delta") if (value := getattr(problem.loss, name, 0))
    }
    primal = cp.Problem(cp.Minimize(penalty + total), list(named.values()))
    return Dualisation(primal, {"y": Offered(y), **settings, **named})


def _depends_on_the_margin(problem: Problem) -> bool:
    f = np.linspace(-3, 3, 13)
    one = np.ones(len(f))
    return bool(np.allclose(problem.loss.value(-one, f), problem.loss.value(one, -f), rtol=1e-12, atol=0))


def derive_for_loss(problem: Problem) -> Derivation:
    work = stated(problem)

    def meanings(page: Page, dual: bool) -> list[str]:
        unknowns = [node for node in work.program.unknowns if dual and node.data.name is None]
        lines = legend(page, unknowns, work.slopes, gram=False)
        if page.style.is_latex:
            general = [inner_products(problem, True)] if dual else data(problem, False)
            return [*lines, r"\Phi \text{ has the rows } \phi(x_i)", *general]
        kernel = ", and K = Phi Phi'" if dual and work.gram else ""
        return [*lines, f"Phi has the rows phi(x_i){kernel}"]

    found = derivation(work, problem, meanings)
    reason = "Naming what each row's loss depends on gives the row a constraint, and so a multiplier."
    if not problem.uses_C:
        reason += " The objective is divided by lambda, which moves no minimiser."
    return replace(found, steps=(found.steps[0]._replace(reason=reason), *found.steps[1:]), _subject="")
