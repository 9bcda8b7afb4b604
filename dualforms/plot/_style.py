"""What all plots share: colours, axes, and text that shows as typed."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dualforms._core.text import printable
from dualforms.errors import InputError

# From Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#8c8c8c"
CYCLE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
DASHES = ("-", "--", "-.", ":")
CLASSES = {-1: BLUE, 1: ORANGE}
DIVERGING = LinearSegmentedColormap.from_list("dualforms", [BLUE, "#ffffff", ORANGE])
ALPHA = "\N{GREEK SMALL LETTER ALPHA}"
RHO = "\N{GREEK SMALL LETTER RHO}"
ELL = "\N{SCRIPT SMALL L}"
SIZE = (6.8, 4.2)
# Values that span more than this factor get a logarithmic axis, or the small ones would look flat.
WIDE_RANGE = 30
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
T = TypeVar("T")


def text_colour() -> Any:
    """The colour of text, which follows the user's style."""
    return rcParams["text.color"]


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=SIZE, layout="compressed").add_subplot()
    if not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}. Pass one matplotlib Axes, or leave it out.")
    return ax


def require(value: Any, kind: type[T], name: str, remedy: str) -> T:
    if not isinstance(value, kind):
        raise InputError(f"{name} is a {type(value).__name__}. Pass {remedy}.")
    return value


def key(label: str, **style: Any) -> Line2D:
    """An entry for a legend, with nothing drawn."""
    return Line2D([], [], label=label, **{"linestyle": "none", "color": text_colour()} | style)


def finish(ax: Axes, x: str, y: str, keys: Sequence[Artist] = (), beside: bool = False) -> Axes:
    """Label the axes, and add a legend of `keys` and of all that was drawn with a label."""
    ax.set_xlabel(printable(x), **LITERAL)
    ax.set_ylabel(printable(y), **LITERAL)
    if handles := [*keys, *ax.get_legend_handles_labels()[0]]:
        place: Any = (
            {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
            if beside
            else {"loc": "best"}
        )
        # Labels are set afterwards, since matplotlib drops those that start with an underscore.
        legend = ax.legend(handles, ["label" for _ in handles], fontsize="small", **place)
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            text.set(text=printable(handle.get_label()), **LITERAL)
    return ax


def png(draw: Callable[[Axes], Any], dpi: int = 110) -> bytes:
    """A picture made without pyplot, so that no window opens and no figure lingers."""
    figure = Figure(figsize=SIZE, layout="compressed")
    buffer = io.BytesIO()
    draw(figure.add_subplot())
    figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()
