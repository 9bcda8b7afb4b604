"""The textbook problems, each in its usual spellings. A spelling returns a problem and its names."""

import cvxpy as cp
import numpy as np

RNG = np.random.default_rng(1)
n, d, k = 14, 4, 3
X = RNG.normal(size=(n, d))
y = np.where(X[:, 0] + RNG.normal(size=n) > 0, 1.0, -1.0)
targets = X @ RNG.normal(size=d) + 0.3 * RNG.normal(size=n)
labels = np.arange(n) % k
Y = np.eye(k)[labels]
A = RNG.normal(size=(5, 8))
inside = RNG.uniform(0.5, 1.5, 8)
b = A @ inside
c = A.T @ RNG.normal(size=5) + RNG.uniform(0.1, 1, 8)
G = RNG.normal(size=(9, 4))
h = RNG.uniform(1, 2, 9)
g = -G.T @ RNG.uniform(0.1, 1, 9)
P = X.T @ X
FLAT = X[:2].T @ X[:2]
S = np.cov(X.T)
W = np.abs(S) * (1 - np.eye(d))
noise = RNG.uniform(0.1, 0.6, 8)
C, lam, eps, nu = 1.5, 0.7, 0.15, 0.4
CASES = {}


def case(name, unknowns, *spellings):
    """`unknowns` is how many the book's dual has. The function is called with each spelling."""

    def register(build):
        for spelling in spellings or ["plain"]:
            CASES[name, spelling] = (lambda spelling=spelling: build(spelling), unknowns)

    return register


def minimise(objective, constraints=(), **names):
    return cp.Problem(cp.Minimize(objective), list(constraints)), names


def half_square(w, spelling):
    return {
        "norm squared": lambda: 0.5 * cp.norm(w, "fro" if w.ndim == 2 else 2) ** 2,
        "sum of squares": lambda: cp.sum(cp.square(w)) / 2,
        "quad_form": lambda: cp.quad_form(w, np.eye(w.size)) / 2,
        "powers": lambda: sum(w[j] ** 2 for j in range(w.size)) / 2,
    }.get(spelling, lambda: 0.5 * cp.sum_squares(w))()


@case("standard LP", 5, "plain", "attribute", "loop", "by entries", "columns")
def _(spelling):
    x = cp.Variable((8, 1) if spelling == "columns" else 8, name="x", nonneg=spelling == "attribute")
    objective = sum(c[j] * x[j] for j in range(8)) if spelling == "by entries" else c @ x
    constraints = {
        "attribute": lambda: [A @ x == b],
        "loop": lambda: [A[i] @ x == b[i] for i in range(5)] + [x[j] >= 0 for j in range(8)],
        "by entries": lambda: [sum(A[i, j] * x[j] for j in range(8)) == b[i] for i in range(5)] + [x >= 0],
        "columns": lambda: [A @ x == b[:, None], x >= 0],
    }.get(spelling, lambda: [A @ x == b, x >= 0])()
    return minimise(objective, constraints, A=A, b=b, c=c)


@case("inequality LP", 9, "plain", "negated", "loop")
def _(spelling):
    x = cp.Variable(4, name="x")
    rows = {"plain": [G @ x <= h], "negated": [-G @ x >= -h], "loop": [G[i] @ x <= h[i] for i in range(9)]}
    return minimise(g @ x, rows[spelling], A=G, b=h, c=g)


@case("canonical LP", 9, "plain", "slacks")
def _(spelling):
    x = cp.Variable(4, name="x")
    s = cp.Variable(9, name="s")
    rows = [G @ x <= h] if spelling == "plain" else [G @ x + s == h, s >= 0]
    return cp.Problem(cp.Maximize(-g @ x), [*rows, x >= 0]), {"A": G, "b": h, "c": -g}


@case("QP", 9, "plain", "half inside", "product")
def _(spelling):
    x = cp.Variable(4, name="x")
    forms = {
        "plain": cp.quad_form(x, P) / 2,
        "half inside": cp.quad_form(x, P / 2),
        "product": 0.5 * (x.T @ P @ x),
    }
    return minimise(forms[spelling] + g @ x, [G @ x <= h], P=P, q=g, A=G, b=h)


@case("singular QP", 13)
def _(spelling):
    x = cp.Variable(4, name="x")
    return minimise(cp.quad_form(x, cp.psd_wrap(FLAT)) / 2 + g @ x, [G @ x <= h], P=FLAT, q=g, A=G, b=h)


@case("least norm", 5, "plain", "norm squared", "sum of squares", "quad_form", "powers")
def _(spelling):
    x = cp.Variable(8, name="x")
    return minimise(2 * half_square(x, spelling), [A @ x == b], A=A, b=b)


