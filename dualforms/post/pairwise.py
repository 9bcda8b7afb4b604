"""From one value for each pair of classes (0, 1), (0, 2), ..., (1, 2), ... to one for each class."""

from __future__ import annotations

import math

import numpy as np

from dualforms._core.types import Array, Indices

# No pair is quite certain, which keeps the coupling's system regular. LIBSVM uses the same floor.
LEAST_PROBABILITY = 1e-7


def pairs(k: int) -> tuple[Indices, Indices]:
    first, second = np.triu_indices(k, 1)
    return first, second


def coefficients(coef: Array, vector_class: Indices, i: int, j: int) -> Array:
    """Each vector's coefficient in the pair i < j, from the layout of LIBSVM and of `dual_coef_`."""
    return np.where(vector_class == i, coef[j - 1], np.where(vector_class == j, coef[i], 0.0))


def _n_classes(values: Array) -> int:
    return (1 + math.isqrt(1 + 8 * values.shape[1])) // 2


def _totals(first: Array, second: Array) -> Array:
    """For each class, the sum of `first` over the pairs that it leads and `second` over the others."""
    k = _n_classes(first)
    totals = np.zeros((k, len(first)))
    start = 0
    for i in range(k - 1):
        led = slice(start, start + k - 1 - i)
        start = led.stop
        totals[i] += first.T[led].sum(axis=0)
        totals[i + 1 :] += second.T[led]
    return totals.T


def votes(f: Array) -> Array:
    return _totals(f > 0, f <= 0)


def scores(f: Array) -> Array:
    """The votes, plus the summed values squeezed into (-1/3, 1/3), where they can only break ties."""
    total = _totals(f, -f)
    return np.asarray(_totals(f >= 0, f < 0) + total / (3 * (np.abs(total) + 1)))


def coupled(r: Array) -> Array:
    """The p with sum p = 1 that minimises sum (r_ji p_i - r_ij p_j)^2, where r_ij estimates P(i | i or j).

    This is the second method of Wu, Lin and Weng (2004), by its KKT system.
    """
    k = _n_classes(r)
    r = r.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    i, j = pairs(k)
    each = np.arange(k)
    system = np.ones((len(r), k + 1, k + 1))
    system[:, i, j] = system[:, j, i] = -r * (1 - r)
    system[:, each, each] = _totals((1 - r) ** 2, r**2)
    system[:, k, k] = 0
    p = np.linalg.solve(system, np.eye(k + 1)[k])[:, :k].clip(0)
    return np.asarray(p / p.sum(axis=1, keepdims=True))
