"""Leave-one-out: what the model predicts for each row when it is trained without that row."""

from dualforms.loo.result import LeaveOneOut
from dualforms.loo.run import leave_one_out

__all__ = ["LeaveOneOut", "leave_one_out"]
