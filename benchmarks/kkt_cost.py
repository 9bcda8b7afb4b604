"""What `kkt` costs beside the solve that it checks, on a sparse LP.

    python benchmarks/kkt_cost.py [--variables 100000]

Exits with 1 if `kkt` takes more than twice the solve's CPU time, or rejects its answer.
"""

import argparse
import sys
import time

import cvxpy as cp
import numpy as np
from scipy import sparse
from tabulate import tabulate

import dualforms as dfm

MOST = 2


def banded_lp(n):
    """n / 2 rows, each with five entries near the diagonal, so that a solver finds it easy."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(n // 2), 5)
    columns = (2 * rows + rng.integers(0, 10, rows.size)) % n
    A = sparse.csr_array((rng.normal(size=rows.size), (rows, columns)), (n // 2, n))
    x = cp.Variable(n)
    cost = rng.uniform(0.1, 1, n) - A.T @ rng.uniform(0, 1, n // 2)
    return cp.Problem(cp.Minimize(cost @ x), [A @ x <= A @ rng.uniform(0, 1, n), x >= 0])


def timed(call, *args, **options):
    start = time.process_time()
    return call(*args, **options), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=100_000)
    n = parser.parse_args().variables
    small = banded_lp(20)
    small.solve()
    dfm.kkt(small)  # loads what both need
    rows = []
    for solver in ("CLARABEL", "HIGHS"):
        problem = banded_lp(n)
        solving = timed(problem.solve, solver=solver)[1]
        report, judging = timed(dfm.kkt, problem)
        rows.append(
            [solver, solving, judging, judging / solving, str(report.verdict), report.bound, report.gap]
        )
    print(
        tabulate(rows, ["solver", "solve, s", "kkt, s", "ratio", "verdict", "bound", "gap"], floatfmt=".2g")
    )
    return int(any(row[3] > MOST or row[4] not in ("optimal", "inexact") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
