"""The solver for penalties that select features: l1 and the elastic net."""

from dualforms.solvers.selecting.working_set import accepts, run

__all__ = ["accepts", "run"]
