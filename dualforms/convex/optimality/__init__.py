"""The Karush-Kuhn-Tucker conditions of any solved convex cvxpy problem.

`reading` takes the problem apart, `graph` makes each expression affine in the variables and the atoms'
values, `tangents` gives each atom's subgradients, `lagrangian` sums them, `search` picks among them at
kinks, `scales` says what counts as small, and `judging` writes the `report`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dualforms._core.inputs import tolerance
from dualforms.convex.optimality.report import KKTReport

__all__ = ["KKTReport", "kkt"]


def kkt(problem: Any, names: Mapping[str, Any] | None = None, *, tol: float = 1e-6) -> KKTReport:
    """Check the current values and multipliers of a convex cvxpy problem. The solver's status is not read.

    Parameters
    ----------
    problem : cvxpy.Problem
        With values in its variables, as after `solve`. It is left untouched.
    names : dict of str to cvxpy constraint, optional
        Names for the report. Other constraints go by their cvxpy label, or by their position.
    tol : float, default 1e-6
        The relative error up to which the verdict is "optimal", above 0 and below 1.

    Returns
    -------
    KKTReport
        The verdict, and each constraint's and each variable's residuals.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import dualforms as dfm
    >>> x = cp.Variable()
    >>> floor = x >= 1
    >>> problem = cp.Problem(cp.Minimize(cp.square(x)), [floor])
    >>> _ = problem.solve("CLARABEL")
    >>> print(dfm.kkt(problem).verdict)
    optimal
    """
    from dualforms.convex.optimality.judging import judge
    from dualforms.convex.optimality.reading import read

    tol = tolerance(tol)
    return judge(read(problem, {} if names is None else names), tol)
