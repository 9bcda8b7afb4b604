"""Why an answer failed."""

from dualforms.verifying.diagnosis.causes import OPEN_CAUSES, diagnosed

__all__ = ["OPEN_CAUSES", "diagnosed"]
