"""`compare`: every form and solver on one problem, side by side."""

from dualforms.comparing.result import Comparison
from dualforms.comparing.run import Run
from dualforms.comparing.running import compare

__all__ = ["Comparison", "Run", "compare"]
