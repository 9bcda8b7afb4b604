"""Penalties on the weights, each with its conjugate."""

from dualforms.penalties.base import Penalty
from dualforms.penalties.norms import L1, L2, ElasticNet

__all__ = ["L1", "L2", "ElasticNet", "Penalty"]
