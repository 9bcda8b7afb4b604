"""`save` and `load`."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import numpy as np

from dualforms._core.files import reading, writing
from dualforms.data import Scaling, Schema
from dualforms.errors import InputError
from dualforms.persistence import _archive, _format, figures
from dualforms.persistence.model import Model
from dualforms.post.machine import Machine
from dualforms.post.parts import part_of
from dualforms.post.solution import Solution


def save(
    model: Any, path: str | os.PathLike[str], *, schema: Schema | None = None, scaling: Scaling | None = None
) -> None:
    """Write a model to one .npz file, whole or not at all.

    Parameters
    ----------
    model : Solution, fitted estimator or Model
        What to save. A search stands for its best estimator, and a pipeline may have a `StandardScaler`
        before one of our estimators.
    path : str or path
        The file to write. "-" is standard output.
    schema : Schema, optional
        How the training file was read, so that later files and DataFrames are read in the same way.
    scaling : Scaling, optional
        What was applied to X before fitting. The loaded model applies it to new rows.

    Returns
    -------
    None

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
    >>> dfm.load("model.npz").classes.tolist()
    ['no', 'yes']
    """
    header, arrays = _format.encode(as_model(model, schema=schema, scaling=scaling))
    _decoded(header, arrays)  # so that no file is written that could not be loaded
    with writing(path) as file:
        _archive.write(file, header, arrays)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a saved model. No code in the file can run, and every fault in it is an InputError.

    Parameters
    ----------
    path : str or path
        A file written by `save` or by `dualforms fit`. "-" is standard input.

    Returns
    -------
    Model
        It predicts as the saved one did.

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
    >>> dfm.load("model.npz").predict([[3]]).tolist()
    ['yes']
    """
    with reading(path) as file:
        return _decoded(*_archive.read(file))


def _decoded(header: _format.Header, arrays: _format.Arrays) -> Model:
    try:
        return _format.decode(header, arrays)
    except RecursionError:
        raise InputError("The kernel is nested too deeply. Use a simpler one.") from None


def as_model(model: Any, *, schema: Schema | None = None, scaling: Scaling | None = None) -> Model:
    """What `load` would return after `save`, without a file."""
    found = _plain(model)
    d = found._machine.n_inputs
    if schema is not None:
        if not isinstance(schema, Schema):
            raise InputError("schema is not a Schema. Pass the schema of the Dataset that was fitted.")
        _require_inputs("schema", None if schema.kind == "sequences" else schema.n_features, d)
        found = replace(found, schema=schema)
    if scaling is not None:
        if not isinstance(scaling, Scaling):
            raise InputError("scaling is not a Scaling. Pass dualforms.data.Scaling(mean, scale).")
        if not isinstance(model, Model) and found.scaling is not None:
            raise InputError("The pipeline scales its rows itself. Leave out scaling=.")
        _require_inputs("scaling", scaling._width, d)
        found = replace(found, scaling=scaling)
    return found


def _require_inputs(name: str, given: int | None, fitted: int | None) -> None:
    if given != fitted:
        one, other = ("sequences" if d is None else f"{d} features" for d in (given, fitted))
        raise InputError(f"{name} is for {one}, and the model takes {other}. Pass the one used in fitting.")


def _plain(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, Solution):
        problem = model.problem
        own = model._machine
        parts = [part_of(model, np.arange(problem.n))]
        machine = Machine.of(parts, problem.kernel, problem.X, own.scheme, own.classes)
        machine = replace(machine, logistic=own.logistic, novelty=own.novelty, ball=own.ball)
        found = _described(machine, model.certificate, str(problem.penalty), problem.feature_names)
        return replace(found, _nu_scale=_nu_scale(model))
    from dualforms.persistence._wrappers import unwrapped

    estimator, scaling, names = unwrapped(model)
    found = _described(estimator._fitted(), estimator.certificate_, estimator._penalty, names)
    return replace(found, scaling=scaling, _nu_scale=1.0 if hasattr(estimator, "nu") else None)


def _nu_scale(solution: Solution) -> float | None:
    """LIBSVM's one-class multipliers are up to 1, and its nu-SVM has a margin of 1."""
    problem = solution.problem
    if problem.nu is None:
        return None
    if problem.loss.novelty:
        doubled = problem.ball and not solution._machine.ball  # it then holds a ball's value, 2 f - K(x, x)
        cap = 1.0 if problem.slackless else problem.C
        return 1 / (2 * cap if doubled else cap)
    return 1 / solution.rho if solution.rho and not solution.certificate.zero_size else 1.0


def _described(machine: Machine, certificate: Any, penalty: str, names: Any) -> Model:
    stored = figures.decode(figures.encode(certificate), list(certificate.parts))
    return Model(machine, stored, penalty, None if names is None else tuple(map(str, names)))
