"""How close solvers come: within one solve, and side by side."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dualforms._core.types import EPS
from dualforms.comparing import Comparison
from dualforms.errors import InputError
from dualforms.plot._style import BLUE, GREY, ORANGE, WIDE_RANGE, axes, finish, require, text_colour
from dualforms.post.solution import Solution

# A larger gap is drawn at this one, so that a diverged run does not squeeze the rest.
_LARGEST_GAP = 1e3


def convergence(solution: Solution, ax: Axes | None = None, *, gap: bool = False) -> Axes:
    """Draw the primal and dual values as they close on the optimum.

    Parameters
    ----------
    solution : Solution
        From `solve(problem, record=True)` with a native solver.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    gap : bool, default False
        Whether to draw their relative gap instead, on a log scale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import plot
    >>> problem = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [0, 0, 1, 1], C=10)
    >>> ax = plot.convergence(dfm.solve(problem, record=True))
    """
    if not require(solution, Solution, "solution", "dualforms.solve(problem, record=True)").history:
        raise InputError("The solution has no history. Use dualforms.solve(problem, record=True), natively.")
    _, primal, dual = np.array(solution.history).T
    ax = axes(ax)
    k = np.arange(len(primal))
    optimum = solution.objective
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if gap:
        with np.errstate(all="ignore"):
            relative = np.maximum((primal - dual) / np.abs(primal), EPS)
        ax.semilogy(k, relative, "o-", color=BLUE, markersize=4, label="relative gap")
        ax.axhline(solution.certificate.tol, color=text_colour(), linestyle=":", label="tol")
        return finish(ax, "iteration", "(primal - dual) / primal")
    ax.plot(k, primal, "v-", color=ORANGE, markersize=4, label="primal: an upper bound")
    ax.plot(k, dual, "^-", color=BLUE, markersize=4, label="dual: a lower bound")
    ax.axhline(optimum, color=text_colour(), linestyle=":", linewidth=1, label=f"final value {optimum:.6g}")
    if np.ptp(ax.get_ylim()) > WIDE_RANGE * abs(optimum) > 0:  # early bounds would flatten the rest
        ax.set_yscale("symlog", linthresh=2 * abs(optimum), linscale=2)
        ax.autoscale_view()
    return finish(ax, "iteration", "objective")


def gaps(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw each run's true relative gap, as the solver left it and after the polish.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import plot
    >>> problem = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [0, 0, 1, 1], C=10)
    >>> ax = plot.gaps(dfm.compare(problem, ["CLARABEL"]))
    """
    require(comparison, Comparison, "comparison", "dualforms.compare(problem)")
    if (best := comparison.best) is None:
        raise InputError("No run gave an answer. Print the comparison to see why.")
    runs = [run for run in comparison if run.solution]
    raw, final = np.clip(np.array([(run.raw_gap, run.gap) for run in runs], dtype=float).T, EPS, _LARGEST_GAP)
    ax = axes(ax)
    k = np.arange(len(runs))
    ax.hlines(k, raw, final, color=GREY, linewidth=0.8)
    ax.semilogx(raw, k, "s", color=ORANGE, markersize=8, label="as the solver left it")
    ax.semilogx(final, k, "o", color=BLUE, label="after the polish")
    ax.axvline(best.certificate.tol, color=text_colour(), linestyle=":", label="tol")
    ax.set_yticks(k, [f"{run.solver}, {run.form}" for run in runs])
    ax.set_ylim(len(runs) - 0.5, -0.5)
    return finish(ax, "true relative gap", "solver and form", beside=True)
