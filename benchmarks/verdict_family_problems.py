"""The verdict study's problems for SVR, the nu machines and novelty detection."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog
from verdict_problems import TWISTS, Case

import dualforms as dfm

METHODS = ("svr", "nu_svr", "nu_svm", "one_class", "svdd")
# A precomputed matrix gets this share added to its diagonal, so that its floats are PSD.
RIDGE = 1e-9


@dataclass
class FamilyCase(Case):
    """For `svdd`, C is 1 / (nu n) unless it is infinite."""

    method: str = "svr"
    nu: float = 0.5
    epsilon: float = 0.1
    precomputed: bool = False

    @property
    def novelty(self):
        return self.method in ("one_class", "svdd")

    @property
    def most_nu(self):
        if self.method != "nu_svm":
            return 1.0
        return 2 * min(math.fsum(self.weights[self.y == sign]) for sign in (1, -1)) / math.fsum(self.weights)

    def problem(self):
        X = sp.csr_array(self.X) if self.sparse else self.X
        kernel = getattr(dfm.kernels, self.kernel)(*self.kernel_arguments)
        if self.precomputed:
            K = kernel(self.X)
            X = (K + K.T) / 2 + RIDGE * np.diag(np.diagonal(K))
            kernel = dfm.kernels.Precomputed()
        C = self.C
        if self.novelty and math.isfinite(C):
            C = 1 / (self.nu * math.fsum(self.weights))
        arguments = {
            "svr": (self.y, kernel, C, self.epsilon),
            "nu_svr": (self.y, kernel, C, self.nu),
            "nu_svm": (self.y, kernel, self.nu),
            "one_class": (kernel, self.nu),
            "svdd": (kernel, C),
        }
        return getattr(dfm, self.method)(X, *arguments[self.method], sample_weight=self.weights)

    def families(self):
        flags = {"sparse": self.sparse, "precomputed": self.precomputed}
        names = [self.method, self.kernel, f"by {self.route}", *(self.twists or ["no twist"])]
        return names + [name for name, applies in flags.items() if applies]


def draw(seed):
    """The case that this seed stands for."""
    rng = np.random.default_rng([seed, 2])
    case = _plain(rng, METHODS[seed % len(METHODS)])
    for name, (chance, twist) in _twists(case).items():
        if rng.random() < chance and twist(case, rng):
            case.twists.append(name)
    case.nu = case.most_nu * rng.uniform(0.1, 0.95)
    if rng.random() < 0.5 and _near_vanishing(case, rng):
        case.twists.append("nu near w = 0")
    elif case.method != "svr" and rng.random() < 0.5:
        name = str(rng.choice(list(NU_TWISTS)))
        if NU_TWISTS[name](case, rng):
            case.twists.append(name)
    if rng.random() < 0.1:
        case.route = str(rng.choice(["primal", "dual"]))
    return case


def _power(rng, low, high):
    return float(10 ** rng.uniform(low, high))


def _plain(rng, method):
    n = int(rng.integers(30, 50) if rng.random() < 0.02 else rng.integers(4, 15))
    X = rng.normal(size=(n, rng.integers(1, 4))) + (rng.choice([0, 1, 3]) if method == "one_class" else 0)
    if rng.random() < 0.25:
        X = np.round(2 * X)  # ties, repeated rows and degenerate optima
    sparse, precomputed = rng.choice(3, p=[0.2, 0.12, 0.68]) == np.arange(2)
    if sparse:
        X *= rng.random(X.shape) < 0.7
    y = X @ rng.normal(size=X.shape[1]) + rng.choice([0, 0.1, 1]) * rng.normal(size=n)
    if method == "nu_svm":
        y = np.where(y > np.quantile(y, rng.uniform(0.25, 0.75)), 1.0, -1.0)
        y[0] *= -1 if np.ptp(y) == 0 else 1
    kernel = str(rng.choice(["Linear", "Polynomial", "RBF"], p=[0.4, 0.2, 0.4]))
    arguments = {
        "Polynomial": (int(rng.integers(2, 4)), _power(rng, -1, 0), float(rng.choice([0, 1, 1]))),
        "RBF": (_power(rng, -1.5, 0.7),),
    }
    return FamilyCase(
        X,
        y,
        np.ones(n),
        "Hinge" if method == "nu_svm" else "EpsilonInsensitive",
        kernel=kernel,
        kernel_arguments=arguments.get(kernel, ()),
        C=_power(rng, -1.5, 2),
        sparse=bool(sparse),
        method=method,
        epsilon=float(rng.choice([0, 0.1, 0.5])),
        precomputed=bool(precomputed),
    )


def _twists(case):
    """Those of the main study that apply, and some more. Each says whether it changed the case."""
    names = ["weights", "contradictory rows", "outlier in X", "shifted X", "scaled X"]
    if "svr" in case.method:
        names += ["outlier in y", "shifted y", "scaled y", "extreme C"]
    own = {
        "repeated rows": (0.1, _repeated),
        "extreme weights": (0.06, _extreme_weights),
        "wide kernel": (0.15, lambda case, rng: _widen(case, _power(rng, -9, -2))),
        "narrow kernel": (0.15, lambda case, rng: _widen(case, _power(rng, 1, 4))),
    }
    return {name: TWISTS[name] for name in names} | own


def _repeated(case, rng):
    rows = np.append(np.arange(len(case.y)), rng.integers(len(case.y), size=rng.integers(1, 5)))
    case.X = case.X[rows]
    case.y = case.y[rows]
    case.weights = case.weights[rows]
    return True


def _extreme_weights(case, rng):
    case.weights = case.weights * 10 ** rng.uniform(-8, 8, rng.choice([1, len(case.y)]))
    return True


def _widen(case, factor):
    if case.kernel == "RBF":
        case.kernel_arguments = (case.kernel_arguments[0] * factor,)
    return case.kernel == "RBF"


def _at_end(case, rng):
    case.nu = case.most_nu
    return True


def _near_end(case, rng):
    case.nu = case.most_nu * (1 - _power(rng, -15, -3))
    return True


def _near_zero(case, rng):
    case.nu = case.most_nu * _power(rng, -12, -2)
    if case.method == "svdd" and rng.random() < 0.6:
        case.C = math.inf
    return True


def _whole(case, rng):
    """nu n is the weight of some rows, or within a sliver of it."""
    sides = 1 if case.novelty else 2
    rows = rng.permutation(len(case.y))[: rng.integers(1, 1 + len(case.y) // 2)]
    nu = sides * math.fsum(case.weights[rows]) / math.fsum(case.weights)
    nu *= 1 + rng.choice([0, 0, 1, -1]) * _power(rng, -12, -4)
    if 0 < nu <= case.most_nu:
        case.nu = float(nu)
    return case.nu == nu


def _near_vanishing(case, rng):
    """On either side of the greatest nu at which the weighted rows can cancel, found by a linear program."""
    if case.method not in ("nu_svm", "one_class") or case.kernel != "Linear":
        return False
    A = case.X.T if case.novelty else np.column_stack([case.X, np.ones(len(case.y))]).T * case.y
    shares = case.weights / case.weights.sum()
    found = linprog(-np.ones(len(shares)), A_eq=A, b_eq=np.zeros(len(A)), bounds=np.outer(shares, [0, 1]))
    nu = -(found.fun or 0) * (1 + rng.choice([0, 1, 1, -1]) * _power(rng, -12, -2))
    if 0 < nu <= case.most_nu:
        case.nu = float(nu)
    return case.nu == nu


NU_TWISTS = {
    "nu at its end": _at_end,
    "nu near its end": _near_end,
    "nu near 0": _near_zero,
    "nu n whole": _whole,
}
