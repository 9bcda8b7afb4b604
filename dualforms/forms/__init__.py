"""Each problem as a cvxpy primal and dual. Importing the modules that state them loads cvxpy."""

from dualforms.forms.edited import EditedForm
from dualforms.forms.edited_solution import EditedSolution
from dualforms.forms.form import Form, dual, primal

__all__ = ["EditedForm", "EditedSolution", "Form", "dual", "primal"]
