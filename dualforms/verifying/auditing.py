"""`audit`: `verify` for a fitted scikit-learn model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from dualforms._core.inputs import jobs, tolerance
from dualforms.interop.sklearn_fits import Fit
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.certify import TOL
from dualforms.verifying.diagnosis import OPEN_CAUSES
from dualforms.verifying.judging import passes
from dualforms.verifying.parts import on_rows, overall
from dualforms.verifying.stopping import own_stop
from dualforms.verifying.verification import verify_solver

OTHER_DATA = Finding(
    "other-data",
    "Possibly the model was fitted to other data or weights, or its settings were changed since. "
    "It does not store enough to tell.",
)


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    tol: float = TOL,
    n_jobs: int | None = None,
) -> Certificate:
    """Judge a fitted scikit-learn model on its training data, against the problem that it really solves.

    Parameters
    ----------
    model : estimator
        A fitted kernel machine or linear model, scikit-learn's or ours, alone or in a wrapper. The manual's
        page on verifying lists the kinds. A certificate that it stores is not read.
    X : array-like or sparse matrix
        The rows that it was fitted to, in the same order.
    y : array-like, optional
        Their labels or targets. A one-class model has none.
    sample_weight : array-like of shape (n,), optional
        The weights that were passed to `fit`.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal, above 0 and below 1.
    n_jobs : int, optional
        The number of joblib workers, or -1 for one on each core.

    Returns
    -------
    Certificate
        For a model of several class pairs or targets, that of the worst, with all of them in `parts`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from sklearn.svm import SVC
    >>> X = [[0], [1], [3], [4]]
    >>> y = ["no", "no", "yes", "yes"]
    >>> print(dfm.audit(SVC(kernel="linear", C=10).fit(X, y), X, y).verdict)
    optimal
    """
    from joblib import Parallel, delayed

    from dualforms.interop.sklearn_models import fits

    tol = tolerance(tol)
    n_jobs = jobs(n_jobs)
    found = fits(model, X, y, sample_weight)
    if list(found) == [None]:
        return _audited(found[None](), tol, n_jobs)
    done = Parallel(n_jobs=n_jobs)(delayed(_built_and_audited)(build, tol) for build in found.values())
    return overall(dict(zip(found, done, strict=True)))


def _built_and_audited(build: Any, tol: float) -> Certificate:
    return _audited(build(), tol, None)


def _audited(fit: Fit, tol: float, n_jobs: int | None) -> Certificate:
    judge = partial(
        verify_solver, alpha=fit.alpha, w0=fit.w0, w=fit.w, coef=fit.coef, rho=fit.rho, tol=tol, n_jobs=n_jobs
    )
    if fit.unpenalised:
        from dualforms.estimators._least_squares import judged_by

        certificate = judged_by(fit.problem, judge)
    else:
        certificate = judge(fit.problem)
    if fit.otherwise and not passes(certificate) and passes(other := _audited(fit.otherwise, tol, n_jobs)):
        return other
    return on_rows(
        replace(
            certificate,
            problem=f"{fit.name}: {certificate.problem}",
            notes=(*fit.notes, *certificate.notes),
            diagnosis=() if passes(certificate) else _with_own_word(fit, certificate),
        ),
        fit.rows,
    )


def _with_own_word(fit: Fit, certificate: Certificate) -> tuple[Finding, ...]:
    """The diagnosis, with what the model itself records."""
    findings = certificate.diagnosis
    if any(f.cause == "other-nu" for f in findings):  # the scale that we put it in followed from our nu
        findings = tuple(f for f in findings if f.cause not in ("libsvm-scale", "alpha-scale"))
    is_open = any(f.cause in OPEN_CAUSES for f in findings)
    if (is_open or fit.limit is not None) and (stop := own_stop(fit, certificate)):
        return (stop, *(f for f in findings if f.cause in ("needs-centring", "needs-scaling", "indefinite")))
    if fit.advice:
        findings = tuple(
            replace(f, evidence=f"{f} {fit.advice}") if f.cause == "unexplained" else f for f in findings
        )
    return (*findings, OTHER_DATA) if is_open else findings
