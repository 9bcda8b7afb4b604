"""A cvxpy expression as a NumPy function that gives its value, its slope and its rounding error.

cvxpy's own `.value` and `.grad` write to the variable, ignore domains, and are too slow to bisect with.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from scipy import special

from dualforms._core.inputs import dense
from dualforms._core.types import EPS, Array, Expression


class Jet(NamedTuple):
    """The value is not finite outside the domain. `error` bounds its rounding, if asked for."""

    value: Any
    slope: Any
    error: Any


Function = Callable[[Array, bool], Jet]
# An atom and its arguments' values -> its value, and its partial derivative in each argument.
Rule = Callable[..., tuple[Any, list[Any]]]


def _extreme(pick: Any) -> Rule:
    def rule(atom: Any, *args: Array) -> tuple[Any, list[Any]]:
        value = reduce(pick, args)
        ties = sum(x == value for x in args)
        return value, [(x == value) / ties for x in args]

    return rule


def _extreme_along(pick: Any) -> Rule:
    def rule(atom: Any, x: Array) -> tuple[Any, list[Any]]:
        value = pick(x, axis=atom.axis, keepdims=True)
        return value, [(x == value) / (x == value).sum(axis=atom.axis, keepdims=True)]

    return rule


def _power(atom: Any, x: Array) -> tuple[Any, list[Any]]:
    p = float(atom.p.value)
    if p != 1 and not (p > 1 and np.log2(p).is_integer()):
        x = np.where(x < 0, np.nan, np.abs(x))  # cvxpy keeps every other power to x >= 0
    return x**p, [p * x ** (p - 1)]


def _huber(atom: Any, x: Array) -> tuple[Any, list[Any]]:
    M = float(atom.M.value)
    return 2 * special.huber(M, x), [2 * np.minimum(np.maximum(x, -M), M)]


def _norm(atom: Any, x: Array) -> tuple[Any, list[Any]]:
    p = float(atom.p)
    x = x if p > 1 else np.where(x < 0, np.nan, x)
    value = np.linalg.norm(x, p, axis=atom.axis, keepdims=True)
    return value, [np.sign(x) * (np.abs(x) / np.where(value > 0, value, 1)) ** (p - 1)]


def _largest_size(atom: Any, x: Array) -> tuple[Any, list[Any]]:
    value, (share,) = _extreme_along(np.max)(atom, np.abs(x))
    return value, [share * np.sign(x)]


def _log_sum_exp(atom: Any, x: Array) -> tuple[Any, list[Any]]:
    return np.logaddexp.reduce(x, axis=atom.axis), [special.softmax(x, axis=atom.axis)]


def _ratio(x: Array, z: Array) -> Array:
    return np.where(x == 0, 0.0, x / z)


ELEMENTWISE: dict[str, Rule] = {
    "AddExpression": lambda _, *args: (reduce(np.add, args), [1.0] * len(args)),
    "NegExpression": lambda _, x: (-x, [-1.0]),
    "multiply": lambda _, x, z: (x * z, [z, x]),
    "DivExpression": lambda _, x, z: (x / z, [1 / z, None]),
    "abs": lambda _, x: (np.abs(x), [np.sign(x)]),
    "maximum": _extreme(np.maximum),
    "minimum": _extreme(np.minimum),
    "Power": _power,
    "huber": _huber,
    "HuberAtom": _huber,  # its name from cvxpy 1.10
    "exp": lambda _, x: (np.exp(x), [np.exp(x)]),
    "log1p": lambda _, x: (np.log1p(x), [1 / (1 + x)]),
    "log": lambda _, x: (np.log(x), [1 / x]),
    "logistic": lambda _, x: (np.logaddexp(0, x), [special.expit(x)]),
    "entr": lambda _, x: (special.entr(x), [-1 - np.log(x)]),
    "xexp": lambda _, x: (np.where(x < 0, np.nan, x * np.exp(x)), [(1 + x) * np.exp(x)]),
    "rel_entr": lambda _, x, z: (special.rel_entr(x, z), [1 + np.log(x / z), -_ratio(x, z)]),
    "kl_div": lambda _, x, z: (special.kl_div(x, z), [np.log(x / z), 1 - _ratio(x, z)]),
}
# These reduce an axis, as when each row's loss is the norm of a few stacked terms.
ALONG_AN_AXIS: dict[str, Rule] = {
    "Pnorm": _norm,
    "norm1": lambda atom, x: (np.abs(x).sum(axis=atom.axis), [np.sign(x)]),
    "norm_inf": _largest_size,
    "log_sum_exp": _log_sum_exp,
    "max": _extreme_along(np.max),
    "min": _extreme_along(np.min),
}


def compiled(node: Expression) -> Function:
    """For an expression in one variable. The slope is along the vector of ones."""
    if isinstance(node, cp.Variable):
        return lambda x, errors: Jet(x, np.ones(x.shape), 0 * x)
    if not node.variables():
        constant = Jet(np.asarray(dense(node.value), dtype=float), None, None)
        return lambda x, errors: constant
    parts = [compiled(arg) for arg in node.args]
    step = _step(node)
    return lambda x, errors: step([part(x, errors) for part in parts], errors)


def _step(atom: Any) -> Callable[[list[Jet], bool], Jet]:
    shape = atom.shape
    rules = ELEMENTWISE | ALONG_AN_AXIS
    name = next((kind.__name__ for kind in type(atom).__mro__ if kind.__name__ in rules), None)
    if name is None:
        return lambda args, errors: (_linear if isinstance(atom, AffAtom) else _by_cvxpy)(atom, args)

    def gather(part: Array) -> Array:
        if name in ALONG_AN_AXIS:
            return np.reshape(part.sum(axis=atom.axis), shape)
        return part if part.shape == shape else np.broadcast_to(part, shape)

    return lambda args, errors: _chain(atom, rules[name], args, errors, gather)


def _times(partial: Any, change: Any) -> Any:
    """Their product, where a branch that is not taken counts for nothing even if it overflowed."""
    return partial * change if isinstance(partial, float) else np.where(partial == 0, 0.0, partial * change)


def _chain(atom: Any, rule: Rule, args: list[Jet], errors: bool, gather: Callable[[Any], Array]) -> Jet:
    """The chain rule. `gather` takes each argument's contribution to the shape of the atom."""
    value, partials = rule(atom, *(arg.value for arg in args))
    value = np.reshape(value, atom.shape)
    live = [(partial, arg) for partial, arg in zip(partials, args, strict=True) if arg.slope is not None]
    slope = gather(reduce(np.add, (_times(partial, arg.slope) for partial, arg in live)))
    if not errors:
        return Jet(value, slope, None)
    carried = gather(sum(_times(abs(partial), arg.error) for partial, arg in live))
    # A sum of several terms rounds after each, and kl_div is such a sum inside.
    inner = sum(np.abs(arg.value) for arg in args) if len(args) > 2 or isinstance(atom, cp.kl_div) else 0.0
    return Jet(value, slope, carried + EPS * (inner + np.abs(value)))


