"""`prove`: bounds on the optimum by ball arithmetic, from an answer that was computed anywhere."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dualforms._core.proof import Proof
from dualforms._core.types import Array
from dualforms.errors import DualformsError, InputError
from dualforms.post.certify import TOL
from dualforms.problem import Problem, require_problem
from dualforms.verifying.answer import Answer
from dualforms.verifying.judging import gram_for, judged

DERIVED = "No multipliers were given. Some were derived from w, for the lower bound alone."


def prove(problem: Any, alpha: Any = None, w0: Any = None, w: Any = None) -> Proof:
    """Bound a problem's optimum by ball arithmetic, which accounts for every rounding error.

    The bracket always holds the optimum, and the better the answer the narrower it is. No answer of the
    right shape raises an error.

    Parameters
    ----------
    problem : Problem or cvxpy.Problem
        Its floats are taken exactly as they are stored. A cvxpy problem must be an LP or a QP. It is bounded
        in fractions, need not have been solved, and takes no other argument.
    alpha : array of shape (n,), optional
        The textbook multipliers. A copy that is exactly feasible gives the lower bound.
    w0 : float, optional
        The offset. By default, the best one for the model.
    w : array, optional
        Weights on the kernel's explicit features, for the upper bound. By default, those of `alpha`.

    Returns
    -------
    Proof
        Its `bracket` is two floats, rounded outward. Its `notes` say why, if a side is infinite.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [2]], [-1, 1])
    >>> dfm.prove(problem, alpha=[0.5, 0.5], w0=-1)
    <Proof: the optimum is in [0.5, 0.5]>
    >>> dfm.prove(problem, alpha=[0.25, 0.25], w0=-0.5).bracket
    (0.375, 1.125)
    >>> import cvxpy as cp
    >>> x = cp.Variable()
    >>> dfm.prove(cp.Problem(cp.Minimize(x), [3 * x >= 1])).bracket
    (0.3333333333333333, 0.33333333333333337)
    """
    if not isinstance(problem, Problem):
        import cvxpy as cp

        if isinstance(problem, cp.Problem):
            from dualforms.convex import rational

            if not (alpha is None and w0 is None and w is None):
                raise InputError("alpha, w0 and w belong to a kernel problem. Pass a cvxpy problem alone.")
            return rational.prove(problem)
    from dualforms.exact.proving import Claim, proved

    answer = Answer.read(require_problem(problem), alpha, w0, w)
    derived = _derived_alpha(problem, answer) if answer.alpha is None else None
    proof = proved(problem, Claim(answer.alpha if derived is None else derived, answer.w0, answer.w))
    return proof if derived is None else replace(proof, notes=(*proof.notes, DERIVED))


def _derived_alpha(problem: Problem, answer: Answer) -> Array | None:
    """The multipliers that `verify` finds for w. They are a guess, which the proof does not trust."""
    if answer.unusable():
        return None
    try:
        return judged(problem, gram_for(problem, answer), answer, TOL).rows.alpha
    except (DualformsError, ArithmeticError, ValueError):  # without a guess, the lower bound is just poorer
        return None
