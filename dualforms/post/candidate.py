"""An answer before it is judged."""

from __future__ import annotations

from dataclasses import dataclass

from dualforms._core.types import Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """The dual point b, and the primal point (w, w0) in the Gram's own coordinates.

    A missing w stands for sum b_i phi(x_i), and a missing w0 for the best offset given w. `rounding` is
    how far f may have moved when a user's own numbers were rounded, before they were put in these terms.
    """

    b: Array
    w: Array | None = None
    w0: float | None = None
    rounding: Array | float = 0.0
    derived: bool = False  # whether w was worked out from b, so that stationarity is not the answer's claim
    width: float | None = None  # nu-SVM's rho or nu-SVR's epsilon. A missing one is the best.
