"""A widget that solves an SVM afresh whenever a control moves."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dualforms._core.description import Description, Notes
from dualforms._core.inputs import choice, number
from dualforms._core.rendering import html
from dualforms.errors import DualformsError, InputError
from dualforms.kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from dualforms.plot._fits import _points, boundary
from dualforms.plot._style import png
from dualforms.problem import Problem, svm
from dualforms.solving import solve_quietly

# Name -> the kernel at a given gamma.
KERNELS: dict[str, Callable[[float], Kernel]] = {
    "linear": lambda _: Linear(),
    "quadratic": partial(Polynomial, 2),
    "cubic": partial(Polynomial, 3),
    "RBF": RBF,
    "sigmoid": lambda gamma: Sigmoid(gamma, -1.0),
}
# No move of a slider may hold the notebook for longer.
SECONDS = 5.0
# Up to this many rows, a solve is quick enough to follow a slider while it is dragged.
_MOST_ROWS_LIVE = 500


def explorer(
    X: Any = None, y: Any = None, *, C: float = 1.0, kernel: str = "RBF", width: float | None = None
) -> Any:
    """Sliders for C, the kernel and its width, over an SVM's boundary and certificate. Needs ipywidgets.

    Parameters
    ----------
    X : array-like of shape (n, 2), optional
        The rows. With no data, two moons are drawn.
    y : array-like of shape (n,), optional
        Two distinct labels, of any type.
    C : float, default 1.0
        Where the slider for C starts.
    kernel : {"linear", "quadratic", "cubic", "RBF", "sigmoid"}, default "RBF"
        The kernel to start with.
    width : float, optional
        The width to start with, where gamma = 1 / (2 width^2). By default, the spread of the columns.

    Returns
    -------
    ipywidgets.VBox
        Its `controls` holds the sliders by name, and its `solution` is the one on show.

    Examples
    --------
    >>> from dualforms import plot
    >>> explorer = plot.explorer(kernel="linear")
    >>> explorer.controls["C"].value = 100
    >>> explorer.solution.problem.C
    100.0
    """
    try:
        import ipywidgets as widgets
    except ImportError:
        raise DualformsError(
            'The explorer needs ipywidgets. Run: pip install "dualforms[notebooks]"'
        ) from None
    choice(kernel, "kernel", KERNELS)
    base = svm(*(_moons() if X is None and y is None else (X, y)), C=C)
    if base.hard_margin:
        raise InputError("C is infinite, which no slider reaches. Pass a large number.")
    spread = float(_points(base, 2).std(axis=0).mean()) or 1.0
    width = spread if width is None else number(width, "width", above=0)
    controls = {
        "C": _log_slider(widgets, "C", base.C, decades=3),
        "kernel": widgets.SelectionSlider(options=list(KERNELS), value=kernel, description="kernel"),
        "width": _log_slider(widgets, "width", width, decades=1.5),
    }
    picture = widgets.Image(format="png", width=620)
    certificate = widgets.HTML()
    wrap = {"flex_flow": "row wrap", "align_items": "flex-start"}
    rows = [list(controls.values()), [picture, certificate]]
    box = widgets.VBox([widgets.HBox(row, layout=wrap) for row in rows])
    box.controls = controls

    def redraw(_: Any = None) -> None:
        chosen = {name: control.value for name, control in controls.items()}
        controls["width"].disabled = chosen["kernel"] == "linear"
        box.solution, picture.value, certificate.value = _outcome(base, **chosen)

    for control in controls.values():
        control.continuous_update = base.n <= _MOST_ROWS_LIVE
        control.observe(redraw, "value")
    redraw()
    return box


def _log_slider(widgets: Any, name: str, value: float, decades: float) -> Any:
    middle = math.log10(value)
    ends = {"min": middle - decades, "max": middle + decades, "step": decades / 30}
    return widgets.FloatLogSlider(value, description=name, readout_format=".3g", **ends)


def _outcome(base: Problem, C: float, kernel: str, width: float) -> tuple[Any, bytes, str]:
    """The solution, its picture and its certificate. A failure replaces all three, so none goes stale."""
    assert base.classes is not None
    labels = base.classes[(base.y > 0).astype(int)]
    try:
        problem = svm(base.X, labels, KERNELS[kernel](0.5 / width**2), C, feature_names=base.feature_names)
        solution = solve_quietly(problem, max_time=SECONDS)
        picture = png(partial(boundary, solution), dpi=100)
    except DualformsError as error:
        return (
            None,
            png(lambda ax: ax.set_axis_off()),
            html.render(Description("No answer", [Notes([error])])),
        )
    support = Notes([f"{len(solution.support):,} support vectors of {base.n:,} rows"])
    text = solution.certificate._repr_html_() + html.render(support)
    return solution, picture, f'<div style="line-height: 1.4">{text}</div>'


def _moons() -> tuple[Any, Any]:
    from sklearn.datasets import make_moons

    X, y = make_moons(100, noise=0.22, random_state=0)
    return X, np.where(y, 1, -1)
