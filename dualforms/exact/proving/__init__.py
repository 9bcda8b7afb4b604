"""Bounds on the optimum by ball arithmetic, for any kernel and any built-in loss.

Every kernel and loss is written out afresh here, from its parameters alone.
"""

from dualforms.exact.proving.bracket import Claim, proved

__all__ = ["Claim", "proved"]
