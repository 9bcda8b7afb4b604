"""The clock, the progress bar and the record of one solve."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dualforms._core import clock
from dualforms._core.process import progress_bar
from dualforms.post.bounds import bounds
from dualforms.post.candidate import Candidate
from dualforms.post.solution import Iteration
from dualforms.problem import Problem

# A solve that ends sooner shows no bar.
QUIET_SECONDS = 2.0
# Nor does one on this few rows.
QUIET_ROWS = 1000


class Monitor:
    """`deadline` is a reading of `clock.now`."""

    def __init__(self, problem: Problem, deadline: float, progress: bool, record: bool) -> None:
        self.problem = problem
        self.deadline = deadline
        self.record = record
        self.progress = progress and problem.n > QUIET_ROWS
        self.history: list[Iteration] = []
        self._start = clock.now()
        self._first_error = 0.0
        self._bar: Any = None

    def late(self) -> bool:
        return clock.now() > self.deadline

    def note(self, candidate: Candidate) -> None:
        """Record this iterate's bounds, if a record was asked for."""
        if self.record:
            with np.errstate(all="ignore"):
                found = bounds(self.problem, self.problem.gram, candidate)
            lam = self.problem.lam
            self.history.append(Iteration(clock.now() - self._start, lam * found.upper, lam * found.lower))

    def advance(self, error: float, goal: float) -> None:
        """Show how far the error has come towards its goal, on a logarithmic scale."""
        self._first_error = self._first_error or error
        if not self.progress or clock.now() - self._start < QUIET_SECONDS:
            return
        if self._bar is None:
            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
            self._bar = progress_bar(total=100, desc="solving", bar_format=layout, miniters=0)
        if 0 < goal < error < self._first_error < math.inf:
            done = math.log(self._first_error / error) / math.log(self._first_error / goal)
            self._bar.update(max(0, int(99 * done) - self._bar.n))
        self._bar.update(0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
