"""The optimum of a family case in fractions, and how far a model is from it.

Every float is taken as it is stored, and an RBF kernel to 256 bits. The optimum is accepted on exact KKT
conditions, by `dualforms.exact`, which shares no arithmetic with the certificate.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, ctx
from verdict_distance import ROUNDING, WRONG, robust_spread
from verdict_oracle import _monomials

from dualforms.exact import optimum, pivoting
from dualforms.exact.rational_dual import RationalDual
from dualforms.exact.strengths import Strengths
from dualforms.exact.vector import Ratios

BITS = 256
# An offset is as good as optimal if the objective's slope there is within this share of its total of 0.
TIE = Fraction(1, 10**14)

fractions = np.frompyfunc(Fraction, 1, 1)


class Model(NamedTuple):
    """`coefficients` are on the basis. For a ball, w0 is R^2."""

    coefficients: np.ndarray
    w0: float
    width: float


class Truth(NamedTuple):
    """The arrays that follow `model` are over the rows of positive weight."""

    lower: Fraction
    upper: Fraction
    alpha: np.ndarray
    explicit: bool
    basis: np.ndarray  # the features if they are explicit, or else the Gram matrix
    model: Model
    f: np.ndarray
    deviations: np.ndarray  # of f from its median
    rounding: np.ndarray
    sides: list  # for each offset: what a unit of width adds to it, and its least and greatest optimal move


def settle(case, problem, guess):
    """The case's Truth. `guess` is a b, which only saves steps."""
    K = _gram(case, problem)
    dual = RationalDual.on(problem, Ratios.of(K), Fraction)
    exact = optimum.checked(problem, dual, pivoting.optimum(dual, pivoting.start(dual, guess)))
    used = case.weights > 0
    alpha = np.array(exact.alpha)
    b = alpha * problem.signs.astype(int)
    explicit = case.kernel != "RBF" and not case.precomputed
    basis = problem.kernel.features(case.X) if explicit else K.astype(float)
    width = {"nu_svm": exact.rho, "nu_svr": exact.epsilon}.get(case.method, 0)
    w0 = exact.squared_radius if problem.ball else exact.w0
    model = Model(_coefficients(case, b) if explicit else b.astype(float), float(w0), float(width))
    f = np.array(exact.f)[used]
    room = np.abs(b).sum() ** 2 / 2 ** (BITS - 4) if case.kernel == "RBF" else 0
    truth = Truth(
        exact.objective - room,
        exact.objective + room,
        alpha.astype(float),
        explicit,
        basis,
        model,
        f.astype(float),
        (f - sorted(f)[len(f) // 2]).astype(float),
        None,
        _sides(case, problem, f, width),
    )
    return truth._replace(rounding=_rounding(case, truth))


def _gram(case, problem):
    if case.precomputed:
        return fractions(problem.X)
    X = fractions(case.X)
    if case.kernel == "Linear":
        return X @ X.T
    if case.kernel == "Polynomial":
        degree, gamma, coef0 = case.kernel_arguments
        return (Fraction(coef0) + Fraction(gamma) * (X @ X.T)) ** degree
    exponents = -Fraction(case.kernel_arguments[0]) * ((X[:, None] - X) ** 2).sum(axis=2)
    with ctx.workprec(BITS + 64):
        return np.frompyfunc(_exp, 1, 1)(exponents)


def _exp(x):
    scaled = (arb(x.numerator) / x.denominator).exp() * 2**BITS
    return Fraction(int(scaled.mid().floor().unique_fmpz()), 2**BITS)


def _coefficients(case, b):
    """w, rounded once. The features are the main oracle's."""
    with ctx.workprec(2 * BITS):
        X = [[arb(x) for x in row] for row in case.X.tolist()]
        Phi = X if case.kernel == "Linear" else _monomials(X, *case.kernel_arguments)
        terms = np.array(Phi).T * np.array([arb(x.numerator) / x.denominator for x in b])
        return np.array([0.0 if w.contains(0) else float(w) for w in terms.sum(axis=1)])


def _sides(case, problem, f, width):
    """Given w, each offset is a weighted quantile of its side's residuals."""
    used = case.weights > 0
    costs, _, totals = Strengths.of(problem, Fraction)
    costs = costs[used]
    y = fractions(case.y[used])
    if case.novelty:
        return [(0, *_quantile(-f, 1 + 0 * costs if problem.slackless else costs, 1, problem.slackless))]
    if case.method == "svr":
        tube = Fraction(case.epsilon)
        return [(0, *_quantile(np.append(y - f - tube, y - f + tube), np.tile(costs, 2), costs.sum()))]
    sign = -1 if case.classifier else 1
    sides = []
    for side in (1, -1):
        rows = y == side if case.classifier else slice(None)
        excess = side * ((0 if case.classifier else y) - f) - sign * width
        moves = side * np.array(_quantile(excess[rows], costs[rows], totals[0]))
        sides.append((side * sign, *sorted(moves)))
    return sides


def _quantile(r, costs, total, hard=False):
    """The least and the greatest u that minimise total u + sum C_i max(0, r_i - u)."""
    order = np.argsort(-r)
    if hard:
        return float(r[order[0]]), float(r[order[0]])
    risen = np.cumsum(costs[order])
    past = r[order][risen > total * (1 + TIE)]
    return float(past[0]) if len(past) else -math.inf, float(r[order][risen >= total * (1 - TIE)][0])


def decisions(case, truth, model):
    """The model's decision value for each row of positive weight."""
    basis = truth.basis
    c = model.coefficients
    if case.method != "svdd":
        f = basis @ c + model.w0
    elif truth.explicit:
        f = model.w0 - ((basis - c) ** 2).sum(axis=1)
    else:
        f = model.w0 - np.diagonal(basis) + 2 * basis @ c - c @ basis @ c
    return f[case.weights > 0]


def _rounding(case, truth):
    basis = np.abs(truth.basis)
    c, w0, width = map(np.abs, truth.model)
    terms = basis @ c + w0 + width + (np.median(np.abs(case.y)) if "svr" in case.method else 0)
    if case.method == "svdd" and truth.explicit:
        terms = 2 * (np.abs(truth.basis - truth.model.coefficients) * (basis + c)).sum(axis=1) + w0
    elif case.method == "svdd":
        terms = 2 * terms + np.diagonal(basis) + c @ basis @ c
    used = case.weights > 0
    if truth.explicit:
        Phi = basis
        if case.method != "one_class":  # the others may be centred anywhere among their rows
            Phi = np.abs(truth.basis - np.median(truth.basis, axis=0))
            Phi = Phi + np.average(Phi, axis=0, weights=case.weights)
        # Where w = Phi'b is no more than the rounding of that sum, it is zero.
        cancelled = terms + Phi @ (Phi.T @ np.abs(truth.alpha))
        if (np.abs(truth.deviations) <= ROUNDING * cancelled[used]).all():
            terms = cancelled
    # An offset passes the error of a row on the margin to every other.
    return ROUNDING * (terms + np.median(terms[truth.alpha != 0] if truth.alpha.any() else 0))[used]


def distance(truth, f, width):
    """The largest error of f, or of its margin or tube, to the nearest optimum. Over 1 is wrong."""
    if not (np.isfinite(f).all() and np.isfinite(width)):
        return np.inf
    allowed = WRONG * robust_spread(truth, truth.rounding) + truth.rounding + np.finfo(float).tiny
    worst = 0.0
    for sign, low, high in truth.sides:
        errors = f - truth.f + sign * (width - truth.model.width)
        apart = (errors[:, None] - errors) / (allowed[:, None] + allowed)
        worst = max(worst, apart.max(), ((errors - high) / allowed).max(), ((low - errors) / allowed).max())
    return float(worst)
