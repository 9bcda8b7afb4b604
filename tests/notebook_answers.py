"""Other answers to each exercise of the course, as code that runs after its solution.

RIGHT holds answers that must pass. WRONG holds near misses, each with words that its feedback must have.
"""

import re

# Where rounding or nudging an answer can make another right one, or none at all.
MANY_ANSWERS = {(6, 1), (10, 1)}


def default_solver(solution):
    """The solution on whichever solver cvxpy picks, which is often less accurate than Clarabel."""
    return re.sub(r'solver="CLARABEL"', "", solution)


RIGHT = {
    (1, 1): ["from fractions import Fraction as F\nmy_w, my_w0 = (F(1, 5), F(2, 5)), F(-8, 5)"],
    (1, 3): ["my_weights = [0.63, 0.37, 0.5, 0.5]"],
    (2, 1): [default_solver],
    (2, 2): ["my_slope = lambda C: np.where(C < 0.5, 2 * C, 1.0)"],
    (2, 3): ["my_C = 0.17", "my_C = np.array([1 / 6])"],
    (3, 1): ["my_alpha = [0.167, 0.0556, 0.222, 0]", "my_alpha = [Fraction(1, 6), 0.056, 2 / 9, 0]"],
    (3, 3): [default_solver],
    (4, 1): ["my_w0 = (y - X @ my_w)[on_edge][0]"],
    (4, 3): ["my_alpha = [0.33, 0.17, 0.17, 0.33]", "my_alpha = [0.49, 0.01, 0.48, 0.02]"],
    (5, 2): [
        "my_features = np.column_stack([x1**3, 1.73 * x1**2 * x2, 1.73 * x1 * x2**2, x2**3])",
        "my_features = np.einsum('ij,ik,il->ijkl', X, X, X).reshape(100, 8)",
        "my_features = -my_features[:, ::-1]",
    ],
    (6, 1): ["my_c = [-0.79, 0.62]", "my_c = [3, -1]"],
    (6, 2): [
        "my_features = my_features[:, ::-1]",
        "s, U = np.linalg.eigh(my_features @ my_features.T)\nmy_features = (U * s**0.5).round(2)",
    ],
    (8, 3): [default_solver],
    (10, 1): ["my_rows = sorted({*my_rows, *range(10)})", "my_rows = np.isin(range(120), my_rows)"],
    (10, 3): [default_solver],
    (13, 1): [default_solver],
    (13, 2): [
        "my_loss = lambda y, f: cp.maximum(0.9 * (y - f), 0.1 * (f - y))",
        "my_loss = lambda y, f: 0.5 * cp.abs(y - f) + 0.4 * (y - f)",
    ],
    (13, 3): ["my_fit = line.edit({'no offset': line.variables['w0'] == 0}).solve()"],
    (14, 3): [
        "my_dual = cp.Problem(cp.Maximize(-b @ u), [A.T @ u <= 1, A.T @ u >= -1])",
    ],
    (15, 1): ["my_g = lambda lam: 4 - (lam - 4) ** 2 / 4"],
}

LINE_AT = "other = dfm.solve(problem.replace(C={}))\nmy_w, my_w0 = other.w, other.w0"
WRAPPED = "right = my_tidy\ndef my_tidy(K, y, C, alpha, w0):\n    "

