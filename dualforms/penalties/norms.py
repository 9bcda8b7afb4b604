"""The built-in penalties: the elastic net, and its two ends."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array, Expression
from dualforms.errors import InputError
from dualforms.penalties.base import Penalty


class ElasticNet(Penalty):
    """l1_ratio sum |w_j| + (1 - l1_ratio)/2 |w|^2. It selects features, and keeps correlated ones together.

    Like the l1 penalty, it needs a kernel with explicit features.

    Parameters
    ----------
    l1_ratio : float, default 0.5
        The share of the l1 part, from 0 to 1, as in scikit-learn.

    Examples
    --------
    >>> import dualforms as dfm
    >>> X = [[0, 0, 1], [1, 1, 0], [2, 2, 1]]
    >>> problem = dfm.ridge(X, [0, 1, 2], penalty=dfm.penalties.ElasticNet(0.5))
    >>> print(dfm.solve(problem).w.round(4))
    [0.3333 0.3333 0.    ]
    """

    def __init__(self, l1_ratio: float = 0.5) -> None:
        self.kink = inputs.number(l1_ratio, "l1_ratio")
        if not 0 <= self.kink <= 1:
            raise InputError(f"l1_ratio is {l1_ratio}. Pass a number from 0, for l2, to 1, for l1.")
        self.convexity = 1 - self.kink
        self.bound = math.inf if self.convexity else 1.0

    @property
    def l1_ratio(self) -> float:
        """The share of the l1 part."""
        return self.kink

    def value(self, w: Array) -> Array:
        return np.asarray(np.abs(w) * (self.kink + self.convexity / 2 * np.abs(w)))

    def slope(self, w: Array) -> Array:
        return np.asarray(self.kink * np.sign(w) + self.convexity * w)

    def smooth_slope(self, w: Array) -> Array:
        return self.convexity * w

    def curvature(self, w: Array) -> Array:
        return np.full(len(w), self.convexity)

    def conjugate(self, v: Array) -> Array:
        return np.asarray(self.convexity / 2 * self.weights(v) ** 2)

    def weights(self, v: Array) -> Array:
        return _shrunk(v, self.kink) / self.convexity if self.convexity else super().weights(v)

    def proximal(self, z: Array, step: Array | float) -> Array:
        return np.asarray(_shrunk(z, step * self.kink) / (1 + step * self.convexity))

    def expression(self, w: Expression) -> Expression:
        import cvxpy as cp

        if not self.convexity:
            return cp.norm1(w)
        if not self.kink:
            return cp.sum_squares(w) / 2
        return self.kink * cp.norm1(w) + self.convexity / 2 * cp.sum_squares(w)

    def conjugate_expression(self, v: Expression) -> Expression:
        import cvxpy as cp

        if not self.convexity:
            return cp.Constant(0.0)
        return cp.sum_squares(cp.pos(cp.abs(v) - self.kink)) / (2 * self.convexity)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.kink)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(l1_ratio={self.kink!r})"


def _shrunk(z: Array, by: Array | float) -> Array:
    """Soft thresholding. Its zeros are exact, and none is -0."""
    return np.asarray(z - np.clip(z, -by, by))


class _Named(str, ElasticNet):
    """A penalty that is also the string which names it, so that `problem.penalty == "l1"` holds."""

    _name: str
    _ratio: float

    def __new__(cls) -> Self:
        return super().__new__(cls, cls._name)

    def __init__(self) -> None:
        ElasticNet.__init__(self, self._ratio)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def __repr__(self) -> str:
        return Penalty.__repr__(self)


class L2(_Named):
    """1/2 |w|^2, which works through any kernel. It is the default, and equals the string "l2".

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.svm([[0], [1]], [0, 1]).penalty
    L2()
    """

    _name = "l2"
    _ratio = 0.0
    kernelised = True


class L1(_Named):
    """sum |w_j|, which selects features and needs explicit ones. It equals the string "l1".

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.svm([[0], [1]], [0, 1], penalty="l1").penalty
    L1()
    """

    _name = "l1"
    _ratio = 1.0
    stationarity = "Phi_j'b = sign w_j where w_j != 0"


def as_penalty(penalty: Any) -> Penalty:
    """The object that a `penalty=` argument stands for."""
    if isinstance(penalty, Penalty):
        return penalty
    for named in (L2(), L1()):
        if isinstance(penalty, str) and penalty == named:
            return named
    raise InputError(
        f"penalty is {inputs._quoted(penalty)}. Pass 'l2' or 'l1', or an object such as "
        "penalties.ElasticNet(0.5)."
    )
