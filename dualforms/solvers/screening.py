"""A linear problem cut down to the rows near a kink of the loss.

The other rows keep their multipliers. Those of each sign stand as one row at their weighted mean, which
leaves w and sum b as they are. So the small problem is an ordinary one, and its optimum is the whole one's
unless a row that was left out then violates its KKT condition.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dualforms._core.inputs import dense, is_sparse
from dualforms._core.types import Array, Expression, Indices, Matrix
from dualforms.gram import FeatureGram
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss
from dualforms.post.candidate import Candidate
from dualforms.problem import Problem
from dualforms.problem.box import BoxDual

# Sparse rows are made dense if that takes no more entries than this, since BLAS is then much quicker.
MOST_DENSE = 2**19


@dataclass(frozen=True, eq=False)
class Boxed(PiecewiseLoss):
    """A loss given by its box, for one problem's rows."""

    rows: Box
    scale: float

    def box(self, y: Array) -> Box:
        return self.rows

    def unit(self, y: Array) -> float:
        return self.scale

    def expression(self, y: Array, f: Expression) -> Expression:
        raise NotImplementedError("No form is built from this loss.")


def slacks(dual: BoxDual, b: Array, f: Array) -> Array:
    """How far each f_i can move before b_i no longer suits it. At most 0 for free rows and violators."""
    low, high = dual.offset_intervals(b, f)
    return np.asarray(np.minimum(-low, high))


class Screened:
    """`problem` is on the `near` rows and the two means, and `start` is the given answer in its terms."""

    def __init__(self, whole: Problem, dual: BoxDual, answer: Candidate, near: Indices) -> None:
        gram = whole.gram
        box = whole.loss.box(whole.y)
        assert isinstance(gram, FeatureGram)
        assert box is not None
        assert answer.w is not None
        assert answer.w0 is not None
        self.near = near
        far = answer.b.copy()
        far[near] = 0
        sides = [side for side in (np.maximum(far, 0), np.minimum(far, 0)) if side.any()]
        self.totals = np.array([side.sum() for side in sides])
        self.sides = np.array(sides).reshape(len(sides), whole.n)
        means = self.sides / self.totals[:, None]
        signs = np.sign(self.totals)
        target = np.append(box.target[near], means @ box.target)
        lower = np.append(box.lower[near], np.minimum(signs, 0))
        upper = np.append(box.upper[near], np.maximum(signs, 0))
        self.problem = Problem(
            _stacked(gram.Phi[near], np.array([gram.weights(mean) for mean in means])),
            target,
            Boxed(Box(target, lower, upper, box.epsilon), dual.unit),
            C=1,
            sample_weight=np.append(whole.costs[near], np.abs(self.totals)),
            offset=whole.offset,
        )
        w0 = answer.w0 + self.problem.gram.shift(answer.w)
        self.start = Candidate(np.append(answer.b[near], self.totals), answer.w, w0)

    def widened(self, answer: Candidate) -> Candidate:
        """An answer of the small problem, as one of the whole."""
        assert answer.w is not None
        assert answer.w0 is not None
        b = (answer.b[len(self.near) :] / self.totals) @ self.sides
        b[self.near] = answer.b[: len(self.near)]
        return replace(answer, b=b, w0=answer.w0 - self.problem.gram.shift(answer.w))


def _stacked(rows: Matrix, more: Array) -> Matrix:
    more = more.reshape(-1, rows.shape[1])
    if is_sparse(rows) and rows.shape[0] * rows.shape[1] > MOST_DENSE:
        from scipy import sparse

        return sparse.vstack([rows, sparse.csr_array(more)], format="csr")
    return np.vstack([dense(rows), more])
