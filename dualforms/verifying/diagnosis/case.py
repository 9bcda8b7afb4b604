"""An answer with the problem that it is held against, and the variants of both that a diagnosis tries."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.gram import FeatureGram, Gram, KernelGram, Measured
from dualforms.interop.sklearn_fits import with_constant
from dualforms.kernels import Kernel, Linear
from dualforms.losses import Loss
from dualforms.post.bounds import Bounds, bounds
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.certify import TOL
from dualforms.post.conditions import CONSTRAINT_LINE
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds
from dualforms.verifying.answer import Answer
from dualforms.verifying.candidates import as_candidate
from dualforms.verifying.judging import inner_values, judged, placed
from dualforms.verifying.multipliers import unit

# Just inside the range of C and lam that a Problem takes, so that 1 / C is inside it too.
LEAST_C = 1e-99
GREATEST_C = 1e99
# Two expansions are multiples of each other if they agree to this, which allows for a few roundings.
_PROPORTIONAL = 1e-12


@dataclass(frozen=True, eq=False)
class Case:
    """An answer, and the problem and Gram matrix on which it is judged."""

    problem: Problem
    gram: Gram
    answer: Answer

    @cached_property
    def certificate(self) -> Certificate:
        return judged(self.problem, self.gram, self.answer, TOL, thorough=False)

    @property
    def b(self) -> Array | None:
        return None if self.answer.alpha is None else self.problem.signs * self.answer.alpha

    @cached_property
    def w(self) -> Array:
        """The answer's weights in the Gram's coordinates."""
        point = as_candidate(self.problem, self.gram, self.answer)
        return self.gram.weights(point.b) if point.w is None else point.w

    @cached_property
    def placed(self) -> Problem:
        """The problem with this answer's own margin or tube in its loss, where those are variables."""
        return placed(self.problem, self.certificate)

    @property
    def unit(self) -> float:
        return unit(self.placed)

    @property
    def f(self) -> Array:
        return inner_values(self.problem, self.certificate)

    @property
    def bounds(self) -> Bounds:
        """The two objectives, with no verdict."""
        return bounds(self.problem, self.gram, as_candidate(self.problem, self.gram, self.answer))

    def dual_feasible(self) -> bool:
        """Whether the dual constraints hold, which takes no kernel to find out."""
        if self.answer.unusable() or (b := self.b) is None:
            return not self.answer.unusable()
        limit = CONSTRAINT_LINE * np.abs(b).max()
        outside = np.abs(b - np.clip(b, *dual_bounds(self.problem))).max()
        offsets = self.problem.offsets
        unbalanced = abs(b.sum() - offsets.total) if self.problem.offset else 0.0
        overspent = -offsets.spare(b) if offsets.width else 0.0
        return bool(max(outside, unbalanced, overspent) <= limit)

    def having(self, **parts: Any) -> Case:
        return replace(self, answer=replace(self.answer, **parts))

    @cached_property
    def with_best_offset(self) -> Case:
        return self.having(**dict.fromkeys(self.answer.offsets)) if self.answer.offsets else self

    def times(self, alpha: float | Array = 1.0, w0: float = 1.0, w: float = 1.0) -> Case:
        """With each part that is present multiplied. `coef` follows w, and a width follows |w0|."""
        factors = {"alpha": alpha, "w0": w0, "w": w, "coef": w, "width": abs(w0), "radius": 1.0}
        return self.having(**{k: factors[k] * v for k, v in self.answer.parts.items()})

    def at(self, C: float) -> Case:
        """At another C, or lam = 1 / C, kept within the range that a Problem takes."""
        C = float(np.clip(np.nan_to_num(C, nan=1.0), LEAST_C, GREATEST_C))
        other = self.problem.replace(C=C) if self.problem.uses_C else self.problem.replace(lam=1 / C)
        return replace(self, problem=other)

    def with_loss(self, loss: Loss) -> Case:
        return replace(self, problem=self.problem.variant(loss=loss))

    def with_epsilon(self, epsilon: float) -> Case:
        tube: Any = self.problem.loss
        return self.with_loss(replace(tube, epsilon=epsilon))

    def with_offset(self, offset: bool) -> Case:
        gram = self.gram
        if isinstance(gram, FeatureGram):
            centre_on = self.problem.costs if offset else None
            gram = FeatureGram(gram.kernel, gram.X, centre_on, narrow=gram.columns is not None)
        return Case(self.problem.variant(offset=offset, gram=gram), gram, self.answer)

    def with_penalised_offset(self, w0: float) -> Case:
        """The offset as the weight on one more feature, equal to 1, so that K becomes K + 1."""
        if isinstance(self.gram, KernelGram):
            gram: Gram = MemoisedGram(self.gram, constant=1.0)
        else:
            features = with_constant(self.gram.kernel.features(self.gram.X), 1.0)
            gram = FeatureGram(Linear(), features, None, narrow=self.gram.columns is not None)
        w = None if self.answer.w is None else np.append(self.answer.w, w0)
        answer = replace(self.answer, w0=None, w=w, balanced=False)
        return Case(self.problem.variant(offset=False, gram=gram), gram, answer)

    def with_kernel(self, kernel: Kernel) -> Case:
        gram = MemoisedGram(KernelGram(kernel, self.problem.X))
        return Case(self.problem.variant(gram=gram), gram, self.answer)


class Theory(NamedTuple):
    """A changed case, and what is to be said if the answer passes there."""

    case: Case
    findings: tuple[Finding, ...]


def theory(case: Case, cause: str, evidence: str, value: float | None = None) -> Theory:
    return Theory(case, (Finding(cause, evidence, value),))


class MemoisedGram(KernelGram):
    """K + constant, with no second pass over the kernel for a multiple of an expansion already measured.

    Most theories only rescale alpha, so on a large problem a diagnosis costs about one more verification.
    A near multiple counts as one, so this serves diagnoses and never a verdict.
    """

    def __init__(self, gram: KernelGram, constant: float = 0.0) -> None:
        self._measured: list[tuple[Array, Measured]] = []
        vars(self).update(vars(gram))
        self._constant = constant
        self._shift = gram.shift

    def shift(self, w: Array) -> float:
        return self._shift(w)

    @property
    def refinable(self) -> bool:
        return False

    def measure(self, w: Array, fine: bool = False) -> Measured:
        found = self._lookup(w)
        extra = self._constant * float(w.sum())
        return found._replace(values=found.values + extra, norm2=found.norm2 + extra * float(w.sum()))

    def _lookup(self, w: Array) -> Measured:
        for v, m in self._measured:
            k = float(w @ v / (v @ v))
            if np.allclose(w, k * v, rtol=_PROPORTIONAL, atol=0):
                return Measured(k * m.values, abs(k) * m.error, k * k * m.norm2, k * k * m.norm2_error)
        self._measured.append((w, super().measure(w)))
        return self._measured[-1][1]
