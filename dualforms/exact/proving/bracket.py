"""From an answer to its `Proof`, by weak duality: a feasible b bounds from below, any model from above."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import arb

from dualforms._core.balls import ZERO, balls, each, fraction, precision, round_down, round_up, zeros
from dualforms._core.proof import Proof
from dualforms._core.types import Array
from dualforms.errors import TooLargeError
from dualforms.exact.proving.convexity import is_convex
from dualforms.exact.proving.floating import FloatingObjective
from dualforms.exact.proving.kernels import BallGram, ball_gram
from dualforms.exact.proving.losses import ball_loss
from dualforms.exact.proving.objective import Objective, balanced
from dualforms.exact.proving.penalties import ball_penalty
from dualforms.exact.proving.spaces import FeatureSpace, Model, expanded
from dualforms.kernels import Linear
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
NOT_IN_TUBE = "Some row lies outside this model's tube, however slightly, so C = inf has no upper bound."
INDEFINITE = (
    "The Gram matrix is not PSD{}, so duality bounds nothing. Rounding alone does this to a matrix that is "
    "singular or nearly so: pass a built-in kernel and its data, or add a little to the diagonal."
)
UNDECIDED = "The Gram matrix could not be proved PSD{}: it is singular or nearly so, and is not exact."


class Evaluation(NamedTuple):
    dual: arb
    models: list[Model]  # whose primal objectives are to be tried
    constant: Model  # w = 0, so that the worst answer still bounds something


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
    if problem.slackless and not problem.ball and math.isinf(bracket[1]):
        notes.append(NOT_SEPARATING if problem.loss.classifier else NOT_IN_TUBE)
    return Proof(str(problem), bracket, tuple(notes))


def _finite_part(claim: Claim, notes: list[str]) -> Claim:
    for name in ("alpha", "w0", "w", "expansion"):
        if (value := getattr(claim, name)) is not None and not np.isfinite(value).all():
            notes.append(NOT_FINITE.format(name))
            claim = replace(claim, **{name: None})  # type: ignore[arg-type]
    return claim


def _bracket(problem: Problem, claim: Claim, notes: list[str]) -> tuple[float, float]:
    objective = _objective(problem)
    evaluate = _evaluator(objective, claim, notes)
    # No built-in loss is negative, and neither is a ball's objective. A margin that is rewarded can be.
    least = -math.inf if problem.offsets.anchored and not problem.ball else 0.0
    for bits in BITS:
        with precision(bits):
            found = evaluate()
            primals = _primals(objective, claim, found)
            lower = max(least, round_down(found.dual))
            upper = min(map(round_up, primals), default=math.inf)
            if _sharp(found, primals, lower, upper):
                break
    return lower, upper


def _objective(problem: Problem) -> Objective:
    penalty = ball_penalty(problem.penalty)
    if penalty is None:
        raise _Unprovable(OWN_PENALTY.format(problem.penalty))
    if problem.offsets.budget:
        return FloatingObjective(problem, penalty)
    loss = ball_loss(problem.loss, problem.slackless)
    if loss is None:
        raise _Unprovable(OWN_LOSS.format(problem.loss))
    return Objective(problem, loss, penalty)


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
    expansion = balanced(expansion) if problem.offsets.absorbs_constants else expansion
    return partial(_over_kernel, objective, gram, b, expansion)


def _require_convex(gram: BallGram, objective: Objective) -> None:
    offset = objective.problem.offsets.absorbs_constants
    convex = is_convex(gram, objective.rows, offset)
    if not convex:
        note = UNDECIDED if convex is None else INDEFINITE
        raise _Unprovable(note.format(", even where the multipliers balance" if offset else ""))


def _over_kernel(objective: Objective, gram: BallGram, b: Array, expansion: Array) -> Evaluation:
    models = expanded(gram, objective.rows, [b] if (b == expansion).all() else [b, expansion])
    norms = gram.diagonal(objective.rows) if objective.problem.ball else None
    return _evaluation(objective, b, objective.dual(b, models[0].penalty), models, norms)


def _over_features(objective: Objective, b: Array, expansion: Array, w: Array | None) -> Evaluation:
    problem = objective.problem
    penalty = objective.penalty
    columns = problem.raw_gram.columns if type(problem.kernel) is Linear else None
    if columns is not None and w is not None and len(w) > len(columns):  # a w on every column
        columns = np.union1d(columns, np.flatnonzero(w))
        w = w[columns]
    space = FeatureSpace(problem, objective.rows, penalty, columns)
    sums = space.weights([b, expansion] if w is None and penalty.l2 else [b])
    duals = []
    if penalty.l1:  # within |Phi_j'b| <= l1 the conjugate is zero
        duals.append(objective.dual(b * penalty.shrinkage(sums[0]), ZERO))
    if penalty.l2:
        duals.append(objective.dual(b, penalty.conjugate(sums[0])))
    if w is None:
        weights = [penalty.weights(v) for v in sums] if penalty.l2 else []
    else:  # far from the origin, b holds digits of a ball's centre that w has lost
        weights = [balls(w), *sums] if problem.ball else [balls(w)]
    norms = space.squared_norms() if problem.ball else None
    return _evaluation(objective, b, max(duals, key=round_down), space.models(weights), norms)


def _evaluation(
    objective: Objective, b: Array, dual: arb, models: list[Model], norms: Array | None
) -> Evaluation:
    """For a ball, `norms` holds K(x, x). Half of that is a row's target, which is taken off its f."""
    constant = Model(zeros(len(b)), ZERO)
    if norms is None:
        return Evaluation(dual, models, constant)
    constant, *models = (model._replace(g=model.g - norms / 2) for model in (constant, *models))
    return Evaluation(dual + sum(norms * b, ZERO) * objective.lam / 2, models, constant)


def _primals(objective: Objective, claim: Claim, found: Evaluation) -> list[arb]:
    offsets: list[arb | None] = [None]
    if claim.w0 is not None and objective.problem.offset:
        offsets = [arb(claim.w0), None] if claim.rounded_offset else [arb(claim.w0)]
    tries = [*((model, w0) for model in found.models for w0 in offsets), (found.constant, None)]
    return [primal for model, w0 in tries for primal in objective.primals(model, w0)]


def _sharp(found: Evaluation, primals: list[arb], lower: float, upper: float) -> bool:
    """Whether more precision could move neither bound."""
    if math.isinf(upper):  # radii may be what keeps a hard margin from being seen to hold
        return all(x.rad() <= UNSEEN * max(1, abs(x.mid())) for model in found.models for x in model.g)
    unseen = UNSEEN * (max(upper, -lower) if upper >= 0 else -upper)
    if not (found.dual < lower or found.dual.rad() <= unseen):
        return False
    return all(primal > upper or primal.rad() <= unseen for primal in primals)
