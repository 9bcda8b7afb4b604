"""The weights of the linear and polynomial kernels, from exact multipliers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.rational import rational, rationals
from dualforms._core.resources import require
from dualforms.exact.vector import Ratios
from dualforms.kernels import Polynomial
from dualforms.problem import Problem


def moments(problem: Problem, b: Ratios) -> Iterator[tuple[Fraction, Fraction]]:
    """For each feature, the square of its monomial's factor, and sum b_i monomial(x_i).

    The weight is the root of the first times the second, and the monomial's coefficient in f their product.
    """
    support = np.flatnonzero(b.top)
    X = Ratios.of(rationals(dense(problem.X[support])))
    kernel = problem.kernel
    if not isinstance(kernel, Polynomial):
        yield from ((Fraction(1), weight) for weight in (b[support] @ X).fractions())
        return
    d = problem.X.shape[1]
    size = kernel.n_features(d) or math.comb(d + kernel.degree, d)
    require(size * (400.0 + b.bottom.bit_length() / 4), f"Listing {size:,} monomials", "Use alpha")
    for monomial in kernel._monomials(d):
        order = len(monomial)
        rest = kernel.degree - order
        repeats = math.prod(math.factorial(k) for k in (rest, *Counter(monomial).values()))
        factor = rational(kernel.gamma) ** order * rational(kernel.coef0) ** rest
        moment = b[support].dot(Ratios(X.top[:, monomial].prod(axis=1), X.bottom**order))
        yield math.factorial(kernel.degree) // repeats * factor, moment
