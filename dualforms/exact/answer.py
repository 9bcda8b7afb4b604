"""A proved optimum, in fractions."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core.description import Description
from dualforms._core.displayable import Displayable
from dualforms._core.rational import fraction_text, rational
from dualforms._core.records import record
from dualforms._core.rendering import latex
from dualforms._core.types import Indices
from dualforms._core.verdict import Verdict
from dualforms.exact import key
from dualforms.exact.optima import Optima, box_rows
from dualforms.exact.polytope import Interval
from dualforms.exact.rational_dual import rational_gram
from dualforms.exact.vector import Ratios
from dualforms.exact.weights import moments
from dualforms.kernels import Linear, Polynomial
from dualforms.losses import EpsilonInsensitive
from dualforms.problem import Problem
from dualforms.problem.offsets import MARGIN, TUBE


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
    _K: Ratios | None = None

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
        widths = [name for name in key.WIDTHS if getattr(self, name) is not None]
        return record(
            self,
            "problem",
            "objective",
            "alpha",
            "w",
            "w0",
            "w0_interval",
            "support",
            "alpha_unique",
            *widths,
        )

    @cached_property
    def alpha(self) -> tuple[Fraction, ...]:
        """The textbook multipliers. Where many are optimal, this is a vertex of their set."""
        return tuple(self._alpha.fractions())

    @property
    def _alpha(self) -> Ratios:
        return self._b * Ratios.of(self.problem.signs.astype(int))

    @cached_property
    def alpha_unique(self) -> bool:
        """Whether no other multipliers are optimal, decided in exact arithmetic."""
        return not self._optima.multipliers.varies(range(self.problem.n))

    @cached_property
    def _optima(self) -> Optima:
        K = self._K or rational_gram(self.problem)  # an earlier release's pickle has none
        f = (self._g + self.w0).fractions()
        rows = box_rows(self.problem, K, list(self._b.fractions()), list(f), self._width)
        return Optima(self.problem, K, rows, self.w0, self._width)

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self._b.top)

    @cached_property
    def f(self) -> tuple[Fraction, ...]:
        """The decision value of each training row: f(x_i), or for a ball R^2 - |phi(x_i) - centre|^2."""
        return tuple(self._f.fractions())

    @property
    def _f(self) -> Ratios:
        f = self._g + self.w0
        return f if self._half_norms is None else (f - self._half_norms) * 2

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

    @property
    def squared_margin(self) -> Fraction | None:
        """The square of 1 / |w|, or of rho / |w|. None unless this is a classifier with w != 0."""
        if not (self.problem.loss.classifier and self.squared_norm):
            return None
        return (Fraction(1) if self.rho is None else self.rho**2) / self.squared_norm

    @cached_property
    def w(self) -> tuple[Fraction, ...] | None:
        """The weights for the linear kernel, else None. Polynomial ones carry roots: see `coefficients`."""
        if type(self.problem.kernel) is not Linear:
            return None
        return tuple(weight for _, weight in moments(self.problem, self._b))

    @cached_property
    def coefficients(self) -> dict[str, Fraction] | None:
        """w.phi(x) as a polynomial in x0, x1, ... for the linear and polynomial kernels, else None."""
        kernel = self.problem.kernel
        if type(kernel) not in (Linear, Polynomial):
            return None
        values = [factor * moment for factor, moment in moments(self.problem, self._b)]
        names = kernel.feature_names([f"x{k}" for k in range(self.problem.X.shape[1])])
        return dict(zip(names, values, strict=True))

    def latex(self) -> str:
        r"""The answer key, for a Beamer frame or an article that loads amsmath.

        Returns
        -------
        str
            Paragraphs and tables. A small problem's fit one slide.

        Examples
        --------
        >>> import dualforms as dfm
        >>> r"\tfrac{2}{3}" in dfm.solve(dfm.svm([[0], [3]], [0, 1], C=10)).exact().latex()
        True
        """
        return latex.render(self._describe())

    def __repr__(self) -> str:
        return f"<ExactSolution: objective {fraction_text(self.objective)}>"

    def _describe(self) -> Description:
        return key.described(self)
