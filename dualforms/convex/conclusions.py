"""What a comparison's measurements say, in sentences. The first few serve our own forms too."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from dualforms._core.timing import duration, quickest

# A relative difference or a violation up to this is what solvers aim for at their default settings.
AGREE = 1e-6
# Errors within this factor are alike, as are all below this size, which rounding decides.
_ALIKE = 2.0
_ROUNDING = 1e-13
_MOST_NAMED = 4


class Named(Protocol):
    @property
    def form(self) -> str: ...
    @property
    def solver(self) -> str: ...


class Side(Named, Protocol):
    """A run on a cvxpy problem or its dual."""

    @property
    def variables(self) -> int: ...
    @property
    def constraints(self) -> int: ...
    @property
    def value(self) -> float | None: ...
    @property
    def residual(self) -> float | None: ...
    @property
    def gap(self) -> float | None: ...
    @property
    def seconds(self) -> float | None: ...
    @property
    def status(self) -> str: ...


R = TypeVar("R", bound=Named)
T = TypeVar("T")


def name(run: Named) -> str:
    return f"{run.solver} on the {run.form}"


def in_words(items: Sequence[str]) -> str:
    """ "a, b and c", with a count in place of a long tail."""
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1} others"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def smaller(primal: tuple[int, int], dual: tuple[int, int], primal_name: str = "primal") -> str:
    """From each form's counts of variables and constraints."""

    def size(counts: tuple[int, int]) -> str:
        return f"{counted(counts[0], 'variable')} and {counted(counts[1], 'constraint')}"

    if primal == dual:
        return f"The {primal_name} and the dual are the same size, with {size(dual)}."
    (less, first), (more, second) = sorted([(primal, primal_name), (dual, "dual")])
    claim = "is smaller" if less[1] <= more[1] else "has fewer variables, but more constraints"
    return f"The {first} {claim}: {size(less)}, against the {second}'s {more[0]:,} and {more[1]:,}."


def fastest(runs: Sequence[R], seconds: Callable[[R], float], among: str) -> str:
    """`among` says which runs these are. There are two or more."""
    tied, others = quickest(runs, seconds)
    least = duration(seconds(tied[0]))
    if len(tied) == 1:
        return (
            f"Of {among}, {name(tied[0])} was fastest, at {least} in the solver. "
            f"Next came {name(others[0])}, at {duration(seconds(others[0]))}."
        )
    most = duration(seconds(tied[-1]))
    span = least if least == most else f"{least} to {most}"
    if not others:
        return f"Of {among}, none was clearly fastest: each took {span} in the solver."
    names = in_words([name(run) for run in tied])
    return f"Of {among}, {names} were fastest, too close to rank at {span} in the solver."


def least_errors(items: Sequence[T], error: Callable[[T], float]) -> list[T]:
    """Those whose error is the least or like it, in order."""
    ordered = sorted(items, key=error)
    return [item for item in ordered if error(item) <= max(_ALIKE * error(ordered[0]), _ROUNDING)]


def of_cvxpy_problem(rows: Sequence[Side]) -> Iterator[str]:
    """`rows` has the primal and then the dual for each solver."""
    if not rows:
        return
    pairs = [pair for pair in zip(rows[::2], rows[1::2], strict=True) if math.isfinite(_error(pair))]
    pairs.sort(key=_error)
    optimum = pairs[0][0].value if pairs and _error(pairs[0]) <= AGREE else None
    yield _meeting(pairs[0]) if pairs else _without_values(rows)
    yield smaller(*((run.variables, run.constraints) for run in rows[:2]))  # type: ignore[arg-type]
    claims = [(run, _fault(run, optimum)) for run in rows if run.status == "optimal"]
    sound = [run for run, fault in claims if not fault]
    if len(sound) > 1:
        among = "the runs that reached that value" if optimum is not None else 'the runs that said "optimal"'
        yield fastest(sound, lambda run: run.seconds or 0.0, among)
    if len(pairs) > 1:
        best = least_errors(pairs, _error)
        names = in_words([primal.solver for primal, _ in best])
        claim = "was" if len(best) == 1 else "were alike, and" if len(best) < len(pairs) else ""
        lead = f"{names} {claim} the most accurate" if claim else "The solvers were alike in accuracy"
        yield f"{lead}, with no gap or residual above {_error(best[-1]):.0e}."
    if faults := [f"{name(run)} ({fault})" for run, fault in claims if fault]:
        yield f'{in_words(faults)} said "optimal", but missed by more than {AGREE:g}.'


def _error(pair: tuple[Side, Side]) -> float:
    """The largest of a solver's gaps and residuals, or infinity if it lacks a value for either form."""
    gaps = [math.inf if run.gap is None else run.gap for run in pair]
    return max(*gaps, *(run.residual or 0.0 for run in pair))


def _meeting(pair: tuple[Side, Side]) -> str:
    primal, dual = pair
    if _error(pair) <= AGREE:
        return (
            f"The primal and the dual meet at {primal.value:z.9g}, with a gap of {primal.gap:.0e} on "
            f"{primal.solver}. These are the solvers' own values, which dualforms.kkt can check."
        )
    return (
        f"The primal and the dual were not shown to meet. {primal.solver} came nearest, with "
        f"{primal.value:z.9g} and {dual.value:z.9g}, and a gap or residual of {_error(pair):.0e}."
    )


def _without_values(rows: Sequence[Side]) -> str:
    def said(form: str) -> str:
        words = dict.fromkeys(f'"{run.status}"' for run in rows if run.form == form)
        return f"the {form}'s status is {' or '.join(words)}"

    return f"No solver gave both forms a finite value: {said('primal')}, and {said('dual')}."


def _fault(run: Side, optimum: float | None) -> str:
    """What shows that a run's answer is not optimal, if anything does."""
    if run.residual is not None and run.residual > AGREE:
        return f"residual {run.residual:.0e}"
    if optimum is None or run.value is None:
        return ""
    error = abs(run.value - optimum) / max(abs(optimum), 1.0)
    return f"off by {error:.0e}" if error > 2 * AGREE else ""  # the optimum itself is known only to AGREE
