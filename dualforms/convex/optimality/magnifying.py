"""A problem far smaller than its variables' units must also pass by its own size.

Its landmarks are where each constraint's row, and each argument of an atom, is zero. If they all meet in one
point, as at a flat minimum or the tip of a cone, it looks the same at every scale and has no size of its own.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.convex.optimality.answer import Multipliers
from dualforms.convex.optimality.judging import PASSES, Judgement
from dualforms.convex.optimality.report import KKTReport
from dualforms.convex.optimality.scales import Scales, ratio
from dualforms.convex.optimality.wording import Writer
from dualforms.convex.restating.affine import peaks, scaled, stacked
from dualforms.convex.restating.model import ROUNDING, Model

# The length is this many times the distance to the farthest landmark, so that 1% of that is `inexact`.
_GENEROUS = 10
# Landmarks meet if they miss by less than a good solver's tolerance, or by less than this many roundings.
_MEET = 1e-8
_ROUNDINGS = 1e2
# A smaller miss may be noise in the data of a nearly exact fit, so it makes no error plain.
_PLAIN = 1e-5
# The miss is found by dense least squares, on at most this many entries.
_DENSE = 4_000_000


def magnified(model: Model, given: Multipliers, point: dict[str, Array], tol: float) -> KKTReport:
    """The report in the variables' units, or by the problem's own size if that is small and finds more."""
    judged = Judgement(model, given, tol)
    report = Writer(judged, given, point).report()
    if report.verdict not in PASSES or (size := _size(judged.scales)) is None:
        return report
    extent, miss = size
    fine = judged.scales.is_fine(report.gap)
    if fine and _GENEROUS * miss < extent:  # a flat minimum, too far off for its landmarks to be told apart
        return report
    closer = Writer(Judgement(model, given, tol, _GENEROUS * extent), given, point).report()
    if closer.verdict in (report.verdict, Verdict.OPTIMAL):
        return report
    note = f"the whole problem lies within {extent:.2g} of this point, so errors are measured by that size"
    plain = miss >= _PLAIN and (closer.verdict == Verdict.INFEASIBLE or not fine)
    if plain or closer.verdict in PASSES:
        return replace(closer, notes=(*closer.notes, note))
    finding = f"undecided: {note}; by it they are large, but a solver can leave that much, so rescale it"
    return replace(report, verdict=Verdict.UNDECIDED, findings=(finding, *report.findings), unique=None)


def _size(scales: Scales) -> tuple[float, float] | None:
    """The distance to the farthest landmark, and how far they are from meeting. None unless both matter."""
    model = scales.model
    n = model.n
    slopes = peaks(scales.G)
    slopes = np.where(slopes > 0, slopes, peaks(model.A, scales.length))  # as at the centre of a ball
    steepest = np.zeros(model.m)
    np.maximum.at(steepest, model.cone[: model.m], slopes)
    slopes = np.append(steepest[model.cone[: model.m]], peaks(scales.spans))
    values = np.append(model.s[: model.m], model.args)
    extent = float(ratio(values, slopes).max(initial=0))
    if not _MEET < extent < 1 / _GENEROUS or values.size * n > _DENSE:
        return None
    weights = 1 / np.where(slopes > 0, slopes, np.inf)
    rows = scaled(stacked([model.A, model.statement.arguments], model.z.size), weights)
    offsets = weights * values - rows[:, n:] @ model.z[n:]  # where the landmarks meet, the atoms are zero too
    A = rows[:, :n].toarray()
    if not (np.isfinite(A).all() and np.isfinite(offsets).all()):
        return None
    miss = float(np.abs(offsets - A @ np.linalg.lstsq(A, offsets, rcond=None)[0]).max())
    noise = weights * np.append(model.noise[: model.m], ROUNDING * model.arg_sizes)
    return (extent, miss) if miss > max(_MEET, _ROUNDINGS * noise.max()) else None
