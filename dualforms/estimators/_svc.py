"""The support vector classifier."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

from dualforms.estimators._base import cost
from dualforms.estimators._voting import Voting
from dualforms.problem import svm


class SVC(Voting):
    """The support vector classifier, with scikit-learn's parameters and a certificate for every fit.

    It minimises 1/2 |w|^2 + C sum max(0, 1 - y f), one-vs-one for several classes.

    Parameters
    ----------
    C : float, default 1.0
        The cost of each unit of margin violation. `math.inf` is the hard margin.
    kernel : str, Kernel or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed", "cosine", "laplacian", "chi2" or "additive_chi2"; a
        kernel object, whose fields are parameters such as `kernel__gamma`; or a function.
    degree : int, default 3
        The degree of the kernel "poly".
    gamma : float or {"scale", "auto"}, default "scale"
        The scale of a named kernel. "auto" is 1 / n_features, and "scale" divides that by the variance of X.
    coef0 : float, default 0.0
        The constant in the kernels "poly" and "sigmoid".
    shrinking : bool, default True
        Accepted for scikit-learn's sake, with no effect.
    probability : bool, default False
        Whether to fit Platt's sigmoid on five folds, which `predict_proba` needs.
    tol : float, default 1e-3
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    cache_size : float, default 200
        No effect: `dualforms.memory_budget` limits the memory.
    class_weight : dict or "balanced", optional
        A factor on the weights of each label's rows. "balanced" gives every class the same total.
    verbose : bool, default False
        No effect.
    max_iter : int, default -1
        No effect: `max_time` limits a fit.
    decision_function_shape : {"ovr", "ovo"}, default "ovr"
        Whether `decision_function` has a column for each class, or for each pair.
    break_ties : bool, default False
        Whether a tied vote goes to the class with the largest decision value, and not to the first.
    random_state : int or RandomState, optional
        Seeds the folds of `probability`.
    n_jobs : int, optional
        The number of joblib workers that share the class pairs, or -1 for one on each core.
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
    n_iter_ : ndarray of int
        The solver runs of each problem, usually one.
    n_features_in_ : int
        The number of columns of X. It is absent for sequences.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.
    classes_ : ndarray
        The labels that have any weight, sorted.
    class_weight_ : ndarray
        The factor that each class got from `class_weight`.
    n_support_ : ndarray of int
        The number of support vectors, by class for a classifier.
    shape_fit_ : tuple of int
        The shape of X.
    fit_status_ : int
        0 if the fit is certified, and otherwise 1.

    Examples
    --------
    >>> from dualforms.estimators import SVC
    >>> X = [[0], [1], [3], [4]]
    >>> y = ["no", "no", "yes", "yes"]
    >>> model = SVC(kernel="linear", C=10).fit(X, y)
    >>> print(model.predict([[5]]), model.certificate_.verdict)
    ['yes'] optimal
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.probability = probability
        self.class_weight = class_weight
        self.random_state = random_state
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.tol = tol
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the SVM of each pair of classes.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : array-like of shape (n,)
            Labels, of two classes or more.
        sample_weight : array-like of shape (n,), optional
            Multiplies each row's loss. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import SVC
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> print(SVC(kernel="linear", C=10).fit(X, y).support_)
        [1 2]
        """
        C = cost(self.C)
        data, codes = self._labelled(self._data(X, y, sample_weight))
        tasks = self._pairs(codes)
        fits = self._train_pairs(partial(svm, C=C), data, codes, tasks, pair_C=C)
        self._certify(tasks, fits)
        self._keep_pairs(fits, data, codes)
        return self
