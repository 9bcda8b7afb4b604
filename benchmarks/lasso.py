"""The lasso and the elastic net beside scikit-learn's, in CPU seconds.

    python benchmarks/lasso.py [--rows 10000] [--features 1000] [--repeats 3]

Our time is the whole call: stating, solving and certifying. scikit-learn's is `fit` at its default tolerance,
and the last column is the relative gap that this leaves.
"""

import argparse
import math
import time

import numpy as np
from sklearn.linear_model import ElasticNet
from tabulate import tabulate

import dualforms as dfm

INFORMATIVE = 50
# The correlation of neighbouring features, scikit-learn's alpha, and l1_ratio.
CASES = [
    (0, 0.1, 1),
    (0, 0.01, 1),
    (0, 0.001, 1),
    (0.8, 0.1, 1),
    (0.8, 0.01, 1),
    (0.8, 0.001, 1),
    (0, 0.02, 0.5),
]


def data(n, d, correlation):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    for j in range(1, d if correlation else 0):
        X[:, j] = correlation * X[:, j - 1] + math.sqrt(1 - correlation**2) * X[:, j]
    w = np.zeros(d)
    w[rng.choice(d, INFORMATIVE, replace=False)] = rng.normal(size=INFORMATIVE)
    return X, X @ w + rng.normal(size=n)


def timed(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def measure(X, y, alpha, l1_ratio, repeats):
    penalty = "l1" if l1_ratio == 1 else dfm.penalties.ElasticNet(l1_ratio)
    model = ElasticNet(alpha, l1_ratio=l1_ratio)
    ours = math.inf
    theirs = math.inf
    for _ in range(repeats):
        seconds, solution = timed(lambda: dfm.solve(dfm.ridge(X, y, lam=len(y) * alpha, penalty=penalty)))
        ours = min(ours, seconds)
        theirs = min(theirs, timed(lambda: model.fit(X, y))[0])
    residuals = y - model.predict(X)
    reached = residuals @ residuals / 2 + len(y) * alpha * solution.problem.penalty.value(model.coef_).sum()
    gaps = [solution.certificate.relative_gap, reached / solution.certificate.dual - 1]
    return len(solution.selected), ours, theirs, ours / theirs, solution.verdict, *(f"{g:.0e}" for g in gaps)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--features", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3, help="the least time is kept")
    options = parser.parse_args()
    sets = {c: data(options.rows, options.features, c) for c in {case[0] for case in CASES}}
    rows = [(*case, *measure(*sets[case[0]], *case[1:], options.repeats)) for case in CASES]
    headers = ("correlation", "alpha", "l1_ratio", "selected", "ours", "scikit-learn", "ratio", "verdict")
    print(tabulate(rows, (*headers, "our gap", "their gap"), floatfmt=".3g"))


if __name__ == "__main__":
    main()
