"""Proved bounds on Netlib and Maros-Meszaros problems, against their published optima.

    python benchmarks/kkt_programs.py

Exits with 1 if a bound is wrong, or if fewer than 13 lower bounds are within 1e-5.
"""

import sys
import time

import cvxpy as cp
import numpy as np
from scipy import sparse
from tabulate import tabulate

import dualforms as dfm

CLOSE = 1e-5
FEWEST_CLOSE = 13
# How far the published figures can be trusted, as a share of max(1, |optimum|).
DIGITS = {"netlib": 1e-9, "mm": 1e-7}


def program(path):
    """The problem in a file, and its published optimum."""
    data = np.load(path)
    A = sparse.csr_array(data["A"])
    x = cp.Variable(A.shape[1], name="x")
    objective = data["q"] @ x + float(data["r"])
    if data["P"].any():
        objective += cp.quad_form(x, cp.psd_wrap(data["P"])) / 2
    problem = cp.Problem(cp.Minimize(objective), [A @ x >= data["l"], A @ x <= data["u"]])
    return problem, float(data["optimum"])


def main():
    from datasets import located

    rows = []
    close = wrong = 0
    for path in sorted(located("programs").glob("*.npz")):
        problem, optimum = program(path)
        start = time.process_time()
        proof = dfm.prove(problem)
        seconds = time.process_time() - start
        lower, upper = ((end - optimum) / max(1, abs(optimum)) for end in proof.bracket)
        close += abs(lower) <= CLOSE
        wrong += max(lower, -upper) > DIGITS[path.stem.split("_")[0]]
        rows.append([path.stem, problem.variables()[0].size, lower, upper, proof.relative_width, seconds])
    headers = ["problem", "variables", "lower - published", "upper - published", "width", "CPU seconds"]
    print(tabulate(rows, headers, floatfmt=("", "", ".0e", ".0e", ".0e", ".1f")))
    print(f"{close} of {len(rows)} lower bounds are within {CLOSE:g}, and {wrong} brackets are wrong")
    return int(wrong > 0 or close < FEWEST_CLOSE)


if __name__ == "__main__":
    sys.exit(main())
