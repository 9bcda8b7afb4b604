"""What a comparison of our own forms shows. Each sentence claims only what was measured or certified."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dualforms._core.timing import duration, quickest
from dualforms._core.verdict import Verdict
from dualforms.comparing.run import Run
from dualforms.convex.conclusions import counted, fastest, in_words, least_errors, name, smaller
from dualforms.post.bounds import relative
from dualforms.post.certificate import Certificate
from dualforms.post.solution import Solution
from dualforms.problem import Problem

# The variables that have an entry for each feature.
_WEIGHTS = ("w", "centre", "v")


def sentences(runs: Sequence[Run], problem: Problem, best: Solution | None) -> Iterator[str]:
    if best is None:
        yield "No run gave an answer."
    else:
        yield _meeting([run for run in runs if run.solution], best.certificate)
    yield from _sizes(runs, problem)
    yield from _speed([run for run in runs if run.verdict == Verdict.OPTIMAL])
    yield from _accuracy([run for run in runs if run.raw_gap is not None])
    yield from _claims([run for run in runs if run.raw_verdict and run.status == "optimal"])


def _is_dual(run: Run) -> bool:
    return run.form.endswith("dual")


def _meeting(runs: Sequence[Run], best: Certificate) -> str:
    """From the least bound that a primal gave, and the greatest that a dual gave."""
    bounds = [(run.objective, _is_dual(run)) for run in runs if run.objective is not None]
    upper = [value for value, dual in bounds if not dual and math.isfinite(value)]
    lower = [value for value, dual in bounds if dual and math.isfinite(value)]
    certified = sum(run.verdict == Verdict.OPTIMAL for run in runs)
    count = f"{certified} of {counted(len(runs), 'answer')} {'is' if certified == 1 else 'are'} certified."
    if not certified:
        count = f"No answer is certified: the best is {best.verdict}."
    bracket = f"The optimum is from {best.dual:z.10g} to {best.primal:z.10g}."
    if not (upper and lower):
        side = "dual" if upper else "primal"
        known = f"The optimum is {best.primal:z.10g}." if certified else bracket
        return f"No run on the {side} gave a value to compare. {known} {count}"
    gap = relative(min(upper) - max(lower), best.zero_size or min(upper))
    if gap <= best.tol:
        where = 0.0 if best.zero_size else min(upper)
        return f"The primal and the dual meet at {where:z.10g}, with a relative gap of {gap:.0e}. {count}"
    return (
        f"The primal and the dual were not shown to meet: their best values are {min(upper):z.10g} and "
        f"{max(lower):z.10g}. {count}"
    )


def _sizes(runs: Sequence[Run], problem: Problem) -> Iterator[str]:
    stated = sorted((run for run in runs if run._sizes), key=_counts)
    primal = next((run for run in stated if not _is_dual(run)), None)
    dual = next((run for run in stated if _is_dual(run)), None)
    if primal is None or dual is None:
        return
    n = int(np.count_nonzero(problem.costs))
    d = next(size for variable, size in primal._sizes if variable in _WEIGHTS)
    features = counted(d, "feature") if problem.gram.explicit else f"{d:,}, the rank of K"
    verdict = smaller(_counts(primal), _counts(dual), primal.form)
    yield (
        f"{verdict} With n = {counted(n, 'row')} and d = {features}, the variables number "
        f"{_in_n_and_d(primal, n)} in the primal and {_in_n_and_d(dual, n)} in the dual."
    )


def _counts(run: Run) -> tuple[int, int]:
    return run.variables or 0, run.constraints or 0


def _in_n_and_d(run: Run, n: int) -> str:
    """The count of a form's variables, such as "d + 2n + 1"."""
    weights = sum(variable in _WEIGHTS for variable, _ in run._sizes)
    others = [divmod(size, n) for variable, size in run._sizes if variable not in _WEIGHTS]
    counts = {"d": weights, "n": sum(rows for rows, _ in others), "": sum(rest for _, rest in others)}
    return " + ".join(f"{'' if k == 1 and unit else k}{unit}" for unit, k in counts.items() if k)


def _speed(runs: Sequence[Run]) -> Iterator[str]:
    """Only a certified answer competes. The polish can cost more than a loose solver saved."""
    runs = [run for run in runs if run.solver_seconds is not None]
    if len(runs) < 2:
        return
    sentence = fastest(runs, lambda run: run.solver_seconds or 0.0, "the certified runs")
    alone = quickest(runs, lambda run: run.solver_seconds or 0.0)[0]
    in_all = quickest(runs, lambda run: run.seconds or 0.0)[0]
    if not any(run in in_all for run in alone):
        sentence += f" With our polish, {name(in_all[0])} took least, {duration(in_all[0].seconds or 0.0)}."
    yield sentence


def _accuracy(runs: Sequence[Run]) -> Iterator[str]:
    """Our own solvers end with exact steps of their own, so they have no unaided answer to rank."""
    runs = [run for run in runs if run.raw_gap is not None and not math.isnan(run.raw_gap)]
    if len(runs) < 2:
        return
    best = least_errors(runs, lambda run: run.raw_gap or 0.0)
    gap = best[-1].raw_gap
    if len(best) == len(runs):
        yield f"Unaided, the cvxpy solvers' runs were alike, with true gaps of up to {gap:.0e}."
        return
    worst = max(runs, key=lambda run: run.raw_gap or 0.0)
    names = in_words([name(run) for run in best])
    claim = f"was {names}, with a true gap of" if len(best) == 1 else f"were {names}, with true gaps up to"
    yield (
        f"Unaided, the most accurate of the cvxpy solvers {claim} {gap:.0e}. "
        f"The largest gap was {worst.raw_gap:.0e}, from {name(worst)}."
    )


def _claims(runs: Sequence[Run]) -> Iterator[str]:
    """`runs` are those whose solver said "optimal". An undecided answer is not called wrong."""
    if not runs:
        return
    wrong = [run for run in runs if run.raw_verdict not in (Verdict.OPTIMAL, Verdict.UNDECIDED)]
    wrong.sort(
        key=lambda run: (list(Verdict).index(Verdict(run.raw_verdict or "")), run.raw_gap), reverse=True
    )
    times = "once" if len(runs) == 1 else f"{len(runs)} times"
    said = f'A solver said "optimal" {times}'
    if wrong:
        names = in_words([f"{name(run)} ({run.raw_verdict}, gap {run.raw_gap:.0e})" for run in wrong])
        mended = sum(run.verdict == Verdict.OPTIMAL for run in wrong)
        how_many = (
            "none" if not mended else str(mended) if mended < len(wrong) else "each" if mended > 1 else "it"
        )
        yield f"{said}, and {len(wrong)} fell short: {names}. The polish mended {how_many}."
    elif doubtful := sum(run.raw_verdict == Verdict.UNDECIDED for run in runs):
        yield f"{said}. No such answer was shown to be wrong, but {doubtful} could not be confirmed."
    else:
        yield 'Each time that a solver said "optimal", its own answer was.'
