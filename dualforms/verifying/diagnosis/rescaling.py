"""An answer that is right but for its scale."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from dualforms.post.certificate import Finding
from dualforms.verifying.diagnosis.case import Case, Theory
from dualforms.verifying.diagnosis.strength import implied_length


def lengths(case: Case) -> Iterator[Theory]:
    """The right direction at a wrong length, with or without the offset and the multipliers scaled alike."""
    name = case.answer.primal
    if name is None or case.problem.offsets.anchored or not 0 < (k := implied_length(case)) < math.inf:
        return
    for alpha in dict.fromkeys((1.0, k) if case.answer.alpha is not None else (1.0,)):
        for w0 in dict.fromkeys((k, 1.0) if case.answer.w0 else (1.0,)):
            scaled = [name, *(part for part, factor in (("w0", w0), ("alpha", alpha)) if factor != 1)]
            yield Theory(case.times(alpha, w0, k), (rescaling(scaled, 1 / k),))


def rescaling(names: Sequence[str], factor: float) -> Finding:
    """These parts are `factor` times the optimum's. The first states the model."""
    *first, last = names
    parts = f"{', '.join(first)} and {last}" if first else last
    remedy = (
        f"Divide {parts} by {factor:.6g}." if abs(factor) >= 1 else f"Multiply {parts} by {1 / factor:.6g}."
    )
    if names[0] == "alpha":
        return Finding(
            "alpha-scale", f"The multipliers are {factor:.6g} times the optimal ones. {remedy}", factor
        )
    if factor < 0:
        return Finding("w-scale", f"{names[0]} points the opposite way. {remedy}", factor)
    evidence = f"{names[0]} has the right direction, at {factor:.6g} times the right length. {remedy}"
    return Finding("w-scale", evidence, factor)
