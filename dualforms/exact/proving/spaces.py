"""Models in balls: from weights or from an expansion, to f - w0 on the rows and the penalty."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb

from dualforms._core.balls import ZERO, SparseBalls, balls, product, zeros
from dualforms._core.columns import narrowed
from dualforms._core.inputs import is_sparse
from dualforms._core.types import Array, Indices
from dualforms.exact.proving.features import ball_features
from dualforms.exact.proving.kernels import BallGram
from dualforms.exact.proving.penalties import BallPenalty
from dualforms.kernels import Linear
from dualforms.problem import Problem

# Balls held at once, at about a hundred bytes each.
BLOCK_ENTRIES = 2**18


class Model(NamedTuple):
    """g = f - w0 on the rows of positive weight, and the penalty."""

    g: Array
    penalty: arb


class FeatureSpace:
    """A kernel's explicit features, made a block of rows at a time. Any `columns` hold every entry of X."""

    def __init__(
        self, problem: Problem, rows: Indices, penalty: BallPenalty, columns: Indices | None
    ) -> None:
        self.penalty = penalty
        self.problem = problem
        self.rows = rows
        self.X = narrowed(problem.X, columns)
        self.size = problem.kernel.n_features(self.X.shape[1]) or 0
        stays_sparse = is_sparse(problem.X) and type(problem.kernel) is Linear
        per_row = problem.X.nnz // problem.n if stays_sparse else self.size
        self.step = 1 + BLOCK_ENTRIES // (1 + per_row)

    def _blocks(self) -> Iterator[tuple[slice, SparseBalls]]:
        for start in range(0, len(self.rows), self.step):
            part = slice(start, start + self.step)
            yield part, ball_features(self.problem.kernel, self.X[self.rows[part]])

    def weights(self, expansions: Sequence[Array]) -> list[Array]:
        """Phi'b for each b."""
        found = [zeros(self.size) for _ in expansions]
        for part, Phi in self._blocks():
            for b, w in zip(expansions, found, strict=True):
                Phi.transposed().times(balls(b[part]), onto=w)
        return found

    def squared_norms(self) -> Array:
        return np.concatenate([Phi.squared_norms() for _, Phi in self._blocks()])

    def models(self, weights: Sequence[Array]) -> list[Model]:
        values = [zeros(len(self.rows)) for _ in weights]
        for part, Phi in self._blocks():
            for w, g in zip(weights, values, strict=True):
                g[part] = Phi.times(w)
        return [Model(g, self.penalty.value(w)) for w, g in zip(weights, values, strict=True)]


def expanded(gram: BallGram, rows: Indices, expansions: Sequence[Array]) -> list[Model]:
    """The model sum b_i K(., x_i) for each b. Only the columns of K that some b uses are computed."""
    B = np.column_stack(expansions)
    support = np.flatnonzero((B != 0).any(axis=1))
    B = balls(B)
    G = zeros(*B.shape)
    if len(support):
        step = 1 + BLOCK_ENTRIES // len(support)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            G[part] = product(gram.block(rows[part], rows[support]), B[support])
    return [Model(g, sum(b * g, ZERO) / 2) for b, g in zip(B.T, G.T, strict=True)]
