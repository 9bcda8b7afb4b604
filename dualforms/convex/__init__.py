"""Any cvxpy problem: its dual, its derivation and its KKT conditions. Nothing here knows of kernels."""
