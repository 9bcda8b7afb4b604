"""What a lecturer adds to the optimum's picture: someone's own answer, and labels on the rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from dualforms._core import inputs
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.plot._style import ALPHA, LITERAL, RED, RHO, key
from dualforms.post.certify import TOL
from dualforms.problem import Problem
from dualforms.verifying.answer import Answer
from dualforms.verifying.judging import gram_for, judged
from dualforms.verifying.marking.faults import without_offset

PARTS = ("alpha", "w", "w0", "coef", "rho", "radius")
LABELS = ("rows", "alpha")
# More labels than this hide the picture.
_MOST_LABELS = 100
# Beyond this share of the axes a label turns inward, so as not to leave them.
_NEAR_EDGE = 0.8
# A multiplier is written as a fraction if one with such a denominator equals it to this.
_DENOMINATOR = 100
_SAME = 1e-9
# Under a smooth loss no multiplier is zero. Those below this share of the largest go unlabelled.
_NEGLIGIBLE = 1e-6


def read_answer(problem: Problem, answer: Any) -> Answer:
    if not isinstance(answer, Mapping):
        raise InputError(
            f"answer is a {type(answer).__name__}. Pass a dict such as {{'w': [1, -1], 'w0': 0}}."
        )
    if unknown := [name for name in answer if name not in PARTS]:
        raise InputError(f"answer has the key {unknown[0]!r}. Pass some of {', '.join(PARTS)}.")
    found = Answer.read(problem, **answer)
    if names := found.unusable():
        raise InputError(f"{names[0]} is not finite, so it cannot be drawn. Pass finite numbers.")
    if not (found.primal or problem.penalty.kernelised):
        raise InputError("With this penalty, alpha is no expansion of f. Pass w.")
    return found


def read_labels(problem: Problem, labels: Any) -> Collection[str]:
    if isinstance(labels, bool | np.bool_):
        labels = LABELS if labels else ()
    names = labels if isinstance(labels, list | tuple | set) else [labels]
    chosen = [inputs.choice(name, "labels", LABELS) for name in names]
    if chosen and problem.n > _MOST_LABELS:
        raise InputError(
            f"X has {problem.n:,} rows, and up to {_MOST_LABELS} can be labelled. Leave labels out."
        )
    return chosen


def draw_answer(
    ax: Axes, problem: Problem, answer: Answer, a: Array, b: Array, margins: bool
) -> list[Line2D]:
    """Its boundary over the grid (a, b), with its margins if the loss has them. Returns their legend."""
    rows = judged(problem, gram_for(problem, answer), answer, TOL, thorough=False).rows
    offset = float(np.median(rows.f - without_offset(problem, answer, problem.X)[0]))
    if not problem.offset:  # the certificate leaves out a w0 that the problem has no place for
        offset = answer.w0 or 0.0
    points = np.column_stack([a.ravel(), b.ravel()])
    f = np.concatenate([without_offset(problem, answer, line)[0] for line in np.split(points, len(a))])
    f = f.reshape(a.shape) + offset
    words = "given boundary"
    if problem.offset and answer.w0 is None and answer.radius is None:
        words += f", at its best {'radius' if problem.ball else RHO if problem.loss.novelty else 'w₀'}"
    keys = _contour(ax, (a, b, f), [0.0], words, "-.", 1.6) or [key("given boundary: none in view")]
    if margins and (level := getattr(rows.loss, "rho", 1.0)):
        keys += _contour(ax, (a, b, f), [-level, level], "given margins", ":", 1.3)
    return keys


def _contour(
    ax: Axes, grid: tuple[Array, ...], levels: list[float], label: str, dashes: str, width: float
) -> list[Line2D]:
    if not (crossed := [level for level in levels if grid[2].min() < level < grid[2].max()]):
        return []
    ax.contour(*grid, crossed, colors=[RED], linestyles=dashes, linewidths=width).set_gid(label)
    return [key(label, color=RED, linestyle=dashes, linewidth=width)]


def draw_labels(ax: Axes, X: Array, labels: Collection[str], best: Array | None, given: Array | None) -> None:
    """Rows at one point share a label, which has a line for each."""
    if not labels:
        return
    lines: dict[tuple[float, float], list[str]] = {}
    for i, (x, y) in enumerate(X.tolist()):
        parts = [str(i)] if "rows" in labels else []
        if "alpha" in labels and best is not None:
            own = best[i] if abs(best[i]) > _NEGLIGIBLE * np.abs(best).max() else 0.0
            other = "" if given is None or _short(given[i]) == _short(own) else f"\ngiven {_short(given[i])}"
            parts += [f"{ALPHA} = {_short(own)}{other}"] if own or other else []
        if parts:
            lines.setdefault((x, y), []).append(": ".join(parts))
    for (x, y), texts in lines.items():
        across, up = (ax.transData + ax.transAxes.inverted()).transform((x, y))
        side, shift = (
            ("right", 6)
            if across > _NEAR_EDGE
            else ("left", -6)
            if across < 1 - _NEAR_EDGE
            else ("center", 0)
        )
        rise = 1 if up < _NEAR_EDGE else -1
        ax.annotate(
            "\n".join(texts),
            (x, y),
            (shift, 6 * rise),
            textcoords="offset points",
            ha=side,
            va="bottom" if rise > 0 else "top",
            fontsize="small",
            zorder=5,
            bbox={"facecolor": ax.get_facecolor(), "alpha": 0.75, "linewidth": 0, "pad": 1},
            **LITERAL,
        )


def _short(x: float) -> str:
    decimal = f"{x:z.3g}"
    ratio = Fraction(x).limit_denominator(_DENOMINATOR)
    is_fraction = abs(ratio - x) <= _SAME * abs(x) < abs(float(decimal) - x)
    return str(ratio) if is_fraction else decimal
