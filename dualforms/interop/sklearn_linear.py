"""scikit-learn's linear models, which keep w and no multipliers."""

from __future__ import annotations

import inspect
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dualforms import losses
from dualforms import problem as problems
from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError
from dualforms.interop.sklearn_fits import (
    Fit,
    Fits,
    class_codes,
    indicators,
    other_data,
    row_weights,
    stop_of,
    targets,
    with_constant,
)
from dualforms.penalties import L1, L2, ElasticNet, Penalty
from dualforms.problem import Problem


def ridge(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """|y - f|^2 + alpha |w|^2, which is twice our objective at lam = alpha."""
    X = _rows(model, X)
    count = len(_weights(model))
    Y = targets(model, y, X.shape[0], count)
    return _ridges(model, X, Y, row_weights(sample_weight, len(Y)), list(range(count)))


def ridge_classifier(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """Ridge on targets of -1 and +1, for each class against the rest."""
    from sklearn.utils.class_weight import compute_sample_weight

    X = _rows(model, X)
    count = len(_weights(model))
    Y = targets(model, 2.0 * indicators(model, y, count) - 1, X.shape[0], count)
    s = row_weights(sample_weight, len(Y))
    if model.class_weight:
        s = s * compute_sample_weight(model.class_weight, y)
    return _ridges(model, X, Y, s, model.classes_.tolist()[-count:])


def _ridges(model: Any, X: Matrix, Y: Array, s: Array, keys: list[Any]) -> Fits:
    if model.positive:
        raise _unsupported(model, "positive=True", "bounds on w")
    name = type(model).__name__
    W = _weights(model)
    strengths = np.broadcast_to(model.alpha, len(W))
    if not (strengths > 0).all():
        raise _unsupported(model, "alpha=0", "no penalty")

    def fit(k: int) -> Fit:
        options: Any = {"sample_weight": s, "offset": bool(model.fit_intercept)}
        problem = problems.ridge(X, Y[:, k], lam=float(strengths[k]), **options)
        note = f"{name}'s own objective is twice this one, with the same minimiser."
        return Fit(name, problem, w0=_offset(model, k), w=W[k], notes=(note,), **stop_of(model, k))

    return {key if len(keys) > 1 else None: partial(fit, k) for k, key in enumerate(keys)}


def elastic_net(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """The weighted mean of (y - f)^2 / 2, plus alpha times the penalty: ours at lam = alpha sum s."""
    if model.positive:
        raise _unsupported(model, "positive=True", "bounds on w")
    if not model.alpha > 0:
        raise _unsupported(model, "alpha=0", "no penalty")
    name = type(model).__name__
    X = _rows(model, X)
    W = _weights(model)
    Y = targets(model, y, X.shape[0], len(W))
    s = row_weights(sample_weight, len(Y))

    def fit(k: int) -> Fit:
        options: Any = {"sample_weight": s, "offset": bool(model.fit_intercept)}
        lam = float(model.alpha * s.sum())
        problem = problems.ridge(X, Y[:, k], lam=lam, penalty=_mixed(model.l1_ratio), **options)
        note = f"{name}'s own objective is this one over {s.sum():g}, with the same minimiser."
        return Fit(name, problem, w0=_offset(model, k), w=W[k], notes=(note,), **stop_of(model, k))

    return {k if len(W) > 1 else None: partial(fit, k) for k in range(len(W))}


def _mixed(l1_ratio: float | None) -> Penalty:
    if not l1_ratio:
        return L2()
    return L1() if l1_ratio == 1 else ElasticNet(l1_ratio)


def logistic_regression(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """C sum log(1 + exp(-y f)) + the penalty, which is C times our objective at lam = 1 / C."""
    penalty = _setting(model, "penalty", "deprecated")
    C = _setting(model, "C", None)
    lam = float(model.alpha if C is None else 1 / C)  # from scikit-learn 1.10, alpha = 1 / C
    if penalty is None or lam == 0:
        raise _unsupported(model, "C=inf, alpha=0 or penalty=None", "no penalty")
    if len(model.classes_) > 2:
        raise _unsupported(model, f"{len(model.classes_)} classes", "a multinomial loss")
    if getattr(model, "multi_class", None) == "multinomial":
        raise _unsupported(model, "multi_class='multinomial'", "a multinomial loss")
    X = _rows(model, X)
    codes = class_codes(model, y, X.shape[0])
    s = row_weights(sample_weight, len(codes))
    s = s * _class_weights(model, codes, s)[codes]

    stated = penalty if penalty in ("l1", "l2") else _mixed(model.l1_ratio)

    def state(X: Matrix, offset: bool) -> Problem:
        return problems.logistic(X, codes, lam=lam, sample_weight=s, offset=offset, penalty=stated)

    return {None: partial(_fit, model, X, state, 0, penalised=model.solver == "liblinear")}


def linear_svc(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """Each class against the rest. A class's weight then counts only in its own problem."""
    joint = model.multi_class != "ovr"
    if joint and len(model.classes_) > 2:
        raise _unsupported(model, f"multi_class={model.multi_class!r}", "a joint loss over the classes")
    X = _rows(model, X)
    codes = class_codes(model, y, X.shape[0])
    s = row_weights(sample_weight, len(codes))
    by_class = _class_weights(model, codes, s)
    binary = len(model.classes_) == 2

    def state(k: int, X: Matrix, offset: bool) -> Problem:
        weights = s * np.where(binary | (codes == k), by_class[codes], 1.0)
        options: Any = {"C": model.C, "sample_weight": weights, "offset": offset, "penalty": model.penalty}
        if joint:  # the two classes' weights are w/2 and -w/2, so their penalty is a quarter of |w|^2
            options |= {"C": 2 * model.C, "penalty": "l2"}
        if joint or model.loss == "hinge":
            return problems.svm(X, codes == k, **options)
        return Problem(X, codes == k, losses.SquaredHinge(), **options)

    if binary:
        return {None: partial(_fit, model, X, partial(state, 1), 0, penalised=True)}
    return {
        label: partial(_fit, model, X, partial(state, k), k, penalised=True)
        for k, label in enumerate(model.classes_.tolist())
    }


def linear_svr(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    X = _rows(model, X)
    y = targets(model, y, X.shape[0], 1)[:, 0]
    s = row_weights(sample_weight, len(y))
    kind = (
        losses.EpsilonInsensitive if model.loss == "epsilon_insensitive" else losses.SquaredEpsilonInsensitive
    )

    def state(X: Matrix, offset: bool) -> Problem:
        return Problem(X, y, kind(model.epsilon), C=model.C, sample_weight=s, offset=offset)

    return {None: partial(_fit, model, X, state, 0, penalised=True)}


def _fit(model: Any, X: Matrix, state: Any, k: int, *, penalised: bool) -> Fit:
    name = type(model).__name__
    w = _weights(model)[k]
    w0 = _offset(model, k)
    if not (penalised and model.fit_intercept):
        return Fit(name, state(X, bool(model.fit_intercept)), w0=w0, w=w, **stop_of(model))
    scale = float(_setting(model, "intercept_scaling", 1.0))
    problem = state(with_constant(X, scale), False)
    fit = Fit(name, problem, w=np.append(w, w0 / scale), **stop_of(model))
    return as_penalised(fit, scale)


def as_penalised(fit: Fit, scale: float) -> Fit:
    """For a fit whose last feature is the constant `scale`."""
    note = (
        f"LIBLINEAR penalises the offset: it is the weight on one more feature, equal to {scale:g} in every "
        "row, in a problem with no offset of its own."
    )
    return replace(fit, name=f"{fit.name} with a penalised offset", notes=(*fit.notes, note))


def _setting(model: Any, name: str, otherwise: Any) -> Any:
    """A parameter that some releases of scikit-learn lack, or leave at the word "deprecated"."""
    value = getattr(model, name, otherwise)
    return otherwise if isinstance(value, str) and value == "deprecated" else value


def _rows(model: Any, X: Any) -> Matrix:
    rows = inputs.matrix(X, "X")
    if rows.shape[1] != model.n_features_in_:
        raise other_data(model, f"it has {model.n_features_in_} features and X has {rows.shape[1]}")
    return rows


def _weights(model: Any) -> Array:
    return np.atleast_2d(inputs.dense(model.coef_)).astype(float)


def _offset(model: Any, k: int) -> float:
    return float(np.broadcast_to(model.intercept_, len(_weights(model)))[k])


def _class_weights(model: Any, codes: Indices, s: Array) -> Array:
    from sklearn.utils.class_weight import compute_class_weight

    # Only later releases of scikit-learn count the sample weights when they balance the classes.
    weighted = "sample_weight" in inspect.signature(compute_class_weight).parameters
    options = {"sample_weight": s} if weighted else {}
    labels = model.classes_[codes]
    return np.asarray(compute_class_weight(model.class_weight, classes=model.classes_, y=labels, **options))


def _unsupported(model: Any, setting: str, reason: str) -> InputError:
    return InputError(
        f"This {type(model).__name__} has {setting}, which means {reason}. audit judges a sum of losses "
        "on single rows with an l1 or l2 penalty. For another convex problem, use dualforms.kkt."
    )
