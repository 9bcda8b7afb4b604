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
) -> Certificate:
    """Return the certificate of an optimal answer. Otherwise raise AssertionError with the whole report."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    certificate = verify(problem, alpha, w0, w, tol=tol)
    inexact = certificate.verdict == Verdict.INEXACT
    if certificate.verdict == Verdict.OPTIMAL or (inexact and allow_inexact):
        return certificate
    hint = " Tighten the solver's tolerance, or pass allow_inexact=True." * inexact
    raise AssertionError(f"The answer is {certificate.verdict}, not optimal.{hint}\n\n{certificate}")
