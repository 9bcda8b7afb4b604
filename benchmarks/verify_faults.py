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
DUAL = ("alpha", "alpha", "vectors")
PRIMAL = ("w", "coef")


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


def kernel_of(name, X):
    """Our kernel of that name, if there is one, and scikit-learn's matrix."""
    gamma = (4 if name == "sigmoid" else 1) / X.shape[1]
    ours = {
        "linear": kernels.Linear(),
        "rbf": kernels.RBF(gamma),
        "poly": kernels.Polynomial(3, gamma, 1),
        "sigmoid": kernels.Sigmoid(gamma, 1),
    }
    return ours.get(name), pairwise_kernels(X, metric=name, filter_params=True, gamma=gamma)


def as_vectors(X, b, rng):
    """The rows whose multiplier is more than an interior-point solver's dust, in a random order."""
    rows = rng.permutation(np.flatnonzero(np.abs(b) > 1e-9 * np.abs(b).max()))
    return {"support_vectors": X[rows], "dual_coef": b[rows]}


@dataclass
class Setting:
    problem: dfm.Problem
    task: Task
    form: str  # how answers are given: alpha, vectors, coef or w

    @classmethod
    def of(cls, method, X, y, kernel, C, form="alpha"):
        ours, K = kernel_of(kernel, X)
        problem = getattr(dfm, method)(X, y, ours, C if method == "svm" else 1 / C)
        if kernel != "linear":  # the oracle takes coef as weights on a factor of K
            values, vectors = np.linalg.eigh(K)
            X = vectors * np.sqrt(values.clip(0))
        return cls(problem, Task(K, y, LOSSES[method], C, X=X), form)

    @classmethod
    def drawn(cls, rng, methods=tuple(LOSSES), forms=(*DUAL, *PRIMAL), kernel=None):
        method, form = rng.choice(methods), rng.choice(forms)
        kernel = kernel or ("linear" if form == "w" else rng.choice(["linear", "rbf", "poly"]))
        return cls.of(method, *sample(rng, method != "ridge"), kernel, 10 ** rng.uniform(-2, 3), form)

    @property
    def primal(self):
        return self.form in PRIMAL

    def answer(self, b, w0):
        return {"w": self.task.X.T @ b, "w0": w0, "coef": b} if self.primal else {"b": b, "w0": w0}

    def arguments(self, answer, rng):
        """The same answer, as `verify` takes it."""
        if self.primal:
            return {self.form: answer[self.form], "w0": answer["w0"]}
        if self.form == "vectors":
            return as_vectors(self.problem.X, answer["b"], rng) | {"w0": answer["w0"]}
        return {"alpha": self.problem.signs * answer["b"], "w0": answer["w0"]}

    def solving(self, rng, **changes):
        """The optimum of a changed task, half the time without its offset."""
        b, w0 = solve(self.task.but(**changes))
        return self.answer(b, w0 if rng.random() < 0.5 else None)


def alpha_times_y(rng):
    s = Setting.drawn(rng, ("svm", "logistic"), ("alpha",))
    b, w0 = solve(s.task)
    return s, s.answer(s.task.y * b, w0)


def labels_swapped(rng):
    """As w or as signed multipliers. With plain multipliers, this is the same answer as a negated w0."""
    s = Setting.drawn(rng, ("svm", "logistic"), (*DUAL, *PRIMAL))
    b, w0 = solve(s.task.but(y=-s.task.y))
    return s, s.answer(s.task.y * b if s.form == "alpha" else b, w0)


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
    b, w0 = solve((s := Setting.drawn(rng, forms=DUAL)).task)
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
    b, w0 = solve((s := Setting.drawn(rng, ("svm", "logistic"), forms=DUAL)).task)
    i, j = np.argsort(np.abs(b))[[0, -1]]
    step = s.task.y[i] * (abs(b[i]) + abs(b[j]) * 10 ** rng.uniform(-2, 0))
    b[[i, j]] += [-step, step]
    return s, s.answer(b, w0)


def equality(rng):
    """One multiplier moved without its partner."""
    b, w0 = solve((s := Setting.drawn(rng, forms=DUAL)).task)
    b[np.abs(b).argmax()] *= rng.uniform(0, 0.98)
    return s, s.answer(b, w0)


