"""What a certificate can conclude."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """What a certificate concludes, from best to worst. Each compares equal to its name in lower case.

    Attributes
    ----------
    OPTIMAL
        The answer is feasible to rounding, and is shown to be within `tol` of the optimum.
    INEXACT
        The solver stopped early: every condition holds to an ordinary solver's tolerance.
    UNDECIDED
        No claim can be made.
    SUBOPTIMAL
        The answer is feasible, but some condition is plainly broken.
    INFEASIBLE
        A constraint is plainly broken.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10))
    >>> solution.verdict == dfm.Verdict.OPTIMAL == "optimal"
    True
    """

    OPTIMAL = "optimal"
    INEXACT = "inexact"
    UNDECIDED = "undecided"
    SUBOPTIMAL = "suboptimal"
    INFEASIBLE = "infeasible"


def worst(verdicts: Iterable[Verdict], default: Verdict = Verdict.OPTIMAL) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=default)
