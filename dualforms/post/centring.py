"""Bounds for targets far from zero, such as timestamps, where f = y cannot be told to enough digits.

With an offset, moving every target and w0 by one constant changes neither objective.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from dualforms._core.order import median
from dualforms._core.types import EPS
from dualforms.gram import Gram
from dualforms.post.bounds import Bounds, bounds
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem


def centre_of(problem: Problem) -> float:
    """A constant that every target sheds without rounding, or 0 if there is none or the loss would change."""
    y = problem.y
    centre = median(y)
    movable = problem.offsets.absorbs_constants and not problem.loss.classifier
    if not (movable and np.abs(y - centre).max() < abs(centre) / 4):
        return 0.0
    box = problem.loss.box(y)
    moved = problem.loss.box(y - centre)
    if box is None or moved is None:
        return 0.0
    shifted: tuple[Any, ...] = box._replace(target=box.target - centre)
    parts: tuple[Any, ...] = moved
    same = all(np.array_equal(part, other) for part, other in zip(shifted, parts, strict=True))
    return centre if same else 0.0


def centred_bounds(problem: Problem, gram: Gram, candidate: Candidate, w0: float, centre: float) -> Bounds:
    """The bounds at this same w0, worked out about `centre`."""
    moved = problem.variant(y=problem.y - centre)
    found = bounds(moved, gram, replace(candidate, w0=w0 - centre), gram.refinable)
    low, high = found.offsets
    f = found.f + centre
    return replace(
        found,
        placement=found.placement._replace(w0=w0, offsets=(low + centre, high + centre)),
        f=f,
        error=found.error + EPS * np.abs(f),
        last_digit=found.last_digit + EPS * abs(centre),
    )
