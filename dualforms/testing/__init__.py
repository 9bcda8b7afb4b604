"""Checks for the test suite of a solver."""

from dualforms.testing.assertions import assert_optimal
from dualforms.testing.checking import Outcome, SolverReport, check_solver

__all__ = ["Outcome", "SolverReport", "assert_optimal", "check_solver"]
