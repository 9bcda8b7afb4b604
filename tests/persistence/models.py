"""Small fitted models of every kind, on generated data, each with new rows to predict."""

import math
import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels as K
from dualforms import losses
from dualforms.estimators import SVC, SVR, KernelLogisticRegression, KernelRidge

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(36, 3)), rng.normal(size=(9, 3))
T = np.sin(X[:, 0]) + X[:, 1]
TWO, FOUR = np.where(T > 0, "yes", "no"), np.argsort(np.argsort(T)) // 9
WORDS = ["".join(rng.choice(list("aé\0t"), size=rng.integers(3, 9))) for _ in range(45)]
TOKENS = [[1 if c == "a" else c for c in word] for word in WORDS]
ALGEBRA = 2 * K.RBF(0.3) + K.Polynomial(2).normalized() * K.Coordinatewise([K.RBF(1), K.RBF(2), K.Linear()])


def frame(rows):
    return pd.DataFrame(rows, columns=["a", "b", "c"])


def sparse(rows):
    return csr_array(rows * (np.abs(rows) > 0.4))


MAKERS = {
    "linear svm": lambda: (dfm.solve(dfm.svm(X + 1e6, TWO)), NEW + 1e6),
    "hard margin": lambda: (dfm.solve(dfm.svm(X, T > 0, K.RBF(), C=math.inf)), NEW),
    "polynomial ridge": lambda: (dfm.solve(dfm.ridge(X, T, K.Polynomial(3), offset=False)), NEW),
    "logistic": lambda: (dfm.solve(dfm.logistic(X, TWO.astype(object), ALGEBRA)), NEW),
    "huber": lambda: (dfm.solve(dfm.Problem(X, T, losses.Huber(0.2), K.Coordinatewise(K.RBF()))), NEW),
    "l1": lambda: (dfm.solve(dfm.ridge(X, T, K.Polynomial(2), penalty="l1")), NEW),
    "projected": lambda: (dfm.solve(dfm.svm(X, TWO, K.Sigmoid(1, -1))), NEW),
    "tokens": lambda: (dfm.solve(dfm.ridge(TOKENS[:36], T, K.Subsequence(2))), TOKENS[36:]),
    "pairs": lambda: (SVC(probability=True, random_state=0).fit(frame(X), FOUR.astype(np.int8)), frame(NEW)),
    "linear pairs": lambda: (SVC(kernel="linear", decision_function_shape="ovo").fit(X, FOUR * 1.0), NEW),
    "sparse pairs": lambda: (SVC(break_ties=True).fit(sparse(X), FOUR), sparse(NEW)),
    "precomputed": lambda: (SVC(kernel="precomputed").fit(K.RBF()(X), FOUR), K.RBF()(NEW, X)),
    "strings": lambda: (SVC(kernel=K.Subsequence(2).normalized()).fit(WORDS[:36], FOUR), WORDS[36:]),
    "rest": lambda: (KernelLogisticRegression().fit(X, FOUR.astype(str)), NEW),
    "targets": lambda: (KernelRidge([1, 2], kernel="rbf").fit(X, np.column_stack([T, T**2])), NEW),
    "no support": lambda: (SVR(epsilon=50).fit(X, T), NEW),
    "sparse linear": lambda: (SVR(kernel="linear").fit(sparse(X), T), sparse(NEW)),
}


@cache
def fitted(name):
    with warnings.catch_warnings(action="ignore", category=dfm.IndefiniteKernelWarning):
        return MAKERS[name]()
