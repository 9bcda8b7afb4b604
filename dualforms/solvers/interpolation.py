"""The shortest w that meets every target exactly: SVR with epsilon = 0 and C = inf, by one decomposition.

Its dual has no bounds at all. Where rows are dependent, a solver that moves along a face would let b drift
without limit, and lose the digits of w.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.repeats import first_copies
from dualforms.problem.span import affordable, span
from dualforms.solvers.monitor import Monitor
from dualforms.solvers.outcome import Ending, Outcome


def interpolates(problem: Problem) -> bool:
    return problem.hard_tube and not problem.tube


def accepts(problem: Problem) -> bool:
    return interpolates(problem) and affordable(problem.gram, problem.n)


def run(problem: Problem, start: Candidate, monitor: Monitor) -> Outcome:
    return Outcome(Interpolation(problem).fit(problem.y)[1], Ending.EXACT_FINISH)


class Interpolation:
    """The problem's distinct rows, decomposed once for any number of targets."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.used = np.flatnonzero(problem.costs)
        self.s = problem.sample_weight[self.used]
        self.firsts, self.group = np.unique(first_copies(problem.X[self.used]), return_inverse=True)
        self.totals = np.bincount(self.group, self.s)
        rows = self.used[self.firsts]
        # Weights cannot change an interpolant, and uneven ones would only cost digits.
        self.roots = np.ones(len(rows))
        self.span = span(problem.gram, rows, problem.offset)
        if not self.span.independent and np.ptp(self.totals):
            self.roots = np.sqrt(self.totals)
            self.span = span(problem.gram, rows, problem.offset, self.roots)

    def fit(self, y: Array) -> tuple[Array, Candidate]:
        """The values nearest to y, in least squares, that f can take, and the answer that takes them."""
        reach = self.span
        first = y[self.used[self.firsts]]
        means = first + np.bincount(self.group, self.s * (y[self.used] - first[self.group])) / self.totals
        level = means[0] + np.average(means - means[0], weights=self.roots**2) if self.problem.offset else 0.0
        scaled = self.roots * (means - level)
        parts = scaled @ reach.vectors / reach.lengths
        # Where the rank is in doubt, the targets stay, and the certificate says how far the fit falls short.
        if reach.has_rank and not reach.independent:
            means = level + reach.projected(scaled) / self.roots
        values = y.copy()
        values[self.used] = means[self.group]
        # Copies of a row share its coefficient by their weights, as they do under any penalty.
        each = self.roots * (reach.vectors @ (parts / reach.lengths)) / self.totals
        b = np.zeros(len(y))
        b[self.used] = self.s * each[self.group]
        w = None if reach.weights is None else parts @ reach.weights  # Phi'b would square the conditioning
        return values, Candidate(b, w)
