"""Linear support vector regression."""

from __future__ import annotations

from typing import Any, Self

from sklearn.base import RegressorMixin

from dualforms import losses
from dualforms._core.inputs import choice, number
from dualforms.estimators._base import target_task
from dualforms.estimators._liblinear import LiblinearEstimator

_LOSSES = {
    "epsilon_insensitive": losses.EpsilonInsensitive,
    "squared_epsilon_insensitive": losses.SquaredEpsilonInsensitive,
}


class LinearSVR(RegressorMixin, LiblinearEstimator):  # type: ignore[misc]
    """Linear support vector regression, with scikit-learn's parameters and a certificate for every fit.

    It minimises 1/2 |w|^2 + C sum loss(y - f). The offset is the weight of a constant feature, and is
    penalised like the others.

    Parameters
    ----------
    epsilon : float, default 0.0
        The half-width of the tube in which there is no loss.
    tol : float, default 1e-4
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    C : float, default 1.0
        The weight of the loss against the penalty, above 0.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default "epsilon_insensitive"
        max(0, |y - f| - epsilon), squared or not.
    fit_intercept : bool, default True
        Whether to add the constant feature.
    intercept_scaling : float, default 1.0
        That feature's value. The larger it is, the less the offset is penalised.
    dual, verbose, random_state, max_iter
        Accepted for scikit-learn's sake, with no effect.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit.
    coef_ : ndarray of shape (d,)
        The weights w.
    intercept_ : ndarray of shape (1,) or float
        The offset, or 0.0 without `fit_intercept`.
    n_iter_ : int
        The solver runs, usually one.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.

    Examples
    --------
    >>> from dualforms.estimators import LinearSVR
    >>> model = LinearSVR(C=10).fit([[-1], [0], [1]], [-2, 0, 2])
    >>> print(model.coef_.round(6), model.certificate_.verdict)
    [2.] optimal
    """

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        max_time: float | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the problem.

        Parameters
        ----------
        X : array-like or sparse matrix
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
        >>> from dualforms.estimators import LinearSVR
        >>> print(LinearSVR().fit([[0], [1], [2]], [0, 1, 4]).certificate_.verdict)
        optimal
        """
        data = self._data(X, y, sample_weight, y_numeric=True)
        loss = _LOSSES[choice(self.loss, "loss", tuple(_LOSSES))](self.epsilon)
        tasks = [target_task(data)]
        fits = self._train(self._linear_training(data, loss=loss, C=number(self.C, "C", above=0)), tasks)
        self._certify(tasks, fits)
        self._keep(fits, data, "single")
        return self
