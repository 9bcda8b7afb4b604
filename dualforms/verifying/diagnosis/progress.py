"""Whether a solver stopped early.

Any feasible multipliers are the optimum for some kernel, so a gap alone never shows that. What does is the
mark of the solver's last step: an exact step leaves the dual's gradient at zero in its own direction, and
does so under the stated kernel only if that is the kernel that the solver used.
"""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.conditions import MARGIN_LINE
from dualforms.post.terms import dual_terms
from dualforms.problem.box import BoxDual
from dualforms.problem.repeats import first_copies
from dualforms.verifying.diagnosis.case import Case

# A mark counts if an answer for another kernel would show it by chance at most this often.
_CHANCE = 1e-3
# Of m normal values whose median deviation is 1, two lie within d with a chance of this times d m^2.
_DENSITY = 0.19
# One step leaves its mark on two rows, and the step before may leave a third. More is another structure.
_MOST_MARKED = 3
# A row shows something of the kernel only if the others make up this share of its f.
_COUPLED = 1e-2
# Multipliers within this share of each other, or of a bound, are equal but for a solver's rounding.
_EQUAL = 1e-5


def remaining(case: Case, certificate: Certificate) -> Finding:
    """The finding for a feasible answer that no mistake explains."""
    gap = certificate.relative_gap
    if not _improves_on_zero(case, certificate):
        evidence = "None of the usual causes explains it, and it is no better than an answer of all zeros."
        return Finding("unexplained", evidence)
    if mark := _last_step(case):
        evidence = f"The solver stopped early, at a relative gap of {gap:.2g}: {mark}. Let it run longer."
        return Finding("stopped-early", evidence, gap)
    evidence = (
        f"None of the usual causes explains its relative gap of {gap:.2g}. An unfinished run looks like "
        "this, and so does a finished one on another kernel or other data. If more iterations change "
        "nothing, check those."
    )
    return Finding("unexplained", evidence, gap)


def _improves_on_zero(case: Case, certificate: Certificate) -> bool:
    """A solver that starts from zero only ever improves on it."""
    problem = case.problem
    if problem.offsets.anchored:  # it cannot start there
        return True
    if case.answer.alpha is not None and case.answer.w is None:
        start = problem.lam * float(dual_terms(problem, np.zeros(problem.n)).sum())
        return certificate.dual > start or not case.answer.alpha.any()
    start = problem.lam * float(problem.costs @ problem.loss.value(problem.y, np.zeros(problem.n)))
    return certificate.objective <= start < math.inf


def _last_step(case: Case) -> str | None:
    b = case.b
    dual = BoxDual.of(case.placed)
    if b is None or dual is None or not case.problem.penalty.kernelised:
        return None
    if not b.any():
        return "every multiplier is still zero"
    g = case.gram.measure(case.w).values
    gradient = dual.target - g - dual.ridge * b - dual.epsilon * np.sign(b)
    along = b * gradient
    if abs(along.sum()) < _CHANCE**2 * np.abs(along).sum() and _coupled(case, b, g).any():
        return "alpha has the best length for its direction under this kernel, as exact steps leave it"
    if rows := _level_rows(case, dual, b, g, gradient):
        return f"{rows} exactly, as an exact step under this kernel leaves them, and other rows do not"
    return None


def _coupled(case: Case, b: Array, g: Array) -> Array:
    """Which rows the others reach. One that stands alone has the same f under many kernels."""
    own = case.gram.diagonal * b
    return np.asarray(np.abs(g - own) > _COUPLED * np.abs(own))


def _level_rows(case: Case, dual: BoxDual, b: Array, g: Array, gradient: Array) -> str | None:
    """The free rows that a step of SMO, or of coordinate ascent, has left level, in words."""
    size = np.abs(b)
    inside = np.minimum(b - dual.lower, dual.upper - b) > _EQUAL * size
    distinct = first_copies(case.problem.X) == np.arange(len(b))
    free = np.flatnonzero(inside & (size > _EQUAL * size.max()) & distinct & _coupled(case, b, g))
    if len(free) < 1 + dual.offset:
        return None
    spread = float(np.median(np.abs(gradient[free] - np.median(gradient[free]) * dual.offset)))
    if len(free) <= _MOST_MARKED + 1:  # these may all be marked, and then their spread is only rounding
        spread = float(np.abs(dual.violations(b, g)[0]).max())
    if not dual.offset:
        marked = free[np.abs(gradient[free]) < _CHANCE * spread / len(free)]
        return f"row {marked[0]} meets its condition" if 0 < len(marked) <= _MOST_MARKED else None
    order = free[np.argsort(gradient[free])]
    level = np.diff(gradient[order]) < _CHANCE * spread / (_DENSITY * len(free) ** 2)
    pairs = np.column_stack([order[:-1], order[1:]])[level]
    if 0 < len(pairs) < _MOST_MARKED and _by_a_step(case, b, gradient, free, pairs):
        return "rows {} and {} agree on w0".format(*sorted(pairs[0]))
    return None


def _by_a_step(case: Case, b: Array, gradient: Array, free: Indices, pairs: Indices) -> bool:
    """Symmetry levels rows with equal multipliers too, and a multiple of K or another tube a whole side."""
    i, j = pairs[0]
    if math.isclose(b[i], b[j], rel_tol=_EQUAL):
        return False
    if b[i] * b[j] < 0:  # with a width, each side has its own offset and its own steps
        return case.problem.offsets.width is None
    others = np.setdiff1d(free[b[free] * b[i] > 0], pairs)
    apart = np.abs(gradient[others] - gradient[i]) > MARGIN_LINE * case.unit
    return bool(2 * apart.sum() > len(apart))
