"""An automatic dual against its own primal, at n = 500. The target is under 10 times the primal's time.

Each time covers building the form, compiling it and solving it. "cvxpy" is one Clarabel run and nothing
else; "certified" is `form.solve()`, with the polish and the certificate.
"""

import time

import click
import cvxpy as cp
import numpy as np
from tabulate import tabulate

import dualforms as dfm
from dualforms import kernels, losses

TARGET = 10
# Name -> the formula, and whether it classifies.
FORMULAS = {
    "Huber": (lambda y, f: cp.huber(y - f, 0.5), False),
    "quantile": (lambda y, f: cp.maximum(0.9 * (y - f), 0.1 * (f - y)), False),
    "power 1.5": (lambda y, f: cp.power(cp.abs(y - f), 1.5), False),
    "hinge": (lambda y, f: cp.pos(1 - cp.multiply(y, f)), True),
    "logistic": (lambda y, f: cp.logistic(-cp.multiply(y, f)), True),
}


def bare(form):
    form.cvxpy.solve(solver="CLARABEL")
    return form.scale * form.cvxpy.solution.opt_val


def certified(form):
    return form.solve().certificate.verdict


def timed(run, build, problem, repeats):
    """The least time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = run(build(problem))
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(problem, repeats):
    (p, primal), (d, dual), (cp_, _), (cd, verdict) = (
        timed(run, build, problem, repeats) for run in (bare, certified) for build in (dfm.primal, dfm.dual)
    )
    met = max(d / p, cd / cp_) < TARGET and verdict == "optimal"
    return [p, d, d / p, cp_, cd, cd / cp_, abs(dual / primal - 1), verdict, "met" if met else "MISSED"]


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="A smoke test on 40 rows.")
def main(quick):
    n, repeats = (40, 1) if quick else (500, 3)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 10))
    y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(size=n) / 3
    rows = []
    for name, (formula, classifier) in FORMULAS.items():
        loss = losses.from_cvxpy(formula, classifier=classifier)
        for kernel in (kernels.Linear(), kernels.RBF(0.1)):
            problem = dfm.Problem(X, y > 0 if classifier else y, loss, kernel)
            rows.append([name, type(kernel).__name__, *measure(problem, repeats)])
    sides = [f"{how}\n{what}" for how in ("cvxpy", "certified") for what in ("primal s", "dual s", "ratio")]
    click.echo(f"n = {n}")
    click.echo(
        tabulate(rows, ["loss", "kernel", *sides, "optima\ndiffer", "verdict", "target"], floatfmt=".3g")
    )


if __name__ == "__main__":
    main()
