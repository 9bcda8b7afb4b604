"""Whether verdicts and brackets are true, on awkward problems whose optimum an oracle knows to 40 digits.

    python benchmarks/verdict_study.py [--count 20000] [--first 0] [--jobs 1] [--cache FOLDER] [--only SEED]
                                       [--selecting]

Each problem is solved, its true optimum is given to `verify`, and so are wrong models made from that.
Exits with 1 if there is any of the FAILURES.
"""

import argparse
import contextlib
import hashlib
import math
import pickle
import sys
import time
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import numpy as np
from joblib import Parallel, delayed
from tabulate import tabulate
from verdict_distance import distance
from verdict_oracle import settle
from verdict_problems import draw

import dualforms as dfm

FAILURES = (
    "bracket excludes the optimum",
    "optimal, but f is wrong",
    "false alarm",
    "foreign exception",
)
# Reported with their seeds too. `inexact` promises an ordinary solver's tolerance, which may exceed 1%.
REMARKS = ("inexact, but f is wrong", "refused", "oracle did not settle")
PLANTS = ("negated", "scaled", "shifted w0", "zero", "perturbed")
PLANTS_PER_PROBLEM = 2
# A diagnosis changes no verdict and takes most of the time, so only one seed in this many gets its own.
DIAGNOSE_EVERY = 25


@dataclass
class Trial:
    """What one seed showed. `events` are (kind, detail), and `answers` are (source, verdict, distance)."""

    seed: int
    families: list
    certified: bool = False
    events: list = field(default_factory=list)
    answers: list = field(default_factory=list)
    seconds: float = 0.0

    @property
    def failures(self):
        return [event for event in self.events if event[0] in FAILURES]


def trial(seed, cache=None, selecting=False):
    """Run one seed. `cache` is a folder that keeps the oracle's answers."""
    started = time.process_time()
    case = draw(seed, selecting)
    result = Trial(seed, case.families())
    with warnings.catch_warnings(), diagnosis(wanted=seed % DIAGNOSE_EVERY == 0):
        warnings.simplefilter("ignore")
        if problem := attempt(result, "Problem", case.problem):
            _examine(result, case, problem, cache)
    result.seconds = time.process_time() - started
    return result


def diagnosis(wanted):
    if wanted:
        return contextlib.nullcontext()
    return mock.patch(f"{dfm.verify.__module__}.diagnosed", lambda *given: given[-1])


def _examine(result, case, problem, cache):
    solution = attempt(result, "solve", _solve, case, problem)
    result.certified = solution is not None and solution.certificate.verdict == "optimal"
    truth = _cached_truth(case, solution, cache)
    if truth is None:
        result.events.append(("oracle did not settle", ""))
        return
    if solution is not None:
        f = attempt(result, "predict", solution.decision_function, problem.X)
        _judge(result, case, truth, "solve", solution.certificate, None if f is None else f[case.weights > 0])
    rng = np.random.default_rng([result.seed, 1])
    for source, answer, f in _answers(case, truth, rng):
        if certificate := attempt(result, source, dfm.verify, problem, **answer):
            _judge(result, case, truth, source, certificate, f)


def _solve(case, problem):
    if case.route == "solve":
        return dfm.solve(problem, progress=False)
    return getattr(dfm, case.route)(problem).solve()