def _linear(atom: Any, args: list[Jet]) -> Jet:
    """Stacking, indexing, summing or a matrix product. Constants are factors in a product, else terms."""
    product = isinstance(atom, cp.MulExpression)

    def applied(field: str, size: Any = np.asarray) -> Array:
        parts = [getattr(arg, field) for arg in args]
        filled = [arg.value * product if p is None else p for p, arg in zip(parts, args, strict=True)]
        return np.reshape(atom.numeric([size(part) for part in filled]), atom.shape)

    return Jet(applied("value"), applied("slope"), applied("error", np.abs) + EPS * applied("value", np.abs))


def _by_cvxpy(atom: Any, args: list[Jet]) -> Jet:
    """Any other atom, slowly, by cvxpy's own value, domain and gradient on a private copy."""
    inputs = [cp.Constant(a.value) if a.slope is None else cp.Variable(np.shape(a.value)) for a in args]
    live = [(x, arg) for x, arg in zip(inputs, args, strict=True) if arg.slope is not None]
    for x, arg in live:
        x.save_value(np.asarray(arg.value))
    copy = atom.copy(inputs)
    value = np.reshape(copy.value, atom.shape)
    gradients = copy.grad
    if any(g is None for g in gradients.values()) or not all(c.value(0) for c in copy.domain):
        return Jet(*[np.full(atom.shape, np.nan)] * 3)

    def pushed(field: str, size: Any) -> Array:
        changes = [
            (gradients[x], 0 * arg.value + (0 if (v := getattr(arg, field)) is None else v))
            for x, arg in live
        ]
        total = sum(size(J.T) @ np.ravel(change, order="F") for J, change in changes)
        return np.reshape(total, atom.shape, order="F")

    return Jet(value, pushed("slope", lambda J: J), pushed("error", abs) + 4 * EPS * np.abs(value))
