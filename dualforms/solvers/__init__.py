"""Native solvers. Each gives a Candidate, which the post-processor judges like any other."""

from __future__ import annotations

import math
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from dualforms._core import routing
from dualforms.gram import FeatureGram
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.solvers import interpolation, newton, orthogonal, proximal, selecting, smo
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Outcome


class Solver(NamedTuple):
    """`run` takes a start whose b is feasible."""

    name: str
    form: str
    needs: str
    accepts: Callable[[Problem], bool]
    run: Callable[[Problem, Candidate, Monitor], Outcome]


def _for_l2(name: str, form: str, needs: str, module: ModuleType) -> Solver:
    def accepts(problem: Problem) -> bool:
        return problem.penalty.kernelised and module.accepts(problem)

    return Solver(name, form, f"the l2 penalty and {needs}", accepts, module.run)


SOLVERS = {
    solver.name: solver
    for solver in (
        _for_l2("smo", "dual", "a loss whose dual is a quadratic on a box", smo),
        _for_l2("newton", "primal", "a smooth loss", newton),
        _for_l2("proximal", "primal", "a loss with kinks, on a few explicit features", proximal),
        _for_l2(
            "orthogonal",
            "primal",
            "explicit features that fit in memory, and a loss that is smooth or piecewise linear",
            orthogonal,
        ),
        _for_l2("svd", "primal", "an SVR with epsilon = 0 and C = inf that fits in memory", interpolation),
        Solver(
            "working-set",
            "primal",
            "a penalty other than l2, and a loss that is smooth or piecewise linear",
            selecting.accepts,
            selecting.run,
        ),
    )
}


def able(problem: Problem) -> list[Solver]:
    """The solvers that can take the problem, the fastest first."""
    if selecting.accepts(problem):
        return [SOLVERS["working-set"]]
    if interpolation.accepts(problem):
        return [SOLVERS["svd"]]
    if isinstance(problem.gram, FeatureGram) and problem.gram.size <= problem.n:
        many = problem.n > routing.PROXIMAL_ROWS
        order = ["newton", "proximal", "smo"] if many else ["newton", "smo", "proximal"]
    else:
        order = ["smo", "newton"] if _ends_at_bounds(problem) else ["newton", "smo"]
    if problem.hard_tube:  # few rows touch the tube, which suits SMO
        order = ["smo"]
    order = [name for name in order if SOLVERS[name].accepts(problem)]
    if order and orthogonal.needed(problem, before_smo=order[0] == "smo"):
        order.insert(0, "orthogonal")
    return [SOLVERS[name] for name in order]


def _ends_at_bounds(problem: Problem) -> bool:
    """With a kernel, SMO wins wherever many multipliers end at a bound."""
    box = problem.loss.box(problem.y)
    return box is not None and (problem.loss.classifier or bool((box.upper - box.lower < math.inf).any()))
