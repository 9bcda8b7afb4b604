"""Problems whose margin, tube or radius is a variable: the nu machines, and novelty detection.

Each says how its weights set its costs and its `Offsets`. Shared code sees a `Problem` like any other.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.summation import exact_sum
from dualforms._core.types import EPS, Array
from dualforms.errors import IndefiniteKernelError, InputError
from dualforms.gram import FeatureGram, Gram
from dualforms.losses import EpsilonInsensitive, Loss
from dualforms.losses.floating import MarginHinge, Shortfall
from dualforms.problem.arguments import checked_strength
from dualforms.problem.definition import Problem
from dualforms.problem.offsets import MARGIN, TUBE, Offsets

# A nu or C this near the end of its range is at the end, as 2 / 3 and 1 / n are meant to be.
AT_END = 4 * EPS


class Floating(Problem):
    """`n` in the textbook's formulas is the rows' total weight."""

    _method: str
    _title: str
    _offsets: Offsets

    @property
    def method(self) -> str:
        return self._method

    @property
    def offsets(self) -> Offsets:
        return self._offsets

    def placed(self, width: float, unit: float) -> Problem:
        other = copy.copy(self)
        other.loss = self._loss_at(max(width, 0.0), unit)
        return other

    def _loss_at(self, width: float, unit: float) -> Loss:
        return Shortfall(unit)

    def _name(self) -> str:
        return self._title


class _WithNu(Floating):
    nu: float

    def __init__(self, X: Any, y: Any, kernel: Any, nu: float, C: float = 1.0, **options: Any) -> None:
        self._set_nu(nu)
        super().__init__(X, y, self._loss_at(0.0, 1.0), kernel, C=C, **options)

    def _set_nu(self, nu: float) -> None:
        if not 0 < inputs.number(nu, "nu") <= 1:
            raise InputError(f"nu is {nu:g}, but it is a share of the rows. Pass a number above 0, up to 1.")
        self.nu = checked_strength(nu, "nu")

    @property
    def parameters(self) -> dict[str, float]:
        return {"nu": self.nu}


class NuSvm(_WithNu):
    _method = "nu_svm"
    _title = "nu-SVM"

    def _loss_at(self, width: float, unit: float) -> Loss:
        return MarginHinge(width, unit)

    def _weigh(self, s: Array) -> None:
        n = exact_sum(s)
        most = 2 * min(exact_sum(s[self.y > 0]), exact_sum(s[self.y < 0])) / n
        if most and self.nu > most * (1 + AT_END):  # a class of no weight has its own error
            raise InputError(
                f"nu is {self.nu:g}, which is infeasible: the smaller class has only {most / 2:.4g} of the "
                f"rows' weight, and must carry nu / 2. Pass a nu above 0, up to {most!r}."
            )
        self.C = 1 / n
        self._offsets = Offsets.sides(self.nu, MARGIN)


class NuSvr(_WithNu):
    _method = "nu_svr"
    _title = "nu-SVR"

    def _loss_at(self, width: float, unit: float) -> Loss:
        return EpsilonInsensitive(width if width < np.inf else 0.0)  # an answer that overflowed has none

    def _weigh(self, s: Array) -> None:
        self._offsets = Offsets.sides(checked_strength(self.C, "C") * self.nu * exact_sum(s), TUBE)

    @property
    def parameters(self) -> dict[str, float]:
        return {"C": self.C, "nu": self.nu}


class OneClass(_WithNu):
    _method = "one_class"
    _title = "one-class SVM"
    _offsets = Offsets((1.0,))

    def _weigh(self, s: Array) -> None:
        self.C = 1 / (self.nu * exact_sum(s))


class Svdd(Floating):
    """With w the centre and w0 = (R^2 - |w|^2) / 2, a row is in the ball where f >= K(x, x) / 2.

    That is the one-class problem with y = K(x, x) / 2, and lam = 2 gives it the textbook's scale. Explicit
    features are centred, which moves the ball with them.
    """

    _method = "svdd"
    _title = "SVDD"
    ball = True
    _offsets = Offsets((1.0,))

    def __init__(self, X: Any, kernel: Any, C: float, **options: Any) -> None:
        super().__init__(X, None, Shortfall(), kernel, C=C, **options)
        if self.indefinite:
            raise IndefiniteKernelError(
                f"The Gram matrix is {self.raw_gram.record}, so it gives no distances for a ball. "
                "Use a PSD kernel, or one_class, which can solve the projection."
            )

    def _take_gram(self, gram: Gram) -> None:
        super()._take_gram(gram)
        self.y = inputs.frozen(gram.diagonal / 2)

    @property
    def target_error(self) -> Array:
        return self.raw_gram.diagonal_error / 2

    def shift(self, gram: Gram, w: Array) -> float:
        centre = gram.centre if isinstance(gram, FeatureGram) else np.zeros(0)
        return gram.shift(w) + exact_sum(centre * centre) / 2

    def _allows_infinite_C(self) -> bool:
        return True

    def _weigh(self, s: Array) -> None:
        n = exact_sum(s)
        if self.C * n * (1 + AT_END) < 1:
            raise InputError(
                f"C is {self.C:g}, which is infeasible: the multipliers must sum to 1, and none may pass C. "
                f"Pass a C from 1 / {n:g} = {1 / n!r} up to infinity."
            )
        self.lam = 2.0
        self.nu = 1 / (self.C * n)

    def _name(self) -> str:
        return "least ball (SVDD)" if self.slackless else self._title
