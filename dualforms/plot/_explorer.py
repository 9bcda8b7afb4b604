"""A widget that solves a kernel machine afresh whenever a control moves."""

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
from dualforms.plot._fits import _has_boundary, _points, boundary, fit
from dualforms.plot._style import png
from dualforms.problem import Problem, nu_svm, nu_svr, one_class, svdd, svm, svr
from dualforms.solving import solve_quietly

# Name -> the kernel at a given gamma.
KERNELS: dict[str, Callable[[float], Kernel]] = {
    "linear": lambda _: Linear(),
    "quadratic": partial(Polynomial, 2),
    "cubic": partial(Polynomial, 3),
    "RBF": RBF,
    "sigmoid": lambda gamma: Sigmoid(gamma, -1.0),
}
# Method -> what states it, and the parameters that have sliders.
METHODS: dict[str, tuple[Callable[..., Problem], tuple[str, ...]]] = {
    "svm": (svm, ("C",)),
    "nu_svm": (nu_svm, ("nu",)),
    "svr": (svr, ("C", "epsilon")),
    "nu_svr": (nu_svr, ("C", "nu")),
    "one_class": (one_class, ("nu",)),
    "svdd": (svdd, ("C",)),
}
_NU_STEP = 0.01
# SVDD's slider stops this factor above the least C, which a logarithm's rounding could pass.
_ABOVE_LEAST = 1.001
# No move of a slider may hold the notebook for longer.
SECONDS = 5.0
# Up to this many rows, a solve is quick enough to follow a slider while it is dragged.
_MOST_ROWS_LIVE = 500


def explorer(
    X: Any = None,
    y: Any = None,
    *,
    C: float = 1.0,
    kernel: str = "RBF",
    width: float | None = None,
    method: str = "svm",
    nu: float | None = None,
    epsilon: float | None = None,
) -> Any:
    """Sliders for C or nu, the kernel and its width, over a model and its certificate. Needs ipywidgets.

    Parameters
    ----------
    X : array-like of shape (n, 2), or (n, 1) for a regression, optional
        The rows. With no data, two moons or a noisy wave are drawn.
    y : array-like of shape (n,), optional
        Two distinct labels, of any type, or real targets. Novelty detection takes none.
    C : float, default 1.0
        Where the slider for C starts, if the method has one.
    kernel : {"linear", "quadratic", "cubic", "RBF", "sigmoid"}, default "RBF"
        The kernel to start with.
    width : float, optional
        The width to start with, where gamma = 1 / (2 width^2). By default, the spread of the columns.
    method : {"svm", "nu_svm", "svr", "nu_svr", "one_class", "svdd"}, default "svm"
        What is solved. Each of its parameters gets a slider.
    nu, epsilon : float, optional
        Where their sliders start. By default, at the method's own defaults.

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
    state, base = _stated(method, X, y, {"C": C, "nu": nu, "epsilon": epsilon})
    spread = float(_points(base, 2 if _has_boundary(base) else 1).std(axis=0).mean()) or 1.0
    width = spread if width is None else number(width, "width", above=0)
    controls = {
        **{name: _slider(widgets, name, base) for name in METHODS[method][1]},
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
        box.solution, picture.value, certificate.value = _outcome(state, **chosen)

    for control in controls.values():
        control.continuous_update = base.n <= _MOST_ROWS_LIVE
        control.observe(redraw, "value")
    redraw()
    return box


def _stated(
    method: str, X: Any, y: Any, settings: dict[str, float | None]
) -> tuple[Callable[..., Problem], Problem]:
    """What states the problem at any settings, and the problem at the first."""
    choice(method, "method", METHODS)
    build, parameters = METHODS[method]
    given = {name: value for name, value in settings.items() if value is not None}
    if "C" not in parameters and number(given.get("C", 1), "C") == 1:  # the default, so it was not asked for
        given.pop("C", None)
    if others := sorted(given.keys() - parameters):
        raise InputError(f"{method} has no {others[0]}. Pass {' or '.join(parameters)}, or another method.")
    labelled = build not in (one_class, svdd)
    if y is not None and not labelled:
        raise InputError(f"{method} takes no y. Leave it out.")
    if X is None and y is None:
        X, y = _wave() if build in (svr, nu_svr) else _moons()
    base = build(*((X, y) if labelled else (X,)), **given)
    if base.slackless:
        raise InputError("C is infinite, which no slider reaches. Pass a large number.")
    # From the problem's own copy, so that a later change to the user's arrays moves nothing.
    targets = base.y if base.classes is None else base.classes[(base.y > 0).astype(int)]
    rows = (base.X, targets) if labelled else (base.X,)
    return partial(build, *rows, feature_names=base.feature_names), base


def _slider(widgets: Any, name: str, base: Problem) -> Any:
    """It covers only what is feasible."""
    if name == "C":
        slider = _log_slider(widgets, name, base.C, decades=3)
        if base.ball:  # from C = 1 on, the ball is the least one
            slider.min = min(math.log10(_ABOVE_LEAST / base.n), math.log10(base.C))
            slider.max = math.log10(max(base.C, 1.0))
            slider.step = (slider.max - slider.min) / 60
        return slider
    if name == "epsilon":
        most = max(base.tube, float(np.ptp(base.y)) / 2)
        return widgets.FloatSlider(base.tube, min=0, max=most, step=most / 100, description=name)
    assert base.nu is not None
    most = 2 * float(min(np.mean(base.y > 0), np.mean(base.y < 0))) if base.loss.classifier else 1.0
    return widgets.FloatSlider(base.nu, min=min(_NU_STEP, base.nu), max=most, step=_NU_STEP, description=name)


def _log_slider(widgets: Any, name: str, value: float, decades: float) -> Any:
    middle = math.log10(value)
    ends = {"min": middle - decades, "max": middle + decades, "step": decades / 30}
    return widgets.FloatLogSlider(value, description=name, readout_format=".3g", **ends)


def _outcome(
    state: Callable[..., Problem], kernel: str, width: float, **settings: float
) -> tuple[Any, bytes, str]:
    """The solution, its picture and its certificate. A failure replaces all three, so none goes stale."""
    try:
        problem = state(KERNELS[kernel](0.5 / width**2), **settings)
        solution = solve_quietly(problem, max_time=SECONDS)
        picture = png(partial(boundary if _has_boundary(problem) else fit, solution), dpi=100)
    except DualformsError as error:
        return (
            None,
            png(lambda ax: ax.set_axis_off()),
            html.render(Description("No answer", [Notes([error])])),
        )
    support = Notes([f"{len(solution.support):,} support vectors of {problem.n:,} rows"])
    text = solution.certificate._repr_html_() + html.render(support)
    return solution, picture, f'<div style="line-height: 1.4">{text}</div>'


def _wave() -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 10, 60))
    return x[:, None], np.sin(x) + rng.normal(0, 0.2, len(x))


def _moons() -> tuple[Any, Any]:
    from sklearn.datasets import make_moons

    X, y = make_moons(100, noise=0.22, random_state=0)
    return X, np.where(y, 1, -1)
