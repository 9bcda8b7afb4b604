"""Fits and planted faults of SVR, the nu machines and novelty detection, for the verification study."""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVR, NuSVC, NuSVR, OneClassSVM
from verify_family_reference import OFFSETS, Family
from verify_faults import as_vectors, kernel_of, sample

import dualforms as dfm

WITH_NU = ("nu_svr", "nu_svm", "one_class")


@dataclass
class Setting:
    problem: dfm.Problem
    task: Family
    form: str  # how answers are given: alpha, vectors, coef or w

    @classmethod
    def drawn(
        cls, rng, methods=tuple(OFFSETS), forms=("alpha", "alpha", "vectors", "coef", "w"), kernel=None
    ):
        method, form = rng.choice(methods), rng.choice(forms)
        X, y = sample(rng, classifier=not method.endswith("svr"), most=100)
        X = X + rng.choice([0, 2]) * (method in ("one_class", "svdd"))
        ours, K = kernel_of(kernel or ("linear" if form == "w" else rng.choice(["linear", "rbf", "poly"])), X)
        nu = rng.uniform(0.1, 0.9) * (1 - abs(y.mean()) if method == "nu_svm" else 1)
        C = 1 / (nu * len(y)) if method == "svdd" else 10 ** rng.uniform(-1.5, 1.5)
        arguments = {
            "svr": (X, y, ours, C, 0.1),
            "nu_svr": (X, y, ours, C, nu),
            "nu_svm": (X, y, ours, nu),
            "one_class": (X, ours, nu),
            "svdd": (X, ours, C),
        }[method]
        return cls(getattr(dfm, method)(*arguments), Family(method, K, y, C, nu), form)

    def answer(self, found):
        """In the oracle's terms. A primal solver has no multipliers."""
        offsets = {name: value for name, value in found.items() if name != "b"}
        return {"coef" if self.form in ("coef", "w") else "b": found["b"].copy(), **offsets}

    def solving(self, rng, **changes):
        """The optimum of a changed task, half the time without its offsets."""
        found = self.task.but(**changes).optimum
        return self.answer(found if rng.random() < 0.5 else {"b": found["b"]})

    def arguments(self, answer, rng):
        """In those of `verify`."""
        given = dict(answer)
        if self.form == "w":
            return {"w": self.problem.X.T @ given.pop("coef"), **given}
        if self.form == "vectors":
            return as_vectors(self.problem.X, given.pop("b"), rng) | given
        return given if self.form == "coef" else {"alpha": self.problem.signs * given.pop("b"), **given}


def fitted(s, K=None, **options):
    """scikit-learn's model, and its answer in the textbook's scale."""
    task, n = s.task, s.problem.n
    settings = {"svr": (SVR, "C"), "nu_svr": (NuSVR, "C", "nu"), "nu_svm": (NuSVC, "nu")}
    kind, *names = settings.get(task.method, (OneClassSVM, "nu"))
    options |= {name: getattr(task, name) for name in names}
    model = kind(kernel="precomputed", **options).fit(task.K if K is None else K, task.y)
    b, w0 = np.zeros(n), model.intercept_[0]
    b[model.support_] = model.dual_coef_[0]
    if task.method == "one_class":
        return model, {"b": b / (task.nu * n), "rho": -w0 / (task.nu * n)}
    if task.method == "nu_svm":
        rho = task.nu / np.abs(b).sum()
        return model, {"b": rho * b, "w0": rho * w0, "rho": rho}
    return model, {"b": b, "w0": w0}


def _regular(rng, *arguments, **options):
    while (s := Setting.drawn(rng, *arguments, **options)).task.degenerate:
        pass
    return s


def _times(answer, factor):
    return {name: factor * value for name, value in answer.items()}


def none(rng):
    s = _regular(rng)
    return s, s.solving(rng), ()


