"""What a wrong w0 costs, whatever else is wrong."""

from __future__ import annotations

import math
from typing import NamedTuple

from dualforms.post.certificate import Certificate, Finding
from dualforms.post.conditions import MARGIN_LINE
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.multipliers import unit

# w0 is named as a cause of its own if the best one would remove this share of the gap.
_MATERIAL = 0.5


class Gain(NamedTuple):
    """What the best w0 would do for an answer, with the rest of it as it is."""

    given: Certificate
    best: Certificate

    @classmethod
    def of(cls, case: Case, certificate: Certificate) -> Gain | None:
        """None if the answer has no w0 of its own, or no w0 gives it a gap that means something."""
        if case.answer.w0 is None or not case.problem.offset:
            return None
        best = case.with_best_offset.certificate
        return cls(certificate, best) if best.convex and math.isfinite(best.gap) else None

    @property
    def share(self) -> float:
        """Of the gap. Only the upper bound moves with w0."""
        if not math.isfinite(self.given.gap):
            return 1.0
        return min(max(self.given.primal - self.best.primal, 0.0) / (self.given.gap or 1.0), 1.0)

    @property
    def material(self) -> bool:
        return self.share >= _MATERIAL

    def __str__(self) -> str:
        primal = min(self.given.primal, self.best.primal)
        after = (primal - self.given.dual) / (abs(primal) or 1.0)
        return (
            f"The best w0 for these weights, {self.best.w0:z.6g}, would remove {self.share:.0%} of the gap: "
            f"the relative gap would go from {self.given.relative_gap:.2g} to {after:.2g}."
        )


def wrong_offset(case: Case, w0: float, alone: bool) -> Finding:
    """For a `case` that has been given the best offset in place of `w0`. `alone` if nothing else is wrong."""
    low, high = case.certificate.w0_interval
    best = case.certificate.w0
    reach = MARGIN_LINE * unit(case.problem)
    if not alone and low - reach <= -w0 <= high + reach:
        return opposite_sign(case, w0)
    right = f"{best:.9g}"
    if low < high:
        right += f", or any from {low:.9g} to {high:.9g}"
    if alone:
        part = "alpha" if case.answer.alpha is not None else case.answer.primal
        return Finding("w0", f"{part} is optimal but w0 = {w0:.9g} is not: it should be {right}.", best)
    return Finding("w0", f"w0 = {w0:.9g} does not suit the rest of the answer: it should be {right}.", best)


def opposite_sign(case: Case, w0: float) -> Finding:
    evidence = f"w0 has the opposite sign, as LIBSVM's rho does: it should be {-w0:.9g}."
    if case.problem.loss.classifier and case.answer.primal is None and not case.answer.signed:
        evidence += " Swapping the labels has the same effect."
    return Finding("w0-sign", evidence, -w0)
