"""Kernels, and the rules that build new ones. `k(A, B)` and `k(A)` return the matrix."""

from dualforms.kernels.base import Kernel
from dualforms.kernels.check import KernelCheck, check
from dualforms.kernels.combinators import Coordinatewise, Multiple, Normalized, Product, Scaled, Sum
from dualforms.kernels.dot import Linear, Polynomial, Sigmoid
from dualforms.kernels.rbf import RBF
from dualforms.kernels.series import Exponential, Power, Shifted
from dualforms.kernels.subsequence import Subsequence
from dualforms.kernels.supplied import Function, Precomputed

__all__ = [
    "RBF",
    "Coordinatewise",
    "Exponential",
    "Function",
    "Kernel",
    "KernelCheck",
    "Linear",
    "Multiple",
    "Normalized",
    "Polynomial",
    "Power",
    "Precomputed",
    "Product",
    "Scaled",
    "Shifted",
    "Sigmoid",
    "Subsequence",
    "Sum",
    "check",
]
