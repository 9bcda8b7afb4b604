"""Whether `kkt`'s verdicts and brackets are true, on shifted and rescaled problems with planted optima.

    python benchmarks/kkt_study.py [--count 2000] [--first 0] [--every-solver]

Each problem is judged at its planted optimum, at a spoilt one, and at a solver's answer. The solvers
that can take a problem have it in turn, or all of them with --every-solver.
Exits with 1 on a false pass, a false alarm or a wrong bracket, or if 2% of the verdicts are `undecided`.
"""

import argparse
import functools
import sys
import warnings
from collections import Counter, defaultdict
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from kkt_planted import SOLVERS, Planted
from tabulate import tabulate
from tqdm import tqdm

import dualforms as dfm

# In the planted coordinates, an answer is right if every KKT residual is below the first figure. It is wrong
# if its violation or its objective's excess is above the second. Between them either verdict may stand.
RIGHT = 1e-4
WRONG = 2e-2
MOST_UNDECIDED = 0.02
VERDICTS = [str(verdict) for verdict in dfm.Verdict]
installed = functools.cache(cp.installed_solvers)


class Outcome(NamedTuple):
    seed: int
    source: str
    truth: str
    verdict: str
    bound: str
    failure: str | None


def judge(planted, seed, source):
    violation, excess, residual = planted.errors()
    truth = "right" if residual <= RIGHT else "wrong" if max(violation, excess) >= WRONG else "between"
    report = dfm.kkt(planted.problem)
    failure = None
    if truth == "wrong" and report.verdict in ("optimal", "inexact"):
        failure = "false pass"
    elif report.verdict == "optimal" and max(violation, excess) > RIGHT:
        failure = "false optimal"
    elif truth == "right" and report.verdict in ("suboptimal", "infeasible"):
        failure = "false alarm"
    elif not holds_optimum(planted, report):
        failure = "wrong bracket"
    return Outcome(seed, source, truth, str(report.verdict), report.bound, failure)


def holds_optimum(planted, report):
    """Writing the problem down far from the origin has moved its optimum by a rounding."""
    near = report.bound != "radius" or np.abs(planted.x.value - planted.origin).max() <= report.radius
    planted.x.value = planted.origin
    optimum = planted.problem.objective.value
    rounding = 1e-14 * (abs(optimum) + planted.gain * planted.n * np.abs(planted.origin).max())
    return not near or report.bracket[0] - rounding <= optimum <= report.bracket[1] + rounding


def trial(seed, every_solver=True):
    planted = Planted(seed)
    rng = np.random.default_rng([seed, 1])
    multipliers = [cone.y for cone in planted.cones]
    planted.put(np.zeros(planted.n), multipliers)
    outcomes = [judge(planted, seed, "planted")]
    planted.put(10 ** rng.uniform(-3, 1) * rng.normal(size=planted.n), multipliers)
    outcomes.append(judge(planted, seed, "spoilt"))
    able = [solver for solver in SOLVERS[planted.family] if solver in installed()]
    for solver in np.roll(able, seed // 8).tolist():
        if solved(planted.problem, solver):
            outcomes.append(judge(planted, seed, solver))
            if not every_solver:
                break
    return outcomes


def solved(problem, solver):
    """Whether it left an answer, however poor. The limits only cut short a solver that is lost."""
    limits = {"SCS": {"max_iters": 5000}, "HIGHS": {"time_limit": 2.0}}.get(solver, {})
    with warnings.catch_warnings(action="ignore"):
        try:
            problem.solve(solver=solver, warm_start=False, **limits)
        except (cp.SolverError, ValueError):
            return False
    values = [
        v.value for v in [*problem.variables(), *(v for c in problem.constraints for v in c.dual_variables)]
    ]
    return all(value is not None and np.isfinite(value).all() for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--every-solver", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    trials = (trial(seed, options.every_solver) for seed in seeds)
    outcomes = [outcome for found in tqdm(trials, total=len(seeds), mininterval=10) for outcome in found]
    counts = defaultdict(Counter)
    for outcome in outcomes:
        counts[outcome.truth, outcome.source][outcome.verdict] += 1
    rows = [[*key, *(counts[key][verdict] for verdict in VERDICTS)] for key in sorted(counts)]
    print(tabulate(rows, ["truth", "answer", *VERDICTS]))
    undecided = np.mean([outcome.verdict == "undecided" for outcome in outcomes])
    print(f"\n{len(seeds):,} problems, {len(outcomes):,} answers, {undecided:.2%} undecided")
    print("bounds:", dict(Counter(outcome.bound for outcome in outcomes)))
    failures = [outcome for outcome in outcomes if outcome.failure]
    print(f"{len(failures)} failures", *failures, sep="\n")
    return int(bool(failures) or undecided >= MOST_UNDECIDED)


if __name__ == "__main__":
    sys.exit(main())
