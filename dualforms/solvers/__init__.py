"""Native solvers. Each gives a Candidate, which the post-processor judges like any other."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dualforms.gram import FeatureGram
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.solvers import newton, proximal, smo
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Outcome


class Solver(NamedTuple):
    """`run` takes a start whose b is feasible."""

    name: str
    form: str
    needs: str
    accepts: Callable[[Problem], bool]
    run: Callable[[Problem, Candidate, Monitor], Outcome]


SOLVERS = {
    solver.name: solver
    for solver in (
        Solver("smo", "dual", "a loss whose dual is a quadratic on a box", smo.accepts, smo.run),
        Solver("newton", "primal", "a smooth loss", newton.accepts, newton.run),
        Solver(
            "proximal",
            "primal",
            "a loss with kinks, on a few explicit features",
            proximal.accepts,
            proximal.run,
        ),
    )
}


def able(problem: Problem) -> list[Solver]:
    """The solvers that can take the problem, the fastest first."""
    if problem.penalty != "l2":
        return []
    gram, box = problem.gram, problem.loss.box(problem.y)
    tall = isinstance(gram, FeatureGram) and gram.size <= problem.n
    # With a kernel, SMO wins wherever many multipliers end at a bound.
    bounded = box is not None and bool(
        (box.upper - box.lower < float("inf")).any() or problem.loss.classifier
    )
    if tall:
        order = ["newton", "proximal", "smo"] if problem.n > 600 else ["newton", "smo", "proximal"]
    else:
        order = ["smo", "newton"] if bounded else ["newton", "smo"]
    return [SOLVERS[name] for name in order if SOLVERS[name].accepts(problem)]
