"""Planted faults for the verification study. Each is made with scikit-learn or the reference solvers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from verify_reference import Task, solve

import dualforms as dfm
from dualforms import kernels

LOSSES = {"svm": "hinge", "logistic": "logistic", "ridge": "squared"}


@cache
def _bundled(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def sample(rng, classifier=True, most=150):
    """Standardised rows of a data set that comes with scikit-learn, or of a made one."""
    n, seed = int(rng.integers(40, most)), int(rng.integers(2**31))
    if classifier:
        name = rng.choice(["breast_cancer", "wine", "iris", "digits", "moons", "classification"])
    else:
        name = rng.choice(["diabetes", "friedman1"])
    if name in ("moons", "friedman1"):
        X, y = getattr(datasets, f"make_{name}")(n, noise=0.3, random_state=seed)
    elif name == "classification":
        X, y = datasets.make_classification(n, 8, weights=[0.7], flip_y=0.05, random_state=seed)
    else:
        X, y = _bundled(name)
        rows = rng.permutation(len(y))[:n]
        X, y = X[rows], y[rows]
    return scale(X), np.where(y % 2 == 1, 1.0, -1.0) if classifier else scale(y) + rng.normal()


@dataclass
class Setting:
    problem: dfm.Problem
    task: Task
    primal: bool  # whether answers are given as w

    @classmethod
    def of(cls, method, X, y, kernel, C, primal=False):
        gamma = 1 / X.shape[1]
        ours = {
            "linear": kernels.Linear(),
            "rbf": kernels.RBF(gamma),
            "poly": kernels.Polynomial(3, gamma, 1),
            "sigmoid": kernels.Sigmoid(4 * gamma, 1),
        }[kernel]
        K = pairwise_kernels(
            X, metric=kernel, filter_params=True, gamma=gamma * (4 if kernel == "sigmoid" else 1)
        )
        problem = getattr(dfm, method)(X, y, ours, C if method == "svm" else 1 / C)
        return cls(problem, Task(K, y, LOSSES[method], C, X=X if kernel == "linear" else None), primal)

    @classmethod
    def drawn(cls, rng, methods=tuple(LOSSES), primal=None):
        method = rng.choice(methods)
        primal = rng.random() < 0.25 if primal is None else primal
        kernel = "linear" if primal else rng.choice(["linear", "rbf", "poly"])
        return cls.of(method, *sample(rng, method != "ridge"), kernel, 10 ** rng.uniform(-2, 3), primal)

    def answer(self, b, w0):
        return {"w": self.task.X.T @ b, "w0": w0} if self.primal else {"b": b, "w0": w0}

    def solving(self, rng, **changes):
        """The optimum of a changed task, half the time without its offset."""
        b, w0 = solve(self.task.but(**changes))
        return self.answer(b, w0 if rng.random() < 0.5 else None)


def alpha_times_y(rng):
    s = Setting.drawn(rng, ("svm", "logistic"), primal=False)
    b, w0 = solve(s.task)
    return s, s.answer(s.task.y * b, w0)


def labels_swapped(rng):
    """As w or as signed multipliers. With plain multipliers, this is the same answer as a negated w0."""
    s = Setting.drawn(rng, ("svm", "logistic"), primal=rng.random() < 0.5)
    b, w0 = solve(s.task.but(y=-s.task.y))
    return s, s.answer(b if s.primal else s.task.y * b, w0)


def w0_sign(rng):
    b, w0 = solve((s := Setting.drawn(rng)).task)
    return s, s.answer(b, -w0)


def w0(rng):
    b, w0 = solve((s := Setting.drawn(rng)).task)
    return s, s.answer(b, w0 + rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 0.5))


def other_strength(rng):
    s = Setting.drawn(rng)
    C = s.task.C * 10 ** (rng.choice([-1, 1]) * rng.uniform(0.05, 1.5))
    return s, s.solving(rng, C=C), C


def no_half(rng):
    s = Setting.drawn(rng)
    b, w0 = solve(s.task.but(C=s.task.C / 2))
    return s, s.answer(b if s.primal or rng.random() < 0.5 else 2 * b, w0)


def mean_loss(rng):
    s = Setting.drawn(rng)
    return s, s.solving(rng, C=s.task.C / s.problem.n)


def lam_times_alpha(rng):
    b, w0 = solve((s := Setting.drawn(rng, primal=False)).task)
    return s, s.answer(b / s.task.C, w0)


def no_offset(rng):
    s = Setting.drawn(rng)
    return s, s.solving(rng, offset=False)


def penalised_offset(rng):
    s = Setting.drawn(rng)
    b, _ = solve(s.task.but(K=s.task.K + 1, offset=False))
    return s, s.answer(b, b.sum())


def squared_hinge(rng):
    s = Setting.drawn(rng, ("svm",))
    return s, s.solving(rng, loss="squared hinge")


def bound(rng):
    """One step of SMO that was not clipped."""
    b, w0 = solve((s := Setting.drawn(rng, ("svm", "logistic"), primal=False)).task)
    i, j = np.argsort(np.abs(b))[[0, -1]]
    step = s.task.y[i] * (abs(b[i]) + abs(b[j]) * 10 ** rng.uniform(-2, 0))
    b[[i, j]] += [-step, step]
    return s, s.answer(b, w0)


def equality(rng):
    """One multiplier moved without its partner."""
    b, w0 = solve((s := Setting.drawn(rng, primal=False)).task)
    b[np.abs(b).argmax()] *= rng.uniform(0, 0.98)
    return s, s.answer(b, w0)


def _by_svc(s, **options):
    model = SVC(kernel="precomputed", C=s.task.C, **options).fit(s.task.K, s.task.y)
    b = np.zeros(s.problem.n)
    b[model.support_] = model.dual_coef_[0]
    return s, s.answer(b, model.intercept_[0])


def _by_lbfgs(s, steps):
    model = LogisticRegression(C=s.task.C, max_iter=steps).fit(s.task.X, s.task.y)
    return s, {"w": model.coef_[0], "w0": model.intercept_[0]}


def stopped_early(rng):
    if rng.random() < 0.25:
        return _by_lbfgs(Setting.drawn(rng, ("logistic",), primal=True), int(rng.integers(1, 6)))
    return _by_svc(Setting.drawn(rng, ("svm",), primal=False), max_iter=int(rng.integers(2, 60)))


def float32(rng):
    """LIBSVM, run to its end on features far from the origin."""
    X, y = sample(rng, most=80)
    s = Setting.of("svm", X + 10 ** rng.uniform(2, 3), y, "linear", 10 ** rng.uniform(-1, 1))
    return _by_svc(s, max_iter=200_000)


def needs_centring(rng):
    X, y = sample(rng)
    return _by_lbfgs(Setting.of("logistic", X + 10 ** rng.uniform(2, 4), y, "linear", 1.0, True), 100)


def needs_scaling(rng):
    X, y = sample(rng)
    uneven = X * np.logspace(0, rng.uniform(3, 5), X.shape[1])
    return _by_lbfgs(Setting.of("logistic", uneven, y, "linear", 1.0, True), 100)


def indefinite(rng):
    return _by_svc(Setting.of("svm", *sample(rng), "sigmoid", 10 ** rng.uniform(-2, 3)))


FAULTS = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        *(alpha_times_y, labels_swapped, w0_sign, w0, other_strength, no_half, mean_loss, lam_times_alpha),
        *(no_offset, penalised_offset, squared_hinge, bound, equality, stopped_early, float32),
        *(needs_centring, needs_scaling, indefinite),
    )
}
