"""From an answer to its `Proof`, by weak duality: a feasible b bounds from below, any model from above."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from flint import arb

from dualforms._core.balls import ZERO, balls, each, fraction, precision, round_down, round_up, zeros
from dualforms._core.proof import Proof
from dualforms._core.types import Array
from dualforms.errors import TooLargeError
from dualforms.exact.proving.convexity import is_convex
from dualforms.exact.proving.kernels import BallGram, ball_gram
from dualforms.exact.proving.losses import ball_loss
from dualforms.exact.proving.objective import Objective, balanced
from dualforms.exact.proving.penalties import ball_penalty
from dualforms.exact.proving.spaces import FeatureSpace, Model, expanded
from dualforms.problem import Problem

# Each precision is tried only if the one before left radii that show in a float.
BITS = (192, 768, 3072)
UNSEEN = 2.0**-56

OWN_LOSS = "The loss {!r} is not built in, so it cannot be evaluated in balls. Use the certificate."
OWN_PENALTY = "The penalty {!r} is not built in, so it cannot be evaluated in balls. Use the certificate."
SUPPLIED = "The proof is about the floats that the kernel's own function returned."
NOT_FINITE = "{} holds a number that is not finite, and was left out."
NO_OFFSET = "The problem has no offset, so w0 was left out."
NO_WEIGHTS = "Under the l1 penalty, alpha does not give a model. Pass w for a better upper bound."
NOT_SEPARATING = "This model does not separate the classes, so it gives a hard margin no upper bound."
INDEFINITE = (
    "The Gram matrix is not PSD{}, so duality bounds nothing. Rounding alone does this to a matrix that is "
    "singular or nearly so: pass a built-in kernel and its data, or add a little to the diagonal."
)
UNDECIDED = "The Gram matrix could not be proved PSD{}: it is singular or nearly so, and is not exact."

# The dual objective, and the models whose primal objectives are to be tried.
Evaluation = tuple[arb, list[Model]]


@dataclass(frozen=True, eq=False)
class Claim:
    """An answer in floats. The model is `w` if that is given, else `expansion`, else that of `alpha`."""

    alpha: Array | None
    w0: float | None
    w: Array | None
    expansion: Array | None = None  # a coefficient for each row
    rounded_offset: bool = False  # whether w0 only stands for the best offset, which is then tried too


class _Unprovable(Exception):
    """Holds the note that says why."""


def proved(problem: Problem, claim: Claim) -> Proof:
    """The proof that this answer gives. No answer raises an error."""
    notes = [NO_OFFSET] if claim.w0 and not problem.offset else []
    try:
        with np.errstate(all="ignore"):
            bracket = _bracket(problem, _finite_part(claim, notes), notes)
    except (_Unprovable, TooLargeError) as reason:
        return Proof(str(problem), (-math.inf, math.inf), (*notes, str(reason)))
    if problem.hard_margin and math.isinf(bracket[1]):
        notes.append(NOT_SEPARATING)
    return Proof(str(problem), bracket, tuple(notes))


def _finite_part(claim: Claim, notes: list[str]) -> Claim:
    for name in ("alpha", "w0", "w", "expansion"):
        if (value := getattr(claim, name)) is not None and not np.isfinite(value).all():
            notes.append(NOT_FINITE.format(name))
            claim = replace(claim, **{name: None})  # type: ignore[arg-type]
    return claim


def _bracket(problem: Problem, claim: Claim, notes: list[str]) -> tuple[float, float]:
    if problem.nu is not None:
        raise _Unprovable(f"Proofs do not cover {problem.method}. Use the certificate.")
    loss = ball_loss(problem.loss, problem.hard_margin)
    if loss is None:
        raise _Unprovable(OWN_LOSS.format(problem.loss))
    penalty = ball_penalty(problem.penalty)
    if penalty is None:
        raise _Unprovable(OWN_PENALTY.format(problem.penalty))
    objective = Objective(problem, loss, penalty)
    evaluate = _evaluator(objective, claim, notes)
    for bits in BITS:
        with precision(bits):
            dual, models = evaluate()
            primals = _primals(objective, claim, models)
            lower = max(0.0, round_down(dual))  # no built-in loss is negative
            upper = min(map(round_up, primals), default=math.inf)
            if _sharp(dual, primals, models, lower, upper):
                break
    return lower, upper


def _evaluator(objective: Objective, claim: Claim, notes: list[str]) -> Callable[[], Evaluation]:
    """Does the exact work once, and returns the work that depends on the precision."""
    problem = objective.problem
    alpha = np.zeros(problem.n) if claim.alpha is None else claim.alpha
    given = (problem.signs * alpha)[objective.rows]
    b = objective.feasible(given)
    expansion = each(fraction, given if claim.expansion is None else claim.expansion[objective.rows])
    if not objective.penalty.l2 and claim.w is None:
        notes.append(NO_WEIGHTS)
    if claim.w is not None or problem.raw_gram.explicit:
        return partial(_over_features, objective, b, expansion, claim.w)
    gram = ball_gram(problem.kernel, problem.X)
    if gram.supplied:
        notes.append(SUPPLIED)
    _require_convex(gram, objective)
    # With an offset K is known to be PSD only on sum b = 0, and only there is b'Kb a squared norm.
    return partial(_over_kernel, objective, gram, b, balanced(expansion) if problem.offset else expansion)


def _require_convex(gram: BallGram, objective: Objective) -> None:
    offset = objective.problem.offset
    convex = is_convex(gram, objective.rows, offset)
    if not convex:
        note = UNDECIDED if convex is None else INDEFINITE
        raise _Unprovable(note.format(", even where the multipliers balance" if offset else ""))


def _over_kernel(objective: Objective, gram: BallGram, b: Array, expansion: Array) -> Evaluation:
    models = expanded(gram, objective.rows, [b] if (b == expansion).all() else [b, expansion])
    return objective.dual(b, models[0].penalty), models


def _over_features(objective: Objective, b: Array, expansion: Array, w: Array | None) -> Evaluation:
    penalty = objective.penalty
    space = FeatureSpace(objective.problem, objective.rows, penalty)
    sums = space.weights([b, expansion] if w is None and penalty.l2 else [b])
    duals = []
    if penalty.l1:  # within |Phi_j'b| <= l1 the conjugate is zero
        duals.append(objective.dual(b * penalty.shrinkage(sums[0]), ZERO))
    if penalty.l2:
        duals.append(objective.dual(b, penalty.conjugate(sums[0])))
    dual = max(duals, key=round_down)
    if w is not None:
        return dual, space.models([balls(w)])
    return dual, space.models([penalty.weights(v) for v in sums]) if penalty.l2 else []


def _primals(objective: Objective, claim: Claim, models: list[Model]) -> list[arb]:
    """The answer's objectives, and the constant model's, so that the worst answer still bounds something."""
    found: list[arb] = []
    for model in models:
        for w0 in _offsets(objective, claim, model):
            found += objective.primals(model, w0)
    constant = Model(zeros(len(objective.rows)), ZERO)
    return [*found, *objective.primals(constant, objective.best_offset(constant.g))]


def _offsets(objective: Objective, claim: Claim, model: Model) -> list[arb]:
    if claim.w0 is None or not objective.problem.offset:
        return [objective.best_offset(model.g)]
    return [arb(claim.w0), objective.best_offset(model.g)] if claim.rounded_offset else [arb(claim.w0)]


def _sharp(dual: arb, primals: list[arb], models: list[Model], lower: float, upper: float) -> bool:
    """Whether more precision could move neither bound."""
    if math.isinf(upper):  # radii may be what keeps a hard margin from being seen to hold
        return all(x.rad() <= UNSEEN * max(1, abs(x.mid())) for model in models for x in model.g)
    if not (dual < lower or dual.rad() <= UNSEEN * upper):
        return False
    return all(primal > upper or primal.rad() <= UNSEEN * upper for primal in primals)