def libsvm_scale(rng):
    s = _regular(rng, ("nu_svm", "one_class"))
    found = s.task.optimum
    factor = 1 / found["rho"] if s.task.method == "nu_svm" else s.task.nu * s.problem.n
    return s, s.answer(_times(found, factor)), ("libsvm-scale",)


def _other_nu(rng, s):
    most = 1 - abs(s.task.y.mean()) if s.task.method == "nu_svm" else 1
    return rng.uniform(0.1, 0.95) * most


def other_nu(rng):
    s = _regular(rng, WITH_NU)
    return s, s.solving(rng, nu=_other_nu(rng, s)), ("other-nu",)


def other_nu_in_libsvms_scale(rng):
    s = _regular(rng, ("nu_svm", "one_class"), ("alpha", "vectors"))
    other = Setting(s.problem, s.task.but(nu=_other_nu(rng, s)), s.form)
    if other.task.degenerate:
        return other_nu_in_libsvms_scale(rng)
    found = other.task.optimum
    factor = 1 / found["rho"] if s.task.method == "nu_svm" else other.task.nu * s.problem.n
    return s, s.answer(_times(found, factor)), ("other-nu", "libsvm-scale")


def other_strength(rng):
    s = _regular(rng, ("svr", "nu_svr", "svdd"))
    C = 1 / (rng.uniform(0.05, 0.95) * s.problem.n) if s.task.method == "svdd" else 10 ** rng.uniform(-2, 2)
    return s, s.solving(rng, C=C), ("other-strength",)


def other_epsilon(rng):
    s = _regular(rng, ("svr",))
    return s, s.solving(rng, epsilon=rng.choice([0, 0.2, 0.35, 0.5])), ("other-epsilon",)


def offset(rng):
    """One of w0, rho, epsilon and the radius is off."""
    s = _regular(rng)
    found = dict(s.task.optimum)
    name = rng.choice(OFFSETS[s.task.method])
    change = 10 ** rng.uniform(-1.3, 0.3)
    if name == "w0":
        found[name] += rng.choice([-1, 1]) * change * found.get("rho", 1)
    else:
        found[name] *= (1 + change) ** rng.choice([-1, 1])
    return s, s.answer(found), (str(name),)


def rho_sign(rng):
    s = _regular(rng, ("one_class",))
    return s, s.answer(s.task.optimum | {"rho": -s.task.optimum["rho"]}), ("w0-sign",)


def radius_squared(rng):
    s = _regular(rng, ("svdd",))
    return s, s.answer(s.task.optimum | {"radius": s.task.optimum["radius"] ** 2}), ("radius-squared",)


def other_gamma(rng):
    s = _regular(rng, forms=("alpha", "vectors", "coef"), kernel="rbf")
    return (
        s,
        s.solving(rng, K=s.task.K ** (10 ** (rng.choice([-1, 1]) * rng.uniform(0.2, 1)))),
        ("other-gamma",),
    )


def equality(rng):
    """One multiplier moved without its partner."""
    s = _regular(rng, forms=("alpha", "vectors"))
    answer = s.answer(s.task.optimum)
    answer["b"][np.abs(answer["b"]).argmax()] *= rng.uniform(0, 0.9)
    return s, answer, ("equality",)


def stopped_early(rng):
    s = _regular(rng, ("svr", *WITH_NU), ("alpha", "vectors"))
    return s, fitted(s, max_iter=int(rng.integers(2, 30)))[1], ("stopped-early",)


def unknown_kernel(rng):
    """LIBSVM, run to its end on a kernel that the diagnosis does not try."""
    s = _regular(rng, ("svr", *WITH_NU), ("alpha", "vectors"), "rbf")
    return s, fitted(s, kernel_of("laplacian", s.problem.X)[1])[1], ("unexplained",)


FAULTS = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        *(none, libsvm_scale, other_nu, other_nu_in_libsvms_scale, other_strength, other_epsilon, offset),
        *(rho_sign, radius_squared, other_gamma, equality, stopped_early, unknown_kernel),
    )
}
