"""The traced pieces of the SVM's path, over the input rows, as far as they can be certified."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from dualforms._core.resources import require
from dualforms._core.types import EPS, Array, Indices
from dualforms.gram import KernelGram
from dualforms.paths.tracing import Piece, Tracer
from dualforms.polish.process import certified, conclude
from dualforms.post.candidate import Candidate
from dualforms.post.solution import Attempt, Solution
from dualforms.problem import Problem
from dualforms.problem.dependence import exact_dependences
from dualforms.problem.feasible import feasible_copy

ROUTE = Attempt("exact path", "dual")
# Breakpoints closer than this, relatively, are one tie that rounding has split.
SAME_BREAKPOINT = 1e-10
# Interpolating leaves a multiplier at its cap this far below it, relatively.
AT_CAP = 16 * EPS
# Entries of K this close, relatively, may be one value rounded twice.
SAME_ENTRY = 8 * EPS
# The range of C that a Problem accepts.
LEAST_C = 1e-100
MOST_C = 1e100
# A last piece that cannot be proved to go on for ever is followed in steps of this factor.
STRIDE = 10


def judged(problem: Problem, alpha: Array, tol: float) -> Solution:
    """Multipliers read off the path, with their certificate."""
    alpha = np.where(alpha >= problem.costs * (1 - AT_CAP), problem.costs, alpha)
    candidate = Candidate(feasible_copy(problem, problem.y * alpha))
    return conclude(problem, candidate, ROUTE, tol, is_polished=True)


def certified_pieces(problem: Problem, goal: float, tol: float) -> tuple[list[Piece], float]:
    """The pieces, and the C that they reach. Optimality is linear along each, so its ends suffice."""
    kept: list[Piece] = []
    reach = 0.0
    for piece in _pieces(problem):
        require(24.0 * problem.n * len(kept), f"A path of over {len(kept):,} pieces", "Pass a lower C_max")
        stop = min(piece.stop, goal)
        if stop <= piece.start * (1 + SAME_BREAKPOINT) and stop < goal:
            continue
        if _certified_at(problem, piece, stop, tol) is None:
            if piece.stop < math.inf:
                break
            stop = min(_reach_of_last(problem, piece, goal, tol), goal)
            if stop == piece.start:
                break
        if not kept or (piece.side != kept[-1].side).any():
            kept.append(piece)
        reach = stop
        if reach == goal:
            break
    return kept, reach


def _certified_at(problem: Problem, piece: Piece, C: float, tol: float) -> Solution | None:
    if not LEAST_C <= C <= MOST_C:
        return None
    solution = judged(problem.variant(C=C), piece.b + (C - piece.start) * piece.d, tol)
    return solution if certified(solution) else None


def _reach_of_last(problem: Problem, piece: Piece, goal: float, tol: float) -> float:
    """How far a piece with no end holds: for ever if its direction is certified, else as far as it passes."""
    C = min(2 * piece.start or 1.0, goal)
    if (solution := _certified_at(problem, piece, C, tol)) is None:
        return piece.start
    if _direction_holds(problem, piece, solution, tol):
        return math.inf
    while goal > C and _certified_at(problem, piece, STRIDE * C, tol) is not None:
        C *= STRIDE
    return C


def _direction_holds(problem: Problem, piece: Piece, solution: Solution, tol: float) -> bool:
    """Whether this solution's model stays optimal as C grows without end, and alpha moves at the rates d.

    If the rates leave w exactly as it is, the primal grows at the rate of the total loss, and the dual at
    that of sum d. The gap stays within tol if the two agree. With no rates, that is the hard margin.
    """
    d = piece.d
    s = problem.sample_weight
    if not d.any():
        return certified(judged(problem.variant(C=math.inf), piece.b, tol))
    loss = float(s @ problem.loss.value(problem.y, solution.certificate.rows.f))
    if d.min() < -tol * d.max() or not abs(loss - d.sum()) <= tol * loss:
        return False
    rows = np.flatnonzero(d)
    rows = rows[np.argsort(d[rows] >= s[rows], kind="stable")]  # rows off their caps take up the correction
    found = exact_dependences(problem, problem.y * d, rows)
    return any((np.abs(problem.y * exact - d) <= tol * s).all() for exact in found)


def _pieces(problem: Problem) -> Iterator[Piece]:
    """The pieces in terms of alpha, one entry for each input row. `side` is 0 at zero, 1 free, 2 at the cap.

    Repeated rows are traced as one, and share its multiplier in proportion to their weights.
    """
    gram = problem.gram
    used = np.flatnonzero(problem.sample_weight)
    require(32.0 * len(used) ** 2, f"The exact path of {len(used):,} rows", "Use path() on a grid")
    if isinstance(gram, KernelGram):
        gram.matrix  # noqa: B018  (stored now, since every breakpoint's certificate reads it)
    K = gram.block(used, used)
    y = problem.y[used]
    s = problem.sample_weight[used]
    first, group = _same_points(K, y)
    weights = np.bincount(group, s)

    def spread(values: Array) -> Array:
        whole = np.zeros(problem.n, values.dtype)
        whole[used] = values
        return whole

    share = y * s / weights[group]
    for piece in Tracer(K[np.ix_(first, first)], y[first], weights, problem.offset).pieces():
        b, d = (spread(share * x[group] + 0.0) for x in (piece.b, piece.d))  # + 0.0 turns -0.0 into 0.0
        yield piece._replace(b=b, d=d, side=spread((1 + y * piece.side[group]).astype(np.int8)))


def _same_points(K: Array, y: Array) -> tuple[Indices, Indices]:
    """One row from each group that shares a label and a point in feature space, and each row's group.

    This reads K and not X, since an even kernel sends x and -x to one point.
    """
    size = np.diagonal(K)
    noise = SAME_ENTRY * size
    same = (np.abs(K - size) <= noise) & (np.abs(size[:, None] - size) <= noise) & (y[:, None] == y)
    twin = same.argmax(axis=1)
    whole_row_agrees = (np.abs(K - K[twin]) <= np.sqrt(np.outer(noise, noise))).all(axis=1)
    first, group = np.unique(np.where(whole_row_agrees, twin, np.arange(len(y))), return_inverse=True)
    return first, group