@case("ridge", n, "plain", "norm squared", "residuals", "reversed", "loop")
def _(spelling):
    w = cp.Variable(d, name="w")
    r = cp.Variable(n, name="r")
    loss = {
        "residuals": cp.sum_squares(r),
        "reversed": cp.sum_squares(X @ w - targets),
        "loop": sum((targets[i] - X[i] @ w) ** 2 for i in range(n)),
    }.get(spelling, cp.sum_squares(targets - X @ w))
    penalty = cp.norm(w) ** 2 if spelling == "norm squared" else cp.sum_squares(w)
    constraints = [targets - X @ w == r] if spelling == "residuals" else []
    return minimise(loss / 2 + lam / 2 * penalty, constraints, X=X, y=targets, lam=lam)


@case("lasso", n, "plain", "norm squared", "sum of sizes", "parameter")
def _(spelling):
    w = cp.Variable(d, name="w")
    weight = cp.Parameter(nonneg=True, value=lam) if spelling == "parameter" else lam
    penalty = cp.sum(cp.abs(w)) if spelling == "sum of sizes" else cp.norm(w, 1)
    return minimise(half_square(X @ w - targets, spelling) + weight * penalty, X=X, y=targets, lam=weight)


@case("basis pursuit", 5, "plain", "epigraph", "as an LP", "split")
def _(spelling):
    x = cp.Variable(8, name="x")
    t = cp.Variable(8, name="t")
    objective, constraints = {
        "plain": (cp.norm1(x), [A @ x == b]),
        "epigraph": (cp.sum(t), [A @ x == b, cp.abs(x) <= t]),
        "as an LP": (cp.sum(t), [A @ x == b, x <= t, -t <= x]),
        "split": (cp.sum(x + t), [A @ (x - t) == b, x >= 0, t >= 0]),
    }[spelling]
    return minimise(objective, constraints, A=A, b=b)


def margins(w, w0, spelling):
    if spelling == "diag":
        return np.diag(y) @ (X @ w + w0)
    if spelling == "row sums":
        return cp.multiply(y, cp.sum(cp.multiply(X, w[None, :]), axis=1) + w0)
    if spelling == "signed rows":
        return (y[:, None] * X) @ w + y * w0
    return cp.multiply(y[:, None] if spelling == "columns" else y, X @ w + w0)


@case(
    "SVM",
    n,
    "plain",
    "norm squared",
    "attribute",
    "loop",
    "columns",
    "diag",
    "signed rows",
    "norm of slacks",
    "list of slacks",
    "row sums",
)
def _(spelling):
    column = (1,) if spelling == "columns" else ()
    w = cp.Variable((d, *column), name="w")
    w0 = cp.Variable(name="b")
    xi = cp.Variable((n, *column), name="xi", nonneg=spelling == "attribute")
    if spelling == "list of slacks":
        xi = [cp.Variable() for _ in range(n)]
    if spelling in ("loop", "list of slacks"):
        rows = [c for i in range(n) for c in (y[i] * (X[i] @ w + w0) >= 1 - xi[i], xi[i] >= 0)]
        margin = rows[::2]
    else:
        margin = margins(w, w0, spelling) >= 1 - xi
        rows = [margin] if spelling == "attribute" else [margin, xi >= 0]
    slack = cp.norm1(xi) if spelling == "norm of slacks" else cp.sum(xi)
    return minimise(half_square(w, spelling) + C * slack, rows, X=X, y=y, C=C, margin=margin)


@case("hinge SVM", n, "plain", "maximum", "neg", "loop", "stack")
def _(spelling):
    w = cp.Variable(d, name="w")
    w0 = cp.Variable(name="b")
    m = margins(w, w0, spelling)
    loss = {
        "plain": cp.sum(cp.pos(1 - m)),
        "maximum": cp.sum(cp.maximum(0, 1 - m)),
        "neg": cp.sum(cp.neg(m - 1)),
        "loop": sum(cp.pos(1 - y[i] * (w @ X[i] + w0)) for i in range(n)),
        "stack": cp.sum(cp.max(cp.vstack([np.zeros(n), 1 - m]), axis=0)),
    }[spelling]
    return minimise(half_square(w, spelling) + C * loss, X=X, y=y, C=C)


@case("squared-slack SVM", n, "plain", "with signs", "hinge", "sum_squares of hinge")
def _(spelling):
    w = cp.Variable(d, name="w")
    w0 = cp.Variable(name="b")
    xi = cp.Variable(n, name="xi")
    m = margins(w, w0, spelling)
    loss, constraints = {
        "plain": (cp.sum_squares(xi), [m >= 1 - xi]),
        "with signs": (cp.sum_squares(xi), [m >= 1 - xi, xi >= 0]),
        "hinge": (cp.sum(cp.square(cp.pos(1 - m))), []),
        "sum_squares of hinge": (cp.sum_squares(cp.pos(1 - m)), []),
    }[spelling]
    return minimise(half_square(w, spelling) + C / 2 * loss, constraints, X=X, y=y, C=C)


