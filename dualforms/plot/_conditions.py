"""Multipliers against the KKT conditions, and the losses and conjugates that those come from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from dualforms._core.inputs import number
from dualforms._core.types import Array
from dualforms.convex.optimality import KKTReport
from dualforms.errors import InputError
from dualforms.losses import EpsilonInsensitive, Hinge, Logistic, Loss, SquaredHinge
from dualforms.losses.floating import MarginHinge
from dualforms.plot._style import (
    ALPHA,
    BLUE,
    CYCLE,
    DASHES,
    ELL,
    GREY,
    RED,
    axes,
    finish,
    key,
    require,
    text_colour,
)
from dualforms.post.certificate import Certificate, RowData

NAMED = 5  # how many of the worst rows are numbered
# Points within these shares of the axes' width and height share a label, since two would overlap.
_LABEL_WIDTH = 0.12
_LABEL_HEIGHT = 0.05
# Margins closer than this, in the loss's unit, are one point, around which the axis is opened.
_ONE_POINT = 1e-6
# Curves that agree to this relative error, or to this share of their height, are drawn as one.
_SAME_CURVE = 1e-6
_SAME_NEAR_ZERO = 1e-9
# Losses and conjugates are drawn this far to either side, and a loss no higher than this.
_REACH = 3
_HIGHEST_LOSS = 5.0
_SATISFIED: dict[str, Any] = {"s": 22, "c": BLUE, "alpha": 0.7, "zorder": 3}
_VIOLATED: dict[str, Any] = {"s": 48, "c": RED, "marker": "X", "zorder": 4}


def kkt(answer: Any, ax: Axes | None = None) -> Axes:
    """Draw each row's alpha against its margin, over the curve that the KKT conditions demand.

    For the report of `dualforms.kkt` on a problem in two variables, draw the feasible set, the objective's
    contours, and the gradients that balance at the point.

    Parameters
    ----------
    answer : Solution, Certificate or KKTReport
        The first two in any dimension, and from any solver. The worst violators are numbered.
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
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
    >>> ax = plot.kkt(certificate)
    """
    if isinstance(answer, KKTReport):
        from dualforms.plot._plane import draw

        return draw(answer, ax)
    given = getattr(answer, "certificate", answer)
    certificate = require(
        given, Certificate, "answer", "a Solution, a Certificate from verify, or a report of kkt"
    )
    ax = axes(ax)
    rows = certificate.rows
    used = (rows.costs > 0) | (rows.alpha != 0)
    costs = rows.costs[rows.costs > 0]
    relative = bool(np.isfinite(costs).all() and np.ptp(costs))
    top = 1.0 if relative else float(costs.max())
    height = rows.alpha / np.where(rows.costs > 0, rows.costs, costs.max()) if relative else rows.alpha
    shown = used & np.isfinite(rows.margin)
    broken = violators(certificate)
    if shown.any():
        _kkt_curve(ax, rows, shown, top, height)
    wrong = shown & broken
    for name, which, style in (("rows", shown & ~broken, _SATISFIED), ("violators", wrong, _VIOLATED)):
        if which.any():
            ax.scatter(rows.margin[which], height[which], lw=0, label=f"{name} ({which.sum():,})", **style)
    # The certificate of one class pair holds only its own rows, but numbers them as the whole data does.
    worst = zip(Certificate.worst(certificate, NAMED), certificate.worst(NAMED), strict=True)
    _number(ax, {own.index: row.index for own, row in worst if wrong[own.index]}, rows.margin, height)
    x = "margin y f(x)" if rows.loss.classifier else "f(x)" if rows.loss.novelty else "residual y - f(x)"
    y = f"multiplier {ALPHA} / the row's cost" if relative else f"multiplier {ALPHA}"
    finish(ax, x, y, beside=bool(wrong.any()))
    # Every row can sit on the curve while a condition on their sum fails.
    others = [c.name for c in certificate.conditions if c.rows is None and not c.holds]
    if legend := ax.get_legend():
        lines = [str(certificate.verdict), *(f"{name} is broken" for name in others)]
        legend.set_title("\n".join(lines), FontProperties(size="small", weight="bold"))
    return ax


def _number(ax: Axes, numbers: dict[int, int], x: Array, y: Array) -> None:
    """Rows that lie close together share one label."""
    near_x = _LABEL_WIDTH * np.ptp(ax.get_xlim())
    near_y = _LABEL_HEIGHT * np.ptp(ax.get_ylim())
    rows = list(numbers)
    while rows:
        first = rows[0]
        group = [first] + [
            i for i in rows[1:] if abs(x[i] - x[first]) < near_x and abs(y[i] - y[first]) < near_y
        ]
        label = ", ".join(map(str, sorted(numbers[i] for i in group)))
        ax.annotate(label, (x[first], y[first]), (4, 5), textcoords="offset points", fontsize="small")
        rows = [i for i in rows if i not in group]


def violators(certificate: Certificate) -> Array:
    """The rows that break a condition or, where only their sum does, exceed their part of its limit."""
    found = np.zeros(len(certificate.rows.alpha), dtype=bool)
    for c in certificate.conditions:
        if c.rows is not None and not c.holds:
            beyond = ~(c.rows <= c.limit)
            found |= beyond if beyond.any() else c.rows > c.limit / len(found)
    return found


def _kkt_curve(ax: Axes, rows: RowData, shown: Array, cost: float, height: Array) -> None:
    """alpha = -C l'(f), which climbs straight up at each kink of the loss."""
    loss = rows.loss
    margins = rows.margin[shown]
    kink = loss.rho if isinstance(loss, MarginHinge) else float(loss.classifier)
    low, high = (f(margins, initial=kink) for f in (np.min, np.max))
    pad = 0.1 * (high - low) if high - low > _ONE_POINT * loss.unit(rows.y) else 0.5 * loss.unit(rows.y)
    style: Any = {"color": text_colour(), "linewidth": 1.2, "label": "what KKT demands"}
    if np.isinf(cost):
        top = 1.15 * np.abs(height[shown]).max() or 1.0
        if isinstance(loss, EpsilonInsensitive):
            ax.plot(loss.epsilon * np.array([-1, -1, 1, 1]), [-top, 0, 0, top], **style)
        else:
            ax.plot([kink, kink, high + pad], [top, 0, 0], **style)
        return
    m = np.linspace(low - pad, high + pad, 2001)
    curves = [_alpha(loss, np.full(len(m), y), m) for y in (rows.y.min(), rows.y.max())]
    if np.allclose(curves[0], curves[1], rtol=_SAME_CURVE, atol=_SAME_NEAR_ZERO * np.abs(curves[0]).max()):
        ax.plot(m, cost * curves[0], **style)
    else:  # the curve depends on y, so each row has a point of its own
        ax.plot(margins, cost * _alpha(loss, rows.y[shown], margins), "_", markersize=12, **style)


