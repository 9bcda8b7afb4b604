"""Losses l(y, f), each with its conjugate."""

from dualforms.losses.base import Loss
from dualforms.losses.classification import Exponential, Hinge, Logistic, SquaredHinge
from dualforms.losses.contract import LossCheck, check
from dualforms.losses.custom import from_cvxpy
from dualforms.losses.poisson import Poisson
from dualforms.losses.regression import (
    EpsilonInsensitive,
    Huber,
    Quantile,
    Squared,
    SquaredEpsilonInsensitive,
)

__all__ = [
    "EpsilonInsensitive",
    "Exponential",
    "Hinge",
    "Huber",
    "Logistic",
    "Loss",
    "LossCheck",
    "Poisson",
    "Quantile",
    "Squared",
    "SquaredEpsilonInsensitive",
    "SquaredHinge",
    "check",
    "from_cvxpy",
]
