"""From a Solution to the part that it plays in a Machine."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Indices
from dualforms.post.machine import Explicit, Part
from dualforms.post.solution import Solution


def part_of(solution: Solution, rows: Indices) -> Part:
    """`rows` are the places in the whole training set of the problem's rows."""
    problem = solution.problem
    machine = solution._machine
    if machine.explicit is None:
        return Part(
            rows[machine.support], machine.coef[0], float(machine.intercept[0]), None, machine.boundary
        )
    weights, centre, intercept, columns = machine.explicit
    # Under any other penalty, w is no sum over the rows.
    support = solution.support if problem.penalty.kernelised else rows[:0]
    coef = (problem.signs * solution.alpha)[support]
    explicit = Explicit(weights[0], centre, np.array(intercept[0]), columns)
    return Part(rows[support], coef, solution.w0, explicit, machine.boundary)
