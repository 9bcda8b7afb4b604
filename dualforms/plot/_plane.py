"""The KKT conditions of a cvxpy problem in two variables, as forces that balance at a point."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy import ndimage

from dualforms._core.types import Array
from dualforms.convex.optimality.judging import PASSES
from dualforms.convex.optimality.report import KKTReport, entry_name
from dualforms.convex.optimality.scales import FINE
from dualforms.convex.optimality.searches import exact_blocks
from dualforms.convex.restating import evaluation
from dualforms.convex.restating.affine import peaks
from dualforms.convex.restating.model import Model
from dualforms.convex.restating.solving import ConeProgram
from dualforms.errors import InputError
from dualforms.plot._style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, axes, finish, key, text_colour

_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY)
# The problem is evaluated on a grid of this side, and interpolated to shade the feasible set.
_GRID = 61
_ZOOM = 6
_NAMED = 8
# The margin is a share of what it surrounds. The longest and shortest arrows are shares of the window.
_MARGIN = 0.5
_ARROW = 0.22
_UNSEEN = 0.004
# Up to this ratio of its sides the window is made square, so that right angles look right.
_SQUARED = 8


def draw(report: KKTReport, ax: Axes | None) -> Axes:
    source = report._require_source()
    model = source.model
    names = _coordinate_names(report, model)
    ax = axes(ax)
    low, high = _window(report, model)
    steps = np.stack(np.meshgrid(*np.linspace(low, high, _GRID).T), axis=-1)
    with np.errstate(all="ignore"):
        objective, margins = _evaluated(model, steps.reshape(-1, 2))
    X, Y = np.moveaxis(model.z[:2] + steps, -1, 0)
    rows = {name: np.unique(model.cone[own[own >= 0]]) for name, (own, *_) in model.reported_rows().items()}
    colours = {name: _COLOURS[k % len(_COLOURS)] for k, name in enumerate(rows)}
    keys = [_shade(ax, model, X, Y, margins), _contours(ax, X, Y, objective, report.objective)]
    for name, own in rows.items():
        for margin in margins[own]:
            _zero_line(ax, X, Y, margin, colors=colours[name], linewidths=1.3)
    keys += [key(name, linestyle="-", color=colours[name]) for name in list(rows)[:_NAMED]]
    pull, pushes = _forces(model, source.y, rows)
    if any(np.isnan(own.relative) for own in report.variables.values()):
        pushes = []  # there are no multipliers
    # At a free minimum only a solver's noise is left, which must not be blown up.
    relief = np.ma.masked_invalid(objective).ptp()
    if report.verdict not in PASSES or np.linalg.norm(pull * (high - low)) > _UNSEEN * relief:
        keys += _arrows(ax, model.z[:2], high - low, pull, [(push, colours[name]) for name, push in pushes])
    ax.plot(*model.z[:2], "o", color=text_colour(), zorder=6, label=f"the point: {report.verdict}")
    if report.direction is not None:
        better = model.z[:2] + model.statement.packed(report.direction)[:2]
        ax.plot(*better, "*", color=RED, markersize=11, zorder=6, label="a better point")
    ax.set(xlim=(X.min(), X.max()), ylim=(Y.min(), Y.max()))
    ax.set_box_aspect(1)
    return finish(ax, *names, keys, beside=True)


def _coordinate_names(report: KKTReport, model: Model) -> tuple[str, str]:
    if model.n != 2:
        raise InputError(
            f"This problem has {model.n:,} unknowns, and the picture needs two. Try plot.sensitivity."
        )
    if any(evaluation.is_implicit(atom.node) for atom in model.atoms):
        raise InputError(
            "A term of this problem is itself an optimisation, so it cannot be drawn. Write it out."
        )
    names = {}
    for name, spread in model.statement.spreads.items():
        for place, column in zip(*spread.nonzero(), strict=True):
            names[column] = entry_name(name, report.variables[name].value.shape, place)
    return names[0], names[1]


def _window(report: KKTReport, model: Model) -> tuple[Array, Array]:
    """Steps to its corners. It holds the point, any better one, and the feasible set as far as that ends."""
    steps = [np.zeros(2)]
    if report.direction is not None:
        steps.append(model.statement.packed(report.direction)[:2])
    blocks = model.constraints + exact_blocks(model)
    enclosed = report.interior is not None  # a set with an inside and four ends is seen, however small
    for cost in np.vstack([np.eye(2, model.z.size), -np.eye(2, model.z.size)]):
        found = ConeProgram(cost, model.s, model.J, blocks, np.ones(cost.size)).solve()
        enclosed &= found.solved
        if found.solved:
            steps.append(found.step[:2])
    low = np.min(steps, axis=0)
    high = np.max(steps, axis=0)
    sides = high - low
    if np.isclose(sides, 0, atol=FINE if enclosed else _UNSEEN).all():
        sides = np.full(2, 2.0)
    if not _UNSEEN < sides.min() / sides.max() < 1 / _SQUARED:
        sides = np.full(2, sides.max())
    centre = (low + high) / 2
    return centre - (0.5 + _MARGIN) * sides, centre + (0.5 + _MARGIN) * sides


def _evaluated(model: Model, steps: Array) -> tuple[Array, Array]:
    """On the grid: the objective, and how far inside each row or cone a point is."""
    whole = np.pad(steps, ((0, 0), (0, model.z.size - 2)))
    whole = np.array([model.change(step) for step in whole]).T if model.atoms else whole.T
    objective = model.statement.sign * (model.objective + model.cost @ whole)
    margins = model.s[: model.m, None] + model.A @ whole
    for block in (block for block in model.constraints if block.is_cone):
        for column in margins.T:
            s = np.nan_to_num(column[block.rows])
            column[block.rows] = (block.normals(s) * s).sum(axis=1, keepdims=True)
    for block in (block for block in model.constraints if block.role == "domain" and block.kind != "=="):
        objective[(margins[block.rows[:, 0]] < 0).any(axis=0)] = np.nan
    return objective.reshape(_GRID, _GRID), margins.reshape(-1, _GRID, _GRID)


def _zero_line(ax: Axes, X: Array, Y: Array, values: Array, **style: Any) -> None:
    values = np.ma.masked_invalid(values)
    if values.count() and values.min() < 0 < values.max():
        ax.contour(X, Y, values, [0], **style)


def _shade(ax: Axes, model: Model, X: Array, Y: Array, margins: Array) -> Patch:
    """The region that the inequalities leave, or with an equality the part of its line that they leave."""

    def fine(values: Array) -> Array:
        values = np.nan_to_num(values, nan=-1, posinf=1, neginf=-1)
        return np.asarray(ndimage.zoom(values, _ZOOM, order=1, mode="nearest"))

    X = fine(X)
    Y = fine(Y)
    inside = np.ones(X.shape)
    equalities = []
    steepness = peaks(model.A)
    for block in model.constraints:
        for row in block.rows[:, 0]:
            if block.kind != "==":
                inside = np.minimum(inside, fine(margins[row]) / (steepness[row] or 1))
            elif steepness[row]:
                equalities.append(fine(margins[row]))
    style: dict[str, Any] = {"alpha": 0.18, "zorder": 0}
    if len(equalities) == 1:
        _zero_line(ax, X, Y, np.where(inside >= 0, equalities[0], np.nan), colors=BLUE, linewidths=9, **style)
    elif not equalities and inside.max() > 0:
        ax.contourf(X, Y, inside, [0, 2], colors=BLUE, **style)
    return Patch(color=BLUE, linewidth=0, label="feasible set", **style)


def _contours(ax: Axes, X: Array, Y: Array, objective: Array, here: float) -> Any:
    values = np.ma.masked_invalid(objective)
    if values.count() and values.min() < values.max():
        lines = ax.contour(X, Y, values, 9, colors=GREY, linewidths=0.6, linestyles="-")
        ax.clabel(lines, fontsize="x-small")
        _zero_line(ax, X, Y, objective - here, colors=GREY, linewidths=1.3, linestyles="--")
    return key("objective", linestyle="-", color=GREY, linewidth=0.6)


def _forces(model: Model, y: Array, rows: dict[str, Any]) -> tuple[Array, list[tuple[str, Array]]]:
    """Minus each term of the Lagrangian's gradient: the objective's pull, and each constraint's push."""
    owners = [(name, [row]) for name, own in rows.items() for row in own]
    curved = peaks(model.A, 1.0 * (np.arange(model.z.size) >= 2)) > 0
    owners = [(name, own) for name, own in owners if not curved[rows[name]].any()]
    owners += [(name, own) for name, own in rows.items() if curved[own].any()]
    pushes = [(y[: model.m] * np.isin(model.cone[: model.m], own)) @ model.A for _, own in owners]
    forces = np.array([-model.cost, *pushes])
    for k, atom in reversed(list(enumerate(model.atoms))):  # an atom's force goes to those that weight it
        own = np.concatenate([block.rows.ravel() for block in model.blocks if block.atom == k])
        weights = np.abs(forces[:, atom.slot]).sum(axis=1)
        forces += np.outer(weights / (weights.sum() or 1), y[own] @ model.J[own])
    return forces[0, :2], [(name, push) for (name, _), push in zip(owners, forces[1:, :2], strict=True)]


