"""What a LIBLINEAR model claims: weights for one problem, or for each class against the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dualforms import losses
from dualforms._core import inputs
from dualforms._core.types import Array, Matrix
from dualforms.errors import InputError
from dualforms.interop.liblinear_file import LinearModel
from dualforms.interop.libsvm_rows import other_data
from dualforms.interop.sklearn_fits import Fit, Fits, in_textbook_scale, with_constant
from dualforms.interop.sklearn_linear import as_penalised
from dualforms.interop.training import Classes, Settings
from dualforms.problem import Problem, one_class


class Solver(NamedTuple):
    loss: Callable[..., losses.Loss]
    penalty: Any = "l2"
    tol: float | None = None  # the default -e, of a solver that stops by the primal's gradient


SOLVERS = {
    "L2R_LR": Solver(losses.Logistic, tol=0.01),
    "L2R_L2LOSS_SVC_DUAL": Solver(losses.SquaredHinge),
    "L2R_L2LOSS_SVC": Solver(losses.SquaredHinge, tol=0.01),
    "L2R_L1LOSS_SVC_DUAL": Solver(losses.Hinge),
    "L1R_L2LOSS_SVC": Solver(losses.SquaredHinge, "l1"),
    "L1R_LR": Solver(losses.Logistic, "l1"),
    "L2R_LR_DUAL": Solver(losses.Logistic),
    "L2R_L2LOSS_SVR": Solver(losses.SquaredEpsilonInsensitive, tol=1e-3),
    "L2R_L2LOSS_SVR_DUAL": Solver(losses.SquaredEpsilonInsensitive),
    "L2R_L1LOSS_SVR_DUAL": Solver(losses.EpsilonInsensitive),
}
LOOSE = "LIBLINEAR's default tolerance is loose. Train again with a smaller -e, such as 1e-6, to rule it out."
FREE_BIAS = (
    "The file does not say whether -R left the bias out of the penalty. The model is right only if so."
)


def fits(model: LinearModel, X: Any, y: Any, settings: Settings) -> Fits:
    X = inputs.matrix(X, "X")
    W = _weights(model, X, settings.first_index)
    if model.method == "one_class":
        return {None: partial(_one_class, model, X, W[0], settings)}
    if y is None:
        raise InputError(f"y is missing, and a {model.solver_type} model was trained on one. Pass it.")
    solver = SOLVERS[model.solver_type]
    options, assumed = settings.options(model.method)
    widened = X if model.bias is None else with_constant(X, model.bias)

    def fit(
        w: Array, y: Any, loss: losses.Loss, s: Array | None, notes: tuple[str, ...], part: str = ""
    ) -> Fit:
        state = partial(Problem, y=y, loss=loss, C=settings.C, sample_weight=s, penalty=solver.penalty)
        name = f"LIBLINEAR {model.solver_type}{part}"
        found = Fit(name, state(widened, offset=False), w=w, notes=notes, tol=solver.tol, advice=LOOSE)
        if model.bias is None:
            return found
        if model.bias and not model.solver_type.endswith("_DUAL"):
            free = Fit(name, state(X), w0=w[-1] * model.bias, w=w[:-1], notes=(*notes, FREE_BIAS))
            found = replace(found, otherwise=free)
        return as_penalised(found, model.bias)

    if not model.labels:
        return {None: partial(fit, W[0], y, solver.loss(options["epsilon"]), None, assumed)}
    classes = Classes.of(model.labels, y, X.shape[0], settings.class_weight)
    codes = classes.codes
    if len(W) == 1:
        # LIBLINEAR's positive class is the one listed first, and ours is the larger label.
        w = W[0] if model.labels[0] > model.labels[1] else -W[0]
        y = np.array(model.labels)[codes]
        return {None: partial(fit, w, y, solver.loss(), classes.weights[codes], classes.notes)}

    def against_the_rest(k: int) -> Fit:
        s = np.where(codes == k, classes.weights[k], 1.0)  # a class's weight counts only in its own problem
        return fit(W[k], codes == k, solver.loss(), s, classes.notes, f", {model.labels[k]} against the rest")

    return {label: partial(against_the_rest, k) for k, label in enumerate(model.labels)}


def _one_class(model: LinearModel, X: Matrix, w: Array, settings: Settings) -> Fit:
    options, notes = settings.options(model.method)
    problem = one_class(X, nu=options["nu"])
    return in_textbook_scale(
        Fit(f"LIBLINEAR {model.solver_type}", problem, w0=-model.rho, w=w, notes=notes, advice=LOOSE)
    )


def _weights(model: LinearModel, X: Matrix, first_index: int) -> Array:
    """On the columns of X, and the constant. LIBLINEAR counts features up to the last that some row has."""
    if first_index != 1:
        raise other_data("LIBLINEAR numbers features from 1, and theirs are numbered from 0")
    count = model.weights.shape[1] - (model.bias is not None)
    W, constant = np.hsplit(model.weights, [count])
    d = X.shape[1]
    if W[:, d:].any() or (d > count and abs(X[:, count:]).max()):
        raise other_data(f"it has {count:,} features, and they have {d:,}")
    return np.hstack([W[:, :d], np.zeros((len(W), max(d - count, 0))), constant])
