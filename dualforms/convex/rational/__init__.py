"""LPs and QPs with no tolerance: bounds on the optimum, and the optimum in fractions.

`reading` gives a `program` in fractions, `pivoting` proposes points and multipliers, and the program checks
them. Importing this loads python-flint.
"""

from dualforms.convex.rational.optimum import ExactOptimum
from dualforms.convex.rational.proving import exact_optimum, prove

__all__ = ["ExactOptimum", "exact_optimum", "prove"]
