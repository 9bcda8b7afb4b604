"""The point and the multipliers that are to be judged: the caller's, or else those left in the problem."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.convex.reading.primal import Primal
from dualforms.convex.restating.affine import flat
from dualforms.convex.restating.model import Model, turned
from dualforms.errors import InputError

_BOUNDS = ("nonneg", "nonpos", "pos", "neg", "bounds")


def read_problem(problem: Any, names: Any, caller: str = "kkt") -> Primal:
    if not isinstance(problem, cp.Problem):
        raise InputError(
            f"{caller} needs a cvxpy.Problem, not a {type(problem).__name__}. For a form, pass form.cvxpy."
        )
    if names is not None and not isinstance(names, Mapping):
        raise InputError("names must map each name to a constraint, as in {'budget': constraint}.")
    for parameter in problem.parameters():
        if parameter.value is None:
            raise InputError(f"Parameter {parameter.name()!r} has no value. Set it, and solve the problem.")
    # Names of data only shape the dual's formulas, and would let numbers be matched up to rounding.
    kept = {str(name): thing for name, thing in (names or {}).items() if _is_cvxpys(thing)}
    return Primal(problem, kept, literal=True, frozen=True)


def _is_cvxpys(thing: Any) -> bool:
    items = thing if isinstance(thing, list | tuple) else [thing]
    return any(
        isinstance(item, cp.Constraint | cp.Expression) and not isinstance(item, cp.Constant)
        for item in items
    )


def read_point(primal: Primal, at: Any) -> dict[str, Array]:
    variables = primal.names.variables
    given = by_name("at", at, variables, "variable", "{x: [2, 6]}")
    point = {}
    for name, variable in variables.items():
        if name in given:
            point[name] = _numbers(f"at[{name!r}]", given[name], variable.shape)
            continue
        value = variable.value_sparse if variable.attributes["sparsity"] else variable.value
        if variable.size and (value is None or not np.isfinite(flat(value)).all()):
            status = primal.problem.status
            ended = f" The last solve ended as {status!r}." if status else ""
            raise InputError(
                f"Variable {name!r} has no finite value.{ended} Solve the problem, or pass a value in `at`."
            )
        point[name] = flat(value if variable.size else []).reshape(variable.shape, order="F")
    return point


class Multipliers:
    """`y` has one for each row of the constraints, and `free` marks those that are left for us to find.

    Those in the problem belong to the point that is in it, so they are not read when `stale`.
    """

    def __init__(self, model: Model, given: Any, stale: bool) -> None:
        primal = model.statement.primal
        self.rows = model.reported_rows()
        sources = {name: primal.reported[name].source for name in self.rows}
        given = by_name("multipliers", given, sources | primal.names.groups, "constraint", "{'wood': 0}")
        for name in given.keys() & primal.names.groups.keys():
            given |= _members(name, given[name], primal)
        self.y = np.zeros(model.m)
        self.free = np.ones(model.m, bool)
        self.stored = np.zeros(model.m, bool)
        self.missing: list[str] = []
        self.unjudged: list[str] = []
        copies = Counter(map(id, primal.problem.constraints))
        for name, source in sources.items():
            if name in given:
                self._set(name, turned(source, self._parts(name, given[name])))
            elif source is None:
                continue
            elif stale or (values := _stored(source, self.rows[name])) is None:
                self.missing.append(name)
            elif copies[id(source)] > 1:
                self.unjudged.append(
                    f"the multiplier for the repeat of {name}: cvxpy keeps only one, so the best was assumed"
                )
            else:
                self.stored[self._set(name, turned(source, values))] = True
        for name, variable in primal.names.variables.items():
            keys = [key for key in _BOUNDS if variable.attributes[key] not in (None, False)]
            if keys and not any(key.startswith(f"{name} ") and sources.get(key) is None for key in given):
                self.unjudged.append(
                    f"the multiplier for the attribute {', '.join(keys)} of {name}: "
                    "cvxpy keeps none, so the best one was assumed"
                )

    def from_logarithms(self, model: Model) -> Array | None:
        """What the stored multipliers stand for if they came from gp=True, or None if they cannot have.

        That solve minimises log f with log a <= log b, so its multiplier is this problem's times b / f.
        """
        primal = model.statement.primal
        if not self.stored.any() or not primal.problem.is_dgp():
            return None
        y = self.y.copy()
        for name, (rows, *_) in self.rows.items():
            if self.stored[rows].all() and len(sides := primal.reported[name].source.args) == 2:
                y[rows] *= abs(model.objective) / np.asarray(sides[1].value)
        return y if np.isfinite(y).all() else None

    def _parts(self, name: str, value: Any) -> list[Array]:
        rows = self.rows[name]
        place = f"multipliers[{name!r}]"
        if len(rows) == 1:
            return [_numbers(place, value, rows[0].shape)]
        if not isinstance(value, list | tuple) or len(value) != len(rows):
            raise InputError(f"{place} is for a cone. Pass a list of {len(rows)}, one for each argument.")
        return [_numbers(place, part, own.shape) for part, own in zip(value, rows, strict=True)]

    def _set(self, name: str, values: list[Array]) -> Indices:
        rows = np.concatenate([own.ravel(order="F") for own in self.rows[name]])
        real = rows >= 0
        self.y[rows[real]] = np.concatenate(list(map(flat, values)))[real]
        self.free[rows[real]] = False
        return np.asarray(rows[real])


def _stored(constraint: Any, rows: list[Indices]) -> list[Array] | None:
    values = [variable.value for variable in constraint.dual_variables]
    for value, own in zip(values, rows, strict=False):
        if (
            value is None
            or np.size(value) != own.size
            or not np.isfinite(flat(value)[own.ravel("F") >= 0]).all()
        ):
            return None
    return values[: len(rows)]


def _members(name: str, values: Any, primal: Primal) -> dict[str, Any]:
    """A named list of constraints takes a list of multipliers."""
    group = primal.names.groups[name]
    if not hasattr(values, "__len__") or len(values) != len(group):
        raise InputError(f"multipliers[{name!r}] is for {len(group)} constraints. Pass one for each.")
    names = {id(constraint): own for own, constraint in primal.names.constraints.items()}
    return {names[id(constraint)]: value for constraint, value in zip(group, values, strict=True)}


def by_name(argument: str, given: Any, known: Mapping[str, Any], kind: str, example: str) -> dict[str, Any]:
    """A mapping whose keys are names or the objects themselves, by name."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{argument} must map each {kind} to its value, as in {example}.")
    names = {id(thing): name for name, thing in known.items() if thing is not None}
    found: dict[str, Any] = {}
    for key, value in given.items():
        name = key if isinstance(key, str) else names.get(id(key))
        if name is None or name not in known:
            raise InputError(
                f"{argument} has the key {str(key)[:60]!r}, which is no {kind} of the problem. "
                f"Pass the {kind} itself, or one of these names: {', '.join(list(known)[:10])}."
            )
        if name in found:
            raise InputError(f"{argument} gives {name!r} twice. Keep one.")
        found[name] = value
    return found


def _numbers(place: str, value: Any, shape: tuple[int, ...]) -> Array:
    """One number fills the shape. Fractions are rounded to floats."""
    try:
        real = not np.iscomplexobj(value)
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value, float) if real else None
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None or not np.isfinite(array).all():
        raise InputError(f"{place} must hold finite real numbers, such as floats or Fractions.")
    if array.ndim and np.squeeze(array).shape != tuple(length for length in shape if length != 1):
        raise InputError(f"{place} has shape {array.shape}. Pass the shape {shape}, or one number for all.")
    return np.array(np.reshape(array, shape) if array.ndim else np.full(shape, array))
