"""A small algebra of array expressions. Numbers, cvxpy, LaTeX and text are all made from its terms."""
