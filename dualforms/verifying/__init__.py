"""Judge an answer that was computed elsewhere, and say what is wrong with it."""

from dualforms.verifying.auditing import audit
from dualforms.verifying.proving import prove
from dualforms.verifying.verification import verify

__all__ = ["audit", "prove", "verify"]
