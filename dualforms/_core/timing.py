"""How long a run takes once it is warm, with the solver's time apart from ours."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from dualforms._core import clock

T = TypeVar("T")
# A quick run is repeated, and its least time kept, up to this often or until this many seconds have gone.
REPEATS = 3
_ENOUGH_SECONDS = 0.1
# A run that imported something is repeated too, unless it took so long that an import is a small part.
_LONG_SECONDS = 5.0
# Two times are told apart only by more than this factor, and this many seconds besides.
_NOISE_FACTOR = 1.25
_NOISE_SECONDS = 3e-4


@dataclass
class _Tally:
    solving: float = 0.0
    compiling: float = 0.0


class Times(NamedTuple):
    """Seconds, with none of importing or compiling. `total` includes `solver`."""

    total: float
    solver: float


_tally: ContextVar[_Tally | None] = ContextVar("tally", default=None)


@contextmanager
def _counted(part: str) -> Iterator[None]:
    tally = _tally.get()
    start = 0.0 if tally is None else clock.now()
    token = _tally.set(None)  # a solver that runs another is counted once
    try:
        yield
    finally:
        _tally.reset(token)
        if tally is not None:
            setattr(tally, part, getattr(tally, part) + clock.now() - start)


def solving() -> AbstractContextManager[None]:
    """Marks a solver's own work."""
    return _counted("solving")


def compiling() -> AbstractContextManager[None]:
    """Marks cvxpy's translation of a problem. The clock already stands still for numba."""
    return _counted("compiling")


def timed(run: Callable[[], T]) -> tuple[T, Times]:
    """What `run` returns, and its least times."""
    taken: list[Times] = []
    while True:
        modules = len(sys.modules)
        tally = _Tally()
        token = _tally.set(tally)
        start = clock.now()
        try:
            result = run()
        finally:
            _tally.reset(token)
        taken.append(Times(max(clock.now() - start - tally.compiling, tally.solving), tally.solving))
        limit = _LONG_SECONDS if len(sys.modules) > modules else _ENOUGH_SECONDS
        if len(taken) == REPEATS or sum(times.total for times in taken) > limit:
            return result, min(taken)


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{milliseconds(seconds)} ms"


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 1e-3 else 1 if seconds < 0.1 else 0}f}"


def quickest(runs: Sequence[T], seconds: Callable[[T], float]) -> tuple[list[T], list[T]]:
    """The runs that noise could not tell from the quickest, and then the others, each in order of time."""
    ordered = sorted(runs, key=seconds)
    limit = _NOISE_FACTOR * seconds(ordered[0]) + _NOISE_SECONDS
    tied = [run for run in ordered if seconds(run) <= limit]
    return tied, ordered[len(tied) :]
