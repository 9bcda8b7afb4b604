"""The sizes at which one route overtakes another.

None changes an answer or a verdict. `python benchmarks/panel.py --sweep 200` shows what a change does.
"""

# How a kernel is held
# This many explicit features always cost little, and so do this many times the root of the number of rows.
FEW_FEATURES = 500
FEATURES_PER_ROOT_OF_ROWS = 8
# Up to this many rows the whole matrix is computed, once. An SVM on more reads too small a part of it.
STORED_ROWS = 3000
# The same, for a kernel whose values are about as quick to compute as to read.
STORED_CHEAP_ROWS = 700
# A solver that reads the whole matrix many times stores even such a kernel, up to this many rows.
REREAD_CHEAP_ROWS = 2000
# A problem that computes its own rows of such a kernel costs as much as this many entries of a shared one.
ENTRIES_PER_PROBLEM = 400_000

# The RBF kernel's compiled code
# It is not worth loading for fewer entries than this, and its tiles outgrow the cache on more columns.
LEAST_FUSED_ENTRIES = 500**2
MOST_FUSED_COLUMNS = 2048
# Non-zeros in a row: up to the first a value is as quick to compute as to read. Past the second, BLAS wins.
CHEAP_NONZEROS = 32
MOST_FUSED_NONZEROS = 128

# Showing that a matrix is PSD
# Up to this many rows, the eigenvalues of a singular matrix are worth their time for the tighter bound.
EIGENVALUE_ROWS = 300
# Up to this many, a matrix is first tried as strictly definite, which needs no allowance at all.
DEFINITE_ROWS = 1200

# Which solver
# Up to this many rows, a box dual is solved in one compiled call.
COMPILED_ROWS = 1500
# On few features, the proximal method overtakes SMO from about this many rows.
PROXIMAL_ROWS = 900
# From this many, it starts by coordinate descent and leaves out the rows that are far from a kink.
SCREENED_ROWS = 2500
# Above this many unknowns, conjugate gradients beat a factorisation.
MOST_FACTORED = 1500
# The same, for a loss whose Hessian changes, so that each step would need a factorisation of its own.
MOST_REFACTORED = 400
# Up to this many rows, the cvxpy forms are quick enough to fall back on.
FALLBACK_ROWS = 2000
# Up to this many rows, BLAS threads cost more than they save.
SERIAL_ROWS = 1000
