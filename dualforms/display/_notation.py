"""The pieces of a formula, either as symbols or with one problem's numbers. Rows are numbered from 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dualforms._core import tex
from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.display._penalties import penalty_formula, shares
from dualforms.problem import Problem

# A form is tiny if it has at most this many rows and, where they appear, features.
TINY = 6
# Methods whose C follows from n, the rows' total weight.
_COSTS = {"nu_svm": r"\tfrac{1}{n}", "one_class": r"\tfrac{1}{\nu n}"}
Term = Callable[["Row"], str]


class Row(NamedTuple):
    """One row's quantities, or those of the general row i."""

    i: str
    y: str
    f: str
    margin: str  # y f
    residual: str  # y - f
    excess: str  # f - y
    cost: str  # C s
    share: str  # s / lam

    def __call__(self, symbol: str) -> str:
        return f"{symbol}_{self.i}"


class Weight(NamedTuple):
    """The coefficients of a sum over rows: the symbols before and after the sum sign, and their values."""

    before: str
    after: str
    values: Array


class Symbols:
    """Sums run over i, and the data are y_i, phi(x_i) and K_ij."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.used = np.flatnonzero(problem.costs)
        s = problem.sample_weight[self.used]
        lam = problem.lam
        self.s = "s_i" if (s != 1).any() else ""
        self.C = _COSTS.get(problem.method or "", "C" if problem.uses_C else r"\tfrac{1}{\lambda}")
        self.offset = problem.offset and not problem.loss.novelty  # there, rho or R stands in its place
        self.nu = problem.nu or 0.0
        self.epsilon = problem.tube
        self.one = Weight("", "", np.ones(len(s)))
        self.y = Weight("", "y_i", problem.y[self.used])
        self.cost = Weight(self.C, self.s, problem.costs[self.used])
        self.loss = Weight("C" if problem.uses_C else "", self.s, lam * problem.costs[self.used])
        self.half_loss = Weight(tex.HALF, self.s, s / 2)
        self.ridge = Weight(r"\tfrac{\lambda}{2}", r"\tfrac{1}{s_i}" if self.s else "", lam / s / 2)

    def rows(self) -> list[Row]:
        f = r"w^\top \phi(x_i) + w_0" if self.offset else r"w^\top \phi(x_i)"
        margin = f"y_i ({f})" if self.offset else f"y_i {f}"
        share = rf"\tfrac{{{self.s or 1}}}{{\lambda}}"
        residual = "y_i - " + f.replace("+", "-")
        return [Row("i", "y_i", f, margin, residual, f"{f} - y_i", tex.product(self.C, self.s), share)]

    def constant(self, symbol: str, value: float) -> str:
        return symbol

    def times(self, symbol: str, value: float, variable: str, sign: int = 1) -> str:
        """The signed term of sign * constant * variable."""
        return f"{'+' if sign > 0 else '-'} {symbol} {variable}"

    def uniform(self, symbol: str, value: float) -> Weight:
        return Weight(symbol, "", np.full(len(self.used), value))

    def diagonal(self) -> Weight:
        return Weight("", "K_{ii}", np.zeros(0))

    def distance(self, row: Row) -> str:
        """A row's squared distance from the centre c."""
        return r"\lVert \phi(x_i) - c \rVert^2"

    def total(self, weight: Weight, term: Term, sign: int = 1) -> list[str]:
        """The signed terms of sign * sum weight_i term_i."""
        sum_ = tex.product(weight.before, r"\sum_i", weight.after, term(self.rows()[0]))
        return [f"{'+' if sign > 0 else '-'} {sum_}"]

    def penalty(self, scaled: bool = True) -> list[str]:
        """With `scaled`, times lam."""
        lam = r"\lambda" if scaled and not self.problem.uses_C else ""
        if not self.problem.penalty.kernelised:
            return ["+ " + tex.product(lam, penalty_formula(self.problem.penalty))]
        return [rf"+ \tfrac{{{lam or 1}}}{{2}} \lVert w \rVert^2"]

    def quadratic(self, symbol: str, signed: bool, half: bool = True) -> list[str]:
        """Minus b'Kb or half of it, where b is `symbol`, times y if `signed`."""
        signs = "y_i y_j " if signed else ""
        total = rf"\sum_i \sum_j {signs}{symbol}_i {symbol}_j K_{{ij}}"
        return [tex.product("-", tex.HALF if half else "", total)]

    def correlations(self, symbol: str) -> list[tuple[str, str]]:
        """Entry k of Phi'b, with the weight w_k that is its multiplier."""
        return [(rf"\sum_i {symbol}_i \phi_k(x_i)", "w_k")]