def _by_svc(s, K=None, **options):
    model = SVC(kernel="precomputed", C=s.task.C, **options).fit(s.task.K if K is None else K, s.task.y)
    b = np.zeros(s.problem.n)
    b[model.support_] = model.dual_coef_[0]
    return s, s.answer(b, model.intercept_[0])


def _by_lbfgs(s, steps):
    model = LogisticRegression(C=s.task.C, max_iter=steps).fit(s.task.X, s.task.y)
    return s, {"w": model.coef_[0], "w0": model.intercept_[0]}


def stopped_early(rng):
    if rng.random() < 0.25:
        return _by_lbfgs(Setting.drawn(rng, ("logistic",), forms=("w",)), int(rng.integers(1, 6)))
    return _by_svc(Setting.drawn(rng, ("svm",), forms=DUAL), max_iter=int(rng.integers(2, 60)))


def float32(rng):
    """LIBSVM, run to its end on features far from the origin."""
    X, y = sample(rng, most=80)
    s = Setting.of("svm", X + 10 ** rng.uniform(2, 3), y, "linear", 10 ** rng.uniform(-1, 1))
    return _by_svc(s, max_iter=200_000)


def needs_centring(rng):
    X, y = sample(rng)
    return _by_lbfgs(Setting.of("logistic", X + 10 ** rng.uniform(2, 4), y, "linear", 1.0, "w"), 100)


def needs_scaling(rng):
    X, y = sample(rng)
    uneven = X * np.logspace(0, rng.uniform(3, 5), X.shape[1])
    return _by_lbfgs(Setting.of("logistic", uneven, y, "linear", 1.0, "w"), 100)


def indefinite(rng):
    return _by_svc(Setting.of("svm", *sample(rng), "sigmoid", 10 ** rng.uniform(-2, 3)))


def none(rng):
    s = Setting.drawn(rng)
    return s, s.solving(rng)


def w_scale(rng):
    b, w0 = solve((s := Setting.drawn(rng, forms=PRIMAL)).task)
    factor = 10 ** (rng.choice([-1, 1]) * rng.uniform(0.05, 1))
    return s, s.answer(factor * b, rng.choice([None, w0, factor * w0]))


def unsigned(rng):
    b, w0 = solve((s := Setting.drawn(rng, ("svm", "logistic"), ("vectors", "coef"))).task)
    return s, s.answer(np.abs(b), w0)


def other_gamma(rng):
    s = Setting.drawn(rng, forms=(*DUAL, "coef"), kernel="rbf")
    return s, s.solving(rng, K=s.task.K ** (10 ** (rng.choice([-1, 1]) * rng.uniform(0.2, 1))))


def unknown_kernel(rng):
    """LIBSVM, run to its end on a kernel that the diagnosis does not try."""
    s = Setting.drawn(rng, ("svm",), DUAL)
    X = s.problem.X
    stretched = s.problem.kernel(X * rng.uniform(0.5, 2, X.shape[1]))
    return _by_svc(s, [kernel_of("laplacian", X)[1], stretched, 2 * s.task.K][rng.integers(3)])


def other_strength_and_w0(rng):
    s = Setting.drawn(rng)
    b, w0 = solve(s.task.but(C=s.task.C * 10 ** (rng.choice([-1, 1]) * rng.uniform(0.5, 1.5))))
    return s, s.answer(b, w0 + rng.choice([-1, 1]) * rng.uniform(0.3, 2))


def other_gamma_and_other_strength(rng):
    s = Setting.drawn(rng, forms=DUAL, kernel="rbf")
    return s, s.solving(rng, K=s.task.K ** rng.choice([0.5, 2]), C=s.task.C * rng.choice([0.03, 0.2]))


FAULTS = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        *(none, alpha_times_y, labels_swapped, w0_sign, w0, other_strength, no_half, mean_loss),
        *(lam_times_alpha, no_offset, penalised_offset, squared_hinge, bound, equality, stopped_early),
        *(float32, needs_centring, needs_scaling, indefinite, w_scale, unsigned, other_gamma, unknown_kernel),
        *(other_strength_and_w0, other_gamma_and_other_strength),
    )
}
