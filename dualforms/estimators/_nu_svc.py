"""The nu support vector classifier."""

from __future__ import annotations

import math
import warnings
from functools import partial
from typing import Any, Self

import numpy as np

from dualforms._core.description import listed
from dualforms._core.inputs import number
from dualforms._core.types import Array
from dualforms.errors import DualformsWarning, InputError
from dualforms.estimators._voting import Voting
from dualforms.post.notes import no_model
from dualforms.post.solution import Solution
from dualforms.problem import nu_svm
from dualforms.problem.floating import AT_END

PAIRS_LISTED = 5


class NuSVC(Voting):
    """The nu support vector classifier, with scikit-learn's parameters and a certificate for every fit.

    It solves `dualforms.nu_svm` for each pair of classes. As in LIBSVM, each model is then divided by its
    rho, so that the margins are at f = -1 and +1. The certificate is in the problem's own scale.

    Parameters
    ----------
    nu : float, default 0.5
        At most this share of a pair's weight is in margin errors, and at least this share in support
        vectors. It is above 0, and at most twice the share of the pair's smaller class.
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`.
    probability, decision_function_shape, break_ties, random_state
        How the pairs' values become probabilities, scores and votes, as in `SVC`.
    tol : float, default 1e-3
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    class_weight : dict or "balanced", optional
        As in LIBSVM it has no effect, and here a warning says so. Use `sample_weight`.
    shrinking, cache_size, verbose, max_iter
        Accepted for scikit-learn's sake, with no effect.
    n_jobs : int, optional
        The number of joblib workers that share the class pairs, or -1 for one on each core.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit. For several problems it is the worst one's, with all of them in `parts`.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        The model, as in `SVC`.
    kernel_, classes_, class_weight_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from dualforms.estimators import NuSVC
    >>> model = NuSVC(kernel="linear", nu=0.25).fit([[0], [1], [3], [4]], ["no", "no", "yes", "yes"])
    >>> print(model.decision_function([[3]]).round(6), model.certificate_.verdict)
    [1.] optimal
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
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
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the nu-SVM of each pair of classes.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : array-like of shape (n,)
            Labels, of two classes or more.
        sample_weight : array-like of shape (n,), optional
            How many rows each counts as. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import NuSVC
        >>> print(NuSVC(kernel="linear", nu=1).fit([[0], [1], [3], [4]], [0, 0, 1, 1]).n_support_)
        [2 2]
        """
        nu = number(self.nu, "nu", above=0)
        data, codes = self._labelled(self._data(X, y, sample_weight))
        _require_feasible(nu, self.classes_, np.bincount(codes[codes >= 0], data.weights[codes >= 0]))
        tasks = self._pairs(codes)
        fits = self._train_pairs(partial(nu_svm, nu=nu), data, codes, tasks, divisor=_margin)
        self._certify(tasks, fits)
        self._keep_pairs(fits, data, codes)
        if empty := [task.key for task, fit in zip(tasks, fits, strict=True) if not fit.part.coef.any()]:
            message = (
                f"At nu = {nu:g}, w = 0 for {listed(empty, PAIRS_LISTED)}, so the model cannot tell those "
                "classes apart. Raise nu, or use a richer kernel."
            )
            warnings.warn(message, DualformsWarning, stacklevel=2)
        return self

    def _class_factors(self, labels: list[Any], totals: Array) -> Array:
        if (super()._class_factors(labels, totals)[totals > 0] != 1).any():
            message = "class_weight has no effect on NuSVC, as in LIBSVM. Pass sample_weight to fit instead."
            warnings.warn(message, DualformsWarning, stacklevel=4)
        return np.ones(len(labels))


def _require_feasible(nu: float, classes: Array, totals: Array) -> None:
    """Before any pair is solved, and for the one that allows least: the lightest class and the heaviest."""
    order = np.argsort(totals, kind="stable")
    light, heavy = order[[0, -1]]
    most = float(2 * totals[light] / (totals[light] + totals[heavy]))
    if nu > most * (1 + AT_END):
        names = classes.tolist()
        raise InputError(
            f"The specified nu is infeasible: it is {nu:g}, and class {names[light]!r} must carry nu / 2 of "
            f"its pair with {names[heavy]!r}, but has {most / 2:.4g}. Pass a nu above 0, up to {most!r}."
        )


def _margin(solution: Solution) -> float:
    """What f is divided by. Where w = 0, f is only rounding, and infinity clears it."""
    return math.inf if no_model(solution._judgement.scales) else solution.rho or 1.0
