"""`verify`: the certificate for an answer that was computed elsewhere."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dualforms._core.inputs import jobs, tolerance
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL
from dualforms.problem import Problem, require_problem
from dualforms.verifying.answer import Answer
from dualforms.verifying.diagnosis import diagnose
from dualforms.verifying.judging import gram_for, judged, passes


def verify(
    problem: Problem,
    alpha: Any = None,
    w0: Any = None,
    w: Any = None,
    *,
    tol: float = TOL,
    n_jobs: int | None = None,
) -> Certificate:
    """Judge multipliers `alpha`, weights `w` or both, with the offset `w0` or else the best one for them.

    The answer is judged as given, on the raw Gram matrix, and is never repaired. A wrong answer raises
    nothing: its certificate has the verdict and a `diagnosis`. `n_jobs` shares a large kernel's blocks
    among joblib's workers.
    """
    answer = Answer.read(require_problem(problem), alpha, w0, w)
    gram, tol = gram_for(problem, answer), tolerance(tol)
    if n_jobs is not None:
        gram = gram.with_jobs(jobs(n_jobs))
    certificate = judged(problem, gram, answer, tol)
    if passes(certificate):
        return certificate
    return replace(certificate, diagnosis=diagnose(problem, gram, answer, certificate))