def attempt(result, source, function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except dfm.DualformsError as error:
        result.events.append(("refused", f"{source}: {error!r}"))
    except Exception as error:
        result.events.append(("foreign exception", f"{source}: {error!r}"))
    return None


def _cached_truth(case, solution, cache):
    if cache is None:
        return settle(case, _guess(case, solution))
    path = Path(cache) / hashlib.sha256(pickle.dumps(vars(case))).hexdigest()[:24]
    if path.exists():
        return pickle.loads(path.read_bytes())
    truth = settle(case, _guess(case, solution))
    if truth is not None:  # a better guess may settle it next time
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(pickle.dumps(truth))
        partial.replace(path)
    return truth


def _guess(case, solution):
    if solution is None:
        return None
    coefficients = solution.alpha * solution.problem.signs if case.kernel == "RBF" else solution.w
    return np.append(coefficients, solution.w0)


def _answers(case, truth, rng):
    """(source, the arguments of `verify`, the model's f): the true optimum in two ways, then wrong models."""
    if case.kernel == "RBF":
        ways = [("alpha", "w0"), ("alpha",)]
    elif case.penalty == "l1":
        ways = [("w", "w0"), ("alpha", "w", "w0")]
    else:
        ways = [("w", "w0"), [("alpha", "w", "w0"), ("alpha", "w0"), ("alpha",)][rng.integers(3)]]
    for parts in ways:
        # Where alpha alone stands for w, its rounding makes another model, which only `verify` sees.
        f = truth.f if "w" in parts or case.kernel == "RBF" else None
        answer = _arguments(case, parts, truth.b, truth.coefficients, truth.w0)
        yield f"true {', '.join(parts)}", answer, f
    for plant in rng.choice(PLANTS, PLANTS_PER_PROBLEM, replace=False):
        coefficients, w0 = _planted(plant, case, truth, rng)
        if case.kernel == "RBF":
            answer = _arguments(case, ("alpha", "w0"), coefficients, None, w0)
        else:
            parts = ("w", "w0") if rng.random() < 0.6 else ("alpha", "w", "w0")
            answer = _arguments(case, parts, truth.b, coefficients, w0)
        yield f"{plant} {', '.join(answer)}", answer, truth.basis @ coefficients + w0


def _arguments(case, parts, b, w, w0):
    alpha = np.zeros(len(case.y))
    alpha[case.weights > 0] = b
    values = {"alpha": alpha * case.y if case.classifier else alpha, "w": w, "w0": w0}
    return {name: values[name] for name in parts}


def _planted(plant, case, truth, rng):
    """Wrong coefficients, and the w0 that keeps the median f where it was."""
    right = truth.coefficients
    size = 10 ** rng.uniform(-2, 0.5) * rng.choice([-1, 1])
    if plant == "shifted w0" and case.offset:
        return right, truth.w0 + size * (np.median(np.abs(truth.deviations)) or 1.0)
    if plant == "perturbed":
        wrong = right + size * rng.normal(size=len(right)) * np.where(right, right, np.abs(right).mean())
    else:
        wrong = right * {"negated": -1, "zero": 0}.get(plant, 1 + size)
    return wrong, truth.w0 + float(np.median(truth.basis @ (right - wrong))) if case.offset else 0.0


def _judge(result, case, truth, source, certificate, f):
    record(result, truth, source, certificate, lambda: math.nan if f is None else distance(case, truth, f))


def record(result, truth, source, certificate, error):
    """`error` gives the model's distance from the optimum, and is called only for a pass."""
    verdict = str(certificate.verdict)
    lower, upper = map(float, certificate.bracket)
    if math.isnan(lower) or math.isnan(upper) or lower > truth.upper or upper < truth.lower:
        detail = f"{source}: {float(truth.upper)!r} is not in [{lower!r}, {upper!r}]"
        result.events.append(("bracket excludes the optimum", detail))
    if source.startswith("true") and verdict in ("suboptimal", "infeasible"):
        result.events.append(("false alarm", f"{source}: {verdict}"))
    passed = verdict in ("optimal", "inexact")
    off = error() if passed else math.nan
    if off > 1:
        result.events.append((f"{verdict}, but f is wrong", f"{source}: {off:.3g} times the allowance"))
    result.answers.append((source, verdict, off))


def report(trials, remarks=()):
    print(_by_family(trials), _by_source(trials), sep="\n\n", end="\n\n")
    for kind in (*FAILURES, *REMARKS, *remarks):
        seeds = [t.seed for t in trials if any(event[0] == kind for event in t.events)]
        listed = " ".join(map(str, seeds[:60])) + (" ..." if len(seeds) > 60 else "")
        print(f"{kind}: {len(seeds)} of {len(trials):,} problems" + (f". Seeds {listed}" if seeds else ""))
    print(f"{1000 * np.mean([t.seconds for t in trials]):.0f} ms of CPU for each problem")


def _by_family(trials):
    families = defaultdict(list)
    for t in trials:
        for name in ("all", *t.families):
            families[name].append(t)
    rows = [
        (name, len(own), f"{np.mean([t.certified for t in own]):.1%}", sum(bool(t.failures) for t in own))
        for name, own in sorted(families.items())
    ]
    return tabulate(rows, ("family", "problems", "solves certified", "with a failure"))


def _by_source(trials):
    counts = Counter((source.split()[0], verdict) for t in trials for source, verdict, _ in t.answers)
    verdicts = [str(verdict) for verdict in dfm.Verdict]
    sources = sorted({source for source, _ in counts}, key=lambda s: (s not in ("solve", "true"), s))
    return tabulate(
        [(s, *(counts[s, verdict] for verdict in verdicts)) for s in sources], ("answer", *verdicts)
    )


def show(case, result):
    """One seed in full."""
    with np.printoptions(precision=17, threshold=100):
        print(case, end="\n\n")
    print(tabulate(result.answers, ("answer", "verdict", "error of f over the allowance")))
    for kind, detail in result.events:
        print(f"{kind}: {detail}")
    return [result]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=20_000, help="how many problems")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the oracle's answers between runs")
    parser.add_argument("--only", type=int, metavar="SEED", help="show one problem in full")
    parser.add_argument("--selecting", action="store_true", help="only l1 and the elastic net")
    options = parser.parse_args()
    if options.only is not None:
        case = draw(options.only, options.selecting)
        trials = show(case, trial(options.only, options.cache, options.selecting))
    else:
        seeds = range(options.first, options.first + options.count)
        trials = Parallel(options.jobs)(
            delayed(trial)(seed, options.cache, options.selecting) for seed in seeds
        )
        report(trials)
    return int(any(t.failures for t in trials))


if __name__ == "__main__":
    sys.exit(main())
