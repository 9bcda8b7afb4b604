"""Newton's method in many digits, over explicit features or over a kernel expansion.

Kinks are rounded off so narrowly that, with an exact line search, this acts as an active-set method.
A point is a list: the weights or the expansion's coefficients, and then w0.
"""

from bisect import bisect_left

from flint import arb, arb_mat
from verdict_terms import ONE, ZERO, Piecewise, absolute_value

# Added to the Hessian, not to the objective, so that a flat direction gets a long step down its slope.
DAMPING = arb(2) ** -256
# Curvature below this is that of a row far out on an exponential tail.
FLAT = arb(2) ** -500
# On a smooth loss, the line search stops once the slope is this share of what it was.
SLOPE_LEFT = 0.01


def dot(u, v):
    return sum((a * b for a, b in zip(u, v, strict=True)), ZERO)


def times(matrix, vector):
    return [entry.mid() for entry in (matrix * arb_mat(len(vector), 1, vector)).entries()]


def solved(matrix, vector):
    return [x.mid() for x in matrix.solve(arb_mat(len(vector), 1, vector), algorithm="approx").entries()]


class OverFeatures:
    """f = Phi w + w0. The penalty's l1 part adds a term for each weight, after those of the rows."""

    bits = 1024

    def __init__(self, Phi, losses, offset, l1_ratio):
        d = len(Phi[0])
        self.l1 = arb(l1_ratio)
        self.l2 = ONE - self.l1
        self.offset = offset
        self.losses = losses
        self.rows = [[*row, ONE if offset else ZERO] for row in Phi]
        self.terms = list(losses)
        if l1_ratio:
            self.rows += [[arb(int(j == k)) for k in range(d + 1)] for j in range(d)]
            self.terms += [absolute_value(self.l1) for _ in range(d)]
        self.design = arb_mat(self.rows)
        self.transposed = arb_mat(Phi).transpose()

    def arguments(self, point):
        return times(self.design, point)

    def inner(self, u, v):
        """The inner product whose square is twice the penalty's l2 part."""
        return self.l2 * dot(u[:-1], v[:-1])

    def penalty(self, point):
        return self.l1 * sum(map(abs, point[:-1])) + self.inner(point, point) / 2

    def dual(self, b):
        """The dual objective, after scaling b into the l1 penalty's constraint."""
        v = times(self.transposed, b)
        if self.l2 > 0:
            beyond = [abs(x) - self.l1 for x in v if abs(x.mid()) > self.l1]
            losses = sum(term.dual(x) for term, x in zip(self.losses, b, strict=True))
            return losses - dot(beyond, beyond) / (2 * self.l2)
        excess = max(ONE, *map(abs, v))
        return sum(term.dual(x / excess) for term, x in zip(self.losses, b, strict=True))

    def direction(self, point, b, curvatures):
        size = len(point)
        curved = [i for i, h in enumerate(curvatures) if h > FLAT]
        hessian = arb_mat(size, size)
        if curved:
            weighted = arb_mat([[curvatures[i] * x for x in self.rows[i]] for i in curved])
            hessian = weighted.transpose() * arb_mat([self.rows[i] for i in curved])
        descent = times(self.design.transpose(), b)
        for j in range(size):
            penalised = self.l2 > 0 and j < size - 1
            hessian[j, j] += self.l2 if penalised else DAMPING
            if penalised:
                descent[j] -= self.l2 * point[j]
        return solved(hessian, descent)


