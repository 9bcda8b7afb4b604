"""The certificates of many small problems at once.

The bounds, the conditions and the rules are those of `certify`, run on a `Stack`. An answer is settled here
only if `judge` would settle it on its first and cheapest evidence, with nothing to note. Any other is left
for `judge`: one that needs more digits, a feasible copy, the residuals' word or a comparison.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dualforms._core.stacked import Each, everywhere, total
from dualforms._core.types import Array, Indices
from dualforms.gram import FeatureGram
from dualforms.post import certify, notes
from dualforms.post.bounds import bounds
from dualforms.post.candidate import Candidate
from dualforms.post.machine import Explicit, Part
from dualforms.post.scales import Scales
from dualforms.post.terms import SUM_EPS
from dualforms.problem.feasible import ALLOWED_IMBALANCE, dual_bounds
from dualforms.problem.stack import Stack


class _Scales(Scales):
    """Two scales need a search for repeated rows. Here each is the least it can be, which passes no more."""

    objective = 0.0
    multiplier = 0.0


@dataclass(frozen=True, eq=False)
class Judged:
    """Each vector has an entry for every problem. Those neither `optimal` nor `suboptimal` are unsettled."""

    stack: Stack
    evidence: certify.Evidence
    shift: Each
    optimal: Array
    suboptimal: Array
    exact: Array  # optimal, and with no more of a gap than a solver aims for

    @property
    def f(self) -> Array:
        return self.evidence.scales.found.f

    def parts(self, chosen: Indices, names: Indices) -> list[Part]:
        """The models that were judged. `names` numbers their rows."""
        if not len(chosen):
            return []
        scales = self.evidence.scales
        found = scales.found
        b = scales.b.T[chosen]
        supported = b != 0
        ends = np.cumsum(supported.sum(axis=1)).tolist()
        support = names.T[chosen][supported]
        coef = b[supported]
        w0 = np.broadcast_to(found.w0, self.optimal.shape)
        parts = [
            Part(support[start:end], coef[start:end], offset, None)
            for start, end, offset in zip([0, *ends], ends, (w0 - self.shift)[chosen].tolist(), strict=False)
        ]
        if not isinstance(scales.gram, FeatureGram):
            return parts
        return [
            part._replace(
                explicit=Explicit(found.w[:, p], scales.gram.centre, np.array(w0[p]), scales.gram.columns)
            )
            for p, part in zip(chosen, parts, strict=True)
        ]


def judge_stack(stack: Stack, candidate: Candidate, tol: float) -> Judged:
    """The candidate's b, and any w, have a column for each problem. Each gets its best w0."""
    with np.errstate(all="ignore"):
        lower, upper = dual_bounds(stack)
        b = np.asfortranarray(candidate.b)
        feasible = everywhere((lower <= b) & (b <= upper))
        if stack.offset:  # the heavier sign has half of sum |b| or more, so `bounds` will take b as it is
            feasible &= abs(total(b)) <= (ALLOWED_IMBALANCE / 2 - SUM_EPS) * total(np.abs(b))
        candidate = replace(candidate, b=np.where(feasible, b, 0.0))
        scales = _Scales.of(stack, stack.gram, candidate.b, bounds(stack, stack.gram, candidate))
        evidence = certify.Evidence(scales, candidate, tol)
        shift = stack.shift(stack.gram, scales.found.w)
        plain = feasible & evidence.bracketed & ~certify.wants_digits(scales, min(tol, certify.AIM))
        plain &= ~notes.has_caveat(scales, shift, tol)
        optimal, suboptimal = certify.plain_verdicts(evidence)
        exact = plain & optimal & (scales.found.relative_gap <= certify.AIM)
    # A smooth loss's slackness is held against `objective`, so only its passes are sure here.
    suboptimal &= not stack.loss.smooth
    return Judged(stack, evidence, shift, plain & optimal, plain & suboptimal, exact)
