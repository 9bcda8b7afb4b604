"""`verify`: the certificate for an answer that was computed elsewhere."""

from __future__ import annotations

import numbers
from dataclasses import replace
from typing import Any

from dualforms.errors import InputError
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL, tolerance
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
    if jobs(n_jobs) is not None:
        gram = gram.with_jobs(n_jobs)
    certificate = judged(problem, gram, answer, tol)
    if passes(certificate):
        return certificate
    return replace(certificate, diagnosis=diagnose(problem, gram, answer, certificate))


def jobs(n_jobs: Any) -> int | None:
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, numbers.Integral) or isinstance(n_jobs, bool) or n_jobs == 0:
        raise InputError(f"n_jobs is {n_jobs!r}. Pass a number of workers, -1 for all cores, or None.")
    return int(n_jobs)
