"""Many small problems as one, so that NumPy's cost for each call is paid once for all of them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dualforms._core.stacked import Each
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram, KernelGram
from dualforms.gram.stack import stacked
from dualforms.losses import Hinge, Huber, Squared, SquaredHinge
from dualforms.losses.base import regression_unit
from dualforms.problem.definition import Problem

# The losses whose formulas take a matrix. A subclass of one may not.
LOSSES = (Hinge, SquaredHinge, Squared, Huber)
# Rows in one stack, counted once for each problem. Its arrays then stay in the processor's cache.
MOST_ENTRIES = 2**15
# But a pass over a large matrix serves this many problems almost as soon as it does one.
LEAST_PROBLEMS = 32


def can_stack(whole: Problem) -> bool:
    """Whether problems like this one, on parts of its rows, can be judged together."""
    plain = type(whole) is Problem and type(whole.loss) in LOSSES
    if not (plain and whole.penalty.kernelised and not whole.slackless):
        return False
    gram = whole.raw_gram
    return isinstance(gram, FeatureGram) or (isinstance(gram, KernelGram) and gram.plainly_psd())


def slices(count: int, rows: int) -> list[slice]:
    """So many problems of at most so many rows, in stacks of a good size."""
    step = max(MOST_ENTRIES // rows, LEAST_PROBLEMS)
    return [slice(start, start + step) for start in range(0, count, step)]


def side_by_side(vectors: Sequence[Array]) -> tuple[Array, Indices]:
    """The vectors as columns, each padded with its own first entry, and their lengths."""
    lengths = np.array([len(vector) for vector in vectors])
    steps = np.arange(lengths.max())
    places = (np.cumsum(lengths) - lengths)[:, None] + np.where(steps < lengths[:, None], steps, 0)
    return np.concatenate(vectors)[places].T, lengths


class Stack(Problem):
    """Problems that differ from `whole` only in their rows, targets and weights.

    What a Problem has for each row is here a matrix with a column for each problem, and `n` is a vector.
    Columns are padded with copies of a row at weight zero, which change no problem.
    """

    def __init__(self, whole: Problem, rows: Indices, n: Indices, y: Array, sample_weight: Array) -> None:
        vars(self).update(vars(whole))
        self.whole = whole
        self.rows = rows
        self.n: Each = n
        self.real = (np.arange(len(rows)) < n[:, None]).T
        self.y = np.asfortranarray(y, dtype=float)
        self.sample_weight = np.asfortranarray(sample_weight * self.real)
        self.costs = self.C * self.sample_weight
        self.raw_gram = stacked(whole.raw_gram, rows)

    @cached_property
    def unit(self) -> Each:
        return 1.0 if self.loss.classifier else regression_unit(self.y, self.costs > 0)

    def __repr__(self) -> str:
        return f"<Stack: {len(self.n):,} problems on parts of {self.whole!r}>"

    def names(self) -> list[str]:
        """Each problem in words. Only the number of rows and whether they are weighted can differ."""
        weighted = ((self.sample_weight != 1) & self.real).any(axis=0)
        kinds = list(zip(self.n.tolist(), weighted.tolist(), strict=True))
        like = copy.copy(self.whole)
        names = {}
        for kind in set(kinds):
            like.n = kind[0]
            like.sample_weight = np.array([0.0 if kind[1] else 1.0])
            names[kind] = str(like)
        return [names[kind] for kind in kinds]
