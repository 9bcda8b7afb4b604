"""What a certificate says in words: why there is no verdict, what it assumes, and what it does not cover."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from dualforms._core.stacked import Each, dot, everywhere, greater, is_finite, largest, pick, total
from dualforms._core.types import EPS, Array
from dualforms._core.verdict import Verdict
from dualforms.gram import FeatureGram
from dualforms.gram.balanced import BalancedGram
from dualforms.post import pinning
from dualforms.post.bounds import relative
from dualforms.post.scales import Scales

# The expansion in alpha gets a note when it can miss the certified f by this many of the loss's units.
EXPANSION_LINE = 1e-5
RESCALE = "Standardise the features, or use a less extreme C or lam."


def reasons(
    scales: Scales, verdict: Verdict, lacks_weights: bool, limited: bool, leeway: Array
) -> Iterator[str]:
    """At most one: the first thing that keeps the bounds from meaning what they seem to."""
    gram = scales.gram
    found = scales.found
    undecided = verdict == Verdict.UNDECIDED
    if gram.was_projected:
        yield f"This judges the projected problem. The Gram matrix was {gram.record}."
    elif not gram.psd:
        least = gram.record.least_eigenvalue
        yield f"The Gram matrix is indefinite (least eigenvalue {least:.3g}), so a gap proves nothing."
    elif found.upper < found.lower:
        yield "The gap is negative, so the kernel is not PSD or the loss and its conjugate disagree."
    elif undecided and lacks_weights:
        yield (
            f"With the {scales.problem.penalty} penalty the multipliers do not determine w, so w = 0 was "
            "judged. Give w too."
        )
    elif math.isinf(found.upper) and not scales.problem.slackless and np.isfinite(found.f).all():
        yield "The loss is infinite at or beside some f: it overflows, or its domain ends there."
    elif undecided and math.isinf(found.upper) and scales.problem.hard_tube:
        yield (
            "There is no upper bound: rows are a little outside the tube, and those at its edge are too "
            "nearly dependent to tell what it costs to move them in. Use a finite C."
        )
    elif undecided and pinning.blurred(scales, pinning.TIGHT, leeway - found.uncertainty):
        yield (
            "float64 has run out: rounding the numbers that were given moves f by as much as it is off. "
            "Pass w as well as alpha, and centre the features."
        )
    elif undecided and limited:
        share = relative(found.rounding, found.size)
        yield f"float64 has run out: rounding alone leaves a relative gap of {share:.1e}. {RESCALE}"
    elif undecided and pinning.blurred(scales, pinning.TIGHT, found.uncertainty):
        error = float(found.uncertainty[scales.used].max())
        yield (
            f"float64 has run out: f is rounded by {error:.1e}, beside a spread of {scales.spread:.1e}. "
            + RESCALE
        )
    elif undecided:
        yield (
            "No condition is plainly broken, but the residuals are too large beside the spread of f, "
            f"{scales.spread:.1e}, to pin the model down. {RESCALE}"
        )


def assumptions(scales: Scales) -> Iterator[str]:
    problem = scales.problem
    if isinstance(scales.gram, BalancedGram):
        yield "The Gram matrix is PSD only where sum b = 0. With an offset, that needs no projection."
    if problem.kernel.assumed:
        yield "The kernel was declared PSD and not examined. The bounds rest on that."
    if scales.found.mend.moved:
        yield (
            "The rows that hold f in place are dependent, so rounding decides if any f can meet them all. "
            f"The upper bound lets each target move by {scales.found.mend.moved:.0e}."
        )
    if problem.loss.accuracy:
        yield (
            f"The conjugate is numerical. It is bounded from above, "
            f"and the lower bound allows a further relative {problem.loss.accuracy:.0e}."
        )


def caveats(scales: Scales, verdict: Verdict, shift: float, tol: float) -> Iterator[str]:
    """Where the point that was judged differs, by enough to matter, from the numbers that a user holds."""
    problem = scales.problem
    found = scales.found
    if verdict == Verdict.OPTIMAL and (vanished := no_model(scales)):
        yield vanished
    if _rounds_w0(scales, shift, tol):
        yield (
            f"Far from the origin, w0 is rounded by about {EPS * abs(shift):.0e}. This judges "
            "decision_function, which centres the features. Centre them yourself to use w and w0 directly."
        )
    if _needs_stretch(scales, tol):
        yield (
            f"The primal bound is for (w, w0) times 1 + {found.stretch - 1:.0e}. Without that, some margins "
            f"fall just short of 1 and the objective is {problem.lam * found.objective:.6g}."
        )
    if verdict in (Verdict.OPTIMAL, Verdict.INEXACT) and (miss := _expansion_error(scales)):
        remedy = "decision_function, or w and w0" if scales.gram.explicit else "decision_function"
        yield (
            f"alpha (an estimator's dual_coef_) cannot carry this model: f rebuilt from it may be off by "
            f"{miss:.0e}. Use {remedy}."
        )


def has_caveat(scales: Scales, shift: Each, tol: float) -> Each:
    """Whether `caveats` could have anything to say, for a problem with no nu."""
    return _rounds_w0(scales, shift, tol) | _needs_stretch(scales, tol) | (_expansion_error(scales) != 0)


def _rounds_w0(scales: Scales, shift: Each, tol: float) -> Each:
    return EPS * abs(shift) > tol * scales.unit / 100


def _needs_stretch(scales: Scales, tol: float) -> Each:
    found = scales.found
    return (found.stretch > 1) & (found.upper * (1 + tol) < found.objective) & is_finite(found.objective)


def no_model(scales: Scales) -> str | None:
    """Why the answer decides nothing, if nu has left it with w = 0."""
    problem = scales.problem
    if not scales.found.zero_size or problem.ball:
        return None
    if problem.loss.classifier:
        cause = "the classes overlap by more than that share of the rows. Raise nu, or use a richer kernel"
    else:
        cause = "the rows surround the origin. Use an RBF kernel, or svdd"
    return f"At nu = {problem.nu:g}, w = 0 and rho = 0, so the model decides nothing: {cause}."


def _expansion_error(scales: Scales) -> Each:
    """How far w0 + sum b_i K(x, x_i) can be from the f that was judged; 0 where that is negligible."""
    gram = scales.gram
    found = scales.found
    if not scales.problem.penalty.kernelised:
        return 0.0  # w is no sum over the rows, as the manual says
    miss = np.abs(found.mismatch)
    if isinstance(gram, FeatureGram):
        # K is not centred, so its terms are far larger than ours, and sum b = 0 holds only to rounding.
        lengths = gram.norms + np.linalg.norm(gram.centre)
        terms = EPS * dot(lengths, np.abs(scales.b))
        miss = miss + lengths * (
            terms
            + np.linalg.norm(gram.centre)
            * (abs(total(scales.b) - scales.problem.offsets.total) + found.apart)
        )
    line = EXPANSION_LINE * greater(scales.unit, scales.spread) + EXPANSION_LINE * scales.deviations
    return pick(everywhere(~(miss > line), scales.used), 0.0, largest(miss, scales.used))
