"""Whether an answer is the right one, as far as its digits go, and what is true of it if not."""

import numpy as np

import dualforms as dfm
from course.marking import judged

# Relative to the largest entry: what a formula in floats keeps, and what any of cvxpy's solvers does.
COMPUTED = 1e-5
SOLVED = 1e-3
# A relative gap at which an answer counts as optimal, if it is this near to the optimum that we found.
SMALL_GAP = 1e-6
NEARBY = 1e-2
# A number with more decimals was computed, not rounded.
MOST_DECIMALS = 8
# A list this short may be typed entry by entry. A longer one is rounded all alike.
MOST_TYPED = 6

TOO_ROUGH = "It is rounded too far to mark. Give more digits, or fractions."


def decimals(values):
    """The decimal places that each entry shows."""
    shown = np.full(np.shape(values), np.inf)
    for places in range(MOST_DECIMALS, -1, -1):
        fits = np.abs(values - np.round(values, places)) <= 1e-13 * np.maximum(1, np.abs(values))
        shown = np.where(fits, places, shown)
    return shown if shown.size <= MOST_TYPED else np.full(shown.shape, shown.max())


def fewest_decimals(size):
    """Two decimals, but two significant figures below 0.1, and no more than three from 10 up."""
    if not size:
        return 2
    power = int(np.floor(np.log10(size)))
    return 1 - power if power < 0 else max(2 - power, 0)


def rounding(mine, size):
    """How far each entry may be from what was rounded to it. Where two decimals are due, 0.2 means 0.20."""
    return 0.5 * 10.0 ** -np.maximum(decimals(mine), fewest_decimals(size))


def close(mine, truth, tol=COMPUTED):
    """Whether the truth, to a relative `tol`, rounds to `mine`."""
    mine = np.asarray(mine, dtype=float)
    truth = np.asarray(truth, dtype=float)
    size = np.abs(truth).max()
    return bool((np.abs(mine - truth) <= rounding(mine, size) + tol * size).all())


def too_rough(mine, truth):
    """Whether the truth rounds to `mine`, at some decimal place that is too coarse to tell."""
    truth = np.asarray(truth, dtype=float)
    places = decimals(mine).max()
    return bool(np.any(mine) and places > 0 and (np.abs(mine - truth) <= 0.5 * 10.0**-places).all())


def equal(mine, truth, *hints, tol=COMPUTED):
    """The mark for an answer that has one right value."""
    return judged(close(mine, truth, tol), (too_rough(mine, truth), TOO_ROUGH), *hints)


def parallel(mine, truth):
    """Whether `mine` is a positive multiple of the truth."""
    truth = np.asarray(truth, dtype=float)
    scale = mine @ truth / (truth @ truth)
    return scale > 0 and bool(np.abs(mine - scale * truth).max() <= SOLVED * np.abs(mine).max())


def line(problem, w, w0, *hints, tol=COMPUTED):
    """The mark for (w, w0), in a problem where both are unique."""
    best = dfm.solve(problem)
    right_w = close(w, best.w, tol)
    mine = np.append(w, w0)
    truth = np.append(best.w, best.w0)
    margins = problem.y * (problem.X @ w + w0)
    return judged(
        right_w and close(w0, best.w0, tol),
        (too_rough(mine, truth), TOO_ROUGH),
        *hints,
        (right_w, "w is right, and w0 is not."),
        (parallel(mine, truth), "That is the right line at the wrong scale."),
        (problem.hard_margin and margins.min() < 1 - SOLVED, "Some row has y f < 1."),
        (problem.hard_margin and margins.min() > 1 + SOLVED, "No row has y f = 1, so w can be shorter."),
    )


def faults(alpha, size, low=-np.inf, high=np.inf, signs=None, total=0):
    """Hints for the constraints that multipliers break by more than their rounding."""
    slack = rounding(alpha, size) + COMPUTED * size
    unbalanced = signs is not None and abs(np.sum(signs * alpha) - total) > slack.sum()
    return [
        ((alpha < low - slack).any(), "A multiplier is below its lower bound."),
        ((alpha > high + slack).any(), "A multiplier is above its upper bound."),
        (unbalanced, "The multipliers break the dual's equality."),
    ]


def multipliers(problem, alpha, *hints, low=-np.inf, high=np.inf, tol=COMPUTED):
    """The mark for alpha. From a solver, a small gap passes too, since the dual may be nearly flat."""
    best = dfm.solve(problem)
    right = close(alpha, best.alpha, tol)
    if not right and tol >= SOLVED and close(alpha, best.alpha, NEARBY):
        certificate = dfm.verify(problem, alpha=alpha, w=best.w, w0=best.w0, tol=SMALL_GAP)
        right = certificate.verdict == "optimal"
    signs = problem.signs if problem.offset else None
    broken = faults(alpha, np.abs(best.alpha).max(), low, high, signs)
    return judged(right, (too_rough(alpha, best.alpha), TOO_ROUGH), *hints, *broken)


def features(Phi, K, *hints):
    """The mark for a feature map, which is right if its inner products are K."""
    lengths = np.sqrt(np.diag(K))
    doubt = rounding(Phi, np.abs(Phi).max())
    moved = np.abs(Phi) @ doubt.T
    # Twice SOLVED admits a square root that was typed to two decimals, and then multiplied by the data.
    allowed = moved + moved.T + doubt @ doubt.T + 2 * SOLVED * np.outer(lengths, lengths)

    def gives(gram):
        return bool((np.abs(gram - K) <= allowed).all())

    constant = np.ptp(Phi, axis=0) == 0
    rest = Phi[:, ~constant]
    excess = Phi @ Phi.T - K
    return judged(
        gives(Phi @ Phi.T),
        (
            gives(rest @ rest.T) or np.ptp(excess) <= COMPUTED * excess.min(),
            "Every inner product is too large by one constant.",
        ),
        (Phi.shape == K.shape and gives(Phi.T @ Phi), "Put each point's features in a row, not a column."),
        *hints,
        (True, "The inner products of these rows are not the kernel's values."),
    )
