"""Why an answer failed."""

from dualforms.verifying.diagnosis.causes import OPEN_CAUSES, diagnose

__all__ = ["OPEN_CAUSES", "diagnose"]
