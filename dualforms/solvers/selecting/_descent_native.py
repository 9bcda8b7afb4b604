"""One sweep of coordinate descent, compiled."""

from __future__ import annotations

from dualforms._core.jit import compiled
from dualforms._core.types import Array, Indices


@compiled("reassoc", "contract")
def sweep(
    data: Array,
    starts: Indices,
    rows: Indices,
    W: Array,
    b: Array,
    w: Array,
    order: Indices,
    constants: Array,
    kink: float,
    changes: Array,
) -> None:
    """Minimise over each w_j in `order`, together with the offset, and keep b up to date.

    Feature j is data[starts[j]:starts[j + 1]], in those `rows`, or in every row if none are listed.
    `changes` gets how far stationarity was from holding in each.
    """
    is_dense = len(rows) == 0
    shift = 0.0  # the offset's moves add this multiple of W to b, which is put off so as to stay sparse
    for j in order:
        weighted_sum, mean, curvature, D, q = constants[j]
        z = data[starts[j] : starts[j + 1]]
        at = rows[starts[j] : starts[j + 1]]
        v = 0.0
        if is_dense:
            for i in range(len(z)):
                v += z[i] * b[i]
        else:
            for i in range(len(z)):
                v += z[i] * b[at[i]]
        pull = v + shift * weighted_sum - q + curvature * w[j]
        step = (pull - min(max(pull, -kink), kink)) / (curvature + D) - w[j]
        changes[j] = abs(step) * (curvature + D)
        if step == 0:
            continue
        w[j] += step
        shift += step * mean
        if is_dense:
            for i in range(len(z)):
                b[i] -= step * W[i] * z[i]
        else:
            for i in range(len(z)):
                b[at[i]] -= step * W[at[i]] * z[i]
    for i in range(len(b)):
        b[i] += shift * W[i]


@compiled("reassoc", "contract")
def moments(data: Array, starts: Indices, rows: Indices, W: Array, first: Array, second: Array) -> None:
    """sum W_i z_i and sum W_i z_i^2 for each feature."""
    for j in range(len(first)):
        z = data[starts[j] : starts[j + 1]]
        at = rows[starts[j] : starts[j + 1]]
        plain = 0.0
        squared = 0.0
        if len(rows) == 0:
            for i in range(len(z)):
                plain += W[i] * z[i]
                squared += W[i] * z[i] * z[i]
        else:
            for i in range(len(z)):
                plain += W[at[i]] * z[i]
                squared += W[at[i]] * z[i] * z[i]
        first[j] = plain
        second[j] = squared


@compiled("contract")
def covariance_sweep(H: Array, D: Array, descent: Array, w: Array, kink: float) -> float:
    """The same sweep where the Hessian is H + diag(D). Returns the largest violation that it met."""
    worst = 0.0
    for j in range(len(w)):
        curvature = H[j, j] + D[j]
        if not curvature > 0:
            continue
        pull = descent[j] + curvature * w[j]
        step = (pull - min(max(pull, -kink), kink)) / curvature - w[j]
        if step == 0:
            continue
        worst = max(worst, abs(step) * curvature)
        w[j] += step
        descent[j] -= step * D[j]
        for k in range(len(w)):
            descent[k] -= step * H[j, k]
    return worst
