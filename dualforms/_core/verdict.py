"""What a certificate can conclude."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """What a certificate concludes, from best to worst. Each compares equal to its name in lower case.

    Examples
    --------
    >>> import dualforms as dfm
    >>> solution = dfm.solve(dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10))
    >>> solution.verdict == dfm.Verdict.OPTIMAL == "optimal"
    True
    """

    OPTIMAL = "optimal"  # feasible to rounding, and the relative gap is within tol
    INEXACT = "inexact"  # stopped early: every condition holds to an ordinary solver's tolerance
    UNDECIDED = "undecided"  # no claim can be made
    SUBOPTIMAL = "suboptimal"  # feasible, but some condition is plainly broken
    INFEASIBLE = "infeasible"  # a constraint is plainly broken


def worst(verdicts: Iterable[Verdict], default: Verdict = Verdict.OPTIMAL) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=default)
