"""What a native solver returns."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from dualforms.post.candidate import Candidate


class Ending(Enum):
    """How a run ended. The value is what `Attempt.settings` shows."""

    EXACT_FINISH = "exact finish"
    CHOLESKY = "Cholesky"
    CONJUGATE_GRADIENTS = "conjugate gradients"
    NEWTON = "Newton"
    INTERIOR_POINT = "interior point"
    NO_FINISH = "no finish"
    FAILED = "failed"

    @property
    def polished(self) -> bool:
        """Whether the last steps were those of the polish, so that the zeros in b are exact."""
        return self not in (Ending.NO_FINISH, Ending.FAILED)

    @property
    def orthogonal(self) -> bool:
        """Whether it converged in orthonormal coordinates."""
        return self in (Ending.NEWTON, Ending.INTERIOR_POINT)


class Outcome(NamedTuple):
    candidate: Candidate
    ending: Ending
