"""The verdict study for SVR, the nu machines and novelty detection, against optima in fractions.

    python benchmarks/verdict_family.py [--count 1200] [--first 0] [--jobs 1] [--only SEED]

Each problem is solved, natively or by an unpolished form. Its true optimum is given to `verify`, and so are
wrong models made from that. Exits with 1 if there is any of the main study's FAILURES.
"""

import argparse
import math
import sys
import time
import warnings
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from verdict_family_oracle import Model, decisions, distance, settle
from verdict_family_problems import draw
from verdict_study import DIAGNOSE_EVERY, Trial, attempt, diagnosis, record, report, show

import dualforms as dfm

PLANTS = ("negated", "scaled", "shifted w0", "widened", "zero", "perturbed")
# Optima of problems that are all but the same. Their residuals are tiny, and their models may be far off.
NEIGHBOURS = ("another nu", "jittered X", "jittered weights")
RETRIED = "not certified by SMO at the first attempt"


def trial(seed):
    started = time.process_time()
    case = draw(seed)
    result = Trial(seed, case.families())
    # The methods take turns, so this count must share no factor with their number.
    with warnings.catch_warnings(), diagnosis(wanted=seed % (DIAGNOSE_EVERY + 1) == 0):
        warnings.simplefilter("ignore")
        if problem := attempt(result, "Problem", case.problem):
            _examine(result, case, problem)
    result.seconds = time.process_time() - started
    return result


def _examine(result, case, problem):
    solution = attempt(result, "solve", _solve, case, problem)
    result.certified = solution is not None and solution.verdict == "optimal"
    if case.route == "solve" and not case.twists and not (result.certified and len(solution.attempts) == 1):
        result.events.append((RETRIED, ""))
    guess = np.zeros(problem.n) if solution is None else np.nan_to_num(solution._settled)
    try:
        truth = settle(case, problem, guess)
    except dfm.SolverError:
        result.events.append(("oracle did not settle", ""))
        return
    if solution is not None:
        source = "solve" if case.route == "solve" else "unpolished"
        _judge(result, truth, source, solution.certificate, *_solved(case, solution))
        lower, upper = solution.prove().bracket
        if not (lower <= truth.upper and truth.lower <= upper):
            result.events.append(("bracket excludes the optimum", f"prove: [{lower!r}, {upper!r}]"))
    rng = np.random.default_rng([result.seed, 3])
    for source, answer, model in _answers(case, problem, truth, rng):
        if certificate := attempt(result, source, dfm.verify, problem, **answer):
            f = None if model is None else decisions(case, truth, model)
            _judge(result, truth, source, certificate, f, model and model.width)


def _solve(case, problem):
    if case.route == "solve":
        return dfm.solve(problem, progress=False)
    return getattr(dfm, case.route)(problem).solve(polish=False)


def _solved(case, solution):
    """The f and the width that a user gets. A ball on a precomputed kernel cannot predict."""
    predicts = not (case.precomputed and case.method == "svdd")
    f = solution.decision_function(solution.problem.X) if predicts else solution.certificate.rows.f
    return f[case.weights > 0], {"nu_svm": solution.rho, "nu_svr": solution.epsilon}.get(case.method, 0.0)


def _answers(case, problem, truth, rng):
    """(source, the arguments of `verify`, the Model if they state one): the optimum, then wrong models."""
    weights = "w" if truth.explicit else "coef"
    whole = ("alpha", "w", "offsets") if truth.explicit else ("alpha", "offsets")
    others = [(weights, "offsets"), ("alpha",), (weights,), ("alpha", "offsets")]
    for parts in (whole, others[rng.integers(len(others))]):
        answer = _arguments(case, parts, truth.alpha, truth.model)
        yield f"true {', '.join(parts)}", answer, truth.model if parts == whole else None
    for plant in (rng.choice(PLANTS), rng.choice(NEIGHBOURS)):
        alpha, model = (_planted if plant in PLANTS else _neighbour)(plant, case, truth, rng)
        parts = whole if rng.random() < 0.6 else (weights, "offsets")
        alpha = alpha if truth.explicit else model.coefficients * problem.signs
        yield f"{plant} {', '.join(parts)}", _arguments(case, parts, alpha, model), model


def _arguments(case, parts, alpha, model):
    values = {"alpha": alpha, "w": model.coefficients, "coef": model.coefficients}
    offsets = {
        "svr": {"w0": model.w0},
        "nu_svr": {"w0": model.w0, "epsilon": model.width},
        "nu_svm": {"w0": model.w0, "rho": model.width},
        "one_class": {"rho": -model.w0},
        "svdd": {"radius": math.sqrt(abs(model.w0))},
    }
    answer = {name: values[name] for name in parts if name != "offsets"}
    return answer | offsets[case.method] if "offsets" in parts else answer


def _planted(plant, case, truth, rng):
    """Multipliers and a wrong model. Wrong coefficients get the w0 that keeps the median f where it was."""
    right = truth.model
    size = 10 ** rng.uniform(-2, 0.5) * rng.choice([-1, 1])
    move = size * (np.median(np.abs(truth.deviations)) or 1.0)
    if plant == "widened" and case.method.startswith("nu"):
        return truth.alpha, right._replace(width=abs(right.width + move))
    if plant in ("shifted w0", "widened"):
        return truth.alpha, _valid(case, right._replace(w0=right.w0 + move))
    c = right.coefficients
    if plant == "perturbed":
        c = c + size * rng.normal(size=len(c)) * np.where(c, c, np.abs(c).mean())
    else:
        c = c * {"negated": -1, "zero": 0}.get(plant, 1 + size)
    shift = np.median(truth.f - decisions(case, truth, right._replace(coefficients=c)))
    width = 0.0 if plant == "zero" and case.classifier else right.width
    return truth.alpha, _valid(case, Model(c, right.w0 + float(shift), width))


def _valid(case, model):
    return model._replace(w0=abs(model.w0)) if case.method == "svdd" else model


def _neighbour(plant, case, truth, rng):
    def jittered(values):
        return values * (1 + 10 ** rng.uniform(-11, -2) * rng.uniform(-1, 1, np.shape(values)))

    name = {"jittered X": "X", "jittered weights": "weights"}.get(
        plant, "C" if case.method == "svr" else "nu"
    )
    other = replace(case, **{name: jittered(getattr(case, name))})
    other.nu = min(other.nu, other.most_nu)
    try:
        problem = other.problem()
        found = settle(other, problem, truth.alpha * problem.signs)
    except dfm.DualformsError:
        found = truth
    return found.alpha, found.model


def _judge(result, truth, source, certificate, f, width):
    record(result, truth, source, certificate, lambda: math.nan if f is None else distance(truth, f, width))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=1200, help="how many problems")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--only", type=int, metavar="SEED", help="show one problem in full")
    options = parser.parse_args()
    if options.only is not None:
        trials = show(draw(options.only), trial(options.only))
    else:
        seeds = range(options.first, options.first + options.count)
        trials = Parallel(options.jobs)(delayed(trial)(seed) for seed in seeds)
        report(trials, (RETRIED,))
    return int(any(t.failures for t in trials))


if __name__ == "__main__":
    sys.exit(main())
