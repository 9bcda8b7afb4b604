"""Causes that lie in the numbers: a float32 kernel, features far from the origin or unevenly scaled."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dualforms._core.columns import in_use, narrowed
from dualforms._core.inputs import dense
from dualforms._core.types import Array
from dualforms.gram import KernelGram, Measured
from dualforms.kernels.base import BLOCK_ENTRIES, width
from dualforms.post.certificate import Certificate, Finding
from dualforms.post.placing import best_offsets
from dualforms.verifying.diagnosis.case import Case
from dualforms.verifying.judging import inner_values, meets_margins, placed

EPS32 = float(np.finfo(np.float32).eps)
# An error counts as float32 rounding up to this many times its estimate, since a sum rounds more than once.
_ROUNDINGS = 4
# Centring is advised for a column this many of its ranges from zero: inner products then lose two digits.
_FAR = 10.0
# Scaling is advised where one range is this many times another: the condition number then passes 1e4.
_UNEVEN = 100.0
# A column whose range is this small a share of its size is constant but for rounding.
_CONSTANT = 1e-14


def float32(case: Case, certificate: Certificate) -> tuple[Finding | None, Finding | None]:
    """Proof that the answer solves the kernel rounded to float32, and else the sign that it may."""
    problem = placed(case.problem, certificate)
    f = inner_values(problem, certificate)
    b = case.b
    if b is None or not case.dual_feasible() or meets_margins(problem, b, f, 0.0):
        return None, None
    norms = np.sqrt(np.abs(problem.kernel.diagonal(problem.X)))
    if not meets_margins(problem, b, f, _ROUNDINGS * EPS32 * norms * (norms @ np.abs(b))):
        return None, None
    change, noise = _rounding(case, b)
    rounded = f + change
    if case.answer.w0 is None and case.answer.radius is None:
        rounded += sum(best_offsets(problem, Measured(rounded, np.zeros(problem.n), 0.0, 0.0))) / 2
    if meets_margins(problem, b, rounded, 0.0):
        most = float(np.abs(change).max())
        evidence = (
            "It solves the problem with the kernel rounded to float32, as LIBSVM's cache holds it. "
            f"That rounding moves f by up to {most:.2g}."
        )
        return Finding("float32", evidence, most), None
    if not meets_margins(problem, b, f, _ROUNDINGS * noise):
        return None, None
    most = float(noise.max())
    evidence = (
        f"No row is off by more than float32 arithmetic would leave, which here is about {most:.2g} in f."
    )
    return None, Finding("float32", evidence, most)


def _rounding(case: Case, b: Array) -> tuple[Array, Array]:
    """What rounding K to float32 adds to K b, and the usual size of the error in a float32 K b."""
    problem = case.problem
    gram = case.gram
    used = np.flatnonzero(b)
    block = gram.block if isinstance(gram, KernelGram) else problem.kernel.pairs(problem.X, problem.X).block
    change, noise = np.zeros((2, problem.n))
    n_blocks = min(problem.n, problem.n * len(used) // BLOCK_ENTRIES + 1)
    for rows in np.array_split(np.arange(problem.n), n_blocks):
        K = block(rows, used)
        change[rows] = (K.astype(np.float32) - K) @ b[used]
        noise[rows] = EPS32 * np.sqrt(K**2 @ b[used] ** 2)
    return change, noise


def indefinite(case: Case) -> Iterator[Finding]:
    if case.gram.psd:
        return
    record = case.gram.record
    K = case.gram.matrix
    least = record.least_eigenvalue
    evidence = (
        f"The Gram matrix has the eigenvalue {least:.3g}, so the dual is not concave: an answer can meet "
        "every condition, with a gap of zero, and not be the best."
    )
    yield Finding("indefinite", evidence, least)
    if -least <= _ROUNDINGS * EPS32 * np.linalg.norm(K):
        evidence = (
            "That eigenvalue is no more than float32 rounding would leave. Compute the kernel in float64."
        )
        yield Finding("float32", evidence)


def features(case: Case) -> Iterator[Finding]:
    """For kernels of inner products, whose digits go to the largest features."""
    X = case.problem.X
    d = width(case.problem.X)
    if d is None or case.problem.kernel.n_features(d) is None:
        return
    # Ranges, because a rare indicator has a tiny standard deviation and does no harm.
    used = in_use(X)
    X = narrowed(X, used)
    low, high = (dense(end).ravel() for end in (X.min(axis=0), X.max(axis=0)))
    if not len(columns := np.flatnonzero(high - low > _CONSTANT * np.abs(high))):
        return
    spread = (high - low)[columns]
    distance = np.maximum(low, -high)[columns] / spread
    columns = columns if used is None else used[columns]
    if (far := float(distance.max())) > _FAR:
        evidence = (
            f"Column {columns[distance.argmax()]} lies {far:.3g} times its own range from zero, which costs "
            "inner products their digits. Centre the features."
        )
        yield Finding("needs-centring", evidence, far)
    order = np.argsort(spread)
    narrow = order[len(order) // 10]  # the first decile, since a few narrow columns do no harm
    wide = order[-1]
    if (ratio := float(spread[wide] / spread[narrow])) > _UNEVEN:
        evidence = (
            f"The range of column {columns[wide]} is {ratio:.3g} times that of column {columns[narrow]}, "
            "which slows solvers and costs digits. Standardise the features."
        )
        yield Finding("needs-scaling", evidence, ratio)
