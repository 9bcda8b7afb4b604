"""How long `dual` takes on a cvxpy problem, beside cvxpy's own compiling of the primal, and its memory.

Each side gets a freshly built problem, so neither gains from the other's caches. `dual` includes building
`dual.cvxpy` and printing. Times are CPU seconds, the least of three runs. Memory is the peak that Python and
NumPy allocate, at the stated size and at a quarter of the data.
"""

import gc
import sys
import time
import tracemalloc

import cvxpy as cp
import numpy as np
from scipy import sparse
from tabulate import tabulate

import dualforms as dfm

MOST_RATIO = 2.0
# Four times the data may take this many times the memory, and still count as linear.
MOST_GROWTH = 5.0


def lasso(share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(int(2000 * share), 500))
    y = rng.normal(size=len(X))
    w = cp.Variable(500, name="w")
    objective = cp.sum_squares(X @ w - y) / 2 + 0.3 * cp.norm1(w)
    return cp.Problem(cp.Minimize(objective)), {"X": X, "y": y, "lam": 0.3}


def sparse_lp(share):
    rng = np.random.default_rng(0)
    n = int(100_000 * share)
    places = (rng.integers(n // 2, size=5 * n), np.repeat(np.arange(n), 5))
    A = sparse.csr_array((rng.normal(size=5 * n), places), shape=(n // 2, n))
    b = A @ rng.uniform(size=n)
    c = rng.uniform(size=n)
    x = cp.Variable(n, name="x")
    return cp.Problem(cp.Minimize(c @ x), [A @ x == b, x >= 0]), {"A": A, "b": b, "c": c}


def scalar_rows(share):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(int(2000 * share), 50))
    b = rng.uniform(size=len(A))
    c = rng.normal(size=50)
    x = cp.Variable(50, name="x")
    return cp.Problem(cp.Minimize(c @ x), [A[i] @ x <= b[i] for i in range(len(A))]), {"A": A, "b": b, "c": c}


def separate_scalars(share):
    """No loop can be stacked here, since each constraint has its own variables."""
    rng = np.random.default_rng(0)
    x = [cp.Variable(nonneg=True) for _ in range(int(2000 * share))]
    rows = [x[i - 1] + rng.uniform() * x[i] >= rng.uniform() for i in range(len(x))]
    return cp.Problem(cp.Minimize(cp.sum(cp.hstack(x))), rows), {}


CASES = {
    "dense lasso, 2,000 x 500": lasso,
    "sparse LP, 100,000 variables": sparse_lp,
    "2,000 scalar constraints on one vector": scalar_rows,
    "2,000 scalar constraints on 2,000 scalars": separate_scalars,
}


def compiling(problem, _):
    problem.get_problem_data(cp.CLARABEL)


def dualising(problem, names):
    dual = dfm.dual(problem, names=names)
    return dual.cvxpy, str(dual)


def seconds(work, build):
    times = []
    for _ in range(3):
        stated = build(1)
        gc.collect()
        start = time.process_time()
        work(*stated)
        times.append(time.process_time() - start)
    return min(times)


def mebibytes(build, share):
    stated = build(share)
    tracemalloc.start()
    dualising(*stated)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main():
    rows = []
    for name, build in CASES.items():
        theirs = seconds(compiling, build)
        ours = seconds(dualising, build)
        whole = mebibytes(build, 1)
        rows.append([name, theirs, ours, ours / theirs, whole, whole / mebibytes(build, 0.25)])
    print(tabulate(rows, ["problem", "cvxpy s", "dual s", "ratio", "MiB", "growth for 4x"], floatfmt=".2f"))
    return any(row[3] > MOST_RATIO or row[5] > MOST_GROWTH for row in rows)


if __name__ == "__main__":
    sys.exit(main())
