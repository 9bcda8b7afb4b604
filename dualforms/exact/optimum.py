"""Find the exact optimum, then check it. Only `checked` makes an ExactSolution."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import SolverError
from dualforms.exact import pivoting
from dualforms.exact.answer import ExactSolution
from dualforms.exact.polytope import Interval
from dualforms.exact.rational_dual import RationalDual, half_norms
from dualforms.exact.vector import Ratios
from dualforms.problem import Problem


def exact_optimum(problem: Problem, guess: Callable[[], Array]) -> ExactSolution:
    """The optimum in fractions. `guess` gives a first b, and is called only if the problem is rational."""
    dual = RationalDual.of(problem)
    x = pivoting.start(dual, np.nan_to_num(guess(), posinf=0, neginf=0))
    return checked(problem, dual, pivoting.optimum(dual, x))


def checked(problem: Problem, dual: RationalDual, x: Ratios) -> ExactSolution:
    """Check the KKT conditions for w = sum x_i phi(x_i). The dual is convex, so they prove x optimal."""
    g = dual.product(x)
    descent = dual.descent(x, g)
    rises, falls = dual.room(x)
    _require((dual.lower.side(x, 1) >= 0).all() and (dual.upper.side(x, -1) <= 0).all(), "the bounds")
    _require(all(x[members].sum() == total for members, total in dual.groups), "the equality")
    intervals = [_interval(descent, rises & members, falls & members) for members, _ in dual.groups]
    width, widths, w0_interval = _placement(problem, intervals)
    w0 = _middle(w0_interval)
    # The groups' offsets are w0 + half and w0 - half.
    half = width * int(problem.offsets.width.sign) if problem.offsets.width else Fraction(0)
    excess = (descent - w0 - Ratios.of(dual.sides) * half).reduced()
    # For the SVM this is y_i f_i >= 1 where alpha_i < C_i, and y_i f_i <= 1 where alpha_i > 0.
    _require((excess.signs[rises] <= 0).all() and (excess.signs[falls] >= 0).all(), "complementary slackness")
    # The dual value, with x'(K + ridge)x written by way of the excess, which is short where x is long.
    price = sum(total * w0 + abs(total) * half for _, total in dual.groups)
    value = (dual.target.dot(x) + excess.dot(x) + price) / 2
    return ExactSolution(
        problem,
        dual.lam * value,
        w0,
        w0_interval,
        dual.folded(x),
        g[: problem.n],
        _width=width,
        _widths=widths,
        _slacks=None if problem.loss.smooth else _slacks(problem, dual, excess),
        _half_norms=half_norms(dual.K) if problem.ball else None,
        _K=dual.K,
    )


def _interval(descent: Ratios, rises: Array, falls: Array) -> Interval:
    """A group's optimal offsets. At the end of nu's range, one end is open."""
    low = Fraction(descent.top[rises].max(), descent.bottom) if rises.any() else -math.inf
    high = Fraction(descent.top[falls].min(), descent.bottom) if falls.any() else math.inf
    return low, high


def _middle(interval: Interval) -> Fraction:
    ends = [end for end in interval if isinstance(end, Fraction)]
    return sum(ends, Fraction(0)) / len(ends)


def _placement(problem: Problem, intervals: list[Interval]) -> tuple[Fraction, Interval, Interval]:
    """An optimal width, which is never negative, then all of them, and the optimal w0 at that one."""
    zero = Fraction(0)
    if problem.offsets.width is None:
        return zero, (zero, zero), intervals[0] if intervals else (zero, zero)
    sign = int(problem.offsets.width.sign)
    above, below = intervals
    width = max(sign * (_middle(above) - _middle(below)) / 2, zero)
    ends = [sign * _less(above[k], below[1 - k]) / 2 for k in (0, 1)]
    least, most = (end if end > 0 else zero for end in sorted(ends))
    low, high = ([_less(above[k], sign * width), _less(below[k], -sign * width)] for k in (0, 1))
    return width, (least, most), (max(low), min(high))


def _less(first: Fraction | float, second: Fraction | float) -> Fraction | float:
    """first - second. Only an infinity is a float, and Python would round the other to one, or overflow."""
    if isinstance(first, float):
        return first
    return -second if isinstance(second, float) else first - second


def _slacks(problem: Problem, dual: RationalDual, excess: Ratios) -> Ratios:
    short = np.where(dual.sides * excess.signs >= 0, np.abs(excess.top), 0)
    return dual.folded(Ratios(short, excess.bottom)) * (dual.lam if problem.ball else 1)


def _require(holds: bool | np.bool_, condition: str) -> None:
    if not holds:
        raise SolverError(f"The exact answer breaks {condition}, so nothing is proved. Use the certificate.")
