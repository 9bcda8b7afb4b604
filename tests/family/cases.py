"""Small seeded problems of each method, and each one's primal written straight from the textbook."""

import cvxpy as cp
import numpy as np

import dualforms as dfm
from dualforms import kernels

METHODS = ("svr", "nu_svr", "nu_svm", "one_class", "svdd")
GAMMA = 0.5


def data(seed, n=24):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)) + 2
    z = X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=n)
    return X, z, np.where(z > np.median(z), 1, -1)


def state(method, X, z, y, kernel=None, nu=0.4, C=2.0, **options):
    if method == "svr":
        return dfm.svr(X, z, kernel, C, epsilon=nu / 2, **options)
    if method == "nu_svr":
        return dfm.nu_svr(X, z, kernel, C, nu, **options)
    if method == "nu_svm":
        return dfm.nu_svm(X, y, kernel, nu, **options)
    if method == "one_class":
        return dfm.one_class(X, kernel, nu, **options)
    n = np.sum(options.get("sample_weight", np.ones(len(z))))
    return dfm.svdd(X, kernel, 1 / (nu * n), **options)


def problem(method, seed=0, rbf=True, nu=0.4, n=24):
    return state(method, *data(seed, n), kernels.RBF(GAMMA) if rbf else None, nu)


def textbook_optimum(method, X, z, y, nu, C=2.0):
    """With the linear kernel. It shares no code with the package."""
    n = len(X)
    w = cp.Variable(X.shape[1])
    w0 = cp.Variable()
    t = cp.Variable(nonneg=method in ("nu_svr", "nu_svm"))
    half = cp.sum_squares(w) / 2
    objectives = {
        "svr": lambda: half + C * cp.sum(cp.pos(cp.abs(z - X @ w - w0) - nu / 2)),
        "nu_svr": lambda: half + C * (nu * n * t + cp.sum(cp.pos(cp.abs(z - X @ w - w0) - t))),
        "nu_svm": lambda: half - nu * t + cp.sum(cp.pos(t - cp.multiply(y, X @ w + w0))) / n,
        "one_class": lambda: half - t + cp.sum(cp.pos(t - X @ w)) / (nu * n),
        "svdd": lambda: t + sum(cp.pos(cp.sum_squares(x - w) - t) for x in X) / (nu * n),
    }
    return cp.Problem(cp.Minimize(objectives[method]())).solve(cp.CLARABEL)
