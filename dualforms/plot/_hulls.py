"""The two classes' convex hulls, with their nearest points or a point of both."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes

from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.errors import InputError, NotSeparableError
from dualforms.kernels import Linear
from dualforms.plot._fits import class_keys, colours, names
from dualforms.plot._style import CLASSES, RED, axes, finish, text_colour
from dualforms.post.notes import no_model
from dualforms.problem import Problem, require_problem, svm
from dualforms.solving import solve, solve_quietly

# A reduced hull is drawn through its furthest point in each of this many directions.
_DIRECTIONS = 720


def hulls(problem: Problem, ax: Axes | None = None) -> Axes:
    """Draw the classes' convex hulls in feature space, with their nearest points or a point of both.

    Hulls that do not meet are twice the hard margin apart. Beyond two features, the plane shown holds both
    nearest points, so the gap is true to scale. For `nu_svm` they are the reduced hulls, in which no row
    weighs more than 2 / (nu n), and whose nearest points it finds.

    Parameters
    ----------
    problem : Problem
        A classifier with an offset. Its C plays no part.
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
    >>> ax = plot.hulls(problem)
    """
    if not require_problem(problem).loss.classifier or not problem.offset:
        raise InputError("The hulls tell of a classifier with an offset. Pass dualforms.svm(X, y).")
    weights, apart = _nearest(problem)
    Phi = dense(problem.gram.factor)
    y = problem.y
    used = problem.costs > 0
    Z, labels = _plane(problem, Phi, Phi.T @ (y * weights) if apart else None)
    ax = axes(ax)
    for sign, colour in CLASSES.items():
        own = used & (y == sign)
        outline = (
            _outline(Z[own]) if problem.nu is None else _reduced(Z[own], 2 * problem.costs[own] / problem.nu)
        )
        ax.fill(*outline.T, facecolor=(colour, 0.15), edgecolor=colour)
    ax.scatter(Z[used, 0], Z[used, 1], s=20, c=colours(problem)[used], zorder=3)
    a, b = Z[weights > 0].T
    ax.scatter(a, b, s=90, facecolors="none", edgecolors=text_colour(), zorder=3, label="rows in the mix")
    ends = np.array([weights[y == sign] @ Z[y == sign] for sign in CLASSES])
    if apart:
        label = f"nearest points, {np.linalg.norm(ends[1] - ends[0]):.3g} apart"
        ax.plot(*ends.T, "o-", color=text_colour(), markersize=4, zorder=4, label=label)
    else:
        ax.plot(
            *ends[:1].T,
            "*",
            color=RED,
            mec=text_colour(),
            markersize=15,
            zorder=4,
            label="witness, in both hulls",
        )
    ax.set_aspect("equal", adjustable="datalim")
    return finish(ax, labels[0], labels[1], class_keys(problem), beside=True)


def _nearest(problem: Problem) -> tuple[Array, bool]:
    """Weights that sum to 1 over each class and give the nearest points, and whether those differ."""
    if problem.nu is not None:
        solution = solve_quietly(problem)
        return 2 * solution.alpha / solution.alpha.sum(), not no_model(solution._judgement.scales)
    hard = svm(problem.X, problem.y, problem.kernel, math.inf, sample_weight=problem.sample_weight)
    try:
        alpha = solve(hard).alpha
    except NotSeparableError as error:
        return error.witness.weights, False
    return 2 * alpha / alpha.sum(), True


def _plane(problem: Problem, Phi: Array, w: Array | None) -> tuple[Array, tuple[str, ...]]:
    if Phi.shape[1] == 2 and type(problem.kernel) is Linear:
        return Phi, names(problem)
    rest = Phi - Phi.mean(axis=0)
    first = []
    if w is not None:
        w = w / np.linalg.norm(w)
        first = [rest @ w]
        rest = rest - np.outer(first[0], w)
    U, s, _ = np.linalg.svd(rest, full_matrices=False)
    Z = np.column_stack([*first, U[:, :2] * s[:2], np.zeros(len(Phi))])[:, :2]
    if first:
        return Z, ("along w", "widest direction across w")
    return Z, ("widest direction", "next widest direction")


def _reduced(points: Array, caps: Array) -> Array:
    """The outline of the mixes in which no point weighs more than its cap. The furthest fill up first."""
    corners = []
    for angle in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False):
        order = np.argsort(points @ [np.cos(angle), np.sin(angle)])
        corners.append(np.diff(np.minimum(np.cumsum(caps[order]), 1), prepend=0) @ points[order])
    return np.array(corners)


def _outline(points: Array) -> Array:
    from scipy.spatial import ConvexHull, QhullError

    try:
        return np.asarray(points[ConvexHull(points).vertices])
    except QhullError:  # the points lie on a line, so the hull is a segment
        return np.asarray(points[np.lexsort(points.T)])
