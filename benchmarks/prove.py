"""The width and the cost of a proof on 1,000 rows, beside a bare computation of K b in balls.

    python benchmarks/prove.py [--rows N]

Exits with 1 if a bracket is wider than 1e-12, or a proof takes over ten times as long as the bare product.
"""

import argparse
import sys
import time

import numpy as np
from flint import arb, ctx
from tabulate import tabulate

import dualforms as dfm
from dualforms import kernels, losses

WIDEST = 1e-12
SLOWEST = 10
GAMMA = 0.2


def timed(call, *arguments):
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def bare_product(X, b):
    """An RBF matrix times a vector, with nothing checked or repaired."""
    with ctx.workprec(128):
        rows = [[arb(v) for v in x] for x in X.tolist()]

        def entry(x, z):
            return (-GAMMA * sum((p - q) * (p - q) for p, q in zip(x, z, strict=True))).exp()

        support = [(rows[j], arb(b[j])) for j in np.flatnonzero(b)]
        return [sum(c * entry(x, z) for z, c in support) for x in rows]


def problems(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    target = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n)
    y = target > 0
    rbf = kernels.RBF(GAMMA)
    return {
        "SVM, RBF": dfm.svm(X, y, rbf),
        "SVR, RBF": dfm.Problem(X, target, losses.EpsilonInsensitive(), rbf, C=1),
        "logistic, RBF": dfm.logistic(X, y, rbf),
        "logistic, RBF times normalised quadratic": dfm.logistic(
            X, y, rbf * kernels.Polynomial().normalized()
        ),
        "SVM, precomputed and proved PSD": dfm.svm(rbf(X), y, kernels.Precomputed()),
        "lasso, cubic features": dfm.ridge(X, target, kernels.Polynomial(3, GAMMA), lam=10, penalty="l1"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1000)
    solutions = {name: dfm.solve(problem) for name, problem in problems(parser.parse_args().rows).items()}
    svm = solutions["SVM, RBF"]
    bare = timed(bare_product, svm.problem.X, svm.alpha * svm.problem.y)[1]
    rows = []
    for name, solution in solutions.items():
        proof, seconds = timed(solution.prove)
        rows.append((name, len(solution.support), proof.relative_width, seconds))
    print(tabulate(rows, ("problem", "support", "relative width", "CPU seconds"), floatfmt=".2g"))
    print(f"\nThe bare product for the first takes {bare:.1f} s.")
    return int(any(width > WIDEST or seconds > SLOWEST * bare for *_, width, seconds in rows))


if __name__ == "__main__":
    sys.exit(main())