def _arrows(ax: Axes, point: Array, sides: Array, pull: Array, pushes: list[tuple[Array, str]]) -> list[Any]:
    total = sum((push for push, _ in pushes), np.zeros(2))
    longest = max(np.linalg.norm(force / sides) for force in [pull, total, *(push for push, _ in pushes)])
    scale = _ARROW / longest if longest else 0.0

    def arrow(force: Array, colour: str, label: str) -> list[Any]:
        if np.linalg.norm(scale * force / sides) < _UNSEEN:
            return []
        style = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkA": 0, "shrinkB": 0}
        tip = tuple(point + scale * force)
        ax.annotate("", tip, tuple(point), arrowprops=style, zorder=5, annotation_clip=False)
        return [key(label, marker=r"$\rightarrow$", markersize=12, color=colour)]

    keys = arrow(pull, text_colour(), "the objective's pull")
    drawn = [push for push, colour in pushes if arrow(push, colour, "")]
    if drawn:
        keys.append(key("a constraint's push", marker=r"$\rightarrow$", markersize=12, color=GREY))
    for order in (drawn, drawn[::-1]) if len(drawn) > 1 else ():  # the parallelogram of forces
        ax.plot(*(point + scale * np.cumsum(order, axis=0)).T, ":", color=text_colour(), linewidth=1)
    if drawn:
        keys += arrow(pull + total, RED, "left unbalanced")
    return keys
