"""Answers that were worked by hand: whether a rounded one is right, and what to tell its author."""

from dualforms.verifying.marking.explaining import explained
from dualforms.verifying.marking.rounded import marked

__all__ = ["explained", "marked"]