WRONG = {
    (1, 1): [
        ("my_w, my_w0 = [1, 2], -8", "wrong scale"),
        ("my_w0 = -1.5", "w is right"),
        ("my_w, my_w0 = [0, 0.5], -1.5", ""),
        ("my_w, my_w0 = [0.2, 0.3], -1.5", "y f < 1"),
    ],
    (1, 2): [
        ("my_w0 = solution.w0", "w is right"),
        ("my_w0 = solution.w0 + my_w @ [5, -2]", "w is right"),
        ("my_margin = solution.margin", "old margin"),
    ],
    (1, 3): [
        ("my_weights = [0.5, 0.5, 0.5, 0.5]", "different points"),
        ("my_weights = [3 / 8, 5 / 8, 0.5, 0.5]", "different points"),
        ("my_weights = [5, 3, 4, 4]", "sum to 1"),
        ("my_weights = [0.6, 0.4, 0.5, 0.5]", "rounded too far"),
    ],
    (2, 1): [
        (LINE_AT.format(0.15), "half"),
        (LINE_AT.format(0.3 / 60), "mean"),
        (LINE_AT.format(0.2), ""),
        (LINE_AT.format(0.45), ""),
    ],
    (2, 2): [
        ("my_slope = lambda C: 2 * C", "not for large"),
        ("my_slope = lambda C: min(C, 1)", "not for small"),
        ("my_slope = lambda C: 2 * C if C < 0.6 else 1", ""),
        ("my_hard_C = 1", "smaller C"),
        ("my_hard_C = 0.45", "still have slack"),
    ],
    (2, 3): [
        *((f"my_C = {C}", "") for C in (0.145, 0.15, 0.16, 0.165, 0.168, 0.18, 0.19, 0, -1)),
        ("my_C = 1 / 3", "half"),
        ("my_C = 10", "mean"),
        ("my_C = 0.2", "rounded too far"),
    ],
    (3, 1): [
        ("my_alpha = [1 / 5, 0, 1 / 5, 0]", "higher bound"),
        ("my_alpha = [1 / 6, 1 / 18, 1 / 3, 0]", "equality"),
        ("my_alpha = [-1 / 6, -1 / 18, 2 / 9, 0]", "below"),
        ("my_alpha = [0.1660, 0.0562, 0.2222, 0]", ""),
    ],
    (3, 2): [
        ("my_alpha = [1 / 3, 1 / 6, 1 / 3, 0]", "equality"),
        ("my_alpha = [1 / 3, 1 / 6, 1 / 2, 0]", "above"),
        ("my_alpha = [1 / 6, 1 / 6, 1 / 3, 0]", "higher bound"),
        ("my_value = 1 / 2", "hard margin's"),
    ],
    (3, 3): [
        ("my_alpha = [1 / 3, 1 / 6, 1 / 2, 0]", "has an offset"),
        ("my_alpha[0] = 2", "above"),
        ("my_alpha[0] = 0.97", ""),
    ],
    (4, 1): [
        ("my_w0 = np.mean((y - X @ my_w)[given > 0])", "bound support vectors"),
        ("my_w = X.T @ given", "labels"),
        ("my_w, my_w0 = solution.w, solution.w0", ""),
    ],
    (4, 2): [
        ("my_interval = (-1, -1 / 5)", "lesson's"),
        ("my_interval = (13 / 25, -1)", "least first"),
        ("my_interval = (-1, 0.76)", "lower end is right"),
        ("my_interval = (-1.08, 0.52)", "upper end is right"),
    ],
    (4, 3): [
        ("my_alpha = [1 / 4] * 4", "optimal w"),
        ("my_alpha = [1 / 2, 0, 1 / 2, 0]", "not all four"),
        ("my_alpha = [0.375, 0.125, 0.26, 0.26]", "equality"),
        ("my_alpha = [0.370, 0.130, 0.255, 0.245]", "optimal w"),
    ],
    (5, 1): [
        ("my_alpha = 1 / 9", "off its diagonal"),
        ("my_K = 4 * np.eye(4) + 4 * np.eye(4)[[1, 0, 3, 2]]", "constant"),
        ("my_K = my_K * np.outer([1, 1, -1, -1], [1, 1, -1, -1])", "labels"),
        ("my_function = lambda a, b: np.sign(a * b)", "not elsewhere"),
        ("my_function = lambda a, b: 2 * a * b", "margins"),
    ],
    (5, 2): [
        ("my_features = np.column_stack([my_features, np.ones(100)])", "one constant"),
        ("my_features = np.column_stack([my_features, np.full(100, 0.05)])", "one constant"),
        ("my_features = np.column_stack([x1**3, x1**2 * x2, x1 * x2**2, x2**3])", "wrong weights"),
        ("my_features = my_features * [1, 0.98, 0.98, 1]", "wrong weights"),
        ("my_features = my_features[:, :3]", "not the kernel's"),
        ("my_features = kernels.Polynomial(3).features(X)", "not the kernel's"),
    ],
    (5, 3): [
        ("my_f = my_f - fits[1].w0", "offset"),
        ("my_f = kernels.RBF(1)(X_test, X) @ fits[1].alpha + fits[1].w0", "labels"),
        ("my_f = np.sign(my_f)", "signs"),
    ],
    (6, 1): [
        ("my_c = [1, 1]", "one sign"),
        ("my_c = [0, 0]", "not negative"),
        ("my_c = [1, -2]", "not negative"),
        ("my_c = [4, -1]", "not negative"),
    ],
    (6, 2): [
        ("my_features = np.triu(np.ones((5, 5)))", "in a row"),
        ("my_features = np.eye(5)", "squared length"),
        ("my_features = my_features[:, 1:]", "squared length"),
        ("my_features = np.column_stack([my_features, np.ones(5)])", "one constant"),
        ("my_features = np.sqrt([[1], [2], [3], [4], [5]])", "not the kernel's"),
    ],
    (6, 3): [
        ("my_K = raw - np.linalg.eigvalsh(raw)[0] * np.eye(60)", "nearer"),
        ("my_K = raw.clip(0)", "negative eigenvalue"),
        ("my_K = (V * abs(values)) @ V.T", "nearer"),
        ("my_K = my_K + 0.1", "nearer"),
    ],
    (7, 1): [
        ("my_alpha = [-1 / 4, -1, 5 / 4]", "residuals"),
        ("my_alpha = [3 / 8, 0, 9 / 8]", "equality"),
        ("my_alpha = [-0.1, -0.5, 0.6]", "rounded too far"),
    ],
    (7, 2): [
        ("my_alpha = answer[:-1]", "with an offset"),
        ("my_alpha = np.linalg.solve(K + 0.31 * np.eye(40), y)", ""),
        ("my_far = y.mean()", "need an offset"),
    ],
    (7, 3): [
        ("my_residuals = lam * answer[:-1]", "every row"),
        ("G = np.linalg.inv(A[:40, :40])\nmy_residuals = G @ y / np.diag(G)", "no offset"),
        ("my_residuals = answer[:-1] / np.diag(np.linalg.inv(A[:40, :40]))", ""),
    ],
    (8, 1): [
        ("my_alpha = lam * my_alpha", "not yet the multipliers"),
        ("my_alpha = 1 / lam - my_alpha", "right label"),
        ("my_alpha = y * my_alpha", "below"),
    ],
    (8, 2): [
        (
            "p, q = q_off, p_off\nmy_shares = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))",
            "other order",
        ),
        ("my_shares = p_off * np.log(p_off / q_off)", "one side"),
        ("my_shares = my_shares / np.log(2)", ""),
    ],
    (8, 3): [
        ("my_alpha = solution.alpha", "logistic"),
        ("my_alpha = lam * my_alpha", "not yet alpha"),
        ("my_alpha = my_alpha.clip(0, 1 / lam)", "equality"),
    ],
    (9, 1): [("my_value = 1 / 4", "one occurrence"), ("my_value = 9 / 64", ""), ("my_value = 0.57", "")],
    (9, 2): [
        ("my_alpha = 8 / 5", "y f < 1"),
        ("my_alpha = 9 / 5", "normalised"),
        ("my_alpha = 3.25", "y f > 1"),
    ],
    (9, 3): [
        ("my_K = kernels.Subsequence(2, 0.5)(train)", "whole numbers"),
        ("my_K = np.array([[len(a & b) for b in counts] for a in counts])", "too small"),
        ("my_K = my_K + 1", ""),
    ],
    (10, 1): [
        ("my_rows = np.arange(40)", "another classifier"),
        ("my_rows = my_rows[1:]", "another classifier"),
        ("my_rows = np.arange(120)", "too many"),
        ("my_rows = np.flatnonzero(y > 0)[:30]", "one class"),
        ("my_rows = [*my_rows, my_rows[0]]", "twice"),
    ],
    (10, 2): [
        ("my_alpha = whole.alpha[k]", "another C"),
        ("my_alpha = share * whole.alpha[k - 1] + (1 - share) * whole.alpha[k]", "another C"),
        ("my_alpha = (whole.alpha[k - 1] + whole.alpha[k]) / 2", "another C"),
    ],
    (10, 3): [
        ("my_alpha = fits['l2'].alpha", ""),
        ("cp.Problem(cp.Maximize(cp.sum(a)), constraints[:3]).solve('CLARABEL')\nmy_alpha = a.value", "v_j"),
        (
            "del constraints[2]\ncp.Problem(cp.Maximize(cp.sum(a)), constraints).solve()\nmy_alpha = a.value",
            "equality",
        ),
    ],
    (11, 1): [
        ("my_w = wide.T @ targets", ""),
        ("my_w = wide.T @ np.linalg.solve(wide @ wide.T, targets)", "lam is missing"),
        ("my_w = dfm.solve(dfm.ridge(wide, targets, lam=1)).w", "with an offset"),
    ],
    (11, 2): [
        ("my_primal = v @ v / 2 + 0.1 * (my_primal - v @ v / 2)", "from which rough came"),
        ("my_dual = my_primal", "that high"),
        ("my_distance = np.sqrt(my_primal - my_dual)", "half"),
    ],
    (11, 3): [
        ("my_w0 = v0.value", "w0 is not"),
        ("my_w = 1.01 * my_w", ""),
        (
            "other = dfm.solve(dfm.svm(standardised, y, C=1e4))\n"
            "my_w = other.w / raw.std(axis=0)\nmy_w0 = other.w0 - my_w @ centre",
            "above the optimum",
        ),
    ],
    (12, 1): [("my_w0 = 5 / 3", "f > 0"), ("my_t = 1 / 9", "short"), ("my_t = 2 / 3", "past")],
    (12, 2): [
        ("my_tidy = tidy", "not the mean"),
        ("my_tidy = lambda K, y, C, alpha, w0: (alpha, w0)", "negligible"),
        (WRAPPED + "return right(K, y, C, alpha, w0)[0], w0", "not the mean"),
        (WRAPPED + "return right(K, y, C, alpha * (alpha >= 1e-5), w0)", "check_solver"),
    ],
    (12, 3): [
        ("my_alpha = smo(K, y, C)[0]", "has an offset"),
        ("my_alpha = coefficients", "not yet alpha"),
        ("my_alpha = dfm.solve(dfm.svm(X, y, kernel, C=1.95, offset=False)).alpha", ""),
    ],
    (13, 1): [
        ("my_alpha = ridge.alpha", "bound"),
        (
            "cp.Problem(cp.Maximize(objective), [b >= -2 * C, b <= C, cp.sum(b) == 0]).solve('CLARABEL')\n"
            "my_alpha = b.value",
            "below",
        ),
        (
            "cp.Problem(cp.Maximize(objective), [b >= -C, b <= 2 * C]).solve('CLARABEL')\nmy_alpha = b.value",
            "equality",
        ),
    ],
    (13, 2): [
        ("my_loss = lambda y, f: 0.1 * cp.pos(y - f) + 0.9 * cp.pos(f - y)", "too many"),
        ("my_loss = lambda y, f: 0.95 * cp.pos(y - f) + 0.05 * cp.pos(f - y)", "too few"),
        ("my_loss = lambda y, f: 9 * cp.pos(y - f) + cp.pos(f - y)", "add up to 1"),
        ("my_loss = lambda y, f: 0.9 * cp.pos(y - f - 0.1) + 0.1 * cp.pos(f - y)", "two straight pieces"),
    ],
    (13, 3): [
        ("my_fit = line.edit({'near': line.at([[0]]) == 0.05}).solve()", "does not pass"),
        ("my_fit = line.edit({'two': line.at([[0], [1]]) == [0, 1]}).solve()", "not the best"),
        ("my_fit = monotone", "another form"),
    ],
    (14, 1): [
        ("my_prices = [0, 1, 3]", "left over"),
        ("my_prices = [0, 4, 0]", "value the stock at less"),
        ("my_prices = [2.2, 0.6, 0]", "earns more"),
        ("my_gain = 22", "runs out first"),
        ("my_gain = 50", "new profit"),
    ],
    (14, 2): [
        ("my_t = np.linalg.norm(X.T @ y)", "smaller t"),
        ("my_t = np.abs(X.T @ y).max() / len(y)", "not zero"),
        ("my_t = (X.T @ y).max()", "not zero"),
    ],
    (14, 3): [
        ("my_dual = cp.Problem(cp.Maximize(b @ u), [A.T @ u <= 1])", "allows some u"),
        ("my_dual = cp.Problem(cp.Maximize(b @ u), [cp.norm2(A.T @ u) <= 1])", "rules out"),
        ("my_dual = cp.Problem(cp.Maximize(b @ u / 2), my_dual.constraints)", "objective"),
    ],
    (15, 1): [
        ("my_g = lambda lam: 2 * lam + lam**2 / 4", "no lower bound"),
        ("my_g = lambda lam: 2 * lam - lam**2 / 2", "not the minimum"),
        ("my_g = lambda lam: 4", "no price"),
        ("my_lam = 2", "infeasible"),
    ],
    (15, 2): [
        ("my_best = 14", "No load"),
        ("my_best = 5", "better load"),
        ("my_bound = 9", "that low"),
        ("my_bound = 13", "tighter"),
    ],
    (15, 3): [
        ("my_multiplier = lambda u: u**-0.5", "not stationary"),
        ("my_multiplier = lambda u: -0.5 * u**-0.5", "negative"),
        ("my_multiplier = lambda u: 1 / (2 * u)", "not stationary"),
    ],
    (16, 1): [
        ("my_w, my_w0 = 5 / 3, 0", "flatter"),
        ("my_w0 = 0", "outside"),
        ("my_alpha = [1 / 3, 0, 1 / 3]", "equality"),
        ("my_alpha = [-1 / 2, 1 / 2, 0]", "strictly inside"),
        ("my_alpha = [1 / 3, 0, -1 / 3]", "optimal w"),
    ],
    (16, 2): [("my_C = 1 / 100", "before f"), ("my_C = 1 / by_nu.rho", "averaged"), ("my_C = 1 / 30", "")],
    (16, 3): [
        ("my_centre = [3.25, 2]", "the mean"),
        ("my_centre = [5, 3]", "another centre"),
        ("my_alpha = [1 / 3, 1 / 3, 1 / 3, 0]", "not the centre"),
        ("my_alpha = [1 / 4] * 4", "strictly inside"),
        ("my_alpha = [3, 5, 4, 0]", "equality"),
    ],
}
