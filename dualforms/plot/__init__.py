"""Plots, in matplotlib. Each draws on `ax`, or on a new figure, and returns the axes."""

from dualforms.plot._conditions import conjugates, kkt, losses
from dualforms.plot._explorer import explorer
from dualforms.plot._fits import boundary, data, fit, probability
from dualforms.plot._hulls import hulls
from dualforms.plot._matrices import gram, spectrum
from dualforms.plot._paths import leave_one_out, path, support
from dualforms.plot._progress import convergence, gaps
from dualforms.plot._sensitivity import sensitivity

__all__ = [
    "boundary",
    "conjugates",
    "convergence",
    "data",
    "explorer",
    "fit",
    "gaps",
    "gram",
    "hulls",
    "kkt",
    "leave_one_out",
    "losses",
    "path",
    "probability",
    "sensitivity",
    "spectrum",
    "support",
]
