"""Problems that several test modules share."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

import dualforms as dfm
from dualforms import kernels

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("cases.json").read_text())}
KERNELS = {
    "linear": kernels.Linear,
    "polynomial": kernels.Polynomial,
    "rbf": kernels.RBF,
    "sigmoid": kernels.Sigmoid,
}


def real(value):
    """A case's number, or list of numbers, as floats."""
    if isinstance(value, list):
        return np.array([real(item) for item in value])
    return float("inf") if value == "inf" else float(Fraction(value))


def case_problem(name):
    case = CASES[name]
    spec = dict(case["kernel"])
    options = {key: real(case[key]) for key in ("C", "lam", "sample_weight") if key in case}
    kernel = KERNELS[spec.pop("name")](**spec)
    return getattr(dfm, case["method"])(
        case["X"], case["y"], kernel, offset=case.get("offset", True), **options
    )


def blobs(n=40, d=2, seed=0, apart=1.0):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 2, 1.0, -1.0)
    return rng.normal(size=(n, d)) + apart * y[:, None] / np.sqrt(d), y


def hard_data(n=60):
    """Name -> (X, y, kernel), each awkward in its own way."""
    X, y = blobs(n, 3)
    cancer, labels = load_breast_cancer(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(labels))[:n]
    half = np.arange(n) % (n // 2)
    return {
        "linear": (X, y, kernels.Linear()),
        "degree 8": (X, y, kernels.Polynomial(8)),
        "flat RBF": (X, y, kernels.RBF(1e-5)),
        "spiky RBF": (X, y, kernels.RBF(1e3)),
        "raw cancer": (cancer[rows], 2.0 * labels[rows] - 1, kernels.Linear()),
        "repeated": (X[half], y[half], kernels.RBF(0.5)),
        "contradictory": (X[half], np.where(np.arange(n) < 0.8 * n, y[half], -y[half]), kernels.RBF(0.5)),
    }


def hard_grid(n=60, C=(1e-6, 1e-2, 1, 1e4, 1e8), lam=(1e-8, 1e-4, 1, 1e6)):
    """(name, problem) over the awkward data and extreme strengths."""
    for name, (X, y, kernel) in hard_data(n).items():
        for value in C:
            yield f"svm, {name}, C={value:g}", dfm.svm(X, y, kernel, C=value)
        for method in (dfm.ridge, dfm.logistic):
            for value in lam:
                yield f"{method.__name__}, {name}, lam={value:g}", method(X, y, kernel, lam=value)


@st.composite
def small_data(draw):
    """(X, y, kernel, options): some rows repeat, some weights are zero, and the offset may be off."""
    n, seed = draw(st.integers(6, 25)), draw(st.integers(0, 10**6))
    X, y = blobs(n, draw(st.integers(1, 4)), seed)
    if draw(st.booleans()):
        X = X.round()
    weights = np.random.default_rng(seed).choice([0, 0.5, 1, 3], n)
    weights[:2] = 1
    choices = [
        kernels.Linear(),
        kernels.Polynomial(3, 0.5),
        kernels.RBF(0.7),
        kernels.RBF(0.2) + kernels.Linear(),
    ]
    options = {"sample_weight": weights if draw(st.booleans()) else None, "offset": draw(st.booleans())}
    return X, y, draw(st.sampled_from(choices)), options
