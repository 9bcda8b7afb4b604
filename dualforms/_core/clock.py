"""The clock for time limits. It stands still while code is compiled, which is no part of any one solve."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dualforms._core.inputs import number
from dualforms._core.process import Lock, after_fork

# The limit to pass on once the time is up, since a limit must be above zero.
INSTANT = 1e-9


class _Clock:
    """One for the process: a thread that compiles holds the GIL, and others wait for what it compiles."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.pausers: list[int] = []  # a thread's id for each pause that it is in
        self.paused_at = 0.0
        self.lost = 0.0

    def now(self) -> float:
        with self.lock:
            return (self.paused_at if self.pausers else time.monotonic()) - self.lost

    def pause(self) -> None:
        with self.lock:
            if not self.pausers:
                self.paused_at = time.monotonic()
            self.pausers.append(threading.get_ident())

    def resume(self, thread: int) -> None:
        with self.lock:
            self.pausers.remove(thread)
            if not self.pausers:
                self.lost += time.monotonic() - self.paused_at

    def drop_other_threads(self) -> None:
        for thread in [each for each in self.pausers if each != threading.get_ident()]:
            self.resume(thread)


_clock = _Clock()
now = _clock.now
after_fork(_clock.drop_other_threads)


@contextmanager
def paused() -> Iterator[None]:
    """What happens in this block counts against no time limit."""
    _clock.pause()
    try:
        yield
    finally:
        _clock.resume(threading.get_ident())


class Deadline:
    """`max_time` seconds from now, or never for None. It can be sent to another process or machine."""

    def __init__(self, max_time: float | None = None) -> None:
        self._end = math.inf if max_time is None else now() + number(max_time, "max_time", above=0)

    def left(self) -> float:
        return self._end - now()

    def passed(self) -> bool:
        return self._end < math.inf and self.left() < 0

    def as_limit(self) -> float | None:
        """What is left, as the `max_time` of a further solve."""
        return None if self._end == math.inf else max(self.left(), INSTANT)

    def __getstate__(self) -> dict[str, Any]:
        return {"by_wall_clock": time.time() + self.left()}  # the only clock that processes share

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._end = now() + state["by_wall_clock"] - time.time()