class Numbers(Symbols):
    """Every sum written out. `rounded` says whether some number shown so far has lost digits."""

    rounded = False

    def rows(self) -> list[Row]:
        problem = self.problem
        if not problem.slackless:
            self._note_rounding(problem.costs)
        return [
            Row(
                str(i + 1) if i + 1 < 10 else f"{{{i + 1}}}",  # a subscript of two digits needs braces
                tex.number(y := problem.y[i]),
                self._affine(i, 1),
                self._affine(i, y) if problem.loss.classifier else "",
                self._affine(i, -1, y),
                self._affine(i, 1, -y),
                tex.number(problem.costs[i]),
                tex.number(problem.sample_weight[i] / problem.lam),
            )
            for i in self.used.tolist()
        ]

    def constant(self, symbol: str, value: float) -> str:
        return tex.number(self._note_rounding(np.array(value)).item())

    def times(self, symbol: str, value: float, variable: str, sign: int = 1) -> str:
        return tex.term(sign * self._note_rounding(np.array(value)).item(), variable)

    def diagonal(self) -> Weight:
        return Weight("", "", np.diagonal(self.problem.gram.matrix)[self.used])

    def distance(self, row: Row) -> str:
        phi = self._note_rounding(self._features()[int(row.i.strip("{}")) - 1])
        return " + ".join(f"(c_{k} {tex.term(-x)})^2" if x else f"c_{k}^2" for k, x in enumerate(phi, 1))

    def _note_rounding(self, values: Array) -> Array:
        self.rounded |= not all(map(tex.is_exact, values.ravel().tolist()))
        return values

    def _features(self) -> Array:
        return dense(self.problem.gram.factor)

    def _affine(self, i: int, factor: float, constant: float = 0.0) -> str:
        if self.problem.gram.factor.shape[1] > TINY:
            return ""  # only a dual, which never shows f, is written out with so many features
        phi = self._features()[i]
        names = ["", *(f"w_{{{k + 1}}}" for k in range(len(phi))), "w_0"]
        return tex.joined(tex.terms([constant, *(factor * phi), factor * self.offset], names))

    def total(self, weight: Weight, term: Term, sign: int = 1) -> list[str]:
        return tex.terms(sign * self._note_rounding(weight.values), map(term, self.rows()))

    def penalty(self, scaled: bool = True) -> list[str]:
        lam = self.problem.lam if scaled else 1.0
        size = self._note_rounding(self._features()[self.used]).shape[1]
        self._note_rounding(np.append(self.problem.y[self.used], lam))
        if (found := shares(self.problem.penalty)) is None:
            return [tex.term(lam, "R(w)")]
        absolute = " + ".join(rf"\lvert w_{k + 1} \rvert" for k in range(size))
        squares = " + ".join(f"w_{k + 1}^2" for k in range(size))
        self._note_rounding(np.array(found))
        return tex.terms([lam * found[0], lam * found[1] / 2], map(tex.bracket, (absolute, squares)))

    def quadratic(self, symbol: str, signed: bool, half: bool = True) -> list[str]:
        signs = self.y.values if signed else self.one.values
        Q = self.problem.gram.matrix[np.ix_(self.used, self.used)] * np.outer(signs, signs)
        if len(self.used) < self.problem.n:
            symbol = tex.grid([row(symbol)] for row in self.rows())
        product = rf"{symbol}^\top {tex.matrix(self._note_rounding(Q))} {symbol}"
        return [tex.product("-", tex.HALF if half else "", product)]

    def correlations(self, symbol: str) -> list[tuple[str, str]]:
        columns = self._note_rounding(self._features()[self.used]).T
        names = [row(symbol) for row in self.rows()]
        return [(tex.joined(tex.terms(c, names)), f"w_{k + 1}") for k, c in enumerate(columns)]
