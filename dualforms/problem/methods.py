"""The textbook methods, each a Problem with its loss filled in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dualforms.losses import Hinge, Logistic, Squared
from dualforms.penalties import Penalty
from dualforms.problem.arguments import checked_strength
from dualforms.problem.definition import Indefinite, Problem


def given(strength: float | None, name: str) -> float:
    return checked_strength(strength, name) if strength is None else strength


def svm(
    X: Any,
    y: Any,
    kernel: Any = None,
    C: float = 1.0,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty | str = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State the support vector machine: minimise 1/2 |w|^2 + C sum max(0, 1 - y_i f_i).

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Two distinct labels, of any type.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    C : float, default 1.0
        The cost of each unit of margin violation. `math.inf` is the hard margin.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss. A row of weight zero is left out.
    offset : bool, default True
        Whether f has the unpenalised offset w0.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    penalty : {"l2", "l1"} or Penalty, default "l2"
        What stands in place of 1/2 |w|^2: "l1" is sum |w_j|, and `penalties.ElasticNet` mixes the two. Any
        but "l2" needs a kernel with explicit features.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Pass it to `solve`, `primal`, `dual` or `verify`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], ["no", "no", "yes", "yes"], C=10)
    >>> dfm.solve(problem).predict([[0.5], [5]]).tolist()
    ['no', 'yes']
    """
    return Problem(
        X,
        y,
        Hinge(),
        kernel,
        C=given(C, "C"),
        sample_weight=sample_weight,
        offset=offset,
        indefinite=indefinite,
        penalty=penalty,
        feature_names=feature_names,
    )


def ridge(
    X: Any,
    y: Any,
    kernel: Any = None,
    lam: float = 1.0,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty | str = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State kernel ridge regression: minimise 1/2 sum (y_i - f_i)^2 + lam/2 |w|^2.

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Real targets.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    lam : float, default 1.0
        The weight of the penalty against the loss.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss. A row of weight zero is left out.
    offset : bool, default True
        Whether f has the unpenalised offset w0.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    penalty : {"l2", "l1"} or Penalty, default "l2"
        What stands in place of 1/2 |w|^2: "l1" is sum |w_j|, and `penalties.ElasticNet` mixes the two. Any
        but "l2" needs a kernel with explicit features.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Pass it to `solve`, `primal`, `dual` or `verify`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2)
    >>> print(dfm.solve(problem).w.round(6))
    [0.5]
    """
    return Problem(
        X,
        y,
        Squared(),
        kernel,
        lam=given(lam, "lam"),
        sample_weight=sample_weight,
        offset=offset,
        indefinite=indefinite,
        penalty=penalty,
        feature_names=feature_names,
    )


def logistic(
    X: Any,
    y: Any,
    kernel: Any = None,
    lam: float = 1.0,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty | str = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State kernel logistic regression: minimise sum log(1 + exp(-y_i f_i)) + lam/2 |w|^2.

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Two distinct labels, of any type.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    lam : float, default 1.0
        The weight of the penalty against the loss.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss. A row of weight zero is left out.
    offset : bool, default True
        Whether f has the unpenalised offset w0.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    penalty : {"l2", "l1"} or Penalty, default "l2"
        What stands in place of 1/2 |w|^2: "l1" is sum |w_j|, and `penalties.ElasticNet` mixes the two. Any
        but "l2" needs a kernel with explicit features.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Pass it to `solve`, `primal`, `dual` or `verify`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.logistic([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> print(dfm.solve(problem).predict_proba([[2]]).round(3))
    [[0.5 0.5]]
    """
    return Problem(
        X,
        y,
        Logistic(),
        kernel,
        lam=given(lam, "lam"),
        sample_weight=sample_weight,
        offset=offset,
        indefinite=indefinite,
        penalty=penalty,
        feature_names=feature_names,
    )
