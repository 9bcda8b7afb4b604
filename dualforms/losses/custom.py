"""A loss from one line of cvxpy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from dualforms._core.inputs import flag
from dualforms._core.types import EPS, Array, Expression
from dualforms.errors import InputError
from dualforms.losses.base import Loss, within
from dualforms.losses.bisection import FAR, crossing
from dualforms.losses.contract import check, probes

if TYPE_CHECKING:
    from dualforms.losses.curve import Curve

Formula = Callable[[Array, Expression], Expression]
# The conjugate's bound carries its own rounding. This covers that of the slopes which bracket it.
ACCURACY = 1e-13
MOST_CHECKED = 200
# A share of the gap is worked out from slopes once its error passes this part of an ordinary row's loss.
SHARE_DIGITS = 1e-9


def from_cvxpy(
    loss: Formula, conjugate: Formula | None = None, *, classifier: bool = False, name: str = "custom"
) -> Loss:
    """Make a loss from a cvxpy expression.

    Parameters
    ----------
    loss : callable
        loss(y, f) gives an elementwise cvxpy expression, convex in f and bounded below. y is a NumPy vector.
    conjugate : callable, optional
        conjugate(y, u) gives sup_f (u f - loss) in cvxpy. Its domain is found for you, and the pair is
        checked. Without it, the dual is derived automatically.
    classifier : bool, default False
        Whether problems take two labels, and pass y as -1 and +1.
    name : str, default "custom"
        What reports call the loss.

    Returns
    -------
    Loss
        For use in `Problem`.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import dualforms as dfm
    >>> from dualforms import losses
    >>> absolute = losses.from_cvxpy(lambda y, f: cp.abs(y - f), name="absolute")
    >>> print(dfm.solve(dfm.Problem([[0], [1], [2]], [0, 1, 5], absolute)).verdict)
    optimal
    """
    if not callable(loss) or not (conjugate is None or callable(conjugate)):
        culprit = f"conjugate is {conjugate!r}" if callable(loss) else f"loss is {loss!r}"
        raise InputError(f"{culprit}. Pass a function, such as lambda y, f: cp.abs(y - f).")
    return CvxpyLoss(loss, conjugate, flag(classifier, "classifier"), str(name))


class CvxpyLoss(Loss):
    def __init__(self, formula: Formula, conjugate: Formula | None, classifier: bool, name: str) -> None:
        self._formula = formula
        self._conjugate = conjugate
        self.classifier = classifier
        self.name = name
        self.accuracy = ACCURACY if conjugate is None else 0.0
        self._curves: dict[tuple[bytes, bool], Curve] = {}
        self._fingerprint: tuple[Array, Array, Array] | None = None
        self._smooth = False
        y = self._suitable_targets()
        curve = self._curve(np.tile(y, 40))
        self._smooth = not any(curve.has_kink(*pair) for pair in curve.samples(4).reshape(2, 2, -1))
        x = curve.samples(1)[0]
        self._fingerprint = curve.y, x, curve.value(x)

    def _suitable_targets(self) -> Array:
        """Some y at which the loss is valid. A fault at every kind of y is reported at once."""
        faults = []
        for y in probes(self.classifier):
            try:
                self.check_targets(y)
            except InputError as fault:
                faults.append(fault)
            else:
                return y
        raise faults[0]

    def _curve(self, y: Array, dual: bool = False) -> Curve:
        from dualforms.losses.curve import Curve

        y = np.array(y, dtype=float)
        if (curve := self._curves.get(key := (y.tobytes(), dual))) is None:
            self._require_unchanged()
            curve = (
                Curve(self._conjugate, y, "conjugate", "u")
                if dual and self._conjugate
                else Curve(self._formula, y)
            )
            self._curves = dict(list(self._curves.items())[-7:]) | {key: curve}
        return curve

    def _require_unchanged(self) -> None:
        """A lambda made in a loop reads the loop's variable late, and would be two losses at once."""
        from dualforms.losses.curve import Curve

        if self._fingerprint is not None:
            y, x, value = self._fingerprint
            if not np.allclose(Curve(self._formula, y).value(x), value, rtol=1e-12, atol=1e-12):
                raise InputError(
                    f"The {self.name} loss has changed since it was made: it reads a variable that now has "
                    "another value. Bind the value, as in lambda y, f, delta=delta: ..."
                )

    def check_targets(self, y: Array) -> None:
        from dualforms.losses.curve import require_elementwise

        curve = self._curve(y)
        require_elementwise(self._formula, curve)
        curve.require_bounded()
        if self._conjugate is not None:
            distinct = np.unique(y)
            if not (found := check(self, distinct[:: len(distinct) // MOST_CHECKED + 1])):
                raise InputError(f"{found} Correct the conjugate, or leave it out to have it derived.")

    @property
    def smooth(self) -> bool:
        return self._smooth

    def value(self, y: Array, f: Array) -> Array:
        return self._curve(y).value(f)

    def reference(self, y: Array) -> Array:
        return np.zeros(len(y))  # `rounding` and `conjugate` follow every operation instead

    def rounding(self, y: Array, f: Array) -> Array:
        return self._curve(y).error(f)

    def share(self, y: Array, f: Array, u: Array) -> tuple[Array, Array]:
        """A large constant in the loss takes the digits of its values, and leaves those of its slopes."""
        shares, error = super().share(y, f, u)
        if not (error > SHARE_DIGITS * np.abs(u).mean() * self.unit(y)).any():
            return shares, error
        # The share is the integral of slope - u, from where that is zero up to f. Take its midpoint.
        slope = self.slope(y, f)
        ends = crossing(
            lambda p: np.where(slope > u, self.slope(y, p) > u, self.slope(y, p) >= u), f - FAR, f + FAR
        )
        start = np.where(slope == u, f, np.where(slope > u, *ends))
        estimate = (self.slope(y, (start + f) / 2) - u) * (f - start)
        lost = np.abs(estimate - shares) <= error
        return np.where(lost, estimate, shares), np.where(lost, 0.0, error)

    def slope(self, y: Array, f: Array) -> Array:
        return self._curve(y).slope(f)

    def domain(self, y: Array) -> tuple[Array, Array]:
        return self._curve(y).slopes

    def conjugate(self, y: Array, u: Array) -> Array:
        """Never below the true value: a closed form was only sampled, so the loss has the last word."""
        low, high = self._curve(y).conjugate(u)
        if self._conjugate is None:
            return high
        closed = self._curve(y, dual=True)
        value = closed.value(u)
        return np.where(
            np.isfinite(value) & (value >= low), value + np.fmin(closed.error(u), high - low), high
        )

    def expression(self, y: Array, f: Expression) -> Expression:
        self._require_unchanged()
        return self._formula(y.copy(), f)

    def conjugate_expression(self, y: Array, u: Expression) -> tuple[Expression, dict[str, Any]] | None:
        if self._conjugate is None:
            return None
        self._curve(y, dual=True)  # refuses a formula that is not convex or not elementwise
        return self._conjugate(y.copy(), u), within(u, *self.domain(y))

    def offsets(self, y: Array, g: Array, costs: Array) -> tuple[float, float]:
        curve = self._curve(y)
        if self.smooth and self.curvature(y, g + (root := super().offsets(y, g, costs)[0])).any():
            return root, root

        def edge(side: float) -> float:
            """Where the derivative in w0 passes a rounding's width to this side of zero."""

            def beyond(w0: Array) -> Array:
                slope = curve.slope(g + w0)
                total = costs @ slope
                size = costs @ np.abs(slope)
                tie = side * 8 * EPS * size if np.isfinite(size) else 0.0
                return np.array([total > tie if side > 0 else total >= tie])

            return float(crossing(beyond, np.array([-FAR]), np.array([FAR]))[side < 0][0])

        ends = [end for end in (edge(-1), edge(1)) if abs(end) < FAR / 2] or [0.0]
        # On the very edge of the loss's domain, a rounding error in f would make the upper bound infinite.
        room = 1e-11 * (np.abs(g).max() + np.abs(ends).max())
        for k, end in enumerate(ends):
            below, above = (np.isinf(curve.value(g + end + step)).any() for step in (-room, room))
            ends[k] += room * (int(below) - int(above))
        return min(ends), max(ends)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_curves": {}}

    def __repr__(self) -> str:
        return self.name
