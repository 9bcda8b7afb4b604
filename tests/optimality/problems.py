"""Problems to solve and check. Each builder takes a seed and a size."""

import cvxpy as cp
import numpy as np


def data(seed, n, d=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    f = X[:, 0] - 2 * X[:, 1] + 0.7 * rng.normal(size=n)
    return X, np.where(f > 0, 1.0, -1.0), f


def rbf(X):
    return np.exp(-0.2 * ((X[:, None] - X) ** 2).sum(axis=2))


def hinge(seed, n, C=1.0, kernel=False):
    X, y, _ = data(seed, n)
    X = np.linalg.cholesky(rbf(X) + 1e-8 * np.eye(n)) if kernel else X
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss), [w[2:4] >= 0])


def slack(seed, n):
    X, y, _ = data(seed, n)
    w, b, xi = cp.Variable(5, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    margins = cp.multiply(y, X @ w + b) >= 1 - xi
    return cp.Problem(
        cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), [margins, xi >= 0, cp.abs(w[0]) <= 0.3]
    )


def svm_dual(seed, n, C=1.0):
    X, y, _ = data(seed, n)
    a = cp.Variable(n, name="a")
    gain = cp.sum(a) - cp.quad_form(cp.multiply(y, a), cp.psd_wrap(rbf(X))) / 2
    return cp.Problem(cp.Maximize(gain), [a >= 0, a <= C, y @ a == 0])


def entropy_dual(seed, n, lam=0.01):
    X, y, _ = data(seed, n)
    p = cp.Variable(n, name="p")
    gain = cp.sum(cp.entr(p) + cp.entr(1 - p)) - cp.sum_squares(X.T @ cp.multiply(y, p)) / (2 * lam)
    return cp.Problem(cp.Maximize(gain), [y @ p == 0])


def regression(cost, constraints=lambda w: [], **attributes):
    def build(seed, n):
        X, _, f = data(seed, n)
        w = cp.Variable(5, name="w", **attributes)
        return cp.Problem(cp.Minimize(cost(X @ w - f, w) / n), constraints(w))

    return build


def matrix(cost):
    def build(seed, n):
        rng = np.random.default_rng(seed)
        W = cp.Variable((3, 4), name="W")
        fit = cp.sum_squares(rng.normal(size=(5, 3)) @ W @ rng.normal(size=(4, 6)) - rng.normal(size=(5, 6)))
        rows = [cp.sum(W, axis=1)[:2] == [0.1, 0], W.T + rng.uniform(0.05, 0.3, size=(4, 3)) >= 0]
        return cp.Problem(cp.Minimize(fit + cost(W)), rows)

    return build


QUADRATIC = {
    "hinge": hinge,
    "kernel hinge": lambda seed, n: hinge(seed, n, C=10, kernel=True),
    "slack": slack,
    "svm dual": svm_dual,
    "ridge": regression(lambda r, w: cp.sum_squares(r) + cp.sum_squares(w), lambda w: [cp.diff(w) >= 0]),
    "lasso": regression(lambda r, w: cp.sum_squares(r) + 20 * cp.norm1(w)),
    "empty lasso": regression(lambda r, w: cp.sum_squares(r) + 1e4 * cp.norm1(w)),
    "l1 ball": regression(lambda r, w: cp.sum_squares(r), lambda w: [cp.norm1(w) <= 1]),
    "quantile": regression(lambda r, w: cp.sum(cp.maximum(0.3 * r, -0.7 * r)) + cp.norm1(w)),
    "tube": regression(lambda r, w: cp.sum(cp.pos(cp.abs(r) - 0.3)) + cp.sum_squares(w)),
    "chebyshev": regression(lambda r, w: cp.norm_inf(r)),
    "squared hinge": regression(lambda r, w: cp.sum_squares(cp.pos(r + 1)) + cp.sum_squares(w)),
    "huber": regression(lambda r, w: cp.sum(cp.huber(r, 0.5)), lambda w: [cp.min(w) >= -1]),
    "nonneg": regression(lambda r, w: cp.sum_squares(r), nonneg=True),
    "bounds": regression(lambda r, w: cp.sum_squares(r), bounds=[-1, 0.5]),
    "matrix max": matrix(lambda W: cp.sum(cp.max(W, axis=0)) + 5 * cp.sum(cp.norm1(W, axis=1))),
}
CONIC = {
    "entropy dual": entropy_dual,
    "logistic": regression(lambda r, w: cp.sum(cp.logistic(r) + cp.logistic(-2 * r)) + 5 * cp.norm1(w)),
    "group lasso": regression(lambda r, w: cp.sum_squares(r) + 40 * (cp.norm(w[:2]) + cp.norm(w[2:]))),
    "l2 ball": regression(lambda r, w: cp.norm(r), lambda w: [cp.norm(w) <= 1]),
    "p-norm": regression(lambda r, w: cp.pnorm(r, 1.5) + cp.pnorm(w, 3)),
    "powers": regression(lambda r, w: cp.sum_squares(r) + cp.sum(w[:3] ** 3) - cp.sqrt(w[3]) - cp.log(w[4])),
    "matrix groups": matrix(lambda W: 20 * cp.sum(cp.norm(W, 2, axis=0))),
    "softmax": matrix(lambda W: 9 * cp.sum(cp.log_sum_exp(W, axis=1))),
}
