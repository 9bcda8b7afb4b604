"""What a certificate can conclude."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """From best to worst. Each compares equal to its name in lower case."""

    OPTIMAL = "optimal"  # feasible to rounding, and the relative gap is within tol
    INEXACT = "inexact"  # stopped early: every condition holds to an ordinary solver's tolerance
    UNDECIDED = "undecided"  # no claim can be made
    SUBOPTIMAL = "suboptimal"  # feasible, but some condition is plainly broken
    INFEASIBLE = "infeasible"  # a constraint is plainly broken


def worst(verdicts: Iterable[Verdict], default: Verdict = Verdict.OPTIMAL) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=default)
