"""Try settings, encodings, solvers and forms in turn, until a certificate holds."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dualforms.errors import SolverError, TooLargeError
from dualforms.forms import backends
from dualforms.forms.build import dual, every_form, nearest_points
from dualforms.forms.stated import StatedForm
from dualforms.polish.process import certified, conclude, polished, rank
from dualforms.post.candidate import Candidate
from dualforms.post.solution import Attempt, Solution
from dualforms.problem.separability import require_separable

# A form, a solver, and the name of its settings.
Step = tuple[StatedForm, str, str]


def solve_form(
    form: StatedForm,
    solver: str | None,
    polish: bool,
    tol: float,
    options: dict[str, Any],
    deadline: float = math.inf,
) -> Solution:
    named = backends.chosen(solver, options, form.cvxpy, form.name)
    if form.problem.hard_margin:
        require_separable(form.problem)
    steps = [(suited(form, named), named, "given")] if named and options else _steps(form, named)
    attempts: list[Attempt] = []
    found: list[Solution] = []

    def late() -> bool:
        return time.monotonic() > deadline

    for tried, name, settings in steps:
        attempt = Attempt(name, label(tried, form), settings)
        chosen = backends.TIGHT[name] if settings == "tight" else options
        try:
            candidate, status, _ = tried._run(name, chosen, deadline - time.monotonic())
        except SolverError as error:
            attempts.append(replace(attempt, status=str(error)))
        else:
            raw = conclude(form.problem, candidate, replace(attempt, status=status), tol)
            found.append(polished(raw, late) if polish else raw)
            attempts.append(found[-1].route)
        if (found and certified(found[-1])) or late():
            break
    if late() or (named is None and not any(map(certified, found))):
        found.append(_from_nothing(form, polish, tol, late))
        attempts.append(found[-1].route)
    if not found:
        outcomes = "; ".join(f"{attempt} {attempt.status}" for attempt in attempts)
        raise SolverError(
            f"No answer: {outcomes}. Leave the solver unnamed to fall back, or rescale the data."
        )
    return replace(min(found, key=rank), attempts=tuple(attempts))


def _from_nothing(form: StatedForm, polish: bool, tol: float, late: Any) -> Solution:
    """The last resort: the polish is itself a slow solver, and can start from zero."""
    zero = conclude(
        form.problem, Candidate(np.zeros(form.problem.n)), Attempt("polish", "dual", "from zero"), tol
    )
    return polished(zero, late) if polish else zero


def label(form: StatedForm, asked: StatedForm) -> str:
    recoded = form.kind == asked.kind and form.encoding != asked.encoding
    return f"{form.name} by {form.encoding}" if recoded else form.name


def suited(form: StatedForm, solver: str) -> StatedForm:
    return (
        dual(StatedForm, form.problem, "factor")
        if form.encoding == "matrix" and solver in backends.NEEDS_FACTOR
        else form
    )


def _steps(form: StatedForm, named: str | None) -> Iterator[Step]:
    first = named or next(name for name in backends.installed() if backends.accepts(name, form.cvxpy))
    start = suited(form, first)
    yield from _settings(start, first)
    with contextlib.suppress(TooLargeError):
        if start.kind == "dual" and form.problem.penalty == "l2" and first not in backends.NEEDS_FACTOR:
            yield from _settings(
                dual(StatedForm, form.problem, "factor" if start.encoding == "matrix" else "matrix"), first
            )
        if form.problem.hard_margin and backends.accepts(first, (last := nearest_points(form.problem)).cvxpy):
            yield from _settings(last, first)
    if named is None:
        others = [other for other in every_form(StatedForm, form.problem) if other.name != form.name]
        for other in others:
            yield from _settings(other, first)
        for solver in backends.FIRST_CLASS:
            if solver != first and solver in backends.installed() and backends.accepts(solver, form.cvxpy):
                yield from ((suited(other, solver), solver, "default") for other in (form, *others))


def _settings(form: StatedForm, solver: str) -> Iterator[Step]:
    yield form, solver, "default"
    if solver in backends.TIGHT:
        yield form, solver, "tight"
