"""A cvxpy problem in numbers, restated in the step from a point. Nothing here judges.

`model` holds it as rows in `cones`, with the `atoms` that the dual's reader finds. `solving` runs Clarabel.
"""