@case("SVR", 2 * n, "plain", "loop")
def _(spelling):
    w = cp.Variable(d, name="w")
    w0 = cp.Variable(name="b")
    above = cp.Variable(n, name="xi", nonneg=True)
    below = cp.Variable(n, name="xi_star", nonneg=True)
    rows = []
    for i in range(n) if spelling == "loop" else [slice(None)]:
        f = X[i] @ w + w0
        rows += [targets[i] - f <= eps + above[i], f - targets[i] <= eps + below[i]]
    return minimise(half_square(w, spelling) + C * cp.sum(above + below), rows, X=X, y=targets, C=C, eps=eps)


@case("SVR by its loss", n)
def _(spelling):
    w = cp.Variable(d, name="w")
    loss = cp.sum(cp.pos(cp.abs(targets - X @ w - cp.Variable(name="b")) - eps))
    return minimise(half_square(w, spelling) + C * loss, X=X, y=targets, C=C, eps=eps)


@case("nu-SVM", n, "plain", "mean")
def _(spelling):
    w = cp.Variable(d, name="w")
    xi = cp.Variable(n, name="xi")
    rho = cp.Variable(name="rho")
    slack = cp.mean(xi) if spelling == "mean" else cp.sum(xi) / n
    rows = [margins(w, cp.Variable(name="b"), spelling) >= rho - xi, xi >= 0, rho >= 0]
    return minimise(half_square(w, spelling) - 2 * nu * rho + slack, rows, X=X, y=y, nu=2 * nu)


@case("ball", n, "plain", "loop", "norm squared", "max", "by columns", "multiplied out")
def _(spelling):
    centre = cp.Variable(d, name="c")
    R2 = cp.Variable(name="t")
    distances = cp.sum(cp.square(X - centre[None, :]), axis=1)
    if spelling == "max":
        return minimise(cp.max(distances), X=X)
    rows = {
        "plain": [distances <= R2],
        "loop": [cp.sum_squares(centre - X[i]) <= R2 for i in range(n)],
        "norm squared": [cp.norm(X[i] - centre) ** 2 <= R2 for i in range(n)],
        "by columns": [cp.sum_squares(X.T - centre[:, None], axis=0) <= R2],
        "multiplied out": [(X**2).sum(axis=1) - 2 * X @ centre + cp.sum_squares(centre) <= R2],
    }[spelling]
    return minimise(R2, rows, X=X)


@case("ball by its radius", n, "plain", "loop", "cones", "max", "maximum")
def _(spelling):
    centre = cp.Variable(d, name="c")
    R = cp.Variable(name="R", nonneg=spelling == "loop")
    if spelling == "max":
        return minimise(cp.max(cp.hstack([cp.norm(X[i] - centre) for i in range(n)])), X=X)
    if spelling == "maximum":
        return minimise(cp.maximum(*(cp.norm(X[i] - centre) for i in range(n))), X=X)
    rows = {
        "plain": [cp.norm(X - centre[None, :], axis=1) <= R],
        "loop": [cp.norm(centre - X[i]) <= R for i in range(n)],
        "cones": [cp.SOC(R, X[i] - centre) for i in range(n)],
    }[spelling]
    return minimise(R, rows, X=X)


@case("ball by its squared radius", n)
def _(spelling):
    centre = cp.Variable(d, name="c")
    R = cp.Variable(name="R")
    return minimise(R**2, [cp.norm(X[i] - centre) <= R for i in range(n)], X=X)


@case("SVDD", n)
def _(spelling):
    centre = cp.Variable(d, name="c")
    R2 = cp.Variable(name="t")
    xi = cp.Variable(n, name="xi", nonneg=True)
    rows = [cp.sum_squares(X[i] - centre) <= R2 + xi[i] for i in range(n)]
    return minimise(R2 + nu * cp.sum(xi), rows, X=X, C=nu)


@case("Crammer-Singer", n * k, "plain", "indexed", "max", "loop", "two loops")
def _(spelling):
    weights = cp.Variable((d, k), name="W")
    xi = cp.Variable(n, name="xi")
    scores = X @ weights
    own = scores[np.arange(n), labels] if spelling == "indexed" else cp.sum(cp.multiply(Y, scores), axis=1)
    penalty = half_square(weights, spelling)
    if spelling == "max":
        return minimise(penalty + C * cp.sum(cp.max(scores + 1 - Y, axis=1) - own), X=X, Y=Y, C=C)
    rows = {
        "loop": lambda: [X[i] @ weights - X[i] @ weights[:, labels[i]] + 1 - Y[i] <= xi[i] for i in range(n)],
        "two loops": lambda: [
            X[i] @ weights[:, labels[i]] - X[i] @ weights[:, j] + Y[i, j] >= 1 - xi[i]
            for i in range(n)
            for j in range(k)
        ],
    }.get(spelling, lambda: [own[:, None] - scores + Y >= 1 - xi[:, None]])()
    return minimise(penalty + C * cp.sum(xi), rows, X=X, Y=Y, C=C)


