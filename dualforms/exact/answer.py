"""A proved optimum, in fractions."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core.description import Description, Figures, Table, listed, more
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import dense
from dualforms._core.rational import fraction_text, rational, rationals
from dualforms._core.records import record
from dualforms._core.resources import require
from dualforms._core.types import Indices
from dualforms._core.verdict import Verdict
from dualforms.exact.vector import Ratios
from dualforms.kernels import Linear, Polynomial
from dualforms.problem import Problem

_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class ExactSolution(Displayable):
    """The optimum as Fractions. Every KKT condition was checked in exact arithmetic.

    Attributes
    ----------
    problem : Problem
        What was solved.
    objective : Fraction
        The optimum, in the primal's units.
    w0 : Fraction
        The midpoint of `w0_interval`.
    w0_interval : tuple of Fraction
        The least and the greatest optimal offset.

    Examples
    --------
    >>> import dualforms as dfm
    >>> exact = dfm.solve(dfm.svm([[0], [3]], [0, 1], C=10)).exact()
    >>> print(*exact.alpha, exact.w0)
    2/9 2/9 -1
    """

    problem: Problem
    objective: Fraction
    w0: Fraction
    w0_interval: tuple[Fraction, Fraction]
    _b: Ratios
    _g: Ratios

    @property
    def verdict(self) -> Verdict:
        """Always `optimal`: without a proof there is no ExactSolution."""
        return Verdict.OPTIMAL

    @property
    def notes(self) -> tuple[str, ...]:
        """Always empty."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """The optimum as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the answer, ready for `json.dumps`. Each fraction is text.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.solve(dfm.svm([[0], [3]], [0, 1], C=10)).exact().to_dict()["w"]
        ['2/3']
        """
        return record(self, "problem", "objective", "alpha", "w", "w0", "w0_interval", "support")

    @cached_property
    def alpha(self) -> tuple[Fraction, ...]:
        """The textbook multipliers. Where many are optimal, this is a vertex of their set."""
        return tuple(self._alpha.fractions())

    @property
    def _alpha(self) -> Ratios:
        return self._b * Ratios.of(self.problem.signs.astype(int))

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self._b.top)

    @cached_property
    def f(self) -> tuple[Fraction, ...]:
        """f(x_i) for each training row."""
        return tuple((self._g + self.w0).fractions())

    @cached_property
    def squared_norm(self) -> Fraction:
        """|w|^2, which is rational even where w is not."""
        return self._b.dot(self._g)

    @cached_property
    def w(self) -> tuple[Fraction, ...] | None:
        """The weights for the linear kernel, else None. Polynomial ones carry roots: see `coefficients`."""
        if type(self.problem.kernel) is not Linear:
            return None
        return tuple((self._b[self.support] @ self._rows).fractions())

    @cached_property
    def coefficients(self) -> dict[str, Fraction] | None:
        """f - w0 as a polynomial in x0, x1, ... for the linear and polynomial kernels, else None."""
        kernel = self.problem.kernel
        if type(kernel) not in (Linear, Polynomial):
            return None
        d = self.problem.X.shape[1]
        names = [f"x{k}" for k in range(d)]
        if not isinstance(kernel, Polynomial):
            return dict(zip(names, self.w or (), strict=True))
        size = kernel.n_features(d) or math.comb(d + kernel.degree, d)
        require(size * (400.0 + self._b.bottom.bit_length() / 4), f"Listing {size:,} monomials", "Use alpha")
        values = (self._coefficient(kernel, monomial) for monomial in kernel._monomials(d))
        return dict(zip(kernel.feature_names(names), values, strict=True))

    @cached_property
    def _rows(self) -> Ratios:
        return Ratios.of(rationals(dense(self.problem.X[self.support])))

    def _coefficient(self, kernel: Polynomial, monomial: list[int]) -> Fraction:
        order = len(monomial)
        rest = kernel.degree - len(monomial)
        X = self._rows
        repeats = math.prod(math.factorial(k) for k in (rest, *Counter(monomial).values()))
        weight = rational(kernel.gamma) ** order * rational(kernel.coef0) ** rest
        moment = self._b[self.support].dot(Ratios(X.top[:, monomial].prod(axis=1), X.bottom**order))
        return math.factorial(kernel.degree) // repeats * weight * moment

    def __repr__(self) -> str:
        return f"<ExactSolution: objective {fraction_text(self.objective)}>"

    def _describe(self) -> Description:
        low, high = self.w0_interval
        interval = f", or any from {fraction_text(low)} to {fraction_text(high)}" if low < high else ""
        figures = [
            ("problem", str(self.problem)),
            ("proof", "every KKT condition holds in exact arithmetic"),
            ("objective", fraction_text(self.objective)),
            ("w0", fraction_text(self.w0) + interval),
        ]
        if self.w is not None:
            figures.append(("w", listed(self.w, _SHOWN, fraction_text)))
        figures.append(("support", f"{len(self.support):,} of {self.problem.n:,} rows"))
        alpha = self._alpha
        rows = [(i, fraction_text(alpha.at(i))) for i in self.support[:_SHOWN]]
        table = Table(("row", "alpha"), rows, footer=more(len(self.support), len(rows)))
        return Description("Exact solution", [Figures(figures), table])
