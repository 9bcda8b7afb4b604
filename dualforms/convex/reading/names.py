"""The `names` argument, sorted by what each name is for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from dualforms._core.types import Matrix
from dualforms.errors import InputError


class Offered(NamedTuple):
    """A value in `names` that we supplied, so that the user is not told if the problem lacks it."""

    value: Any
    meaning: str = ""  # for the legend


def own_name(leaf: Any) -> str | None:
    """The name that the user gave a variable, a parameter or a constant when making it."""
    if isinstance(leaf, cp.Constant):
        return leaf._name  # type: ignore[no-any-return]
    return None if re.fullmatch(r"(var|param)\d+", leaf.name()) else str(leaf.name())


def as_array(value: Any) -> Matrix:
    """Floats with no dimension of 1. Only a matrix stays sparse."""
    if not sparse.issparse(value):
        return np.squeeze(np.asarray(value, dtype=float))
    if value.ndim == 2 and min(value.shape) > 1:
        return sparse.csr_array(value, dtype=float)
    return np.squeeze(value.toarray().astype(float))


def unique(name: str, taken: Any) -> str:
    candidate = name
    copy = 1
    while candidate in taken:
        copy += 1
        candidate = f"{name} ({copy})"
    return candidate


class Names:
    """`constraints` and `variables` hold all of the problem's, each under its name or a default one."""

    def __init__(self, problem: Any, names: Mapping[str, Any] | None) -> None:
        if names is not None and not isinstance(names, Mapping):
            raise InputError(
                f"names is a {type(names).__name__}. Pass a mapping, as in {{'A': A, 'budget': constraint}}."
            )
        self.arrays: dict[str, Matrix] = {}
        self.lists: dict[str, list[Matrix]] = {}  # of arrays that may differ in shape
        self.scalars: dict[str, float] = {}
        self.expressions: dict[str, Any] = {}
        self.groups: dict[str, list[Any]] = {}  # lists of constraints
        self.of: dict[int, str] = {}  # by the id() of a variable, a parameter or a single constraint
        self.offered: dict[str, str] = {}  # with their meanings
        self._present = {id(constraint) for constraint in problem.constraints}
        self._leaves = {id(leaf) for leaf in (*problem.variables(), *problem.parameters())}
        for name, value in (names or {}).items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"names has the key {name!r}. Each key is the name to show, as a string.")
            self._sort(name, value)
        self.constraints = self._constraints(problem)
        self.variables: dict[str, Any] = {}
        for variable in problem.variables():
            self.variables[unique(self.of.get(id(variable), variable.name()), self.variables)] = variable

    def leaf(self, leaf: Any) -> str | None:
        return self.of.get(id(leaf)) or own_name(leaf)

    def _sort(self, name: str, value: Any) -> None:
        if isinstance(value, Offered):
            self.offered[name] = value.meaning
            self._sort(name, value.value)
        elif isinstance(value, cp.Constraint):
            self._claim(name, value, self._present, "problem.constraints")
        elif isinstance(value, cp.Variable | cp.Parameter):
            self._claim(name, value, self._leaves, "the problem")
        elif isinstance(value, cp.Constant):
            self._sort(name, value.value)
        elif isinstance(value, cp.Expression):
            self.expressions[name] = value
        elif isinstance(value, list | tuple) and any(isinstance(item, cp.Constraint) for item in value):
            if not all(id(item) in self._present for item in value):
                raise InputError(f"names[{name!r}] lists something that is not in problem.constraints.")
            self.groups[name] = list(value)
        elif isinstance(value, list | tuple) and len({np.shape(item) for item in value}) > 1:
            self.lists[name] = [_numbers(name, item) for item in value]
        elif (array := _numbers(name, value)).ndim:
            self.arrays[name] = array
        else:
            self.scalars[name] = float(array)

    def _claim(self, name: str, value: Any, present: set[int], where: str) -> None:
        if id(value) not in present:
            raise InputError(f"names[{name!r}] is not in {where}. Pass the very same object.")
        if id(value) in self.of:
            kind = "constraint" if isinstance(value, cp.Constraint) else type(value).__name__.lower()
            raise InputError(f"{self.of[id(value)]!r} and {name!r} name the same {kind}. Keep one.")
        self.of[id(value)] = name

    def _constraints(self, problem: Any) -> dict[str, Any]:
        named: dict[str, Any] = {}
        taken = {*self.of.values(), *self.groups, *self.expressions}
        waiting = set(self._present)
        for i, constraint in enumerate(problem.constraints):
            if id(constraint) in waiting:  # one listed twice has a single multiplier
                waiting.remove(id(constraint))
                name = self.of.get(id(constraint)) or unique(constraint.label or f"constraint {i}", taken)
                taken.add(name)
                named[name] = constraint
        return named


def _numbers(name: str, value: Any) -> Matrix:
    try:
        if value is not None and not isinstance(value, str) and not np.iscomplexobj(value):
            return as_array(value)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"names[{name!r}] is a {type(value).__name__} that cannot be read as real numbers. Name an array, a "
        "number, a variable, a parameter, a term, a constraint or a list of constraints."
    )