@case("logistic regression", n, "plain", "loop", "log_sum_exp", "loop of pairs")
def _(spelling):
    w = cp.Variable(d, name="w")
    w0 = cp.Variable(name="b")
    m = margins(w, w0, spelling)
    loss = {
        "plain": cp.sum(cp.logistic(-m)),
        "loop": sum(cp.logistic(-y[i] * (X[i] @ w + w0)) for i in range(n)),
        "loop of pairs": sum(cp.log_sum_exp(cp.hstack([0, -m[i]])) for i in range(n)),
        "log_sum_exp": cp.sum(cp.log_sum_exp(cp.vstack([np.zeros(n), -m]), axis=0)),
    }[spelling]
    return minimise(loss + lam * half_square(w, spelling), X=X, y=y, lam=lam)


@case("logistic likelihood", n)
def _(spelling):
    w = cp.Variable(d, name="w")
    likelihood = cp.sum(cp.multiply((y + 1) / 2, X @ w) - cp.logistic(X @ w))
    return cp.Problem(cp.Maximize(likelihood - lam * cp.sum_squares(w))), {
        "X": X,
        "y": (y + 1) / 2,
        "lam": lam,
    }


@case("softmax regression", n * k, "plain", "indexed", "trace", "loop")
def _(spelling):
    weights = cp.Variable((d, k), name="W")
    scores = X @ weights
    normaliser = cp.sum(cp.log_sum_exp(scores, axis=1))
    loss = {
        "plain": normaliser - cp.sum(cp.multiply(Y, scores)),
        "indexed": normaliser - cp.sum(scores[np.arange(n), labels]),
        "trace": normaliser - cp.trace(Y.T @ scores),
        "loop": sum(cp.log_sum_exp(X[i] @ weights) - X[i] @ weights[:, labels[i]] for i in range(n)),
    }[spelling]
    return minimise(loss + lam * half_square(weights, spelling), X=X, Y=Y, lam=lam)


@case("maximum entropy", 6, "plain", "attribute", "loop")
def _(spelling):
    x = cp.Variable(8, name="x", nonneg=spelling == "attribute")
    entropy = sum(cp.entr(x[j]) for j in range(8)) if spelling == "loop" else cp.sum(cp.entr(x))
    limits = b / inside.sum()
    return cp.Problem(cp.Maximize(entropy), [A @ x <= limits, cp.sum(x) == 1]), {"A": A, "b": limits}


@case("water-filling", 9, "plain", "loop")
def _(spelling):
    x = cp.Variable(8, name="x")
    rate = sum(cp.log(noise[j] + x[j]) for j in range(8)) if spelling == "loop" else cp.sum(cp.log(noise + x))
    return minimise(-rate, [x >= 0, cp.sum(x) == 1], a=noise)


@case("SOCP", 2 + 5 + 4, "plain", "cones")
def _(spelling):
    x = cp.Variable(4, name="x")
    data = {"A": [G[:5], G[5:]], "b": [h[:5] / 9, h[5:] / 9], "c": [X[0] / 9, X[1] / 9], "d": h[:2], "f": g}
    sides = [(data["A"][i] @ x + data["b"][i], data["c"][i] @ x + h[i]) for i in range(2)]
    return minimise(
        g @ x, [cp.SOC(t, z) if spelling == "cones" else cp.norm(z) <= t for z, t in sides], **data
    )


@case("max-cut", d, "plain", "symmetric", "loop", "any matrix")
def _(spelling):
    Z = cp.Variable((d, d), name="X", PSD=spelling in ("plain", "loop"), symmetric=spelling == "symmetric")
    rows = [Z[i, i] == 1 for i in range(d)] if spelling == "loop" else [cp.diag(Z) == 1]
    cone = [] if spelling in ("plain", "loop") else [Z >> 0]
    objective = cp.sum(cp.multiply(W, Z)) if spelling == "loop" else cp.trace(W @ Z)
    return minimise(objective, rows + cone, W=W)


@case("graphical lasso", d * d, "plain", "PSD", "vec")
def _(spelling):
    T = cp.Variable((d, d), name="Theta", PSD=spelling == "PSD", symmetric=spelling != "PSD")
    size = cp.norm(cp.vec(T, order="F"), 1) if spelling == "vec" else cp.sum(cp.abs(T))
    return minimise(-cp.log_det(T) + cp.trace(S @ T) + eps * size, S=S, rho=eps)