class OverKernel:
    """f = K c + w0, with the l2 penalty."""

    bits = 640

    def __init__(self, K, losses, offset):
        self.rows = K
        self.K = arb_mat(K)
        self.offset = offset
        self.terms = self.losses = losses

    def arguments(self, point):
        return [g + point[-1] for g in times(self.K, point[:-1])]

    def inner(self, u, v):
        return dot(u[:-1], times(self.K, v[:-1]))

    def penalty(self, point):
        return self.inner(point, point) / 2

    def dual(self, b):
        return sum(term.dual(x) for term, x in zip(self.losses, b, strict=True)) - self.penalty([*b, ZERO])

    def direction(self, point, b, curvatures):
        """After the step, c_i = b_i - curvature_i (the change in f_i), and the c_i sum to zero."""
        step = [x - c for x, c in zip(b, point[:-1], strict=True)]
        curved = [i for i, h in enumerate(curvatures) if h > FLAT]
        wanted = [step[i] / curvatures[i] for i in curved]
        for i in curved:
            step[i] = ZERO
        moved = times(self.K, step)
        border = ONE if self.offset else ZERO
        system = arb_mat(
            [[*(self.rows[i][j] for j in curved), border] for i in curved]
            + [[*(border for _ in curved), -DAMPING]]
        )
        for k, i in enumerate(curved):
            system[k, k] += 1 / curvatures[i]
            wanted[k] -= moved[i]
        *changes, shift = solved(system, [*wanted, -border * (sum(point[:-1]) + sum(step))])
        for i, change in zip(curved, changes, strict=True):
            step[i] = change
        return [*(x.mid() for x in step), shift]

    def onto_kinks(self, point):
        """A guess moved so that all its free rows lie on their kinks, which saves a step for each."""
        if not isinstance(self.terms[0], Piecewise) or self.terms[0].softness > 0:
            return point
        b = []
        curvatures = []
        for term, c, f in zip(self.terms, point[:-1], self.arguments(point), strict=True):
            kink = term.pinned(c)
            curvatures.append(ZERO if kink is None else term.cost / term.width)
            b.append(c if kink is None else curvatures[-1] * (kink - f))
        if not any(h > 0 for h in curvatures):
            return point
        return moved_along(point, self.direction(point, b, curvatures), ONE)


def moved_along(point, direction, t):
    return [(x + t * d).mid() for x, d in zip(point, direction, strict=True)]


def newton_step(space, point, z, b):
    """The next point, given the terms' arguments z and multipliers b at this one."""
    curvatures = [term.curvature(x).mid() for term, x in zip(space.terms, z, strict=True)]
    direction = space.direction(point, b, curvatures)
    moves = zip(space.terms, z, space.arguments(direction), strict=True)
    moving = [(term, x, dx) for term, x, dx in moves if dx != 0]
    linear = space.inner(direction, point)
    quadratic = space.inner(direction, direction)

    def slope(t):
        value = linear + t * quadratic - sum(term.multiplier(x + t * dx) * dx for term, x, dx in moving)
        return value.mid() if value.is_finite() else 1 / FLAT  # an exponential overflows only uphill

    crossings = (((knot - x) / dx).mid() for term, x, dx in moving for knot in term.knots)
    knots = sorted(t for t in crossings if t > 0)
    k = bisect_left(knots, True, key=lambda t: slope(t) >= 0)
    low = knots[k - 1] if k else ZERO
    high = knots[k] if k < len(knots) else None
    root = _linear_root if isinstance(space.losses[0], Piecewise) else _smooth_root
    return moved_along(point, direction, root(slope, low, high))


def _linear_root(slope, low, high):
    high = 2 * low + 1 if high is None else high
    start = slope(low)
    rise = slope(high) - start
    return low - start * (high - low) / rise if rise > 0 else low


def _smooth_root(slope, low, high):
    """Newton's own step where it will do. Else bisection, of the exponent first."""
    enough = SLOPE_LEFT * abs(slope(ZERO))
    t = ONE if low < 1 and (high is None or high > 1) else None
    leap = arb(2)
    for _ in range(200):
        if t is None:
            t = _between(low, high, leap).mid()
            leap = min(leap * leap, 1 / DAMPING)
        value = slope(t)
        if abs(value) <= enough:
            return t
        if value < 0:
            low = t
        else:
            high = t
        t = None
    return low


def _between(low, high, leap):
    if high is None:
        return low * leap
    if low == 0:
        return high / leap
    return (low * high).sqrt() if high > 4 * low else (low + high) / 2
