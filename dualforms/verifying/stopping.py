"""What a fitted model's own settings show of why its solver stopped."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.gram import FeatureGram
from dualforms.interop.sklearn_fits import Fit
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.local import slopes
from dualforms.problem.box import BoxDual
from dualforms.verifying.judging import inner_values, placed


def own_stop(fit: Fit, certificate: Certificate) -> Finding | None:
    """`stopped-early`, if the solver ran out of iterations or its own rule lets it stop on these data."""
    if fit.limit is not None:
        evidence = f"The solver stopped at its limit of {fit.limit:,} iterations. Raise max_iter."
        return Finding("stopped-early", evidence, fit.limit)
    if fit.tol is None or not _rule_residual(fit, certificate) <= fit.tol:
        return None
    evidence = (
        f"The solver stopped early: the answer meets its stopping rule at a tolerance of {fit.tol:g}, which "
        f"here leaves a relative gap of {certificate.relative_gap:.2g}. Lower the tolerance."
    )
    return Finding("stopped-early", evidence, certificate.relative_gap)


def _rule_residual(fit: Fit, certificate: Certificate) -> float:
    """What solvers hold against their tolerance. NaN where the answer does not show it."""
    problem = placed(fit.problem, certificate)
    f = inner_values(problem, certificate)
    dual = BoxDual.of(problem)
    if certificate.verdict == Verdict.INFEASIBLE:
        return np.nan
    if fit.alpha is not None and dual is not None:  # LIBSVM's worst pair
        b = problem.signs * fit.alpha
        low, high = dual.offset_intervals(b, f)
        worst = float(max(low.max(), 0) - min(high.min(), 0)) / max(len(problem.offsets.totals), 1)
        # Where b = 0 is infeasible, it works with multipliers of up to 1.
        return worst / problem.C if problem.offsets.anchored else worst
    if fit.w is None or not (problem.loss.smooth and problem.penalty.kernelised):
        return np.nan
    gram = FeatureGram(problem.kernel, problem.X, None)

    def gradient(w: Array, f: Array) -> Array:
        b = slopes(problem, f)
        return np.append(w - gram.weights(b), b.sum() * problem.offset)

    now = gradient(fit.w, f)
    # LIBLINEAR and conjugate gradients go by the first gradient, and L-BFGS by that of the mean loss.
    relative = np.linalg.norm(now) / np.linalg.norm(gradient(0 * fit.w, 0 * f))
    return float(min(relative, np.abs(now).max() / problem.costs.sum()))
