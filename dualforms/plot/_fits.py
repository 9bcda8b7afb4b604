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
from dualforms.kernels import Linear, Precomputed
from dualforms.kernels.base import width
from dualforms.plot import _marking
from dualforms.plot._style import (
    ALPHA,
    BLUE,
    CLASSES,
    DIVERGING,
    GREY,
    RED,
    RHO,
    axes,
    finish,
    key,
    text_colour,
)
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
    "inlier": ("o", "", "inliers"),
    "outlier": ("X", "", "outliers"),
    "row": ("o", "correct", "rows"),
    "unused": ("+", "weight zero", "weight zero"),
}


# Where there is a tube, or a region of inliers, it gives the roles their words.
_TUBE_WORDS = {"outside": "in the tube", "margin": "on its edge", "inside": "outside it"}
_REGION_WORDS = {"margin": "on the boundary"}
_NO_LOSS = ("outside", "inlier")
# The space around the rows, as a share of their range. A region of inliers bulges past them.
_PAD = 0.1
_REGION_PAD = 0.2


def columns(problem: Problem) -> int | None:
    """The number of input columns, or None if the rows are not points."""
    return None if isinstance(problem.kernel, Precomputed) else width(problem.X)


def _points(problem: Problem, *allowed: int) -> Array:
    if (d := columns(problem)) not in allowed:
        plot = "fit" if d == 1 else "boundary" if d == 2 and _has_boundary(problem) else "kkt"
        raise InputError(
            f"X has {d or 'no'} numeric columns, and this plot needs {' or '.join(map(str, allowed))}. "
            f"Use plot.{plot}."
        )
    return dense(problem.X)


def _has_boundary(problem: Problem) -> bool:
    return problem.loss.classifier or problem.loss.novelty


def _problem_of(solution: Any, classifier: bool) -> Problem:
    if not isinstance(solution, Solution | EditedSolution):
        raise InputError(f"solution is a {type(solution).__name__}. Pass dualforms.solve(problem).")
    problem = _source(solution)
    if classifier and not _has_boundary(problem):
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


def _span(x: Array, share: float = _PAD) -> Array:
    pad = share * np.ptp(x) or share * abs(x[0]) or 1.0
    return np.linspace(x.min() - pad, x.max() + pad, GRID)


def _centre(solution: Any) -> Array | None:
    """A ball's centre, where feature space is the space that is drawn."""
    problem = _source(solution)
    return solution.w if problem.ball and type(problem.kernel) is Linear else None


def _surface(solution: Any, X: Array) -> tuple[Array, Array, Array]:
    share = _PAD
    if (centre := _centre(solution)) is not None:
        X = np.vstack([X, centre - solution.radius, centre + solution.radius])
    elif _source(solution).loss.novelty:
        share = _REGION_PAD
    a, b = np.meshgrid(_span(X[:, 0], share), _span(X[:, 1], share))
    return a, b, solution.decision_function(np.column_stack([a.ravel(), b.ravel()])).reshape(a.shape)


def _roles(solution: Any, X: Array) -> Array:
    """Margins mean nothing to a loss with no corner, nor to an edited form, whose conditions differ."""
    problem = _source(solution)
    if _has_margin(problem) and isinstance(solution, Solution):
        roles = solution.roles
    elif problem.loss.novelty:
        roles = np.where(solution.predict(X) > 0, "inlier", "outlier")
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
    own_words = _REGION_WORDS if problem.loss.novelty else {} if solution.epsilon is None else _TUBE_WORDS
    for role, (marker, for_classifier, for_regression) in ROLES.items():
        if (rows := roles == role).any():
            edge: Any = (
                {} if role == "unused" else {"edgecolors": "none" if role in _NO_LOSS else text_colour()}
            )
            style: Any = {
                "marker": marker,
                "c": RED if role == "outlier" else colours(problem)[rows],
                "linewidths": 0.7,
                "zorder": 3,
                "gid": role,
            }
            ax.scatter(x[rows], y[rows], areas[rows], **style, **edge)
            look = {"color": GREY, "markersize": 4} if role in _NO_LOSS else {"markerfacecolor": "none"}
            words = for_classifier if problem.loss.classifier else own_words.get(role, for_regression)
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
        On one column or, unless it is a regression, on two.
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
    X = _points(require_problem(problem), *((1, 2) if _has_boundary(problem) else (1,)))
    ax = axes(ax)
    if X.shape[1] == 2:
        height = X[:, 1]
        label = names(problem)[1]
        _equal_aspect(ax, X)
    elif problem.loss.novelty:  # the rows have no targets
        height = np.zeros(problem.n)
        label = ""
        ax.set_yticks([])
    else:
        height = problem.y
        label = "y"
    ax.scatter(X[:, 0], height, 24, c=colours(problem))
    keys = class_keys(problem) or [key("rows", marker="o", color=BLUE)]
    return finish(ax, names(problem)[0], label, keys, beside=True)


