"""A derivation, as the steps that it shows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from dualforms._core.description import Description, Math
from dualforms._core.displayable import Displayable
from dualforms._core.formula.fitting import fitted
from dualforms._core.rendering.latex import render as as_latex


class Step(NamedTuple):
    title: str
    reason: str
    latex: str

    def _describe(self, number: str = "", plain: str | None = None) -> Description:
        formulas = [Math(self.latex, plain)] if self.latex else []
        return Description(f"{number}{self.title}.", formulas, lead=[self.reason])


@dataclass(frozen=True, repr=False)
class Derivation(Displayable):
    """What `derive` returns.

    Attributes
    ----------
    problem : Problem, cvxpy.Problem or form
        Whose dual is derived.
    steps : tuple of Step
        Each has a `title`, its `reason` in words, and its `latex`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> dfm.derive(problem).steps[1].title
    'Lagrangian'
    """

    problem: Any
    steps: tuple[Step, ...]
    _plain: tuple[
        str, ...
    ] = ()  # each step's formulas for a terminal, which otherwise gets the LaTeX spelt out
    _subject: str = ""
    _unfitted: tuple[Step, ...] = ()  # for pages that have more room than a slide

    def _for_slides(self) -> Derivation:
        steps = tuple(step._replace(latex=fitted(step.latex)) for step in self.steps)
        return replace(self, steps=steps, _unfitted=self.steps)

    def latex(self) -> str:
        r"""The steps as a handout.

        Returns
        -------
        str
            Paragraphs and displayed formulas, for the body of a document that loads amsmath.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> r"\textbf{Lagrangian.}" in dfm.derive(problem).latex()
        True
        """
        return "\n\n".join(as_latex(step._describe()) for step in self._unfitted or self.steps)

    def __repr__(self) -> str:
        return f"<Derivation: {self._subject or self.problem}>"

    def _describe(self) -> Description:
        pairs = enumerate(zip_longest(self._unfitted or self.steps, self._plain), 1)
        steps = [step._describe(f"{k}. ", plain) for k, (step, plain) in pairs]
        return Description("From primal to dual:", steps, lead=[self._subject or self.problem])
