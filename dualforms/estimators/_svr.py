"""Support vector regression."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

from sklearn.base import RegressorMixin

from dualforms.estimators._base import cost, target_task
from dualforms.estimators._libsvm import LibsvmEstimator
from dualforms.problem import svr


class SVR(RegressorMixin, LibsvmEstimator):  # type: ignore[misc]
    """Support vector regression, with scikit-learn's parameters and a certificate for every fit.

    It minimises 1/2 |w|^2 + C sum max(0, |y - f| - epsilon).

    Parameters
    ----------
    kernel : str, Kernel or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed", "cosine", "laplacian", "chi2" or "additive_chi2"; a
        kernel object, whose fields are parameters such as `kernel__gamma`; or a function.
    degree : int, default 3
        The degree of the kernel "poly".
    gamma : float or {"scale", "auto"}, default "scale"
        The scale of a named kernel. "auto" is 1 / n_features, and "scale" divides that by the variance of X.
    coef0 : float, default 0.0
        The constant in the kernels "poly" and "sigmoid".
    tol : float, default 1e-3
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    C : float, default 1.0
        The weight of the loss against the penalty. With `math.inf`, no row may leave the tube.
    epsilon : float, default 0.1
        The half-width of the tube in which there is no loss.
    shrinking : bool, default True
        Accepted for scikit-learn's sake, with no effect.
    cache_size : float, default 200
        No effect: `dualforms.memory_budget` limits the memory.
    verbose : bool, default False
        No effect.
    max_iter : int, default -1
        No effect: `max_time` limits a fit.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit. For several problems it is the worst one's, with all of them in `parts`.
    kernel_ : Kernel
        The kernel that was used, with gamma as a number.
    support_ : ndarray of int
        The rows of X that are support vectors.
    support_vectors_ : ndarray or sparse matrix
        Those rows. It is empty for a precomputed kernel.
    dual_coef_ : ndarray
        The coefficients of the expansion, in scikit-learn's layout and signs.
    intercept_ : ndarray
        The offset of each problem.
    coef_ : ndarray
        The weights w, for the linear kernel only.
    n_iter_ : int
        The solver runs, usually one.
    n_features_in_ : int
        The number of columns of X. It is absent for sequences.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.
    n_support_ : ndarray of int
        The number of support vectors, by class for a classifier.
    shape_fit_ : tuple of int
        The shape of X.
    fit_status_ : int
        0 if the fit is certified, and otherwise 1.

    Examples
    --------
    >>> from dualforms.estimators import SVR
    >>> model = SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2])
    >>> print(model.coef_.round(6), model.certificate_.verdict)
    [[0.5]] optimal
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.epsilon = epsilon
        self.tol = tol
        self.max_time = max_time
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the problem.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : array-like of shape (n,)
            Real targets.
        sample_weight : array-like of shape (n,), optional
            Multiplies each row's loss. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import SVR
        >>> print(SVR().fit([[0], [1], [2]], [0, 1, 4]).certificate_.verdict)
        optimal
        """
        state = partial(svr, C=cost(self.C), epsilon=self.epsilon)
        data = self._data(X, y, sample_weight, y_numeric=True)
        tasks = [target_task(data)]
        fits = self._train(self._training(state, data), tasks)
        self._certify(tasks, fits)
        self._keep_one(fits[0], data)
        return self
