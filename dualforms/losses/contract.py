"""A contract test for a loss and its conjugate."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.description import Description, Notes
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import vector
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.losses.base import Loss
from dualforms.losses.bisection import FAR, crossing

POINTS = 3000
TOL = 1e-9


@dataclass(frozen=True)
class LossCheck(Displayable):
    """What `check` found. It is true when there are no faults.

    Attributes
    ----------
    faults : tuple of str
        Each disagreement, and where it is.
    points : int
        How many pairs (y, f) were tried.

    Examples
    --------
    >>> from dualforms import losses
    >>> losses.check(losses.Hinge()).faults
    ()
    """

    faults: tuple[str, ...]
    points: int

    def __bool__(self) -> bool:
        return not self.faults

    @property
    def verdict(self) -> str:
        """Either "passed" or "failed"."""
        return "passed" if self else "failed"

    @property
    def notes(self) -> tuple[str, ...]:
        """The same as `faults`."""
        return self.faults

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> from dualforms import losses
        >>> losses.check(losses.Hinge()).to_dict()["verdict"]
        'passed'
        """
        return record(self, "points")

    def _describe(self) -> Description:
        passed = f"The loss and its conjugate agree at {self.points:,} points."
        return Description("Loss check", [Notes([" ".join(self.faults) or passed])])


def probes(classifier: bool) -> list[Array]:
    """Kinds of target, of which a loss may suit only some."""
    if classifier:
        return [np.array([1.0, -1.0, -1.0, 1.0, 1.0])]
    y = np.array([0.3, 0.9, 0.1, 0.65, 0.5])
    return [y, 1 + 5 * y, -y]


def check(loss: Loss, y: Any = None) -> LossCheck:
    """Test that a loss's value, slope, conjugate and cvxpy forms describe one convex function.

    Parameters
    ----------
    loss : Loss
        The loss to test.
    y : array-like, optional
        The targets at which many f are sampled. A pass says nothing of others. By default, a few of our own.

    Returns
    -------
    LossCheck
        True if it passed, and otherwise with the faults.

    Examples
    --------
    >>> from dualforms import losses
    >>> bool(losses.check(losses.Huber()))
    True
    """
    if not isinstance(loss, Loss):
        raise InputError(f"loss is {loss!r}. Pass a loss object such as losses.from_cvxpy(...).")
    targets = probes(loss.classifier)[0] if y is None else vector(y, "y", max(np.size(y), 1), "target")
    if loss.classifier and (np.abs(targets) != 1).any():
        raise InputError("y holds values other than -1 and +1. Pass those for a classifier's loss.")
    with np.errstate(all="ignore"):
        y, f = _sample(loss, targets)
        return LossCheck(tuple(_faults(loss, y, f)), len(y))


def _sample(loss: Loss, targets: Array) -> tuple[Array, Array]:
    """Points at many scales, near the targets and near zero, at which the loss is of a usable size."""
    rng = np.random.default_rng(0)
    y = np.resize(targets, max(POINTS, len(targets)))
    size = np.where(rng.random(len(y)) < 0.5, 1.0, loss.unit(targets))
    f = y * (rng.random(len(y)) < 0.5) + size * rng.normal(size=len(y)) * 10 ** rng.uniform(-2, 1, len(y))
    usable = (np.abs(loss.value(y, f)) < FAR) & (np.abs(loss.slope(y, f)) < FAR)
    if usable.sum() < 2:
        raise InputError("The loss is not finite near these targets. Pass as y some targets that suit it.")
    return y[usable], f[usable]


def _faults(loss: Loss, y: Array, f: Array) -> Iterator[str]:
    import cvxpy as cp

    value, slope, (least, most) = loss.value(y, f), loss.slope(y, f), loss.domain(y)
    size = np.abs(value) + np.abs(slope) * (np.abs(f) + np.abs(y)) + loss.rounding(y, f) / TOL
    yield from _differences(
        "cvxpy expression", loss.expression(y, cp.Constant(f)).value, value, size, y, "f", f
    )
    yield from _differences(
        "slope, kept to the conjugate's domain,", slope.clip(least, most), slope, abs(slope), y, "f", f
    )
    for step in (-1e-4, 1e-4, -1.0, 1.0):
        z = f + step * loss.unit(y)
        there = loss.value(y, z)
        tangent = value + slope * (z - f)
        if (bad := there < tangent - TOL * (size + np.abs(tangent))).any():
            place = f"y = {y[bad][0]:g}, f = {f[bad][0]:g}"
            yield f"The loss is not convex, or its slope is wrong: it dips below its tangent at {place}."
            return
    # Slopes reach only part of the domain at a kink, so the other u are means of two slopes.
    other = loss.slope(y, f[::-1])
    mixed = np.where(np.abs(other) < FAR, slope + (other - slope) * np.linspace(0, 1, len(y)), slope)
    u = np.where(np.arange(len(y)) % 2, slope, mixed).clip(least, most)
    yield from _conjugate_faults(loss, y, u, f)


def _conjugate_faults(loss: Loss, y: Array, u: Array, start: Array) -> Iterator[str]:
    """Fenchel and Young: l*(u) = u f - l(f) wherever u is a slope at f."""
    import cvxpy as cp

    right = u > loss.slope(y, start)
    ends = crossing(
        lambda f: np.where(right, loss.slope(y, f) >= u, loss.slope(y, f) > u),
        np.where(right, start, -FAR),
        np.where(right, FAR, start),
    )
    a, b = (u * f - loss.value(y, f) for f in ends)
    truth = np.fmax(a, b)
    f = np.where(a >= b, *ends)
    size = np.abs(truth) + np.abs(u) * (np.abs(f) + np.abs(y)) + loss.rounding(y, f) / TOL
    size += 1e-4 * np.median(size)
    claims = [loss.conjugate(y, u)]
    if stated := loss.conjugate_expression(y, x := cp.Variable(len(y))):
        x.value = u
        # At the very edge of the domain, rounding may put a correct formula outside it.
        least, most = loss.domain(y)
        edge = np.minimum(u - least, most - u) <= TOL * np.abs(u)
        claims.insert(0, np.where(edge & ~np.isfinite(stated[0].value), truth, stated[0].value))
        if any(np.max(constraint.violation()) > TOL * np.abs(u).max() for constraint in stated[1].values()):
            yield "The conjugate's constraints shut out some slopes of the loss."
    faults = [fault for claim in claims for fault in _differences("conjugate", claim, truth, size, y, "u", u)]
    yield from faults[:1]


def _differences(
    what: str, found: Array, wanted: Array, size: Array, y: Array, letter: str, x: Array
) -> Iterator[str]:
    excess = np.nan_to_num(np.abs(found - wanted) / (size + 1e-300), nan=np.inf)
    if excess[i := int(np.argmax(excess))] > TOL:
        place = f"y = {y[i]:g}, {letter} = {x[i]:g}"
        yield f"The {what} is {found[i]:.10g} at {place}, but the loss makes it {wanted[i]:.10g}."
