"""A 30-point path against 30 SVC fits, and SVM leave-one-out against cross_val_score.

    python benchmarks/paths.py [--quick]

Each time covers building the problem and every certificate. Imports and compilation are done beforehand.
"""

import argparse
import sys
import time

import numpy as np
from datasets import load, sample
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.svm import SVC
from tabulate import tabulate

import dualforms as dfm
from dualforms import kernels


def timed(work, repeats=1):
    """The median seconds, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def path(X, y):
    grid, gamma = np.logspace(-2, 3, 30), 1 / X.shape[1]
    ours, found = timed(lambda: dfm.path(dfm.svm(X, y, kernels.RBF(gamma)), C=grid), 3)
    theirs, fits = timed(lambda: [SVC(C=C, gamma=gamma).fit(X, y) for C in grid])
    some = sample(X, y, 500)[0]
    agree = min(np.mean(a.predict(some) == b.predict(some)) for a, b in zip(found, fits, strict=True))
    return ours, theirs, found.certified.all(), f"at least {agree:.1%} of labels agree at each C"


def leave_one_out(X, y):
    gamma = 1 / X.shape[1]
    ours, found = timed(lambda: dfm.leave_one_out(dfm.svm(X, y, kernels.RBF(gamma))), 3)
    theirs, right = timed(lambda: cross_val_score(SVC(gamma=gamma), X, y, cv=LeaveOneOut()))
    differ = np.sum((found.predictions == y) != right)
    return ours, theirs, found.certified.all(), f"error {found.error:.1%}, {differ} rows differ"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a tiny run, whose ratios mean nothing")
    quick = parser.parse_args().quick
    X, y = load("spambase")
    leave_one_out(*sample(X, y, 40))
    dfm.solve(dfm.svm(*sample(X, y, 1500), kernels.RBF(0.02)))
    rows, met = [], True
    for name, run, n, target in [("path", path, len(y), 5), ("leave-one-out", leave_one_out, 1000, 20)]:
        n = 100 if quick else n
        ours, theirs, certified, check = run(*sample(X, y, n))
        rows.append((name, n, ours, theirs, theirs / ours, target, str(certified), check))
        met &= certified and (quick or theirs / ours >= target)
    headers = ("RBF SVM on spambase", "rows", "ours (s)", "SVC (s)", "ratio", "target", "certified", "check")
    print(tabulate(rows, headers, floatfmt=".2f"))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
