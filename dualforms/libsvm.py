"""The model files of LIBSVM and LIBLINEAR: `verify` judges one, and `export` writes one."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from dualforms._core.files import write_text
from dualforms._core.inputs import jobs, tolerance
from dualforms.interop import liblinear_fits, libsvm_export, libsvm_file, libsvm_fits
from dualforms.interop.liblinear_file import LinearModel
from dualforms.interop.sklearn_fits import Fit, Fits
from dualforms.interop.training import Settings
from dualforms.persistence.files import as_model
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL
from dualforms.problem import Problem
from dualforms.verifying.auditing import _audited
from dualforms.verifying.parts import overall

__all__ = ["export", "verify"]


def verify(
    path: str | os.PathLike[str],
    X: Any,
    y: Any = None,
    *,
    C: float | None = None,
    epsilon: float | None = None,
    nu: float | None = None,
    class_weight: Mapping[int, float] | None = None,
    first_index: int = 1,
    tol: float = TOL,
    n_jobs: int | None = None,
) -> Certificate:
    """Judge a model file of LIBSVM or LIBLINEAR on its training data.

    Parameters
    ----------
    path : str or path
        The model, as svm-train, ThunderSVM or LIBLINEAR wrote it. "-" is standard input.
    X, y : array or sparse matrix, and array
        The training data, in any order of rows. A one-class model needs no y.
    C, epsilon, nu, class_weight
        The options -c, -p, -n and -wi, which the file does not hold. C is required where the model has one.
        epsilon is taken to be 0.1 if not given, and nu 0.5.
    first_index : {1, 0}
        The file's number for the first column of X.
    tol : float
        The relative gap that counts as optimal.
    n_jobs : int, optional
        Worker processes.

    Returns
    -------
    Certificate
        With more than two classes it is that of the worst pair or class, with all in `parts`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> X, y = [[1], [3]], [-1, 1]
    >>> _ = dfm.libsvm.export(dfm.solve(dfm.svm(X, y, C=10)), "line.model")
    >>> print(dfm.libsvm.verify("line.model", X, y, C=10).verdict)
    optimal
    """
    settings = Settings(C, epsilon, nu, class_weight, first_index)
    return _judge(_fits(libsvm_file.read(path), X, y, settings), tol, n_jobs)[0]


def _fits(model: libsvm_file.Model | LinearModel, X: Any, y: Any, settings: Settings) -> Fits:
    if isinstance(model, LinearModel):
        return liblinear_fits.fits(model, X, y, settings)
    return libsvm_fits.fits(model, X, y, settings)


def _judge(fits: Fits, tol: float, n_jobs: int | None) -> tuple[Certificate, Problem | None]:
    """The certificate, and the problem if there is just one."""
    from joblib import Parallel, delayed

    tol = tolerance(tol)
    n_jobs = jobs(n_jobs)
    if None in fits:
        fit = fits[None]()
        return _audited(fit, tol, n_jobs), fit.problem
    done = Parallel(n_jobs)(delayed(_part)(build, tol) for build in fits.values())
    return overall(dict(zip(fits, done, strict=True))), None


def _part(build: Callable[[], Fit], tol: float) -> Certificate:
    return _audited(build(), tol, None)


def export(model: Any, path: str | os.PathLike[str], *, renumber: bool = False) -> dict[Any, int]:
    """Write a Solution, a fitted estimator of ours or a loaded model so that LIBSVM predicts the same.

    Parameters
    ----------
    model : Solution, fitted estimator or Model
        One that the format cannot hold raises InputError.
    path : str or path
        The file to write. "-" is standard output.
    renumber : bool
        Number the classes from 1, as labels that are not whole numbers need.

    Returns
    -------
    dict
        The file's label for each class. Empty for a regression, and for novelty detection.

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.libsvm.export(dfm.solve(dfm.svm([[1], [3]], ["no", "yes"])), "line.model", renumber=True)
    {'no': 1, 'yes': 2}
    """
    model = as_model(model)
    labels = libsvm_export.labels(model._machine, renumber)
    scaling = None if model.scaling is None else model.scaling._on_raw_features
    first_index = model.schema.first_index if model.schema else 1
    converted = libsvm_export.converted(model._machine, labels, scaling, first_index, model._nu_scale)
    write_text(path, libsvm_file.text(converted))
    return (
        dict(zip(model.classes.tolist(), labels, strict=True)) if model.classes is not None and labels else {}
    )
