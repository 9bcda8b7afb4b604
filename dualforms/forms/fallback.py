"""Try settings, encodings, solvers and forms in turn, until a certificate holds."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dualforms._core import clock
from dualforms.convex import backends
from dualforms.errors import TooLargeError
from dualforms.forms.build import dual, every_form, nearest_points
from dualforms.forms.ladder import Step, climb, no_answer, steps
from dualforms.forms.stated import StatedForm
from dualforms.polish.process import at_limit, certified, conclude, polished, rank, unpolished
from dualforms.post.candidate import Candidate
from dualforms.post.solution import Attempt, Solution
from dualforms.problem.feasible import feasible_copy
from dualforms.problem.separability import require_separable_by


def solve_form(
    form: StatedForm,
    solver: str | None,
    polish: bool,
    tol: float,
    options: dict[str, Any],
    deadline: float = math.inf,
) -> Solution:
    """The best answer of the ladder, with every attempt on record. A named solver is never swapped."""
    problem = form.problem
    named = backends.chosen(solver, options, form.cvxpy, form.name)
    if problem.hard:
        require_separable_by(problem, deadline)

    found: list[Solution] = []

    def late() -> bool:
        return clock.now() > deadline

    def judged(candidate: Candidate, attempt: Attempt) -> Solution:
        raw = conclude(problem, candidate, attempt, tol)
        return (polished if polish else unpolished)(raw, late)

    def run(step: Step, attempt: Attempt) -> Solution:
        candidate, status, _ = step.form._run(step.solver, step.options, deadline - clock.now())
        found.append(judged(candidate, replace(attempt, status=status)))
        return found[-1]

    attempts = climb(_ladder(form, named, options), run, lambda: late() or any(map(at_limit, found)))[1]
    if late() or (named is None and not any(certified(each) or at_limit(each) for each in found)):
        # The last resort: the polish is itself a slow solver, and can start from zero.
        start = Candidate(feasible_copy(problem, np.zeros(problem.n)))
        found.append(judged(start, Attempt("polish", "dual", "from zero")))
        attempts.append(found[-1].route)
    if not found:
        raise no_answer(attempts, "Leave the solver unnamed to fall back, or rescale the data.")
    return replace(min(found, key=rank), attempts=tuple(attempts))


def suited(form: StatedForm, solver: str) -> StatedForm:
    """The form, rewritten with a factor of K if the solver takes no quadratic objective."""
    if form.encoding == "matrix" and solver in backends.NEEDS_FACTOR:
        return dual(StatedForm, form.problem, "factor")
    return form


def _ladder(form: StatedForm, named: str | None, options: dict[str, Any]) -> Iterator[Step]:
    """Settings first, then encodings, forms and solvers. Each form is built only when it is reached."""

    def steps_on(other: StatedForm, solver: str) -> Iterator[Step]:
        return steps(other, _label(other, form), solver, options)

    first = named or next(name for name in backends.installed() if backends.accepts(name, form.cvxpy))
    start = suited(form, first)
    yield from steps_on(start, first)
    if options:
        return
    for other in _other_encodings(start, first):
        yield from steps_on(other, first)
    if named:
        return
    others = [other for other in every_form(StatedForm, form.problem) if other.name != form.name]
    for other in others:
        yield from steps_on(other, first)
    for solver in backends.FIRST_CLASS:
        if solver != first and solver in backends.installed() and backends.accepts(solver, form.cvxpy):
            for other in (form, *others):
                yield next(steps_on(suited(other, solver), solver))  # at its defaults only


def _other_encodings(form: StatedForm, solver: str) -> Iterator[StatedForm]:
    problem = form.problem
    with contextlib.suppress(TooLargeError):
        if form.kind == "dual" and problem.penalty.kernelised and solver not in backends.NEEDS_FACTOR:
            yield dual(StatedForm, problem, "factor" if form.encoding == "matrix" else "matrix")
        if problem.hard_margin:
            between_hulls = nearest_points(problem)
            if backends.accepts(solver, between_hulls.cvxpy):
                yield between_hulls


def _label(form: StatedForm, asked: StatedForm) -> str:
    recoded = form.kind == asked.kind and form.encoding != asked.encoding
    return f"{form.name} by {form.encoding}" if recoded else form.name
