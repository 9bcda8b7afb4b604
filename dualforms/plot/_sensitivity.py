"""The optimum of a cvxpy problem against one constraint's bound."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dualforms._core import cvxpy_run
from dualforms._core.inputs import number
from dualforms.errors import InputError
from dualforms.plot._style import BLUE, GREY, ORANGE, axes, finish, text_colour

_SOLVES = 81
# By default a bound keeps its sign, since at zero an optimum is often infinite.
_SPAN = 0.8


def sensitivity(
    problem: Any,
    constraint: Any,
    ax: Axes | None = None,
    *,
    names: Mapping[str, Any] | None = None,
    entry: Any = None,
    span: float | None = None,
) -> Axes:
    """Draw the optimum against a constraint's bound, with the multiplier as its tangent.

    A copy of the problem is solved at each bound, so the problem itself is left as it is.

    Parameters
    ----------
    problem : cvxpy.Problem
        Continuous, real and DCP. It need not have been solved.
    constraint : cvxpy.Constraint or str
        One of its inequalities or equalities, or that one's name. Its bound is its constant side. If it has
        none, the plot shows what is added to the right of `a <= b` or `a == b`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    names : mapping, optional
        From a name to a constraint, as for `kkt`.
    entry : int or tuple of int, optional
        Which entry of a vector or matrix constraint to move. By default, that with the largest multiplier.
    span : float, optional
        How far to move the bound each way. By default, by 80% of itself or twice its slack.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from dualforms import plot
    >>> x = cp.Variable()
    >>> floor = x >= 1
    >>> ax = plot.sensitivity(cp.Problem(cp.Minimize(x**2), [floor]), floor)
    """
    family = _Family(problem, constraint, names)
    optimum = family.optimum(np.zeros(family.shape))
    if not np.isfinite(optimum):
        raise InputError(f"The problem has no optimum to vary: its solve ended as {family.problem.status!r}.")
    multipliers = np.reshape(family.moved.dual_value, family.shape)
    place = _place(entry, multipliers)
    bound = float(family.bounds[place])
    slack = abs(np.reshape(family.moved.expr.value, family.shape)[place])
    if not np.isfinite(bound):
        raise InputError(
            f"That bound of {family.name} is infinite, so moving it changes nothing. Pass another entry."
        )
    span = (
        number(span, "span", above=0)
        if span is not None
        else max(_SPAN * abs(bound), 2 * slack, float(not bound))
    )
    slope = family.direction * (1 if family.maximise else -1) * multipliers[place]
    moves = np.linspace(-span, span, _SOLVES)
    unit = np.zeros(family.shape)
    unit[place] = family.direction
    optima = np.array([family.optimum(move * unit) for move in moves])

    ax = axes(ax)
    ax.plot(
        bound + moves, np.where(np.isfinite(optima), optima, np.nan), color=BLUE, linewidth=2, label="optimum"
    )
    label = f"tangent: multiplier {round(multipliers[place], 8) + 0.0:.4g}"
    ax.plot(bound + moves, optimum + slope * moves, "--", color=ORANGE, label=label)
    ax.plot(bound, optimum, "o", color=text_colour(), label="as stated")
    if (empty := optima == (-np.inf if family.maximise else np.inf)).any():
        style: Any = {"color": GREY, "alpha": 0.2, "linewidth": 0, "transform": ax.get_xaxis_transform()}
        ax.fill_between(bound + moves, 0, 1, where=empty, label="infeasible", **style)
    name = family.name + (str(list(place)) if multipliers.size > 1 else "")
    what = "bound of" if family.has_bound else "added to the right of"
    return finish(ax, f"{what} {name}", "maximum" if family.maximise else "minimum")


class _Family:
    """A copy of the problem, with a parameter added to the right of one constraint.

    `direction` is 1 if the bound is on the right, and -1 if raising it tightens the constraint.
    """

    def __init__(self, problem: Any, constraint: Any, names: Mapping[str, Any] | None) -> None:
        import cvxpy as cp

        from dualforms.convex.optimality.answer import by_name, read_problem

        primal = read_problem(problem, names, "plot.sensitivity")
        known = primal.names.constraints
        if not isinstance(constraint, str | cp.Constraint):
            raise InputError(
                f"constraint is a {type(constraint).__name__}. Pass one of the problem's, or its name."
            )
        (self.name,) = by_name("constraint", {constraint: None}, known, "constraint", "")
        objective, copies = copy.deepcopy((problem.objective, known))
        own = copies.pop(self.name)
        kind = type(own).__name__
        if kind not in ("Inequality", "Equality", "NonNeg", "NonPos", "Zero"):
            raise InputError(
                f"{self.name} is a cone, which has no bound. Write it as an inequality, with a norm say."
            )
        left, right = own.args if len(own.args) == 2 else (own.args[0], cp.Constant(0))
        if kind == "NonNeg":
            left, right = right, left
        self.shape = own.shape
        self.maximise = primal.maximise
        self.has_bound = left.is_constant() or right.is_constant()
        self.direction = -1 if left.is_constant() else 1
        side = left if left.is_constant() else right
        self.bounds = np.broadcast_to(side.value if self.has_bound else 0.0, self.shape)
        self._added = cp.Parameter(self.shape)
        self.moved = (
            left == right + self._added if kind in ("Equality", "Zero") else left <= right + self._added
        )
        self.problem = cp.Problem(objective, [self.moved, *copies.values()])

    def optimum(self, added: Any) -> float:
        """NaN where the solver fails."""
        import cvxpy as cp

        self._added.value = added
        for variable in self.problem.variables():
            variable.value = None  # cvxpy fails to compile cvar once its variable has a value
        try:
            with np.errstate(all="ignore"):
                cvxpy_run.solve(self.problem, "CLARABEL", ignore_dpp=not self.problem.is_dpp())
        except cp.SolverError:
            return np.nan
        return float(self.problem.solution.opt_val)


def _place(entry: Any, multipliers: Any) -> tuple[int, ...]:
    if entry is None:
        found = np.abs(multipliers).argmax()
    else:
        try:
            found = np.arange(multipliers.size).reshape(multipliers.shape)[entry].item()
        except (IndexError, ValueError, TypeError):
            raise InputError(
                f"entry is {entry!r}. Pass one index into the shape {multipliers.shape}."
            ) from None
    return tuple(map(int, np.unravel_index(found, multipliers.shape)))
