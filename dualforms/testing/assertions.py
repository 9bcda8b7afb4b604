"""`verify` as an assertion."""

from __future__ import annotations

from typing import Any

from dualforms._core.verdict import Verdict
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL
from dualforms.problem import Problem
from dualforms.verifying import verify


def assert_optimal(
    problem: Problem,
    alpha: Any = None,
    w0: Any = None,
    w: Any = None,
    *,
    tol: float = TOL,
    allow_inexact: bool = False,
    **answer: Any,
) -> Certificate:
    """`verify` as an assertion, for a test of your own solver.

    Parameters
    ----------
    problem : Problem
        As `svm`, `ridge`, `logistic` or `Problem` states it.
    alpha : array-like of shape (n,), optional
        The textbook multipliers, one for each row.
    w0 : float, optional
        The offset. By default, the best one for the rest of the answer.
    w : array-like, optional
        The weights on the kernel's explicit features.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal, above 0 and below 1.
    allow_inexact : bool, default False
        Whether the verdict "inexact", of a solver that merely stopped early, passes too.
    **answer
        The other parts that `verify` takes, such as `coef`, or `support_vectors` and `dual_coef`.

    Returns
    -------
    Certificate
        That of the answer, if it passes.

    Raises
    ------
    AssertionError
        With the whole report, if it does not.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import testing
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> print(testing.assert_optimal(problem, alpha=[0, 0.5, 0.5, 0], w0=-2).verdict)
    optimal
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    certificate = verify(problem, alpha, w0, w, tol=tol, **answer)
    inexact = certificate.verdict == Verdict.INEXACT
    if certificate.verdict == Verdict.OPTIMAL or (inexact and allow_inexact):
        return certificate
    hint = " Tighten the solver's tolerance, or pass allow_inexact=True." if inexact else ""
    raise AssertionError(f"The answer is {certificate.verdict}, not optimal.{hint}\n\n{certificate}")
