"""Terms as mathematics, in LaTeX or in plain text."""
