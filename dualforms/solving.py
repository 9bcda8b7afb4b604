"""`solve`: the fastest route to a certified answer."""

from __future__ import annotations

import math
import time
from typing import Any

from dualforms._inputs import number
from dualforms.forms import dual
from dualforms.forms.fallback import solve_form
from dualforms.post.certify import TOL, tolerance
from dualforms.post.process import warn_unless_certified
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem, warn_if_projected


def solve(
    problem: Problem,
    solver: str | None = None,
    *,
    tol: float = TOL,
    max_time: float | None = None,
    warm_start: Any = None,
    progress: bool = True,
    record: bool = False,
) -> Solution:
    """Solve by the fastest route, and warn if the answer cannot be certified."""
    warn_if_projected(require_problem(problem))
    solution = solve_quietly(
        problem, solver, tol=tol, max_time=max_time, warm_start=warm_start, progress=progress, record=record
    )
    warn_unless_certified(solution)
    return solution


def solve_quietly(
    problem: Problem,
    solver: str | None = None,
    *,
    tol: float = TOL,
    max_time: float | None = None,
    warm_start: Any = None,
    progress: bool = False,
    record: bool = False,
) -> Solution:
    """`solve` without its warnings, for callers that report in their own way."""
    deadline = math.inf if max_time is None else time.monotonic() + number(max_time, "max_time", above=0)
    return solve_form(dual(problem), solver, True, tolerance(tol), {}, deadline)
