"""Our own LaTeX, read back: to write it as plain text or MathML, to measure it, and to make it fit."""
