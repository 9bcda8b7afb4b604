"""From a cvxpy problem to terms, in the user's own names. The problem is only read."""
