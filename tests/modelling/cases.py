"""Losses and data that the modelling tests share."""

import numpy as np

from dualforms import losses

BUILT_IN = [
    losses.Hinge(),
    losses.SquaredHinge(),
    losses.Logistic(),
    losses.Exponential(),
    losses.Squared(),
    losses.EpsilonInsensitive(0.3),
    losses.SquaredEpsilonInsensitive(0.3),
    losses.Huber(0.5),
    losses.Quantile(0.3),
    losses.Poisson(),
]


def data(loss, n=30, d=3, seed=0):
    """X, targets that suit the loss, and weights of which some are zero."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + 0.5
    y = X[:, 0] - X[:, -1] / 2 + rng.normal(size=n) / 2
    if loss.classifier:
        y = np.where(y > np.median(y), 1.0, -1.0)
    elif isinstance(loss, losses.Poisson):
        y = rng.poisson(np.exp(y / 2)).astype(float)
    return X, y, rng.uniform(0.5, 2, n) * (np.arange(n) % 10 != 9)


def automatic(loss):
    """The same loss, known only by its cvxpy expression."""
    return losses.from_cvxpy(loss.expression, classifier=loss.classifier)


def written(form):
    """The form's own optimum, by cvxpy alone, in the primal's units."""
    form.cvxpy.solve(solver="CLARABEL")
    return form.scale * form.cvxpy.solution.opt_val