def boundary(solution: Any, ax: Axes | None = None, *, answer: Any = None, labels: Any = False) -> Axes:
    """Draw f = 0 and the margins, with rows marked by KKT role and sized by alpha.

    The margins are f = ±1, or ±rho for `nu_svm`. For `one_class` and `svdd`, the inliers' region is shaded.

    Parameters
    ----------
    solution : Solution or EditedSolution
        Of a classifier or of novelty detection, on two columns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    answer : dict, optional
        Another answer to draw, as `verify` takes it: some of `alpha`, `w`, `coef`, `w0`, `rho` and `radius`.
        A missing offset is the best for the rest.
    labels : bool or {"rows", "alpha"}, default False
        Write each row's number, or each multiplier that is not zero, or with True both.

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
    >>> ax = plot.boundary(dfm.solve(problem), answer={"w": [1, -2], "w0": -1}, labels=True)
    """
    problem = _problem_of(solution, classifier=True)
    X = _points(problem, 2)
    given = None if answer is None else _marking.read_answer(problem, answer)
    labels = _marking.read_labels(problem, labels)
    ax = axes(ax)
    grid = _surface(solution, X)
    sides = [GREY, BLUE] if problem.loss.novelty else [CLASSES[-1], CLASSES[1]]
    ax.contourf(*grid, [-np.abs(grid[2]).max() - 1, 0, np.abs(grid[2]).max() + 1], colors=sides, alpha=0.12)
    lines = _level(ax, grid, [0], _boundary_words(solution), linestyle="-", linewidth=1.6)
    if problem.loss.classifier and _has_margin(problem) and solution.rho != 0:
        margin = solution.rho or 1.0
        words = "margins, f = ±1" if solution.rho is None else f"margins, f = ±{RHO} = ±{margin:.3g}"
        lines += _level(ax, grid, [-margin, margin], words, linestyle="--", linewidth=0.9)
    if given is not None:
        margins = problem.loss.classifier and _has_margin(problem)
        lines += _marking.draw_answer(ax, problem, given, grid[0], grid[1], margins)
    _marking.draw_labels(ax, X, labels, solution.alpha, None if given is None else given.alpha)
    if (centre := _centre(solution)) is not None:
        ax.plot(*centre, "+", color=text_colour(), markersize=10, zorder=4, label="centre")
    _equal_aspect(ax, np.column_stack([grid[0].ravel(), grid[1].ravel()]))
    x, y = names(problem)
    return finish(ax, x, y, lines + _mark(ax, solution, X, X[:, 0], X[:, 1]), beside=True)


def _boundary_words(solution: Any) -> str:
    if solution.radius is not None:
        return f"ball of radius {solution.radius:.3g}"
    if _source(solution).loss.novelty:
        return f"boundary, w·φ(x) = {RHO} = {solution.rho:.3g}"
    return "boundary, f = 0"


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

    Novelty detection has no targets, so its rows are drawn on f. Those below 0 are the outliers.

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
    box = problem.loss.box(problem.y)
    if tube := solution.epsilon or (box and box.epsilon):
        words = f"tube of no loss, ε = {tube:.3g}" if problem.nu else "tube of no loss"
        ax.fill_between(x, f - tube, f + tube, color=GREY, alpha=0.25, lw=0, label=words)
    if _has_boundary(problem):
        ax.axhline(0, color=GREY, linewidth=0.8, label=_boundary_words(solution))
    novelty = problem.loss.novelty
    keys = _mark(ax, solution, X, X[:, 0], solution.decision_function(X) if novelty else problem.y)
    return finish(ax, names(problem)[0], "f(x)" if novelty else "y and f(x)", keys, beside=True)
