"""The built-in losses in balls, one row at a time.

With t = b / cost, a row adds cost * `value` to the primal, and cost * `dual` to the dual, where
dual(y, t) is the least value(y, f) + t f over all f. It is finite for t within `limits`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from flint import arb, fmpq

from dualforms import losses
from dualforms._core.balls import ZERO, fraction

# The exponential of more than this bounds nothing that a float could hold, whatever the cost.
MOST_EXPONENT = 10**6

Limits = tuple[fmpq | None, fmpq | None]  # None is no limit


class BallLoss(NamedTuple):
    value: Callable[[arb, arb], arb]
    dual: Callable[[fmpq, fmpq], arb | fmpq]
    limits: Callable[[fmpq], Limits]


def ball_loss(loss: losses.Loss, slackless: bool) -> BallLoss | None:
    """None for a loss of the user's own. A subclass counts as that, since it may be any loss."""
    if type(loss) not in _BUILT_IN:
        return None
    soft = _BUILT_IN[type(loss)](loss)
    if not slackless:
        return soft
    return _hard_margin() if loss.classifier else _hard_tube(soft)


def _hard_margin() -> BallLoss:
    """Its value holds only where the margins are met, which the caller sees to."""
    return BallLoss(lambda y, f: ZERO, lambda y, t: y * t, _from_zero_towards_y)


def _hard_tube(soft: BallLoss) -> BallLoss:
    """A row that may be outside the tube costs infinitely much."""
    return BallLoss(
        lambda y, f: ZERO if soft.value(y, f) == 0 else arb.pos_inf(), soft.dual, lambda y: (None, None)
    )


def _hinge(_: losses.Hinge) -> BallLoss:
    return BallLoss(lambda y, f: (1 - y * f).max(ZERO), lambda y, t: y * t, _from_zero_to_y)


def _squared_hinge(_: losses.SquaredHinge) -> BallLoss:
    return BallLoss(
        lambda y, f: _square((1 - y * f).max(ZERO)),
        lambda y, t: y * t - t * t / 4,
        _from_zero_towards_y,
    )


def _logistic(_: losses.Logistic) -> BallLoss:
    return BallLoss(
        lambda y, f: (-y * f).max(ZERO) + (-abs(f)).exp().log1p(),
        lambda y, t: -_x_log_x(y * t) - _x_log_x(1 - y * t),
        _from_zero_to_y,
    )


def _exponential(_: losses.Exponential) -> BallLoss:
    return BallLoss(lambda y, f: _exp(-y * f), lambda y, t: y * t - _x_log_x(y * t), _from_zero_towards_y)


def _squared(_: losses.Squared) -> BallLoss:
    return BallLoss(lambda y, f: _square(y - f) / 2, _quadratic_dual, lambda y: (None, None))


def _epsilon_insensitive(loss: losses.EpsilonInsensitive) -> BallLoss:
    epsilon = fraction(loss.epsilon)
    return BallLoss(
        lambda y, f: (abs(y - f) - epsilon).max(ZERO),
        lambda y, t: y * t - epsilon * abs(t),
        lambda y: (fmpq(-1), fmpq(1)),
    )


def _squared_epsilon_insensitive(loss: losses.SquaredEpsilonInsensitive) -> BallLoss:
    epsilon = fraction(loss.epsilon)
    return BallLoss(
        lambda y, f: _square((abs(y - f) - epsilon).max(ZERO)),
        lambda y, t: y * t - epsilon * abs(t) - t * t / 4,
        lambda y: (None, None),
    )


def _huber(loss: losses.Huber) -> BallLoss:
    delta = fraction(loss.delta)

    def value(y: arb, f: arb) -> arb:
        slope = abs(y - f).min(arb(loss.delta))
        return slope * (abs(y - f) - slope / 2)

    return BallLoss(value, _quadratic_dual, lambda y: (-delta, delta))


def _quantile(loss: losses.Quantile) -> BallLoss:
    tau = fraction(loss.tau)
    return BallLoss(
        lambda y, f: ((y - f) * tau).max((y - f) * (tau - 1)),
        lambda y, t: y * t,
        lambda y: (tau - 1, tau),
    )


def _poisson(_: losses.Poisson) -> BallLoss:
    return BallLoss(
        lambda y, f: _exp(f) - y * f - y + _x_log_x(y),
        lambda y, t: _x_log_x(y) - _x_log_x(y - t) - t,
        lambda y: (None, y),
    )


_BUILT_IN: dict[type, Callable[[Any], BallLoss]] = {
    losses.Hinge: _hinge,
    losses.SquaredHinge: _squared_hinge,
    losses.Logistic: _logistic,
    losses.Exponential: _exponential,
    losses.Squared: _squared,
    losses.EpsilonInsensitive: _epsilon_insensitive,
    losses.SquaredEpsilonInsensitive: _squared_epsilon_insensitive,
    losses.Huber: _huber,
    losses.Quantile: _quantile,
    losses.Poisson: _poisson,
}


def _from_zero_to_y(y: fmpq) -> Limits:
    return (fmpq(0), y) if y > 0 else (y, fmpq(0))


def _from_zero_towards_y(y: fmpq) -> Limits:
    return (fmpq(0), None) if y > 0 else (None, fmpq(0))


def _quadratic_dual(y: fmpq, t: fmpq) -> fmpq:
    return y * t - t * t / 2


def _square(x: arb) -> arb:
    return x * x


def _x_log_x(x: fmpq | arb) -> arb:
    """Of an exact x >= 0."""
    return ZERO if x == 0 else arb(x) * arb(x).log()


def _exp(x: arb) -> arb:
    if x > MOST_EXPONENT:
        raise OverflowError
    return x.exp()
