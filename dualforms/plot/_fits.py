"""Data and fitted functions, for one or two input columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.forms.edited_solution import EditedSolution
from dualforms.kernels import Precomputed
from dualforms.kernels.base import width
from dualforms.plot._style import ALPHA, BLUE, CLASSES, DIVERGING, GREY, axes, finish, key, text_colour
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem

GRID = 160  # points along each axis at which f is evaluated
# A marker's area in square points: the least, and what the largest multiplier adds.
_LEAST_AREA = 14
_ADDED_AREA = 70
# Beyond this many rows, markers shrink so as not to hide each other, down to this share of their area.
_CROWDED = 300
_LEAST_SHRINK = 0.2
# Equal scales would flatten the plot if one column's range were this many times the other's.
_MOST_ASPECT = 3
# Role -> its marker, and its words for a classifier and for a regression.
ROLES = {
    "outside": ("o", "outside the margin", "no loss"),
    "margin": ("D", "on the margin", "at a kink of the loss"),
    "inside": ("s", "inside the margin", "with a loss"),
    "misclassified": ("X", "misclassified", ""),
    "row": ("o", "correct", "rows"),
    "unused": ("+", "weight zero", "weight zero"),
}


def columns(problem: Problem) -> int | None:
    """The number of input columns, or None if the rows are not points."""
    return None if isinstance(problem.kernel, Precomputed) else width(problem.X)


def _points(problem: Problem, *allowed: int) -> Array:
    if (d := columns(problem)) not in allowed:
        remedy = {1: "Use plot.fit", 2: "Use plot.boundary for a classifier"}.get(d or 0, "Use plot.kkt")
        raise InputError(
            f"X has {d or 'no'} numeric columns, and this plot needs {' or '.join(map(str, allowed))}. "
            f"{remedy}."
        )
    return dense(problem.X)


def _problem_of(solution: Any, classifier: bool) -> Problem:
    if not isinstance(solution, Solution | EditedSolution):
        raise InputError(f"solution is a {type(solution).__name__}. Pass dualforms.solve(problem).")
    problem = _source(solution)
    if classifier and not problem.loss.classifier:
        raise InputError("This plot needs a classifier, and the problem is a regression. Use plot.fit.")
    return problem


def _source(solution: Solution | EditedSolution) -> Problem:
    return solution.problem if isinstance(solution, Solution) else solution.form.original.problem


def names(problem: Problem) -> tuple[str, ...]:
    return problem.feature_names or (("x",) if columns(problem) == 1 else ("x₁", "x₂"))


def class_keys(problem: Problem, **style: Any) -> list[Line2D]:
    if problem.classes is None:
        return []
    labels = problem.classes.tolist()
    words = ["y = -1", "y = +1"] if labels == [-1, 1] else [f"{labels[0]} (y = -1)", f"{labels[1]} (y = +1)"]
    return [
        key(word, color=colour, **style or {"marker": "o"})
        for word, colour in zip(words, CLASSES.values(), strict=True)
    ]


def colours(problem: Problem) -> Array:
    return np.where((problem.y > 0) & problem.loss.classifier, CLASSES[1], CLASSES[-1])


def _span(x: Array) -> Array:
    pad = 0.1 * np.ptp(x) or 0.1 * abs(x[0]) or 1.0
    return np.linspace(x.min() - pad, x.max() + pad, GRID)


def _surface(solution: Any, X: Array) -> tuple[Array, Array, Array]:
    a, b = np.meshgrid(_span(X[:, 0]), _span(X[:, 1]))
    return a, b, solution.decision_function(np.column_stack([a.ravel(), b.ravel()])).reshape(a.shape)


def _roles(solution: Any, X: Array) -> Array:
    """Margins mean nothing to a loss with no corner, nor to an edited form, whose conditions differ."""
    problem = _source(solution)
    if _has_margin(problem) and isinstance(solution, Solution):
        roles = solution.roles
    else:
        wrong = problem.loss.classifier & ((solution.decision_function(X) > 0) != (problem.y > 0))
        roles = np.where(wrong, "misclassified", "row")
    return np.where(problem.costs > 0, roles, "unused")


def _has_margin(problem: Problem) -> bool:
    return problem.loss.box(problem.y) is not None and (problem.loss.classifier or not problem.loss.smooth)


def _mark(ax: Axes, solution: Any, X: Array, x: Array, y: Array) -> list[Line2D]:
    """Draw the rows by role, with an area that grows with |alpha|. Returns their legend."""
    problem = _source(solution)
    roles = _roles(solution, X)
    alpha = np.zeros(problem.n) if solution.alpha is None else np.abs(solution.alpha)
    shrink = np.clip(_CROWDED / problem.n, _LEAST_SHRINK, 1)
    areas = shrink * (_LEAST_AREA + _ADDED_AREA * alpha / (alpha.max() or 1.0))
    keys = class_keys(problem)
    for role, (marker, for_classifier, for_regression) in ROLES.items():
        if (rows := roles == role).any():
            edge: Any = (
                {} if role == "unused" else {"edgecolors": "none" if role == "outside" else text_colour()}
            )
            style = {
                "marker": marker,
                "c": colours(problem)[rows],
                "linewidths": 0.7,
                "zorder": 3,
                "gid": role,
            }
            ax.scatter(x[rows], y[rows], areas[rows], **style, **edge)
            look = {"color": GREY, "markersize": 4} if role == "outside" else {"markerfacecolor": "none"}
            words = for_classifier if problem.loss.classifier else for_regression
            keys.append(key(f"{words} ({rows.sum():,})", marker=marker, **look))
    if alpha.any():
        keys.append(key(f"largest: |{ALPHA}| = {alpha.max():.3g}"))
    return keys


def _level(ax: Axes, grid: tuple[Array, ...], levels: list[float], label: str, **style: Any) -> list[Line2D]:
    if not (crossed := [level for level in levels if grid[2].min() < level < grid[2].max()]):
        return []
    ax.contour(
        *grid, crossed, colors=[text_colour()], linestyles=style["linestyle"], linewidths=style["linewidth"]
    )
    return [key(label, **style)]


def _equal_aspect(ax: Axes, X: Array) -> None:
    """Equal scales, so that a margin looks as wide as it is, unless the columns differ too much in size."""
    a, b = (np.ptp(_span(column)) for column in X.T)
    if max(a, b) < _MOST_ASPECT * min(a, b):
        ax.set_aspect("equal")


def data(problem: Problem, ax: Axes | None = None) -> Axes:
    """The rows alone: y against one column, or two columns coloured by class.

    Parameters
    ----------
    problem : Problem
        On one column, or a classifier on two.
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
    >>> ax = plot.data(problem)
    """
    X = _points(require_problem(problem), *((1, 2) if problem.loss.classifier else (1,)))
    ax = axes(ax)
    flat = X.shape[1] == 1
    ax.scatter(X[:, 0], problem.y if flat else X[:, 1], 24, c=colours(problem))
    if not flat:
        _equal_aspect(ax, X)
    keys = class_keys(problem) or [key("rows", marker="o", color=BLUE)]
    return finish(ax, names(problem)[0], "y" if flat else names(problem)[1], keys, beside=True)


def boundary(solution: Any, ax: Axes | None = None) -> Axes:
    """Draw f = 0 and the margins f = ±1, with rows marked by KKT role and sized by alpha.

    Parameters
    ----------
    solution : Solution or EditedSolution
        Of a classifier on two columns.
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
    >>> ax = plot.boundary(dfm.solve(problem))
    """
    problem = _problem_of(solution, classifier=True)
    X = _points(problem, 2)
    ax = axes(ax)
    grid = _surface(solution, X)
    sides = [CLASSES[-1], CLASSES[1]]
    ax.contourf(*grid, [-np.abs(grid[2]).max() - 1, 0, np.abs(grid[2]).max() + 1], colors=sides, alpha=0.12)
    lines = _level(ax, grid, [0], "boundary, f = 0", linestyle="-", linewidth=1.6)
    if _has_margin(problem):
        lines += _level(ax, grid, [-1, 1], "margins, f = ±1", linestyle="--", linewidth=0.9)
    _equal_aspect(ax, X)
    x, y = names(problem)
    return finish(ax, x, y, lines + _mark(ax, solution, X, X[:, 0], X[:, 1]), beside=True)


def probability(solution: Any, ax: Axes | None = None) -> Axes:
    """Draw contours of the probability of the class y = +1.

    Parameters
    ----------
    solution : Solution or EditedSolution
        Of logistic regression on two columns.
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
    >>> problem = dfm.logistic([[0, 0], [2, 2], [2, 0], [3, 0]], [0, 0, 1, 1])
    >>> ax = plot.probability(dfm.solve(problem))
    """
    from scipy.special import expit

    problem = _problem_of(solution, classifier=True)
    if not problem.loss.log_odds or problem.classes is None:
        raise InputError("Only the logistic loss gives probabilities. Use plot.boundary, or logistic().")
    X = _points(problem, 2)
    ax = axes(ax)
    (a, b, f) = _surface(solution, X)
    p = expit(f)
    ax.contourf(a, b, p, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1], cmap=DIVERGING, alpha=0.45)
    lines = _level(ax, (a, b, p), [0.5], "probability 0.5", linestyle="-", linewidth=1.6)
    if levels := [level for level in (0.1, 0.25, 0.75, 0.9) if p.min() < level < p.max()]:
        ax.clabel(
            ax.contour(a, b, p, levels, colors=[text_colour()], linewidths=0.6), fmt="%g", fontsize="small"
        )
        lines.append(key(f"probability of class {problem.classes[1]}", linestyle="-", linewidth=0.6))
    _equal_aspect(ax, X)
    x, y = names(problem)
    return finish(ax, x, y, lines + _mark(ax, solution, X, X[:, 0], X[:, 1]), beside=True)


def fit(solution: Any, ax: Axes | None = None) -> Axes:
    """Draw f, with the rows sized by |alpha|, and the loss's tube if it has one.

    Parameters
    ----------
    solution : Solution or EditedSolution
        Of a problem on one column.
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
    >>> ax = plot.fit(dfm.solve(problem))
    """
    problem = _problem_of(solution, classifier=False)
    X = _points(problem, 1)
    ax = axes(ax)
    ends = _span(X[:, 0])
    x = np.linspace(ends[0], ends[-1], 600)
    f = solution.decision_function(x[:, None])
    ax.plot(x, f, color=text_colour(), label="f(x)")
    if (box := problem.loss.box(problem.y)) and box.epsilon:
        ax.fill_between(
            x, f - box.epsilon, f + box.epsilon, color=GREY, alpha=0.25, lw=0, label="tube of no loss"
        )
    if problem.loss.classifier:
        ax.axhline(0, color=GREY, linewidth=0.8, label="boundary, f = 0")
    return finish(
        ax, names(problem)[0], "y and f(x)", _mark(ax, solution, X, X[:, 0], problem.y), beside=True
    )
