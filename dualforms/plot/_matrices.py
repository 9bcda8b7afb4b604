"""The Gram matrix and its spectrum, before and after projection."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dualforms.gram import Gram
from dualforms.plot._style import BLUE, DIVERGING, GREY, RED, axes, finish, require
from dualforms.problem import Problem

# The spectrum's axis is logarithmic for this many decades below the largest eigenvalue, and then linear.
_DECADES = 4


def _gram_of(source: Problem | Gram) -> Gram:
    given = source.raw_gram if isinstance(source, Problem) else source
    return require(given, Gram, "problem", "a Problem, or its gram or raw_gram")  # type: ignore[type-abstract]


def gram(problem: Problem | Gram, ax: Axes | None = None, *, projected: bool = False) -> Axes:
    """Draw the Gram matrix as an image.

    Parameters
    ----------
    problem : Problem or Gram
        Whose matrix to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    projected : bool, default False
        Whether to draw the PSD matrix that is solved in place of the raw one. The two share a colour scale.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import plot
    >>> problem = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [0, 0, 1, 1], C=10)
    >>> ax = plot.gram(problem)
    """
    raw = _gram_of(problem)
    shown = raw.projection() if projected else raw
    ax = axes(ax)
    size = max(np.abs(g.matrix).max() for g in (raw, raw.projection())) or 1.0
    image = ax.imshow(shown.matrix, cmap=DIVERGING, vmin=-size, vmax=size)
    label = "K"
    if shown.was_projected:
        label += " after projection"
    elif not raw.psd:
        label += " before projection"
    ax.figure.colorbar(image, ax=ax, label=label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    return finish(ax, "row j", "row i")


def spectrum(problem: Problem | Gram, ax: Axes | None = None) -> Axes:
    """Draw the Gram matrix's eigenvalues, largest first, and where projection moves the negative ones.

    Parameters
    ----------
    problem : Problem or Gram
        Whose matrix to decompose.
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
    >>> ax = plot.spectrum(problem)
    """
    record = _gram_of(problem).record
    ax = axes(ax)
    values = record.eigenvalues[::-1]
    k = np.arange(1, len(values) + 1)
    linear = 10 ** np.floor(np.log10(np.abs(values).max() or 1.0) - _DECADES)
    ax.axhline(0, color=GREY, linewidth=0.6)
    if record.projected:
        ax.plot(k, values, "x", color=RED, markersize=5, label=f"before projection (least {values[-1]:.3g})")
    label = f"{'after projection' if record.projected else 'PSD to rounding'} (rank {record.rank:,})"
    ax.plot(k, values.clip(0) if record.projected else values, ".-", color=BLUE, linewidth=0.8, label=label)
    ax.set_yscale("symlog", linthresh=linear)
    ax.autoscale_view()
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, "position, largest first", "eigenvalue (linear near zero)")
