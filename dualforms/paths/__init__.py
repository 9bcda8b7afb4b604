"""Solutions as the regularisation varies: on a grid, or exactly for the SVM."""

from dualforms.paths.grid import Path, path
from dualforms.paths.piecewise import Event, ExactPath, exact_path

__all__ = ["Event", "ExactPath", "Path", "exact_path", "path"]
