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

    `names` maps a name to a constraint. Other constraints go by their cvxpy label, or by their position.
    `tol` is the relative error up to which the verdict is `optimal`. The problem is left untouched.
    """
    from dualforms.convex.optimality.judging import judge
    from dualforms.convex.optimality.reading import read

    tol = tolerance(tol)
    return judge(read(problem, {} if names is None else names), tol)
