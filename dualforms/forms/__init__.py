"""Each problem as a cvxpy primal and dual. Importing the modules that state them loads cvxpy."""

from dualforms.forms.build import dual, primal
from dualforms.forms.form import Form

__all__ = ["Form", "dual", "primal"]
