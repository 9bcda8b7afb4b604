"""A proved optimum, in fractions."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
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
from dualforms.losses import EpsilonInsensitive
from dualforms.problem import Problem
from dualforms.problem.offsets import MARGIN, TUBE

# An end that is open is the float infinity.
Interval = tuple[Fraction | float, Fraction | float]

_SHOWN = 30
_WIDTHS = {"rho": "rho", "squared_radius": "R^2", "epsilon": "epsilon"}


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
        The midpoint of `w0_interval`, or its finite end.
    w0_interval : tuple of Fraction
        The least and the greatest optimal offset, at this `rho` or `epsilon`. An open end is infinite.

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
    w0_interval: Interval
    _b: Ratios
    _g: Ratios
    _width: Fraction = Fraction(0)
    _widths: Interval = (Fraction(0), Fraction(0))
    _slacks: Ratios | None = None
    _half_norms: Ratios | None = None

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
        widths = [name for name in _WIDTHS if getattr(self, name) is not None]
        return record(self, "problem", "objective", "alpha", "w", "w0", "w0_interval", "support", *widths)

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
        """The decision value of each training row: f(x_i), or for a ball R^2 - |phi(x_i) - centre|^2."""
        f = self._g + self.w0
        return tuple((f if self._half_norms is None else (f - self._half_norms) * 2).fractions())

    @property
    def rho(self) -> Fraction | None:
        """The margin of `nu_svm` or `one_class`. None for other methods."""
        if self.problem.offsets.width == MARGIN:
            return self._width
        return -self.w0 if self.problem.loss.novelty and not self.problem.ball else None

    @property
    def epsilon(self) -> Fraction | None:
        """Half the tube's width: as given to `svr`, or as `nu_svr` has it. None for other methods."""
        if self.problem.offsets.width == TUBE:
            return self._width
        loss = self.problem.loss
        return rational(loss.epsilon) if isinstance(loss, EpsilonInsensitive) else None

    @property
    def squared_radius(self) -> Fraction | None:
        """R^2 for `svdd`, which is rational even where R is not. None for other methods."""
        return 2 * self.w0 + self.squared_norm if self.problem.ball else None

    @cached_property
    def slacks(self) -> tuple[Fraction, ...] | None:
        """Each row's xi, or xi + xi* for a tube. None for a curved loss."""
        return None if self._slacks is None else tuple(self._slacks.fractions())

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
        """w.phi(x) as a polynomial in x0, x1, ... for the linear and polynomial kernels, else None."""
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

    def _offset_figures(self) -> Iterator[tuple[str, str]]:
        novelty = self.problem.loss.novelty
        if not novelty:
            yield "w0", fraction_text(self.w0) + _others(self.w0_interval)
        low, high = self.w0_interval
        others = ", one of a range that is optimal" if novelty and low < high else _others(self._widths)
        for name, label in _WIDTHS.items():
            if self.problem.nu is not None and (value := getattr(self, name)) is not None:
                yield label, fraction_text(value) + others

    def _describe(self) -> Description:
        figures = [
            ("problem", str(self.problem)),
            ("proof", "every KKT condition holds in exact arithmetic"),
            ("objective", fraction_text(self.objective)),
            *self._offset_figures(),
        ]
        if self.w is not None:
            figures.append(("w", listed(self.w, _SHOWN, fraction_text)))
        figures.append(("support", f"{len(self.support):,} of {self.problem.n:,} rows"))
        alpha = self._alpha
        rows = [(i, fraction_text(alpha.at(i))) for i in self.support[:_SHOWN]]
        table = Table(("row", "alpha"), rows, footer=more(len(self.support), len(rows)))
        return Description("Exact solution", [Figures(figures), table])


def _others(interval: Interval) -> str:
    low, high = (fraction_text(end) if isinstance(end, Fraction) else str(end) for end in interval)
    return f", or any from {low} to {high}" if interval[0] < interval[1] else ""
