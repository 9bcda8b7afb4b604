"""What counts as small. Each residual is set against the terms that it is made of, so that units cancel.

There are two yardsticks. `optimal` needs the strict one, which stays close to each entry's own terms.
A rejection needs the lenient one, which looks at whole vectors as solvers do.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dualforms._core.types import Array, Matrix
from dualforms.convex.optimality.graph import Affine, Graph

# The relative error that an ordinary solver may leave.
LOOSE = 1e-3


@dataclass(frozen=True)
class Yardstick:
    """How much each neighbouring quantity adds to an entry's own size."""

    value_peers: float  #: the largest entry of the same variable
    value_others: float  #: the largest entry of any variable, or the data's unit for a variable near zero
    force_peers: float  #: the largest gradient term in the same variable
    force_others: float  #: the largest gradient term in any variable
    bend: float  #: terms that cancel inside an atom, as in the residual of an exact fit
    objective: float  #: the objective's change over the variables' sizes


STRICT = Yardstick(1e-2, 0.0, 1e-6, 0.0, 1e-3, 1e-3)
LENIENT = Yardstick(1.0, 1e-2, 1e-1, 1e-2, 1.0, 1e-2)


def rss(A: Matrix, sizes: Array) -> Array:
    """The root sum of squares of the terms in each entry of A @ sizes."""
    return np.asarray(np.sqrt(A.power(2) @ np.square(sizes)))


def magnitude(expr: Affine, sizes: Array) -> Array:
    return np.asarray(np.abs(np.where(np.isfinite(expr.value), expr.value, 0)) + rss(expr.jacobian, sizes))


def ratio(error: Array | float, scale: Array | float) -> Array:
    return np.where(error == 0, 0.0, np.abs(error) / scale)


def peak(graph: Graph, values: Array) -> Array:
    """For each entry of the variables, the largest magnitude within its variable."""
    peaks = np.zeros(graph.n)
    for slot in graph.slots.values():
        peaks[slot] = np.abs(values[slot]).max(initial=0)
    return peaks


def units(graph: Graph, rows: Affine, equality: Array) -> Array:
    """The size at which each variable starts to matter beside the data: the scale of one left at zero."""
    firm = [_reach(graph, node.argument, True) for node in graph.nodes] + [_reach(graph, rows, equality)]
    unit = np.min(firm, axis=0)
    # A bound may lie arbitrarily far away, so it can only lower the unit.
    return np.asarray(np.minimum(np.where(np.isfinite(unit), unit, 1), _reach(graph, rows, ~equality)))


def _reach(graph: Graph, expr: Affine, chosen: Array | bool) -> Array:
    constant = np.abs(expr.value - expr.jacobian @ graph.z)
    real = chosen & np.isfinite(constant) & (constant > 1e-12 * magnitude(expr, graph.z))
    A = abs(expr.jacobian[np.flatnonzero(real)])
    data, slope = A.T @ constant[real], A.power(2).sum(axis=0)
    reach = np.full(graph.n, np.inf)
    for slot in graph.slots.values():
        if slope[slot].any():
            reach[slot] = data[slot].sum() / slope[slot].sum()
    return reach


def variable_sizes(graph: Graph, unit: Array, yardstick: Yardstick) -> Array:
    peaks = peak(graph, graph.z)
    near_zero = unit * (peaks <= LOOSE * unit) / LENIENT.value_others
    others = np.maximum(peaks.max(initial=0), near_zero)
    return np.asarray(
        np.abs(graph.z[: graph.n]) + yardstick.value_peers * peaks + yardstick.value_others * others
    )
