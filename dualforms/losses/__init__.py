"""Losses l(y, f), each with its conjugate."""

from dualforms.losses.base import Loss
from dualforms.losses.classification import Exponential, Hinge, Logistic, SquaredHinge
from dualforms.losses.poisson import Poisson
from dualforms.losses.regression import EpsilonInsensitive, Huber, Quantile, Squared

__all__ = [
    "EpsilonInsensitive",
    "Exponential",
    "Hinge",
    "Huber",
    "Logistic",
    "Loss",
    "Poisson",
    "Quantile",
    "Squared",
    "SquaredHinge",
]
