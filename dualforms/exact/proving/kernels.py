"""Gram matrices in balls.

A kernel is taken apart into the kernels that it sums, multiplies or scales. What a user's
code computes is called once, and the floats that it returns are the problem's data.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from flint import arb

from dualforms import kernels
from dualforms._core.balls import ZERO, SparseBalls, balls, each, power
from dualforms._core.inputs import dense
from dualforms._core.resources import require
from dualforms._core.types import Array, Indices, Rows
from dualforms.exact.proving.subsequence import subsequence_block
from dualforms.kernels.base import evaluated

Block = Callable[[Indices, Indices], Array]
# The diagonal is read off blocks of this many rows.
DIAGONAL_STEP = 8


@dataclass(frozen=True)
class BallGram:
    """`block(i, j)` is K[i, j] at the current precision. K is PSD if every one of `parts` is."""

    block: Block
    parts: Sequence[BallGram] = ()
    known_psd: bool = False  # by a theorem about this kernel
    additive: bool = False  # whether being PSD on sum b = 0 passes from the parts too
    rational: bool = True  # whether enough precision leaves no radius
    supplied: bool = False  # whether some floats came from the user's code

    def diagonal(self, rows: Indices) -> Array:
        groups = (rows[k : k + DIAGONAL_STEP] for k in range(0, len(rows), DIAGONAL_STEP))
        return np.concatenate([np.diagonal(self.block(group, group)) for group in groups])


def ball_gram(kernel: kernels.Kernel, X: Rows) -> BallGram:
    """By exact type: a subclass may compute anything."""
    return _BUILT_IN.get(type(kernel), _supplied)(kernel, X)


def _inner(X: Rows, i: Indices, j: Indices) -> Array:
    return SparseBalls.of(X[i]).inner(SparseBalls.of(X[j]))


def _linear(_: kernels.Linear, X: Rows) -> BallGram:
    return BallGram(lambda i, j: _inner(X, i, j), known_psd=True)


def _polynomial(kernel: kernels.Polynomial, X: Rows) -> BallGram:
    def block(i: Indices, j: Indices) -> Any:
        return power(_inner(X, i, j) * arb(kernel.gamma) + arb(kernel.coef0), kernel.degree)

    return BallGram(block, known_psd=kernel.coef0 >= 0)


def _sigmoid(kernel: kernels.Sigmoid, X: Rows) -> BallGram:
    def block(i: Indices, j: Indices) -> Array:
        return each(arb.tanh, _inner(X, i, j) * arb(kernel.gamma) + arb(kernel.coef0))

    return BallGram(block, rational=False)


def _rbf(kernel: kernels.RBF, X: Rows) -> BallGram:
    def block(i: Indices, j: Indices) -> Array:
        left = SparseBalls.of(X[i])
        right = SparseBalls.of(X[j])
        gamma = arb(kernel.gamma)
        exponents = left._replace(values=left.values * (2 * gamma)).inner(right)
        exponents -= (left.squared_norms() * gamma)[:, None]
        exponents -= right.squared_norms() * gamma
        return each(arb.exp, exponents)

    return BallGram(block, known_psd=True, rational=False)


def _subsequence(kernel: kernels.Subsequence, X: Rows) -> BallGram:
    def block(i: Indices, j: Indices) -> Array:
        return subsequence_block(X[i], X[j], kernel.length, kernel.decay)

    return BallGram(block, known_psd=True, rational=False)


def _precomputed(_: kernels.Precomputed, X: Rows) -> BallGram:
    return BallGram(_symmetric_part(X))


def _supplied(kernel: kernels.Kernel, X: Rows) -> BallGram:
    n = X.shape[0]
    require(16.0 * n * n, f"The Gram matrix of {n:,} rows", "Use fewer rows")
    return BallGram(_symmetric_part(evaluated(kernel, X, X)), supplied=True)


def _symmetric_part(K: Array) -> Block:
    """b'Kb sees nothing else of K."""

    def block(i: Indices, j: Indices) -> Array:
        own = K[np.ix_(i, j)]
        mirrored = K[np.ix_(j, i)].T
        return balls(own) if np.array_equal(own, mirrored) else (balls(own) + balls(mirrored)) / 2

    return block


