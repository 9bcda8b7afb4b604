"""The optimum of a study's case to 40 digits, by arithmetic that shares nothing with dualforms.

A guess only saves steps. An answer is accepted on the oracle's own duality gap and on nothing else.
"""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from flint import arb, ctx
from verdict_newton import OverFeatures, OverKernel, newton_step, times
from verdict_terms import KINK_WIDTH, NO_MULTIPLIER, ONE, ZERO, loss_term

# The relative gap and infeasibility at which a problem is settled, and the room then left around its optimum.
NEGLIGIBLE = 1e-60
ROOM = Fraction(1, 10**40)
MOST_STEPS = 400
MOST_STEPS_OVER_256_ROWS = 60


class Truth(NamedTuple):
    """One optimum, rounded to floats, and how far the others reach. Rows of weight 0 are left out."""

    lower: Fraction
    upper: Fraction
    basis: np.ndarray  # the features, or the Gram matrix where there are none
    coefficients: np.ndarray  # on the basis
    w0: float
    b: np.ndarray
    f: np.ndarray
    deviations: np.ndarray  # of f from its median, subtracted before rounding
    f_room: np.ndarray  # for each row, the least and the greatest change of f that keeps it optimal
    w_room: np.ndarray  # the same for each coefficient


def settle(case, guess=None):
    """The case's Truth, or None. `guess` lists the weights, or for RBF every row's b, and then w0."""
    used = case.weights > 0
    with ctx.workprec(OverKernel.bits if case.kernel == "RBF" else OverFeatures.bits):
        basis, space = _space(case, used)
        for start in _starts(case, space, len(basis[0]), guess):
            steps = MOST_STEPS if len(basis) <= 256 else MOST_STEPS_OVER_256_ROWS
            if found := _minimise(case, space, start, steps):
                return _truth(case, basis, space, *found)
    return None


def _space(case, used):
    X = [[arb(x) for x in row] for row in case.X[used].tolist()]
    C = 1 / arb(case.lam) if case.C is None else arb(1 if case.hard_margin else case.C)
    rows = zip(case.y[used].tolist(), case.weights[used].tolist(), strict=True)
    losses = [loss_term(case, y, (C * weight).mid()) for y, weight in rows]
    if case.kernel == "RBF":
        K = _gaussian(X, *case.kernel_arguments)
        return K, OverKernel(K, losses, case.offset)
    Phi = X if case.kernel == "Linear" else _monomials(X, *case.kernel_arguments)
    return Phi, OverFeatures(Phi, losses, case.offset, case.l1_ratio)


def _gaussian(X, gamma):
    K = [[ONE] * len(X) for _ in X]
    for i, x in enumerate(X):
        for j, z in enumerate(X[:i]):
            entry = (-gamma * sum((p - q) * (p - q) for p, q in zip(x, z, strict=True))).exp().mid()
            K[i][j] = K[j][i] = entry if entry > KINK_WIDTH**3 else ZERO
    return K


def _monomials(X, degree, gamma, coef0):
    """The multinomial expansion of (coef0 + gamma x.z)^degree, by rising order."""
    columns = []
    for order in range(0 if coef0 else degree, degree + 1):
        for monomial in combinations_with_replacement(range(len(X[0])), order):
            repeats = [degree - order, *Counter(monomial).values()]
            ways = math.factorial(degree) // math.prod(map(math.factorial, repeats))
            columns.append((monomial, (ways * arb(gamma) ** order * arb(coef0) ** (degree - order)).sqrt()))
    return [[(root * math.prod(x[j] for j in monomial)).mid() for monomial, root in columns] for x in X]


def _starts(case, space, size, guess):
    if guess is not None and np.isfinite(guess).all():
        if case.kernel == "RBF":
            yield space.onto_kinks([arb(x) for x in guess[np.append(case.weights > 0, True)].tolist()])
        else:
            yield [arb(x) for x in guess.tolist()]
    yield [ZERO] * (size + 1)


def _minimise(case, space, point, steps):
    n = len(space.losses)
    for _ in range(steps):
        z = space.arguments(point)
        b = [term.multiplier(x).mid() for term, x in zip(space.terms, z, strict=True)]
        if bounds := _bounds(case, space, point, z[:n], b[:n]):
            return point, z[:n], b[:n], bounds
        try:
            point = newton_step(space, point, z, b)
        except ZeroDivisionError:
            return None
    return None


def _bounds(case, space, point, f, b):
    """The dual and the primal objective, if both points are feasible and the two agree."""
    nothing = KINK_WIDTH * NO_MULTIPLIER * sum(term.cost for term in space.losses)
    if space.offset and not abs(sum(b)) <= NEGLIGIBLE * sum(map(abs, b)) + nothing:
        return None
    rows = list(zip(space.losses, f, strict=True))
    if case.hard_margin and any(1 - term.target * x > NEGLIGIBLE for term, x in rows):
        return None
    primal = space.penalty(point) + sum(term.value(x) for term, x in rows)
    dual = space.dual(b)
    # An optimum of zero has no relative gap.
    floor = KINK_WIDTH * sum(term.cost for term in space.losses)
    if not abs(primal - dual) <= NEGLIGIBLE * primal + floor:
        return None
    return (dual - floor, primal + floor) if primal > 2 * floor else (ZERO, primal + floor)


def _truth(case, basis, space, point, f, b, bounds):
    lower, upper = (_fraction(bound) * Fraction(case.lam or 1) for bound in bounds)
    b = [ZERO if abs(x) < NO_MULTIPLIER * term.cost else x for term, x in zip(space.losses, b, strict=True)]
    coefficients = b if case.kernel == "RBF" else [_cleaned(x) for x in point[:-1]]
    median = sorted(f)[len(f) // 2]
    f_room = [[end - x for end in term.suits(c, x)] for term, c, x in zip(space.losses, b, f, strict=True)]
    w_room = [[0, 0] for _ in coefficients]
    if case.penalty == "l1":
        weights = zip(space.terms[len(f) :], times(space.transposed, b), coefficients, strict=True)
        w_room = [[end - x for end in term.suits(-v, x)] for term, v, x in weights]
    return Truth(
        lower * (1 - ROOM),
        upper * (1 + ROOM),
        _floats(basis),
        _floats(coefficients),
        float(_cleaned(point[-1])),
        _floats(b),
        _floats(f),
        _floats([_cleaned(x - median) for x in f]),
        _floats(f_room),
        _floats(w_room),
    )


def _cleaned(x):
    """Zero in place of what only the rounded kinks leave."""
    return ZERO if abs(x) < NEGLIGIBLE else x


def _floats(values):
    return np.array(values, dtype=object).astype(float)


def _fraction(x):
    mantissa, exponent = x.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)
