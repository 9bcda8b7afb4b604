"""The terms of an objective in many-digit arithmetic, for the verdict study's oracle.

A term is a convex function of one number z: a row's weighted loss of f, or |w_j|. Each gives its `value`,
its `multiplier` b (minus its slope), its `curvature`, its share of the `dual` at b, and the interval of z
that b `suits`. python-flint's balls serve as long floats.
"""

import math

from flint import arb

ZERO = arb(0)
ONE = arb(1)
INFINITY = arb(math.inf)
# Newton's method sees each kink rounded off over this width. `value` and `dual` are those of the true kink.
KINK_WIDTH = arb(2) ** -256
# A multiplier below this share of its cost is left by that rounding off, and stands for zero.
NO_MULTIPLIER = arb(2) ** -220
# This near its bound, a multiplier is at it: ten rows and tau = 0.9 are a tie but for the last bit of 0.9.
TIE = 1e-14


class Piecewise:
    """cost * the greatest t (target - z) - epsilon |t| - softness t^2 / 2 over lower <= t <= upper."""

    def __init__(self, cost, target, lower, upper, epsilon=0, softness=0):
        self.cost = cost
        self.target = arb(target)
        self.lower = arb(lower)
        self.upper = arb(upper)
        self.epsilon = arb(epsilon)
        self.softness = arb(softness)
        self.width = self.softness if softness else KINK_WIDTH
        ends = [(self.lower, -self.epsilon), (self.upper, self.epsilon)]
        self.knots = [self.target - tube - self.width * end for end, tube in ends if end.is_finite()]
        if epsilon:
            self.knots += [self.target - self.epsilon, self.target + self.epsilon]

    def _excess(self, z):
        r = self.target - z
        if r > self.epsilon:
            return r - self.epsilon
        return r + self.epsilon if r < -self.epsilon else ZERO

    def _clipped(self, t):
        if t > self.upper:
            return self.upper
        return self.lower if t < self.lower else t

    def value(self, z):
        r = self._excess(z)
        if self.softness > 0:
            t = self._clipped(r / self.softness)
            return self.cost * t * (r - self.softness * t / 2)
        end = self.upper if r > 0 else self.lower
        # A hard margin that is missed costs nothing here; the oracle refuses it as infeasible.
        return self.cost * end * r if end.is_finite() else ZERO

    def multiplier(self, z):
        return self.cost * self._clipped(self._excess(z) / self.width)

    def curvature(self, z):
        if abs(self.target - z) < self.epsilon:
            return ZERO
        t = self._excess(z) / self.width
        return ZERO if t < self.lower or t > self.upper else self.cost / self.width

    def dual(self, b):
        return self.target * b - self.epsilon * abs(b) - self.softness * b * b / (2 * self.cost)

    def suits(self, b, z):
        t = b / self.cost
        if abs(t) < NO_MULTIPLIER:
            t = ZERO
        centre = self.target - self.softness * t
        low = centre + self.epsilon if t < 0 else centre - self.epsilon
        high = centre - self.epsilon if t > 0 else centre + self.epsilon
        return -INFINITY if _at(t, self.upper) else low, INFINITY if _at(t, self.lower) else high

    def pinned(self, b):
        """The one z that suits a guessed multiplier, or None if it is at a bound or at zero."""
        low, high = self.suits(b, None)
        return low if b != 0 and low.is_finite() and high.is_finite() else None


def _at(t, end):
    return end.is_finite() and abs(t - end) <= TIE * abs(end)


class Smooth:
    """A strictly convex loss, so each multiplier suits one z."""

    knots = ()

    def __init__(self, cost, y):
        self.cost = cost
        self.y = arb(y)

    def suits(self, b, z):
        return z, z


class Logistic(Smooth):
    def value(self, z):
        return self.cost * (-self.y * z).exp().log1p()

    def multiplier(self, z):
        return self.cost * self.y / (1 + (self.y * z).exp())

    def curvature(self, z):
        return self.cost / (2 + 2 * z.cosh())

    def dual(self, b):
        p = self.y * b / self.cost
        return -self.cost * (_x_log_x(p) + _x_log_x(1 - p))


class Exponential(Smooth):
    def value(self, z):
        return self.cost * (-self.y * z).exp()

    def multiplier(self, z):
        return self.y * self.value(z)

    def curvature(self, z):
        return self.value(z)

    def dual(self, b):
        p = self.y * b / self.cost
        return self.cost * (p - _x_log_x(p))


class Poisson(Smooth):
    def value(self, z):
        return self.cost * (z.exp() - self.y * z - self.y + _x_log_x(self.y))

    def multiplier(self, z):
        return self.cost * (self.y - z.exp())

    def curvature(self, z):
        return self.cost * z.exp()

    def dual(self, b):
        mean = self.y - b / self.cost
        return self.cost * (mean - _x_log_x(mean) - self.y + _x_log_x(self.y))


def _x_log_x(x):
    return x * x.log() if x > 0 else ZERO


def absolute_value(rate):
    """rate |z|, the l1 penalty of one weight."""
    return Piecewise(rate, 0, -1, 1)


def loss_term(case, y, cost):
    """The case's loss on one row."""
    smooth = {"Logistic": Logistic, "Exponential": Exponential, "Poisson": Poisson}
    if case.loss in smooth:
        return smooth[case.loss](cost, y)
    if case.classifier:
        bounded = case.loss == "Hinge" and not case.hard_margin
        lower, upper = sorted([0, y if bounded else y * math.inf])
        return Piecewise(cost, y, lower, upper, softness=0.5 if case.loss == "SquaredHinge" else 0)
    if case.loss == "Squared":
        return Piecewise(cost, y, -math.inf, math.inf, softness=1)
    (parameter,) = case.loss_arguments
    if case.loss == "Huber":
        return Piecewise(cost, y, -parameter, parameter, softness=1)
    if case.loss == "Quantile":
        return Piecewise(cost, y, arb(parameter) - 1, parameter)
    return Piecewise(cost, y, -1, 1, epsilon=parameter)