def _made_of(parts: Sequence[BallGram], block: Block, additive: bool, rational: bool = True) -> BallGram:
    return BallGram(
        block,
        parts,
        additive=additive,
        rational=rational and all(part.rational for part in parts),
        supplied=any(part.supplied for part in parts),
    )


def _joined(parts: Sequence[BallGram], join: Callable[[Array, Array], Array]) -> BallGram:
    def block(i: Indices, j: Indices) -> Array:
        return reduce(join, (part.block(i, j) for part in parts))

    return _made_of(parts, block, additive=join is operator.add or len(parts) == 1)


def _sum(kernel: kernels.Sum, X: Rows) -> BallGram:
    return _joined([ball_gram(kernel.left, X), ball_gram(kernel.right, X)], operator.add)


def _product(kernel: kernels.Product, X: Rows) -> BallGram:
    return _joined([ball_gram(kernel.left, X), ball_gram(kernel.right, X)], operator.mul)


def _coordinatewise(kernel: kernels.Coordinatewise, X: Rows) -> BallGram:
    given = kernel.kernels
    factors = [given] * X.shape[1] if isinstance(given, kernels.Kernel) else given
    return _joined([ball_gram(factor, dense(X[:, [k]])) for k, factor in enumerate(factors)], operator.mul)


def _multiple(kernel: kernels.Multiple, X: Rows) -> BallGram:
    inner = ball_gram(kernel.kernel, X)
    return _made_of([inner], lambda i, j: inner.block(i, j) * arb(kernel.constant), additive=True)


def _shifted(kernel: kernels.Shifted, X: Rows) -> BallGram:
    inner = ball_gram(kernel.kernel, X)
    return _made_of([inner], lambda i, j: inner.block(i, j) + arb(kernel.constant), additive=True)


def _power(kernel: kernels.Power, X: Rows) -> BallGram:
    inner = ball_gram(kernel.kernel, X)
    return _made_of([inner], lambda i, j: power(inner.block(i, j), kernel.degree), additive=False)


def _exponential(kernel: kernels.Exponential, X: Rows) -> BallGram:
    inner = ball_gram(kernel.kernel, X)
    return _made_of([inner], lambda i, j: each(arb.exp, inner.block(i, j)), additive=False, rational=False)


def row_scales(kernel: kernels.Scaled, X: Rows) -> Array:
    """The floats that the user's f returns, as balls."""
    return balls(np.array([kernel.f(x) for x in dense(X)], dtype=float).ravel())


def _scaled(kernel: kernels.Scaled, X: Rows) -> BallGram:
    inner = ball_gram(kernel.kernel, X)
    scales = row_scales(kernel, X)

    def block(i: Indices, j: Indices) -> Any:
        return inner.block(i, j) * scales[i, None] * scales[j]

    return BallGram(block, [inner], rational=inner.rational, supplied=True)


def normalisers(squared_norms: Array) -> Array:
    """1 / sqrt(K(x, x)), and zero for a zero feature vector."""
    return each(lambda square: ZERO if square == 0 else square.rsqrt(), squared_norms)


def _normalized(kernel: kernels.Normalized, X: Rows) -> BallGram:
    inner = ball_gram(kernel.kernel, X)

    def scales(rows: Indices) -> Array:
        return normalisers(inner.diagonal(rows))

    def block(i: Indices, j: Indices) -> Any:
        return inner.block(i, j) * scales(i)[:, None] * scales(j)

    return _made_of([inner], block, additive=False, rational=False)


_BUILT_IN: dict[type, Callable[[Any, Rows], BallGram]] = {
    kernels.Linear: _linear,
    kernels.Polynomial: _polynomial,
    kernels.Sigmoid: _sigmoid,
    kernels.RBF: _rbf,
    kernels.Subsequence: _subsequence,
    kernels.Precomputed: _precomputed,
    kernels.Sum: _sum,
    kernels.Product: _product,
    kernels.Coordinatewise: _coordinatewise,
    kernels.Multiple: _multiple,
    kernels.Shifted: _shifted,
    kernels.Power: _power,
    kernels.Exponential: _exponential,
    kernels.Scaled: _scaled,
    kernels.Normalized: _normalized,
}
