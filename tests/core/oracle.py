"""Bounds on the optimum from a Solution's public answer, in 60-digit decimals and none of our numerics."""

import math
from decimal import Decimal, localcontext
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from dualforms import kernels

DIGITS = 60
decimals = np.vectorize(lambda x: Decimal(float(x)), otypes=[object])


def _features(kernel, X):
    if isinstance(kernel, kernels.Linear):
        return X
    padded = np.column_stack([X * Decimal(kernel.gamma).sqrt(), [Decimal(kernel.coef0).sqrt()] * len(X)])
    d, columns = X.shape[1], []
    for order in range(kernel.degree if kernel.coef0 == 0 else 0, kernel.degree + 1):
        for monomial in combinations_with_replacement(range(d), order):
            factors = [*monomial, *[d] * (kernel.degree - order)]
            ways = math.factorial(kernel.degree) // math.prod(map(math.factorial, np.bincount(factors)))
            columns.append(Decimal(ways).sqrt() * padded[:, factors].prod(axis=1))
    return np.column_stack(columns)


@lru_cache(maxsize=16)
def _gram_and_features(kernel, data, n):
    X = decimals(np.frombuffer(data).reshape(n, -1))
    if isinstance(kernel, kernels.Precomputed):
        return (X + X.T) / 2, None
    if isinstance(kernel, kernels.RBF):
        return np.exp(-Decimal(kernel.gamma) * ((X[:, None] - X) ** 2).sum(axis=2)), None
    if isinstance(kernel, kernels.Linear):
        return X @ X.T, X
    return (Decimal(kernel.coef0) + Decimal(kernel.gamma) * (X @ X.T)) ** kernel.degree, _features(kernel, X)


def _softplus(t):
    small = (-abs(t)).exp()
    return max(t, 0) + (small if small < 1e-40 else (1 + small).ln())


def _entropy(p):
    if not 0 < p < 1:
        return Decimal(0)
    return -p * p.ln() + (p if p < 1e-40 else -(1 - p) * (1 - p).ln())


def _upper(problem, y, costs, norm2, f, tol):
    if problem.method == "ridge":
        return norm2 / 2 + costs @ (y - f) ** 2 / 2
    if problem.method == "logistic":
        return norm2 / 2 + costs @ np.array([_softplus(-m) for m in y * f])
    # At large C, rounding a margin to just under 1 is dear. Any multiple of (w, w0) is a primal point too.
    margins = y * f
    stretches = [Decimal(1), *(1 / m for m in margins if 1 - tol < m < 1)]
    if problem.hard_margin:
        least = margins[costs > 0].min()
        return norm2 / 2 / least**2 if least > 1 - tol else Decimal("inf")
    return min(s * s * norm2 / 2 + costs @ np.maximum(1 - s * margins, 0) for s in stretches)


def _lower(problem, y, costs, K, alpha):
    ridge = problem.method == "ridge"
    b = alpha * (costs > 0) if ridge else y * np.minimum(np.maximum(alpha, 0), costs)
    up, down = b[b > 0].sum(), -b[b < 0].sum()
    if problem.offset and up != down:
        b = np.where(b > 0 if up > down else b < 0, b * min(up, down) / max(up, down), b)
    used = costs > 0
    if ridge:
        terms = b @ y - (b[used] ** 2 / costs[used]).sum() / 2
    elif problem.method == "logistic":
        terms = costs[used] @ np.array([_entropy(p) for p in (y * b)[used] / costs[used]])
    else:
        terms = b @ y
    return terms - b @ K @ b / 2


def bounds(solution):
    """(lower, upper) as decimals in the primal's units, from alpha, w0, and w where features are explicit."""
    problem = solution.problem
    with localcontext(prec=DIGITS):
        X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()
        K, Phi = _gram_and_features(problem.kernel, X.tobytes(), problem.n)
        y, alpha, lam = decimals(problem.y), decimals(solution.alpha), Decimal(problem.lam)
        C = Decimal(problem.C) if problem.uses_C else 1 / lam
        costs = np.array([s * C if s else s for s in decimals(problem.sample_weight)])
        if problem.gram.explicit:
            w = decimals(solution.w)
            norm2, g = w @ w, Phi @ w
        else:
            # A primal form keeps its own w, which only the predictor holds.
            b = decimals(solution._found.w)
            g = K @ b
            norm2 = b @ g
        upper = _upper(problem, y, costs, norm2, g + Decimal(solution.w0), Decimal(solution.certificate.tol))
        return lam * _lower(problem, y, costs, K, alpha), lam * upper


def faults(solution):
    """What the certificate claims that is untrue."""
    certificate, (lower, upper) = solution.certificate, bounds(solution)
    found = []
    close = upper.is_finite() and upper - lower <= Decimal(certificate.tol) * upper
    if certificate.verdict == "optimal" and not close:
        found.append(f"falsely optimal: the answer gives {lower:.12g} to {upper:.12g}")
    if Decimal(certificate.bracket[0]) > upper or Decimal(certificate.bracket[1]) < lower:
        found.append(f"the bracket {certificate.bracket} misses {lower:.20g} to {upper:.20g}")
    return found
