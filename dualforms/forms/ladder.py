"""Retrying with cvxpy's solvers: one run after another, until an answer is certified."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple, Protocol, TypeVar

from dualforms._core.verdict import Verdict
from dualforms.convex import backends
from dualforms.errors import SolverError
from dualforms.post.solution import Attempt


class Settings(Enum):
    """Where a run's options come from. The value is what `Attempt.settings` shows."""

    DEFAULT = "default"
    TIGHT = "tight"
    GIVEN = "given"


class Step(NamedTuple):
    """One run to try. `form` is stated or edited, and `label` is its name in the record."""

    form: Any
    label: str
    solver: str
    settings: Settings
    options: dict[str, Any]


class Answer(Protocol):
    @property
    def route(self) -> Attempt: ...


A = TypeVar("A", bound=Answer)


def steps(form: Any, label: str, solver: str, options: dict[str, Any] | None = None) -> Iterator[Step]:
    """One run with the user's options, or else the solver's defaults and then its tight settings."""
    if options:
        yield Step(form, label, solver, Settings.GIVEN, options)
        return
    yield Step(form, label, solver, Settings.DEFAULT, {})
    if solver in backends.TIGHT:
        yield Step(form, label, solver, Settings.TIGHT, backends.TIGHT[solver])


def climb(
    ladder: Iterable[Step], run: Callable[[Step, Attempt], A], stop: Callable[[], bool] = lambda: False
) -> tuple[list[tuple[Step, A]], list[Attempt]]:
    """Run the steps until one is optimal. Returns those that gave an answer, and the record of all."""
    answers: list[tuple[Step, A]] = []
    attempts: list[Attempt] = []
    for step in ladder:
        attempt = Attempt(step.solver, step.label, step.settings.value)
        try:
            answer = run(step, attempt)
        except SolverError as error:
            attempts.append(replace(attempt, status=str(error)))
        else:
            answers.append((step, answer))
            attempts.append(answer.route)
        if attempts[-1].verdict == Verdict.OPTIMAL or stop():
            break
    return answers, attempts


def no_answer(attempts: Iterable[Attempt], remedy: str) -> SolverError:
    """The error for a ladder on which every run failed."""
    outcomes = "; ".join(f"{attempt} {attempt.status}" for attempt in attempts)
    return SolverError(f"No answer: {outcomes}.", remedy=remedy)