def _alpha(loss: Loss, y: Array, margin: Array) -> Array:
    if loss.novelty:
        return -loss.slope(y, margin)
    return -y * loss.slope(y, y * margin) if loss.classifier else -loss.slope(y, y - margin)


def _listed(given: Loss | Iterable[Loss] | None) -> list[Loss]:
    if given is None:
        return [Hinge(), Logistic(), SquaredHinge()]
    found = list(given) if isinstance(given, Iterable) else [given]
    if not found:
        raise InputError("losses is empty. Pass a loss such as losses.Hinge(), or a list of them.")
    remedy = "one such as losses.Hinge(), or a list of them"
    return [require(loss, Loss, "A loss", remedy) for loss in found]  # type: ignore[type-abstract]


def _curve(ax: Axes, k: int, loss: Loss, x: Array, y: Array, **dots: Any) -> Line2D:
    style: dict[str, Any] = {"linestyle": DASHES[k % len(DASHES)], "color": CYCLE[k % len(CYCLE)]}
    ax.plot(x, y, **style | dots)
    return key(repr(loss), **style)


def losses(losses: Loss | Iterable[Loss] | None = None, ax: Axes | None = None, *, y: float = 1.0) -> Axes:
    """Draw the loss l(y, f) against f.

    Parameters
    ----------
    losses : Loss or list of Loss, optional
        By default the hinge, the logistic loss and the squared hinge.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    y : float, default 1.0
        The target. At y = 1, a classifier's f is its margin.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from dualforms import losses, plot
    >>> ax = plot.losses([losses.Hinge(), losses.Logistic()])
    """
    chosen = _listed(losses)
    y = number(y, "y")
    ax = axes(ax)
    f = np.linspace(y - _REACH, y + _REACH, 601)
    keys = [_curve(ax, k, loss, f, loss.value(np.full(len(f), y), f)) for k, loss in enumerate(chosen)]
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    ax.set_ylim(top=min(ax.get_ylim()[1], _HIGHEST_LOSS))
    return finish(ax, "decision value f", f"loss {ELL}(y, f) at y = {y:g}", keys)


def conjugates(
    losses: Loss | Iterable[Loss] | None = None, ax: Axes | None = None, *, y: float = 1.0
) -> Axes:
    """Draw l*(y, u) against the slope u. A dot marks each end of the domain, beyond which it is infinite.

    Parameters
    ----------
    losses : Loss or list of Loss, optional
        By default the hinge, the logistic loss and the squared hinge.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    y : float, default 1.0
        The target. At y = 1, a classifier's f is its margin.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from dualforms import losses, plot
    >>> ax = plot.conjugates(losses.Huber(), y=0)
    """
    chosen = _listed(losses)
    y = number(y, "y")
    ax = axes(ax)
    keys = []
    for k, loss in enumerate(chosen):
        low, high = (float(end[0]) for end in loss.domain(np.array([y])))
        u = np.linspace(max(low, -_REACH), min(high, _REACH), 201)
        ends = [at for at, end in ((0, low), (len(u) - 1, high)) if u[at] == end]
        values = loss.conjugate(np.full(len(u), y), u)
        keys.append(_curve(ax, k, loss, u, values, marker="o", markevery=ends))
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    return finish(ax, "slope u (infinite beyond the dots)", f"conjugate {ELL}*(y, u) at y = {y:g}", keys)
