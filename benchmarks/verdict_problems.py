"""The verdict study's problems: small, seeded, and awkward in ways that real data is."""

import math
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

import dualforms as dfm

CLASSIFIERS = ("Hinge", "SquaredHinge", "Logistic", "Exponential")
REGRESSORS = ("Squared", "EpsilonInsensitive", "Huber", "Quantile", "Poisson")
# One seed in this many has over 256 rows, where the compiled routes begin.
LARGE_EVERY = 150


@dataclass
class Case:
    """A problem as plain data, which is all that the oracle sees."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    loss: str
    loss_arguments: tuple = ()
    kernel: str = "Linear"
    kernel_arguments: tuple = ()
    penalty: str = "l2"
    l1_ratio: float = 0.0
    offset: bool = True
    C: float | None = None
    lam: float | None = None
    sparse: bool = False
    route: str = "solve"
    twists: list = field(default_factory=list)

    @property
    def classifier(self):
        return self.loss in CLASSIFIERS

    @property
    def hard_margin(self):
        return self.C is not None and math.isinf(self.C)

    def problem(self):
        return dfm.Problem(
            sp.csr_array(self.X) if self.sparse else self.X,
            self.y,
            getattr(dfm.losses, self.loss)(*self.loss_arguments),
            getattr(dfm.kernels, self.kernel)(*self.kernel_arguments),
            C=self.C,
            lam=self.lam,
            sample_weight=self.weights,
            offset=self.offset,
            penalty=dfm.penalties.ElasticNet(self.l1_ratio)
            if self.penalty == "elastic net"
            else self.penalty,
        )

    def families(self):
        """The headings under which this case is counted."""
        names = [self.loss, self.kernel, self.penalty, f"by {self.route}", *(self.twists or ["no twist"])]
        flags = {"no offset": not self.offset, "sparse": self.sparse, "over 256 rows": len(self.y) > 256}
        return names + [name for name, applies in flags.items() if applies]


def draw(seed, selecting=False):
    """The case that this seed stands for. If `selecting`, it has l1 or the elastic net."""
    rng = np.random.default_rng(seed)
    large = seed % LARGE_EVERY == LARGE_EVERY - 1
    case = _plain(rng, int(rng.integers(260, 300) if large else rng.integers(4, 15)))
    _choose_model(case, rng, large)
    if selecting:
        _choose_selection(case, rng)
    for name, (chance, twist) in TWISTS.items():
        if rng.random() < chance and twist(case, rng):
            case.twists.append(name)
    if not large and rng.random() < 0.08:
        case.route = str(rng.choice(["primal", "dual"]))
    if rng.random() < 0.4 and not case.hard_margin:
        case.lam = 1 / case.C
        case.C = None
    return case


def _power(rng, low, high):
    return float(10 ** rng.uniform(low, high))


def _plain(rng, n):
    loss = str(rng.choice([*CLASSIFIERS, *REGRESSORS, "Hinge"]))
    X = rng.normal(size=(n, rng.integers(1, 4)))
    if rng.random() < 0.25:
        X = np.round(2 * X)  # ties, repeated rows and degenerate optima
    sparse = bool(rng.random() < 0.2)
    if sparse:
        X *= rng.random(X.shape) < 0.7
    signal = X @ rng.normal(size=X.shape[1]) + rng.choice([0, 0.1, 1]) * rng.normal(size=n)
    if loss in CLASSIFIERS:
        y = np.where(signal > np.quantile(signal, rng.uniform(0.25, 0.75)), 1.0, -1.0)
        if np.ptp(y) == 0:
            y[0] = -y[0]
    elif loss == "Poisson":
        y = rng.poisson(np.exp(np.clip(signal, -3, 3))).astype(float)
        y[0] += 1  # with no count at all there is no optimum
    else:
        y = signal + rng.normal()
    arguments = {
        "EpsilonInsensitive": (float(rng.choice([0, 0.1, 0.5])),),
        "Huber": (_power(rng, -1, 0.5),),
        "Quantile": (float(rng.choice([0.5, 0.25, 0.9])),),
    }
    return Case(X, y, np.ones(n), loss, arguments.get(loss, ()), sparse=sparse, C=_power(rng, -1.5, 2))


def _choose_model(case, rng, large):
    chances = [0.2, 0.1, 0.7] if large else [0.5, 0.25, 0.25]
    case.kernel = str(rng.choice(["Linear", "Polynomial", "RBF"], p=chances))
    if case.kernel == "Polynomial":
        case.kernel_arguments = (int(rng.integers(2, 4)), _power(rng, -1, 0), float(rng.choice([0, 1, 1])))
    if case.kernel == "RBF":
        case.kernel_arguments = (_power(rng, -1.5, 0.7),)
    elif rng.random() < 0.3:
        case.penalty = "l1"
        case.l1_ratio = 1.0
    case.offset = bool(rng.random() < 0.8)


def _choose_selection(case, rng):
    if case.kernel == "RBF":  # more features than rows in its place, for all but the large problems
        case.kernel = "Linear"
        case.kernel_arguments = ()
        case.X = np.column_stack([case.X, rng.normal(size=(len(case.y), rng.integers(5, 16)))])
    ratios = [1.0, rng.uniform(), _power(rng, -9, -1), 1 - _power(rng, -9, -1)]
    case.l1_ratio = float(rng.choice(ratios, p=[0.35, 0.35, 0.15, 0.15]))
    case.penalty = "l1" if case.l1_ratio == 1 else "elastic net"


# Each twist changes the case in place, and says whether it applied.


def _hard_margin(case, rng):
    has_linear_terms = case.kernel != "Polynomial" or case.kernel_arguments[2] > 0
    side = case.X[:, 0] > np.median(case.X[:, 0])
    if not (
        case.loss == "Hinge" and case.penalty == "l2" and case.offset and has_linear_terms and side.any()
    ):
        return False
    case.y = np.where(side, 1.0, -1.0)
    case.C = math.inf
    return True


def _weights(case, rng):
    n = len(case.y)
    case.weights = rng.integers(1, 5, n).astype(float) if rng.random() < 0.4 else 10 ** rng.uniform(-3, 3, n)
    row = rng.integers(1, n)
    if not case.classifier or np.count_nonzero(case.y == case.y[row]) > 1:
        case.weights[row] *= rng.integers(2)
    return True


def _contradiction(case, rng):
    if case.hard_margin:
        return False
    row = rng.integers(len(case.y))
    pair = [1, -1] if case.classifier else case.y[row] + _power(rng, 0, 4) * np.array([1, -1])
    case.X = np.vstack([case.X, case.X[[row, row]]])
    case.y = np.append(case.y, np.abs(pair) if case.loss == "Poisson" else pair)
    case.weights = np.append(case.weights, [_power(rng, 0, 7)] * 2)
    return True


def _target_outlier(case, rng):
    if case.classifier:
        return False
    sign = 1 if case.loss == "Poisson" else rng.choice([-1, 1])
    case.y[rng.integers(len(case.y))] = sign * _power(rng, 2, 12)
    return True


def _feature_outlier(case, rng):
    if case.hard_margin:
        return False
    case.X[rng.integers(len(case.y)), 0] = rng.choice([-1, 1]) * _power(rng, 2, 12 / _degree(case))
    return True


def _feature_shift(case, rng):
    case.X = case.X + _power(rng, 1, 7 / _degree(case))
    return True


def _feature_scale(case, rng):
    reach = 6 / _degree(case)
    scales = 10 ** rng.uniform(-reach, reach, rng.choice([1, case.X.shape[1]]))
    case.X = case.X * scales
    if case.kernel == "RBF" and rng.random() < 0.7:
        case.kernel_arguments = (case.kernel_arguments[0] / float(scales.max()) ** 2,)
    return True


def _target_shift(case, rng):
    if case.classifier or case.loss == "Poisson":
        return False
    case.y = case.y + _power(rng, 1, 9)
    return True


def _target_scale(case, rng):
    if case.classifier:
        return False
    case.y = case.y * _power(rng, -6, 6)
    return True


def _extreme_C(case, rng):
    if case.hard_margin:
        return False
    case.C = _power(rng, 4, 10) if rng.random() < 0.5 else _power(rng, -9, -3)
    return True


def _degree(case):
    return case.kernel_arguments[0] if case.kernel == "Polynomial" else 1


TWISTS = {
    "hard margin": (0.15, _hard_margin),
    "weights": (0.25, _weights),
    "contradictory rows": (0.15, _contradiction),
    "outlier in y": (0.3, _target_outlier),
    "outlier in X": (0.07, _feature_outlier),
    "shifted X": (0.15, _feature_shift),
    "scaled X": (0.2, _feature_scale),
    "shifted y": (0.12, _target_shift),
    "scaled y": (0.12, _target_scale),
    "extreme C": (0.2, _extreme_C),
}
