"""Any cvxpy expression or constraint as LaTeX, read from its tree. Importing this loads cvxpy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from dualforms._core import tex
from dualforms._core.inputs import dense
from dualforms._core.types import Indices
from dualforms.convex.algebra.functions import kind_of

SYMBOLS = {"alpha": r"\alpha", "xi": r"\xi", "rho": r"\rho", "epsilon": r"\varepsilon", "w0": "w_0"}
SYMBOLS |= {"xi_star": r"\xi^*", "a_star": "a^*", "R2": "R^2", "centre": "c"}
_RELATIONS = {"Inequality": r"{} \le {}", "Equality": "{} = {}", "NonNeg": r"{} \ge 0", "Zero": "{} = 0"}
_ATOMS = {
    "abs": r"\lvert {} \rvert",
    "exp": r"\exp({})",
    "log": r"\log({})",
    "logistic": r"\log(1 + \exp({}))",
    "norm1": r"\lVert {} \rVert_1",
    "norm_inf": r"\lVert {} \rVert_\infty",
    "maximum": r"\max({})",
    "minimum": r"\min({})",
    "max": r"\max({})",
    "min": r"\min({})",
    "Promote": "{}",
    "psd_wrap": "{}",
}
_SUMS = ("AddExpression", "NegExpression")
_PRODUCTS = ("multiply", "MulExpression", "DivExpression", "entr")
# A larger constant is shown as a letter.
MOST_ENTRIES = 12
# Larger constants are taken to differ, since comparing them would cost more than typesetting.
_MOST_COMPARED = 1e6
# A longer run of consecutive indices is written with dots.
_MOST_INDICES = 3


def symbol(name: str) -> str:
    return SYMBOLS.get(name) or (name if len(name) == 1 and name.isalpha() else tex.text(name))


class Writer:
    """`named` pairs expressions with their symbols. `arrays` describes the constants too large to show.

    `numbering` gives the input rows that a symbol's entries belong to.
    """

    def __init__(self, named: Iterable[tuple[Any, str]] = (), numbering: Mapping[str, Indices] = {}) -> None:
        self.named = list(named)
        self.numbering = numbering
        self.arrays: list[str] = []
        self.used: set[str] = set()

    def write(self, e: Any) -> str:
        if name := self._name(e):
            self.used.add(name)
            return name
        if isinstance(e, cp.Variable | cp.Parameter):
            return symbol(e.name())
        if isinstance(e, cp.Constant):
            return self._constant(e)
        kind = type(e).__name__
        if kind in _RELATIONS:
            return _RELATIONS[kind].format(*map(self.write, e.args))
        if kind in _ATOMS and getattr(e, "axis", None) is None:
            return _ATOMS[kind].format(", ".join(map(self.write, e.args)))
        return str(getattr(self, f"_{kind_of(e).lower()}", self._other)(e))

    def _name(self, e: Any) -> str | None:
        return next((name for known, name in self.named if _same(known, e)), None)

    def _factor(self, e: Any, bracketed: tuple[str, ...] = _SUMS) -> str:
        """In parentheses if it is negative, or one of the `bracketed` kinds."""
        written = self.write(e)
        while type(e).__name__ == "Promote":
            e = e.args[0]
        needs = written.startswith("-") or (type(e).__name__ in bracketed and not self._name(e))
        return f"({written})" if needs else written

    def _base(self, e: Any) -> str:
        """Before a superscript or a subscript."""
        written = self._factor(e, (*_SUMS, *_PRODUCTS))
        return f"{{{written}}}" if "_" in written or "^" in written else written

    def _constant(self, e: Any) -> str:
        if e.size <= MOST_ENTRIES and e.ndim <= 2:
            value = np.asarray(dense(e.value), dtype=float)
            return tex.number(value.item()) if e.size == 1 else tex.matrix(value.reshape(len(value), -1))
        name = f"A_{{{len(self.arrays) + 1}}}"
        shape = r" \times ".join(map(str, e.shape))
        self.arrays.append(rf"{name} \text{{ is a constant of size }} {shape}")
        self.named.append((e, name))
        return name

    def _addexpression(self, e: Any) -> str:
        args = list(e.args)
        parts = []
        while args:
            # cvxpy flattens sums, so a named sum appears as a run of terms.
            runs = (
                (k.args, n)
                for k, n in self.named
                if type(k) is type(e) and _all_same(k.args, args[: len(k.args)])
            )
            run, part = next(runs, None) or (args[:1], self.write(args[0]))
            parts.append(tex.signed(part))
            self.used.add(part)
            del args[: len(run)]
        return tex.joined(parts)

    def _negexpression(self, e: Any) -> str:
        return f"-{self._factor(e.args[0])}"

    def _multiply(self, e: Any) -> str:
        scalar = any(a.size == 1 or type(a).__name__ == "Promote" for a in e.args)
        left, right = map(self._factor, e.args)
        if not scalar:
            return rf"{left} \odot {right}"
        return rf"{left} \cdot {right}" if right[0].isdigit() else f"{left} {right}"

    def _mulexpression(self, e: Any) -> str:
        left, right = e.args
        if left.ndim == 1 and left.size > 1:
            inner = rf"{self._base(left)}^\top {self._factor(right, (*_SUMS, *_PRODUCTS))}"
            return inner if right.ndim == 1 else rf"({inner})^\top"
        return f"{self._factor(left, (*_SUMS, 'multiply'))} {self._factor(right, (*_SUMS, 'multiply'))}"

    def _divexpression(self, e: Any) -> str:
        return r"\frac{{{}}}{{{}}}".format(*map(self.write, e.args))

    def _power(self, e: Any) -> str:
        return f"{self._base(e.args[0])}^{{{tex.number(float(getattr(e.p, 'value', e.p)))}}}"

    def _pnorm(self, e: Any) -> str:
        norm = rf"\lVert {self.write(e.args[0])} \rVert_{{{tex.number(float(e.p))}}}"
        return norm if e.axis is None else self._other(e)

    def _quad_over_lin(self, e: Any) -> str:
        if getattr(e, "axis", None) is not None:
            return self._other(e)
        top = rf"\lVert {self.write(e.args[0])} \rVert^2"
        bottom = self.write(e.args[1])
        return top if bottom == "1" else rf"\frac{{{top}}}{{{bottom}}}"

    def _sum(self, e: Any) -> str:
        if e.args[0].size == 1:
            return self._factor(e.args[0])
        if e.args[0].ndim != 1:
            return self._other(e)
        return rf"\mathbf{{1}}^\top {self._factor(e.args[0], (*_SUMS, *_PRODUCTS))}"

    def _entr(self, e: Any) -> str:
        x = e.args[0]
        times = " " if x.size == 1 else r" \odot "
        return rf"-{self._factor(x)}{times}\log({self.write(x)})"

    def _index(self, e: Any) -> str:
        """Entries count from 1, as in the rest of the mathematics."""
        x = e.args[0]
        if x.ndim != 1:
            return self._base(x) + tex.text(e.name().removeprefix(x.name()))
        picked = (self.numbering.get(self.write(x), np.arange(x.size))[e.key] + 1).ravel().tolist()
        run = len(picked) > _MOST_INDICES and picked == list(range(picked[0], picked[-1] + 1))
        where = rf"{picked[0]}, \dots, {picked[-1]}" if run else ", ".join(map(str, picked))
        return f"{self._base(x)}_{{{where}}}"

    _special_index = _index

    def _huber(self, e: Any) -> str:
        return rf"\operatorname{{huber}}({self.write(e.args[0])}, {tex.number(float(e.M.value))})"

    def _other(self, e: Any) -> str:
        extra = (
            []
            if isinstance(e, cp.Constraint)
            else [d for d in e.get_data() or () if d is not None and d is not False]
        )
        arguments = [*map(self.write, e.args), *map(tex.text, extra)]
        return f"{tex.text(type(e).__name__)}({', '.join(arguments)})"


def _same(a: Any, b: Any) -> bool:
    """Whether two trees are the same, node for node."""
    if a is b:
        return True
    if type(a) is not type(b) or a.shape != b.shape:
        return False
    if isinstance(a, cp.Constant):
        return a.size <= _MOST_COMPARED and np.array_equal(dense(a.value), dense(b.value))
    return bool(a.args) and repr(a.get_data()) == repr(b.get_data()) and _all_same(a.args, b.args)


def _all_same(left: list[Any], right: list[Any]) -> bool:
    return len(left) == len(right) and all(map(_same, left, right))
