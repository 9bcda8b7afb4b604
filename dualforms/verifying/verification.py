"""`verify`: the certificate for an answer that was computed elsewhere."""

from __future__ import annotations

from typing import Any

from dualforms._core.inputs import jobs, tolerance
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL
from dualforms.problem import Problem, require_problem
from dualforms.verifying.answer import Answer
from dualforms.verifying.diagnosis import diagnosed
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.judging import gram_for, judged, on_gram
from dualforms.verifying.marking import explained, marked


def verify(
    problem: Problem,
    alpha: Any = None,
    w0: Any = None,
    w: Any = None,
    *,
    coef: Any = None,
    support_vectors: Any = None,
    dual_coef: Any = None,
    rho: Any = None,
    epsilon: Any = None,
    radius: Any = None,
    decimals: int | None = None,
    tol: float = TOL,
    n_jobs: int | None = None,
) -> Certificate:
    """Judge multipliers, weights or both, from any solver.

    The answer is judged as given, on the raw Gram matrix, and is never repaired. With `decimals`, it is
    taken as rounded.

    Parameters
    ----------
    problem : Problem
        As `svm`, any other method or `Problem` states it.
    alpha : array-like of shape (n,), optional
        The textbook multipliers, one for each row. For a tube, a - a*.
    w0 : float, optional
        The offset. By default, the best one for the rest of the answer.
    w : array-like, optional
        The weights on the kernel's explicit features. For `svdd`, the centre.
    coef : array-like of shape (n,), optional
        In place of `w`, for any kernel: the c of f(x) = sum c_i K(x_i, x) + w0, from a primal solver. They
        are not held to the dual's constraints.
    support_vectors, dual_coef : array-like, optional
        In place of `alpha`: copies of some rows of X in any order, and the multiplier of each, times its y
        for a classifier. They are scikit-learn's `support_vectors_` and `dual_coef_`.
    rho, epsilon, radius : float, optional
        The margin of `nu_svm` or `one_class`, the tube of `nu_svr`, or the R of `svdd`, all in the textbook's
        scale. By default, the best for the rest of the answer.
    decimals : int, optional
        To how many places the answer was rounded. It then passes exactly when one optimum rounds to all its
        numbers, and the certificate is that optimum's. A tie may go either way.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal, above 0 and below 1.
    n_jobs : int, optional
        The number of joblib workers that share a large kernel's blocks, or -1 for one on each core.

    Returns
    -------
    Certificate
        A wrong answer raises nothing: its certificate has the verdict and a `diagnosis`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> print(dfm.verify(problem, alpha=[0, 0.5, 0.5, 0]).verdict)
    optimal
    >>> print(dfm.verify(problem, w=[0.5]).verdict)
    suboptimal
    >>> print(dfm.verify(problem, support_vectors=[[3], [1]], dual_coef=[0.5, -0.5], w0=-2).verdict)
    optimal
    >>> print(dfm.verify(dfm.svm([[0], [3]], [0, 1]), alpha=[0.22, 0.22], w=[0.67], decimals=2).verdict)
    optimal
    """
    widths = {"rho": rho, "epsilon": epsilon, "radius": radius}
    parts = (alpha, w0, w, coef, support_vectors, dual_coef)
    answer = Answer.read(require_problem(problem), *parts, any_part=decimals is not None, **widths)
    tol = tolerance(tol)
    n_jobs = n_jobs if n_jobs is None else jobs(n_jobs)
    if decimals is not None:
        return marked(problem, answer, decimals, tol)
    case = _case(problem, answer, n_jobs)
    return explained(case, _diagnosed(case, tol))


def verify_solver(problem: Problem, *, tol: float, n_jobs: int | None = None, **parts: Any) -> Certificate:
    """`verify` for an answer that is known to be a program's, however short its numbers are."""
    return _diagnosed(_case(problem, Answer.read(problem, **parts), n_jobs), tol)


def _case(problem: Problem, answer: Answer, n_jobs: int | None) -> Case:
    gram = gram_for(problem, answer)
    if n_jobs is not None:
        gram = gram.with_jobs(n_jobs)
    return Case(on_gram(problem, gram), gram, answer)


def _diagnosed(case: Case, tol: float) -> Certificate:
    parts = (case.problem, case.gram, case.answer)
    return diagnosed(*parts, judged(*parts, tol))
