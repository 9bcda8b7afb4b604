"""What dualforms adds to a bare cvxpy solve of the RBF dual, and how long it takes to import.

Both sides start from X and y, and use the same solver at its default settings.
Each figure is the median of five runs, or of as many as start within 20 seconds.
"""

import statistics
import subprocess
import sys
import time
import warnings

import click
import cvxpy as cp
import numpy as np
from datasets import load, sample
from scipy.spatial.distance import cdist
from tabulate import tabulate

import dualforms as dfm

SOLVERS = ("CLARABEL", "OSQP", "ECOS")
MOST_RATIO, MOST_IMPORT_SECONDS = 1.5, 0.5


def bare(X, y, gamma, solver):
    K = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    alpha = cp.Variable(len(y))
    b = cp.multiply(y, alpha)
    if solver == "ECOS":  # it takes no quadratic, and cvxpy's own factoring of K fails on a singular one
        values, vectors = np.linalg.eigh(K)
        quad = cp.sum_squares((vectors * np.sqrt(values.clip(0))).T @ b)
    else:
        quad = cp.quad_form(b, cp.psd_wrap(K))
    problem = cp.Problem(cp.Maximize(cp.sum(alpha) - quad / 2), [alpha >= 0, alpha <= 1, y @ alpha == 0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        return problem.solve(solver=solver)


def ours(X, y, gamma, solver):
    return dfm.dual(dfm.svm(X, y, dfm.kernels.RBF(gamma), C=1)).solve(solver).certificate


def timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def measure(X, y, solver, repeats):
    """A row of the table. The two sides take turns, so that a drift in the machine's speed hits both."""
    gamma = 1 / X.shape[1]
    for side in (bare, ours):  # untimed, and large enough to load all compiled code
        side(X[:300], y[:300], gamma, solver)
    runs, start = [], time.perf_counter()
    while len(runs) < repeats and time.perf_counter() - start < 20:
        runs.append([timed(side, X, y, gamma, solver) for side in (bare, ours)])
    theirs, mine = (statistics.median(seconds for seconds, _ in side) for side in zip(*runs, strict=True))
    (_, value), (_, certificate) = runs[-1]
    met = mine <= MOST_RATIO * theirs and certificate.verdict == "optimal"
    return solver, theirs, mine, mine / theirs, value, certificate.dual, certificate.verdict, outcome(met)


def import_seconds():
    code = "import time; start = time.perf_counter(); import dualforms; print(time.perf_counter() - start)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def outcome(met):
    return "met" if met else "MISSED"


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="A smoke test on 100 rows, whose figures mean little.")
def main(quick):
    n, repeats = (100, 1) if quick else (1000, 5)
    X, y = sample(*load("magic04"), n)
    rows = [measure(X, y, solver, repeats) for solver in SOLVERS if solver in cp.installed_solvers()]
    headers = ("solver", "bare s", "dualforms s", "ratio", "bare value", "our value", "verdict", "target")
    print(f"magic04, {n:,} rows, C = 1. The target is a ratio of at most {MOST_RATIO}.\n")
    print(tabulate(rows, headers, floatfmt=("", ".3f", ".3f", ".2f", ".6f", ".6f")))
    seconds = statistics.median(import_seconds() for _ in range(repeats))
    met = outcome(seconds < MOST_IMPORT_SECONDS)
    print(f"\nimport dualforms: {seconds:.3f} s. The target is under {MOST_IMPORT_SECONDS} s: {met}.")


if __name__ == "__main__":
    main()
