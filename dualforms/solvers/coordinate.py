"""A rough answer over explicit features, for the price of a few passes. It shows which rows matter."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.types import Array, Matrix
from dualforms.gram import FeatureGram
from dualforms.problem.box import BoxDual
from dualforms.solvers._coordinate_native import Features, sweep

# It ends after this many passes' worth of rows, or sweeps, or once the typical violation is this many units.
PASSES = 10
MOST_SWEEPS = 200
ROUGH = 1e-3
# A row leaves once its slack is this many typical violations.
SETTLED = 2.5
# The charge on sum b, as a share of the mean K_ii.
CHARGE = 0.05


def rough_answer(gram: FeatureGram, dual: BoxDual, stop: Callable[[], bool]) -> tuple[Array, float, float]:
    """A b within its bounds, its w0, and about how far the rows are from their KKT conditions."""
    rng = np.random.default_rng(0)
    Phi = _compressed(gram.Phi)
    scale = float(gram.diagonal.mean()) or 1.0
    charge = CHARGE * scale if dual.offset else 0.0
    curvature = np.maximum(gram.diagonal + charge, np.finfo(float).tiny)
    table = np.column_stack([np.zeros(gram.n), dual.lower, dual.upper, dual.target, curvature])
    w = np.zeros(gram.size)
    order = np.flatnonzero(dual.lower < dual.upper)
    excess = w0 = 0.0
    violation = math.inf
    left = PASSES * len(order)
    for _ in range(MOST_SWEEPS):
        left -= len(order)
        rng.shuffle(order)
        kept, gained, violation = sweep(
            Phi, table, order, w, w0 + charge * excess, charge, float(dual.epsilon), SETTLED * violation
        )
        order = order[:kept]
        excess += gained
        w0 += charge * excess
        if left < 0 or not violation > ROUGH * dual.unit or stop():
            break
    return table[:, 0].copy(), w0, violation


def _compressed(Phi: Matrix) -> Features:
    if is_sparse(Phi):
        return Features(Phi.indptr.astype(np.uint64), Phi.indices.astype(np.uint32), _read_only(Phi.data))
    starts = np.arange(len(Phi) + 1, dtype=np.uint64) * np.uint64(Phi.shape[1])
    return Features(starts, np.zeros(0, np.uint32), _read_only(Phi.ravel()))


def _read_only(values: Array) -> Array:
    """One compiled version then serves every caller."""
    view = values.view()
    view.flags.writeable = False
    return view
