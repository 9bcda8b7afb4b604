"""What a wrong w0, rho, epsilon or radius costs, whatever else is wrong."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dualforms.post.certificate import Certificate, Finding
from dualforms.post.conditions import MARGIN_LINE
from dualforms.verifying.answer import Answer
from dualforms.verifying.diagnosis.case import Case, Theory, theory

# An offset is named as a cause of its own if the best one would remove this share of the gap.
_MATERIAL = 0.5
# A share below this would print as 0%.
_NEGLIGIBLE = 0.005


class Offset(NamedTuple):
    """One of an answer's offsets in the user's terms, beside the best."""

    name: str
    given: float
    best: float
    low: float
    high: float

    def off(self, sign: float = 1.0) -> float:
        return max(self.low - sign * self.given, sign * self.given - self.high, 0.0)


def _offsets(free: Case, given: Answer) -> Iterator[Offset]:
    """Those that `given` has, and that `free` leaves to be filled in."""
    problem = free.problem
    certificate = free.certificate
    low, high = certificate.w0_interval
    if given.w0 is not None and free.answer.w0 is None:
        if problem.loss.novelty and not problem.ball:
            yield Offset("rho", -given.w0, -certificate.w0, -high, -low)
        else:
            yield Offset("w0", given.w0, certificate.w0, low, high)
    if given.width is not None and free.answer.width is None and (width := problem.offsets.width):
        best = getattr(certificate.rows.loss, width.name)
        yield Offset(width.name, given.width, best, best, best)
    if given.radius is not None and free.answer.radius is None:
        point = free.gram.measure(free.w)
        best = math.sqrt(max(2 * float(np.median(free.f - point.values)) + point.norm2, 0.0))
        yield Offset("radius", given.radius, best, best, best)


class Gain(NamedTuple):
    """What the best offsets would do for an answer, with the rest of it as it is."""

    given: Certificate
    best: Certificate
    offsets: tuple[Offset, ...]

    @classmethod
    def of(cls, case: Case, certificate: Certificate) -> Gain | None:
        """None if the answer has no offset of its own, or none gives it a gap that means something."""
        if not (case.answer.offsets and case.problem.offset):
            return None
        free = case.with_best_offset
        if not (free.certificate.convex and math.isfinite(free.certificate.gap)):
            return None
        return cls(certificate, free.certificate, tuple(_offsets(free, case.answer)))

    @property
    def share(self) -> float:
        """Of the gap. Only the upper bound moves with the offsets."""
        if not math.isfinite(self.given.gap):
            return 1.0
        return min(max(self.given.primal - self.best.primal, 0.0) / (self.given.gap or 1.0), 1.0)

    @property
    def material(self) -> bool:
        return self.share >= _MATERIAL

    def __str__(self) -> str:
        after = replace(self.given, primal=min(self.given.primal, self.best.primal))
        names = " and ".join(offset.name for offset in self.offsets)
        values = " and ".join(f"{offset.best:z.6g}" for offset in self.offsets)
        if self.share < _NEGLIGIBLE:
            return f"The best {names} for these weights, {values}, would leave the gap as it is."
        return (
            f"The best {names} for these weights, {values}, would remove {self.share:.0%} of the gap: "
            f"the relative gap would go from {self.given.relative_gap:.2g} to {after.relative_gap:.2g}."
        )


def conventions(case: Case) -> Iterator[Theory]:
    answer = case.answer
    if answer.w0 is not None and case.problem.offset:
        yield Theory(case.times(w0=-1), (_opposite_sign(case, answer.w0),))
    if answer.radius is not None and answer.radius > 0:
        root = math.sqrt(answer.radius)
        evidence = f"The radius is given as R^2. Pass its root, {root:.9g}."
        yield theory(case.having(radius=root), "radius-squared", evidence, root)


def filled_in(case: Case) -> Iterator[Theory]:
    """With the best in place of one of the answer's offsets, or of both."""
    names = case.answer.offsets
    if not (names and case.problem.offset and case.dual_feasible()):
        return
    dropped: list[dict[str, Any]] = [{name: None} for name in names] if len(names) > 1 else []
    for free in (*(case.having(**parts) for parts in dropped), case.with_best_offset):
        yield Theory(free, tuple(wrong_offsets(free, case.answer, alone=True)))


def wrong_offsets(free: Case, given: Answer, alone: bool) -> Iterator[Finding]:
    """Those of `given` that are not the best for `free`. `alone` says that nothing else is wrong."""
    offsets = list(_offsets(free, given))
    reach = MARGIN_LINE * free.unit
    for offset in [each for each in offsets if each.off() > reach] or [max(offsets, key=Offset.off)]:
        if not alone and len(offsets) == 1 and given.w0 is not None and offset.off(-1) <= reach:
            yield _opposite_sign(free, given.w0)
            continue
        right = f"{offset.best:.9g}"
        if offset.low < offset.high:
            right += f", or any from {offset.low:.9g} to {offset.high:.9g}"
        stated = f"{offset.name} = {offset.given:.9g}"
        fault = f"{stated} does not suit the rest of the answer"
        if alone:
            fault = f"{given.subject} is optimal but {stated} is not"
        yield Finding(offset.name, f"{fault}: it should be {right}.", offset.best)


def _opposite_sign(case: Case, w0: float) -> Finding:
    if case.problem.loss.novelty and not case.problem.ball:
        return Finding("w0-sign", f"rho and w0 = -rho have changed places: rho should be {w0:.9g}.", -w0)
    evidence = f"w0 has the opposite sign, as LIBSVM's rho does: it should be {-w0:.9g}."
    if case.problem.loss.classifier and case.answer.primal is None and not case.answer.signed:
        evidence += " Swapping the labels has the same effect."
    return Finding("w0-sign", evidence, -w0)
