"""How far a model's f is from the nearest optimum, for the verdict study."""

import numpy as np
from scipy.optimize import linprog

# A model is wrong if some f_i is off by more than this share of the true f's robust spread.
WRONG = 0.01
# Rounding may move f_i by this share of the terms that are summed for it.
ROUNDING = 64 * np.finfo(float).eps


def robust_spread(truth, rounding):
    """The median distance of f from its median, over the rows where that is more than rounding.

    Leaving the others out keeps it from being zero just because most rows lie on one margin.
    """
    distances = np.abs(truth.deviations)
    apart = distances[distances > rounding]
    return float(np.median(apart)) if len(apart) else 0.0


def allowance(case, truth):
    """For each row, how far f may be off: WRONG of the robust spread, plus rounding."""
    target = 1.0 if case.classifier or case.loss == "Poisson" else np.median(np.abs(case.y))
    rounding = ROUNDING * (np.abs(truth.basis) @ np.abs(truth.coefficients) + abs(truth.w0) + target)
    spread = robust_spread(truth, rounding)
    if spread == 0 and case.kernel != "RBF" and case.penalty == "l2":
        # w = Phi'b is then what is left of a sum that cancels.
        Phi = np.abs(truth.basis - case.offset * np.median(truth.basis, axis=0))
        rounding = rounding + ROUNDING * Phi @ (Phi.T @ np.abs(truth.b))
    return WRONG * spread + rounding + np.finfo(float).tiny


def distance(case, truth, f):
    """The largest error of f in units of `allowance`, to the nearest optimum. Over 1 is wrong."""
    if not np.isfinite(f).all():
        return np.inf
    allowed = allowance(case, truth)
    errors = f - truth.f
    plain = float(np.max(np.abs(errors) / allowed))
    return plain if plain <= 1 else min(plain, _nearest(case, truth, errors, allowed))


def _nearest(case, truth, errors, allowed):
    """A linear program over the optimal face: the moves of w and w0 that keep every KKT condition."""
    movable = truth.w_room[:, 0] < truth.w_room[:, 1]
    columns = truth.basis[:, movable]
    room = truth.w_room[movable]
    if case.offset:
        columns = np.column_stack([columns - np.median(columns, axis=0), np.ones(len(errors))])
        room = np.vstack([room, [-np.inf, np.inf]])
    if not columns.size:
        return np.inf
    moves = columns / allowed[:, None]
    sizes = np.abs(moves).max(axis=0)
    sizes[sizes == 0] = 1
    moves /= sizes
    one = np.ones((len(errors), 1))
    rows = np.block([[moves, -one], [-moves, -one], [moves, 0 * one], [-moves, 0 * one]])
    low, high = truth.f_room.T
    limits = np.concatenate([errors, -errors, np.maximum(high, 0), np.maximum(-low, 0)]) / np.tile(allowed, 4)
    finite = np.isfinite(limits)
    cost = np.append(np.zeros(len(sizes)), 1)
    found = linprog(cost, rows[finite], limits[finite], bounds=[*(room * sizes[:, None]), (0, None)])
    return found.fun if found.success else np.inf
