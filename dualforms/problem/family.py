"""The support vector machine's relatives: regression, the nu machines and novelty detection."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dualforms.losses import EpsilonInsensitive
from dualforms.penalties import Penalty
from dualforms.problem.definition import Indefinite, Problem, Svr
from dualforms.problem.floating import NuSvm, NuSvr, OneClass, Svdd
from dualforms.problem.methods import given


def svr(
    X: Any,
    y: Any,
    kernel: Any = None,
    C: float = 1.0,
    epsilon: float = 0.1,
    *,
    sample_weight: Any = None,
    offset: bool = True,
    indefinite: Indefinite = "warn",
    penalty: Penalty | str = "l2",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State support vector regression: minimise 1/2 |w|^2 + C sum max(0, |y_i - f_i| - epsilon).

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Real targets.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    C : float, default 1.0
        The cost of each unit by which a row lies outside the tube. With `math.inf`, none may.
    epsilon : float, default 0.1
        Half the width of the tube in which a row has no loss.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss. A row of weight zero is left out.
    offset : bool, default True
        Whether f has the unpenalised offset w0.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    penalty : {"l2", "l1"} or Penalty, default "l2"
        What stands in place of 1/2 |w|^2. Any but "l2" needs a kernel with explicit features.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Its solution's `alpha` is a - a*.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.svr([[0], [1], [2]], [0, 1, 2], C=10, epsilon=0.5))
    >>> print(solution.w.round(6), solution.support)
    [0.5] [0 2]
    """
    return Svr(
        X,
        y,
        EpsilonInsensitive(epsilon),
        kernel,
        C=given(C, "C"),
        offset=offset,
        penalty=penalty,
        sample_weight=sample_weight,
        indefinite=indefinite,
        feature_names=feature_names,
    )


def nu_svr(
    X: Any,
    y: Any,
    kernel: Any = None,
    C: float = 1.0,
    nu: float = 0.5,
    *,
    sample_weight: Any = None,
    indefinite: Indefinite = "warn",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State nu-SVR, which is `svr` with epsilon >= 0 as a variable that costs C nu n.

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Real targets.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    C : float, default 1.0
        The cost of each unit by which a row lies outside the tube.
    nu : float, default 0.5
        Above 0, up to 1. At most this share of the rows lies outside the tube.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss, and n is the total weight. A row of weight zero is left out.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Its solution gives `epsilon`, and its `alpha` is a - a*.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.nu_svr([[0], [1], [2]], [0, 2, 0], C=10, nu=0.3))
    >>> print(round(solution.epsilon, 6), round(solution.w0, 6))
    1.0 1.0
    """
    return NuSvr(
        X,
        y,
        kernel,
        nu,
        given(C, "C"),
        sample_weight=sample_weight,
        indefinite=indefinite,
        feature_names=feature_names,
    )


def nu_svm(
    X: Any,
    y: Any,
    kernel: Any = None,
    nu: float = 0.5,
    *,
    sample_weight: Any = None,
    indefinite: Indefinite = "warn",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State the nu-SVM: minimise 1/2 |w|^2 - nu rho + 1/n sum max(0, rho - y_i f_i), with rho >= 0.

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    y : array-like of shape (n,)
        Two distinct labels, of any type.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`.
    nu : float, default 0.5
        At most this share of the rows violates the margin, and at least this share are support vectors. It
        is above 0, and at most twice the smaller class's share. Too small a nu gives w = 0, with a warning.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss, and n is the total weight. A row of weight zero is left out.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Its solution gives `rho`. LIBSVM's f is ours divided by rho.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.nu_svm([[0], [1], [3], [4]], [0, 0, 1, 1], nu=0.4))
    >>> print(solution.w.round(6), round(solution.rho, 6))
    [0.4] 0.4
    """
    return NuSvm(
        X, y, kernel, nu, sample_weight=sample_weight, indefinite=indefinite, feature_names=feature_names
    )


def one_class(
    X: Any,
    kernel: Any = None,
    nu: float = 0.5,
    *,
    sample_weight: Any = None,
    indefinite: Indefinite = "warn",
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State the one-class SVM: minimise 1/2 |w|^2 - rho + 1/(nu n) sum max(0, rho - w.phi(x_i)).

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`, which parts the rows from the origin. An RBF kernel surrounds them.
    nu : float, default 0.5
        Above 0, up to 1. At most this share of the rows are outliers, and at least this share are support
        vectors.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss, and n is the total weight. A row of weight zero is left out.
    indefinite : {"warn", "raise"}, default "warn"
        For a Gram matrix that is not PSD: solve its projection and warn, or refuse it.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Its solution gives `rho`, and an outlier has f = w.phi(x) - rho < 0.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.one_class([[0], [0.1], [0.2], [0.3]], dfm.kernels.RBF(1), nu=0.2)
    >>> dfm.solve(problem).predict([[0.15], [3]]).tolist()
    [1, -1]
    """
    return OneClass(
        X, None, kernel, nu, sample_weight=sample_weight, indefinite=indefinite, feature_names=feature_names
    )


def svdd(
    X: Any,
    kernel: Any = None,
    C: float = 1.0,
    *,
    sample_weight: Any = None,
    feature_names: Iterable[Any] | None = None,
) -> Problem:
    """State support vector data description: minimise R^2 + C sum max(0, |phi(x_i) - centre|^2 - R^2).

    Parameters
    ----------
    X : array-like, sparse matrix or list of sequences
        One row for each example. A DataFrame serves too.
    kernel : Kernel or callable, optional
        By default `kernels.Linear()`. It must be PSD, since a ball needs distances.
    C : float, default 1.0
        At least 1 / n. At most 1 / C rows lie outside the ball, so from 1 to `math.inf` it is the least ball.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's loss, and n is the total weight. A row of weight zero is left out.
    feature_names : iterable of str, optional
        Names for the columns of X. A DataFrame gives its own.

    Returns
    -------
    Problem
        The problem, not yet solved. Its solution gives `radius`, and `w` is the centre. Its decision
        function is R^2 - |phi(x) - centre|^2, which is below 0 for an outlier.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.svdd([[0, 0], [6, 8], [3, 3]]))
    >>> print(solution.w.round(6), round(solution.radius, 6))
    [3. 4.] 5.0
    """
    return Svdd(X, kernel, given(C, "C"), sample_weight=sample_weight, feature_names=feature_names)
