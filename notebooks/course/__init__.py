"""What the notebooks share: the size of their pictures, and the marking of exercises."""

import matplotlib.pyplot as plt
import numpy as np

from course.checks import duality, kernels, practice, svm  # noqa: F401  (each registers its exercises)
from course.marking import marker

__all__ = ["BLUE", "GREEN", "GREY", "ORANGE", "RED", "agrees", "marker", "panels", "without_legends"]

BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#8c8c8c"


def panels(columns=1, rows=1, height=3.6, **options):
    """One matplotlib Axes, or a flat array of them."""
    size = (6.8 if columns == 1 else 11, height * rows)
    _, axes = plt.subplots(rows, columns, figsize=size, dpi=88, layout="constrained", **options)
    return axes if rows * columns == 1 else axes.ravel()


def without_legends(axes):
    """Panels drawn alike, with their legends removed to leave room for the pictures."""
    for ax in axes:
        ax.get_legend().remove()


def agrees(mine, truth, tol=1e-6):
    """Whether two numbers or arrays, of floats or fractions, have the same shape and values."""
    mine, truth = np.asarray(mine, dtype=float), np.asarray(truth, dtype=float)
    return mine.shape == truth.shape and bool(np.abs(mine - truth).max() <= tol * np.abs(truth).max())
