"""Someone else's answer, as it was given."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.interop import support
from dualforms.kernels.base import width
from dualforms.problem import Problem

# Past this, sums of an answer's entries overflow.
HUGE = 1e290
_OFFSETS = ("w0", "width", "radius")


@dataclass(frozen=True, eq=False)
class Answer:
    """In the user's terms: textbook multipliers, and (w, w0) on the uncentred features. None is missing.

    `coef` stands for w = sum coef_i phi(x_i), and makes no claim about the multipliers. `width` is
    nu-SVM's rho or nu-SVR's epsilon. A one-class rho is held as -w0.
    """

    alpha: Array | None = None
    w0: float | None = None
    w: Array | None = None
    coef: Array | None = None
    width: float | None = None
    radius: float | None = None
    balanced: bool = False  # whether alpha came as fractions whose b sums to exactly zero
    signed: bool = False  # whether alpha was worked out from a `dual_coef`, which is b

    @classmethod
    def read(
        cls,
        problem: Problem,
        alpha: Any = None,
        w0: Any = None,
        w: Any = None,
        coef: Any = None,
        support_vectors: Any = None,
        dual_coef: Any = None,
        any_part: bool = False,
        **widths: Any,
    ) -> Answer:
        """A wrong shape is bad input. A NaN is only a wrong answer, and is kept to be judged.

        With `any_part`, an offset or a width will do by itself.
        """
        signed = support_vectors is not None or dual_coef is not None
        if signed:
            alpha = problem.signs * _on_rows(problem, alpha, support_vectors, dual_coef)
        offsets = _offsets(problem, {"w0": w0, **widths})
        if alpha is None and w is None and coef is None and not (any_part and offsets):
            raise InputError(
                "Neither alpha nor w is given, so there is nothing to judge. Pass one or both, or coef, or "
                "support_vectors with dual_coef."
            )
        if w is not None and coef is not None:
            raise InputError("Both w and coef are given, and each states the weights. Pass one of them.")
        per_row = "one per row of X, with zero for a row that is no support vector"
        return cls(
            alpha=None if alpha is None else _numbers(alpha, "alpha", problem.n, per_row),
            w=None if w is None else _numbers(w, "w", _features(problem), "one per feature of the kernel"),
            coef=None if coef is None else _numbers(coef, "coef", problem.n, "one per row of X"),
            balanced=alpha is not None and _balanced(alpha, problem.signs),
            signed=signed,
            **offsets,
        )

    @property
    def parts(self) -> dict[str, Any]:
        """Those that are present, by name."""
        names = ("alpha", "w", "coef", *_OFFSETS)
        return {name: v for name in names if (v := getattr(self, name)) is not None}

    @property
    def offsets(self) -> tuple[str, ...]:
        """The names of the unpenalised parts that are present."""
        return tuple(name for name in _OFFSETS if name in self.parts)

    @property
    def subject(self) -> str:
        """The part by which a message names the answer."""
        return next(iter(self.parts))

    @property
    def primal(self) -> str | None:
        """The name of the part that states the weights, if one does."""
        return next((name for name in ("w", "coef") if name in self.parts), None)

    def unusable(self) -> list[str]:
        """The names of the parts that hold a NaN, an infinity or a number too large to add up."""
        return [name for name, v in self.parts.items() if not np.all(np.abs(v) <= HUGE)]


def own_variable(problem: Problem) -> str | None:
    """Which of rho, epsilon and radius is a variable of this problem."""
    if problem.loss.novelty:
        return "radius" if problem.ball else "rho"
    return problem.offsets.width and problem.offsets.width.name


def _offsets(problem: Problem, given: dict[str, Any]) -> dict[str, Any]:
    values = {k: float(_numbers(v, k, 1, "the solver's own")[0]) for k, v in given.items() if v is not None}
    own = own_variable(problem)
    if own != "epsilon" and values.get("epsilon") == getattr(problem.loss, "epsilon", math.nan):
        del values["epsilon"]  # that of the problem, stated again
    if spare := sorted(set(values) - {"w0", own}):
        remedies = {"rho": "For LIBSVM's rho, pass w0=-rho", "epsilon": "State a fixed tube in the problem"}
        remedy = remedies.get(spare[0], "Leave it out")
        raise InputError(f"{spare[0]} is given, but is no variable of this problem ({problem}). {remedy}.")
    if own is None or own not in values:
        return values
    if not problem.loss.novelty:
        return {"w0": values.get("w0"), "width": values[own]}
    if "w0" in values and (problem.ball or values["w0"] != -values[own]):
        raise InputError(f"Both w0 and {own} are given, and each fixes the other. Pass {own} alone.")
    return values if problem.ball else {"w0": -values[own]}


def _on_rows(problem: Problem, alpha: Any, vectors: Any, dual_coef: Any) -> Array:
    """b for every row, from that of the support vectors."""
    if vectors is None or dual_coef is None:
        raise InputError("Only one of support_vectors and dual_coef is given. Pass both.")
    if alpha is not None:
        raise InputError("Both alpha and dual_coef are given, and each states the multipliers. Pass one.")
    rows = support.vectors_of(problem, vectors)
    meaning = "one per support vector. For a model of several classes or targets, use audit"
    return support.scattered(problem, rows, _numbers(dual_coef, "dual_coef", rows.shape[0], meaning))


def _balanced(alpha: Any, signs: Array) -> bool:
    given = dense(alpha).ravel()
    if given.dtype != object or not all(isinstance(a, numbers.Rational) for a in given):
        return False
    return bool(given[signs > 0].sum() == given[signs < 0].sum())


def _features(problem: Problem) -> int:
    d = width(problem.X)
    size = None if d is None else problem.kernel.n_features(d)
    if size is None:
        raise InputError(f"w is given, but {problem.kernel!r} has no explicit features. Pass alpha or coef.")
    return size


def _numbers(values: Any, name: str, length: int, meaning: str) -> Array:
    try:
        array = dense(np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        floats = np.array([*map(_float, array.flat)]) if array.dtype == object else array.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not made of real numbers. Pass floats, integers or fractions.") from None
    if array.size != length or (length and max(array.shape, default=1) != length):
        count = "one number" if length == 1 else f"{length} numbers"
        raise InputError(f"{name} has shape {array.shape}. Pass {count}: {meaning}.")
    return floats.reshape(length)


def _float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
