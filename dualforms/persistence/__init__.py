"""Fitted models in one versioned .npz file, with no pickle. docs/saved-models.md states the format."""

from dualforms.persistence.figures import StoredCertificate
from dualforms.persistence.files import load, save
from dualforms.persistence.model import Model

__all__ = ["Model", "StoredCertificate", "load", "save"]
