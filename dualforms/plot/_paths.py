"""What changes along a path of C, lam or nu."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dualforms import loo
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.loo.result import LeaveOneOut
from dualforms.paths import ExactPath, Path
from dualforms.plot._fits import class_keys, colours
from dualforms.plot._style import (
    ALPHA,
    BLUE,
    GREEN,
    ORANGE,
    RED,
    WIDE_RANGE,
    axes,
    finish,
    key,
    require,
    text_colour,
)
from dualforms.problem import Problem

_WANTED = "dualforms.path(problem, C=[...]) or dualforms.exact_path(problem)"
# The exact path is drawn this factor beyond its first and last breakpoints.
_OVERHANG = 3
# A multiplier below this share of the largest is a zero that interpolation has rounded.
_ZERO = 1e-10


def _checked(path: Path | ExactPath) -> Path | ExactPath:
    if isinstance(path, ExactPath):
        if not path.C_max:
            raise InputError("No part of this path was certified. Use dualforms.path on a grid.")
        return path
    if not len(require(path, Path, "path", _WANTED)):
        raise InputError("The path is empty. Pass one with at least one value.")
    return path


def _drawing_order(grid: Array) -> Array:
    """The order in which to draw a grid. The hard margin has no place on an axis."""
    if not np.isfinite(grid).all():
        raise InputError("The grid holds C = inf, which no axis reaches. Slice it off, as in path[:-1].")
    return np.argsort(grid)


def _edges(path: ExactPath) -> Array:
    """The breakpoints, and a little of the pieces before and after them."""
    inner = path.breakpoints[path.breakpoints < path.C_max]
    first, last = (inner[0], inner[-1]) if len(inner) else (min(1.0, path.C_max),) * 2
    return np.concatenate([[first / _OVERHANG], inner, [min(_OVERHANG * last, path.C_max)]])


def _scale(ax: Axes, parameter: str) -> None:
    ax.set_xscale("linear" if parameter == "nu" else "log")


def _uncertified(ax: Axes, path: Path | ExactPath) -> None:
    for k, value in enumerate(path.grid[~path.certified] if isinstance(path, Path) else []):
        ax.axvline(value, color=RED, linestyle=":", label="" if k else "not certified")


def path(path: Path | ExactPath, ax: Axes | None = None) -> Axes:
    """Draw each row's multiplier against C, lam or nu.

    Parameters
    ----------
    path : Path or ExactPath
        From `dualforms.path` or `dualforms.exact_path`.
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
    >>> ax = plot.path(dfm.exact_path(problem))
    """
    path = _checked(path)
    if isinstance(path, ExactPath):
        edges = _edges(path)  # straight pieces bend on a log axis, so points are added between them
        name = "C"
        x = np.union1d(edges, np.geomspace(edges[0], edges[-1], 200).clip(max=edges[-1]))
        alpha = np.array([path.alpha_at(C) for C in x])
    else:
        order = _drawing_order(path.grid)
        name = path.parameter
        x = path.grid[order]
        alpha = path.alpha[order]
    ax = axes(ax)
    problem = path.problem
    size = np.abs(alpha).max(axis=1)
    for colour in np.unique(colours(problem)):
        rows = (colours(problem) == colour) & alpha.any(axis=0)
        ax.plot(x, alpha[:, rows], color=colour, linewidth=1, alpha=0.7, marker="." if len(x) == 1 else "")
    _scale(ax, name)
    if size.max() > WIDE_RANGE * size.min() > 0:
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(size.min())))
        ax.autoscale_view()
    _uncertified(ax, path)
    keys = class_keys(problem, linestyle="-") or [key("one line for each row", linestyle="-", color=BLUE)]
    return finish(ax, name, f"multiplier {ALPHA}", keys)


def support(path: Path | ExactPath, ax: Axes | None = None) -> Axes:
    """Draw the number of support vectors along a path or, with the l1 penalty, of selected features.

    Where the problem has a nu, draw their share and that of the margin errors, with nu between them.

    Parameters
    ----------
    path : Path or ExactPath
        From `dualforms.path` or `dualforms.exact_path`.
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
    >>> ax = plot.support(dfm.path(problem, C=[0.1, 1, 10]))
    """
    path = _checked(path)
    ax = axes(ax)
    sparse = not path.problem.penalty.kernelised
    what = "selected features" if sparse else "support vectors"
    if isinstance(path, ExactPath):
        edges = _edges(path)
        alpha = np.array([path.alpha_at(C) for C in np.sqrt(edges[1:] * edges[:-1])])
        counts = (alpha > _ZERO * alpha.max(axis=1, keepdims=True)).sum(axis=1)
        ax.stairs(counts, edges, baseline=None, color=BLUE, linewidth=1.5, label=what)
    else:
        order = _drawing_order(path.grid)
        counts = np.array([len(s.selected if sparse else s.support) for s in path])[order]
        if path.problem.nu is not None:
            return _nu_bracket(ax, path, order)
        ax.plot(path.grid[order], counts, "o-", color=BLUE, markersize=4, label=what)
    _uncertified(ax, path)
    ax.set(xscale="log", ylim=(0, 1.08 * counts.max() or 1))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, "C" if isinstance(path, ExactPath) else path.parameter, f"number of {what}")


def _nu_bracket(ax: Axes, path: Path, order: Array) -> Axes:
    x = path.grid[order]
    errors, vectors = np.array([solution.nu_bracket for solution in path])[order].T
    nu = np.array([solution.problem.nu for solution in path])[order]
    ax.plot(x, vectors, "o-", color=BLUE, markersize=4, label="support vectors")
    ax.plot(x, nu, ":", color=text_colour(), label="nu = 1 / (C n)" if path.problem.ball else "nu")
    ax.plot(x, errors, "s--", color=ORANGE, markersize=4, label="margin errors")
    _uncertified(ax, path)
    _scale(ax, path.parameter)
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return finish(ax, path.parameter, "share of rows")


def leave_one_out(results: Path | Iterable[LeaveOneOut], ax: Axes | None = None) -> Axes:
    """Draw the leave-one-out error beside its bounds, against C, lam or nu.

    Parameters
    ----------
    results : Path or list of LeaveOneOut
        For a path, leave-one-out is run at each of its points.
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
    >>> problem = dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2)
    >>> ax = plot.leave_one_out(dfm.path(problem, lam=[0.1, 1, 10]))
    """
    listed = list(results) if isinstance(results, Iterable) else [results]
    if isinstance(results, Path):
        listed = [loo.leave_one_out(solution.problem) for solution in results]
    found = [
        require(r, LeaveOneOut, "A result", "a path, or a list of leave_one_out results") for r in listed
    ]
    if not found:
        raise InputError("results is empty. Pass a path, or a list of leave_one_out results.")
    first = found[0].solution.problem
    parameter, x = _varied([r.solution.problem for r in found])
    order = _drawing_order(x)
    ax = axes(ax)
    error = "leave-one-out error"
    if not all(r.certified.all() for r in found):
        error += " (not all certified)"
    curves = [
        ("support-vector bound", [r.support_bound for r in found], "s--", ORANGE),
        ("Jaakkola-Haussler bound", [r.jaakkola_haussler for r in found], "^-.", GREEN),
        (error, [r.error for r in found], "o-", BLUE),
    ]
    for label, values, style, colour in curves:
        if not np.isnan(y := np.array(values, dtype=float)).all():
            ax.plot(x[order], y[order], style, color=colour, markersize=4, label=label)
    _scale(ax, parameter)
    ax.set_ylim(bottom=0)
    counted = first.loss.classifier or first.loss.novelty
    if counted:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return finish(ax, parameter, "share of rows" if counted else "mean squared error")


def _varied(problems: list[Problem]) -> tuple[str, Array]:
    """The parameter that differs among these problems, and its values."""
    first = problems[0]
    nu = np.array([problem.parameters.get("nu", np.nan) for problem in problems])
    if "nu" in first.parameters and ("C" not in first.parameters or np.ptp(nu)):
        return "nu", nu
    C = np.array([problem.C for problem in problems])
    return ("C", C) if first.uses_C else ("lam", 1 / C)
