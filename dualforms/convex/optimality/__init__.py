"""The Karush-Kuhn-Tucker conditions of any convex cvxpy problem, with a gap.

The problem comes restated in the step from the point. `scales` says what counts as small, `conditions`
measures each error, `searches` proposes multipliers and better points, `judging` chooses among them, and
`bounds` gives the gap. `answer` reads what is to be judged, and `wording` writes the `report`. `magnifying`
repeats all that for a problem that is far smaller than its units.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from dualforms._core.inputs import tolerance
from dualforms.convex.optimality.report import KKTReport
from dualforms.errors import InputError

__all__ = ["KKTReport", "kkt"]


def kkt(
    problem: Any,
    names: Mapping[str, Any] | None = None,
    *,
    tol: float = 1e-6,
    at: Mapping[Any, Any] | None = None,
    multipliers: Mapping[Any, Any] | None = None,
) -> KKTReport:
    """Check a point and its multipliers against the KKT conditions of a convex cvxpy problem.

    The solver's status is not read, and the problem is left untouched. Missing multipliers are found.

    Parameters
    ----------
    problem : cvxpy.Problem or form
        Continuous, real and DCP. A form, edited or not, stands for its `cvxpy` with its constraints' names,
        which holds the answer of the last cvxpy solver to run, before any polish.
    names : mapping, optional
        From a name to a constraint, a variable or a term. Other constraints go by their cvxpy label, or by
        their position.
    tol : float, default 1e-6
        The relative error up to which the verdict is `optimal`.
    at : mapping, optional
        From a variable, or its name, to a value that is used in place of its own. Fractions will do. The
        multipliers in the problem belong to another point, so they are then not read.
    multipliers : mapping, optional
        From a constraint, or its name, to a multiplier that is used in place of its own.

    Returns
    -------
    KKTReport
        The verdict, each condition's residual, and a bracket on the optimum.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import dualforms as dfm
    >>> x = cp.Variable(2, name="x")
    >>> limits = {"wood": x[0] + 2 * x[1] <= 4, "signs": x >= 0}
    >>> problem = cp.Problem(cp.Maximize(3 * x[0] + 5 * x[1]), list(limits.values()))
    >>> print(dfm.kkt(problem, limits, at={x: [4, 0]}, multipliers={"wood": 3}).verdict)
    optimal
    """
    from dualforms.convex.optimality.answer import Multipliers, read_point, read_problem
    from dualforms.convex.optimality.magnifying import magnified
    from dualforms.convex.optimality.searches import completed
    from dualforms.convex.restating.model import Model, Statement

    tol = tolerance(tol)
    if isinstance(own := getattr(problem, "constraints", None), Mapping):
        if at is not None:
            raise InputError(
                "A form's variables may be for centred features, so at= could be misread. "
                "Use dualforms.verify for an answer of your own, or pass form.cvxpy."
            )
        problem = problem.cvxpy
        names = own if names is None else names
    primal = read_problem(problem, names)
    point = read_point(primal, at)
    with np.errstate(all="ignore"):  # infinite and undefined values are judged, not warned about
        statement = Statement(primal)
        model = completed(Model(statement, statement.packed(point)))
        given = Multipliers(model, multipliers, stale=bool(at))
        return magnified(model, given, point, tol)
