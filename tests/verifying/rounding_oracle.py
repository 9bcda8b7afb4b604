"""Small problems with many optima, and how far a point is from the optimal set, by linear programs.

The sets are described by their objective, where the package describes them by complementary slackness.
"""

import numpy as np
from scipy.optimize import linprog

import dualforms as dfm
from dualforms import kernels, losses

METHODS = ("svm", "hard", "svr", "nu_svm", "nu_svr", "one_class", "svdd", "quantile")


def small_problem(method, seed, kernel=None):
    """Rows on a coarse grid, so that they repeat and line up."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 8))
    X = rng.integers(-2, 3, (n, int(rng.integers(1, 3))))
    labels = np.append([-1, -1, 1, 1], rng.choice([-1, 1], n - 4))
    targets = rng.integers(-2, 3, n)
    C = float(rng.choice([0.25, 1, 3]))
    nu = float(rng.choice([1, 2, 3, 4])) / n
    kernel = kernel or (kernels.Polynomial(2) if seed % 4 == 3 else kernels.Linear())
    return {
        "svm": lambda: dfm.svm(X, labels, kernel, C=C),
        "hard": lambda: dfm.svm(X + 3 * labels[:, None], labels, kernel, C=np.inf),
        "svr": lambda: dfm.svr(X, targets, kernel, C=C, epsilon=0.5),
        "nu_svm": lambda: dfm.nu_svm(X, labels, kernel, nu=nu),
        "nu_svr": lambda: dfm.nu_svr(X, targets, kernel, C=C, nu=nu),
        "one_class": lambda: dfm.one_class(X, kernel, nu=nu),
        "svdd": lambda: dfm.svdd(X, kernel, C=1 / (nu * n)),
        "quantile": lambda: dfm.Problem(X, targets, losses.Quantile(0.25), kernel, C=C),
    }[method]()


def _nearest(reads, given, equal, at_most, bounds):
    """The least t at which some feasible x has |reads x - given| <= t."""
    column = np.ones((len(given), 1))
    padded = [np.append(row, 0) for row, _ in at_most]
    A = np.vstack([np.hstack([reads, -column]), np.hstack([-reads, -column]), *padded])
    b = np.concatenate([given, -given, [end for _, end in at_most]])
    E = np.array([np.append(row, 0) for row, _ in equal]).reshape(-1, A.shape[1])
    found = linprog(np.eye(A.shape[1])[-1], A, b, E, [end for _, end in equal], [*bounds, (0, None)])
    assert found.success
    return found.fun


def alpha_distance(solution, alpha):
    """The variables are the parts of b above and below zero."""
    problem = solution.problem
    n = problem.n
    K = problem.kernel(problem.X)
    best = problem.signs * solution.alpha
    box = problem.placed(0.0, 1.0).loss.box(problem.y)
    target = np.diag(K) / 2 if problem.ball else box.target
    B = np.hstack([np.eye(n), -np.eye(n)])
    equal = [*zip(K @ B, K @ best, strict=True), (B.sum(axis=0), best.sum())]
    at_most = [(box.epsilon - target @ B, box.epsilon * np.abs(best).sum() - target @ best + 1e-10)]
    if width := problem.offsets.width:
        at_most.append((np.full(2 * n, width.sign), width.sign * problem.offsets.budget))
    bounds = [(0, abs(end) * problem.C if end else 0) for end in (*box.upper, *box.lower)]
    return _nearest(B, problem.signs * alpha, equal, at_most, bounds)


def offsets_distance(solution, w0, width):
    """The variables are w0, the width, and each row's loss."""
    problem = solution.problem
    n = problem.n
    K = problem.kernel(problem.X)
    b = problem.signs * solution.alpha
    g = K @ b
    box = problem.placed(0.0, 1.0).loss.box(problem.y)
    own = problem.offsets.width
    at_most = []
    for i in range(n):
        for slope in (box.upper[i], box.lower[i]):
            row = np.concatenate([[-slope, -own.sign * abs(slope) if own else 0], -np.eye(n)[i]])
            at_most.append((row, box.epsilon * abs(slope) - slope * (box.target[i] - g[i])))
    prices = [problem.offsets.total, own.sign * problem.offsets.budget if own else 0]
    cost = np.concatenate([prices, np.full(n, 0 if problem.slackless else problem.C)])
    at_most.append((cost, solution.objective - b @ g / 2 + 1e-10))
    bounds = [(None, None), (0, None if own else 0)] + [(0, 0 if problem.slackless else None)] * n
    return _nearest(np.eye(2, n + 2), np.array([w0, width]), [], at_most, bounds)
