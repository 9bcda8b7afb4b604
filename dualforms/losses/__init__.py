"""Losses l(y, f), each with its conjugate."""

from dualforms.losses.base import Loss
from dualforms.losses.classification import Hinge, Logistic, SquaredHinge
from dualforms.losses.regression import EpsilonInsensitive, Squared

__all__ = ["EpsilonInsensitive", "Hinge", "Logistic", "Loss", "Squared", "SquaredHinge"]
