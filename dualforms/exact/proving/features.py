"""Explicit features in balls, in the order in which `Kernel.features` gives them."""

from __future__ import annotations

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from flint import arb

from dualforms import kernels
from dualforms._core.balls import SparseBalls, balls, power
from dualforms._core.inputs import dense
from dualforms._core.types import Array, Rows
from dualforms.exact.proving.kernels import normalisers, row_scales


def ball_features(kernel: kernels.Kernel, X: Rows) -> SparseBalls:
    """Phi for these rows. Sparse rows stay sparse under the linear kernel."""
    return SparseBalls.of(X if type(kernel) is kernels.Linear else _dense_features(kernel, X))


def _dense_features(kernel: kernels.Kernel, X: Rows) -> Array:
    if type(kernel) is kernels.Linear:
        return balls(dense(X))
    if type(kernel) is kernels.Polynomial:
        return _monomials(kernel, balls(dense(X)))
    if type(kernel) is kernels.Sum:
        return np.hstack([_dense_features(kernel.left, X), _dense_features(kernel.right, X)])
    if type(kernel) is kernels.Product:
        left = _dense_features(kernel.left, X)
        right = _dense_features(kernel.right, X)
        return np.asarray(left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
    if type(kernel) is kernels.Multiple:
        return np.asarray(_dense_features(kernel.kernel, X) * arb(kernel.constant).sqrt())
    if type(kernel) is kernels.Shifted:
        constant = np.full((X.shape[0], 1), arb(kernel.constant).sqrt())
        return np.hstack([constant, _dense_features(kernel.kernel, X)])
    if type(kernel) is kernels.Power:
        return _monomials(kernel.outer, _dense_features(kernel.kernel, X))
    if type(kernel) is kernels.Scaled:
        return np.asarray(_dense_features(kernel.kernel, X) * row_scales(kernel, X)[:, None])
    if type(kernel) is kernels.Normalized:
        Phi = _dense_features(kernel.kernel, X)
        return np.asarray(Phi * normalisers((Phi * Phi).sum(axis=1))[:, None])
    return balls(np.asarray(dense(kernel.features(X)), dtype=float))  # a user's own, as it returns them


def _monomials(kernel: kernels.Polynomial, X: Array) -> Array:
    """The multinomial theorem on (coef0 + gamma x.z)^degree, with each coefficient's root on either side."""
    degree = kernel.degree
    columns = []
    for order in range(0 if kernel.coef0 else degree, degree + 1):
        strength = power(arb(kernel.gamma), order) * power(arb(kernel.coef0), degree - order)
        for monomial in combinations_with_replacement(range(X.shape[1]), order):
            repeats = [degree - order, *Counter(monomial).values()]
            ways = math.factorial(degree) // math.prod(map(math.factorial, repeats))
            columns.append(X[:, monomial].prod(axis=1) * (strength * ways).sqrt())
    return np.column_stack(columns)
