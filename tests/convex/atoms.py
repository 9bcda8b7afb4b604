"""A use of every atom that cvxpy exports, on the variables of `Space`."""

import cvxpy as cp
import numpy as np
from scipy import sparse

RNG = np.random.default_rng(3)
A = RNG.normal(size=(4, 3))
B = RNG.normal(size=(3, 3))
POSITIVE = RNG.uniform(0.5, 2, size=(3, 3))
DEFINITE = B @ B.T + np.eye(3)
SINGULAR = np.outer(B[0], B[0]) + np.outer(B[1], B[1])
b = RNG.normal(size=4)
c = np.array([1.0, 2.0, 0.5])


class Space:
    """A vector x, a matrix M, a symmetric S and a three-way T, each near a point inside every domain."""

    def __init__(self):
        self.x = cp.Variable(3, name="x")
        self.M = cp.Variable((3, 3), name="M")
        self.S = cp.Variable((3, 3), name="S", symmetric=True)
        self.T = cp.Variable((2, 3, 2), name="T")
        self.centres = {"x": c, "M": POSITIVE, "S": DEFINITE, "T": np.arange(1.0, 13).reshape(2, 3, 2) / 4}

    def problem(self, expression, constrained):
        """The expression as the objective, or else as a constraint that binds."""
        rng = np.random.default_rng(0)
        convex = expression if expression.is_convex() else -expression
        used = [v for v in (self.x, self.M, self.S, self.T) if v.id in {u.id for u in convex.variables()}]
        distance = sum(cp.sum_squares(v - self.centres[v.name()]) for v in used)
        if not constrained:
            weights = rng.uniform(0.5, 1.5, convex.shape)
            return cp.Problem(cp.Minimize(cp.sum(cp.multiply(weights, convex)) + 2 * distance))
        for v in used:
            v.value = self.centres[v.name()]
        level = np.reshape(convex.value, convex.shape) + 0.05
        pull = sum(cp.sum(cp.multiply(rng.normal(size=v.shape), v)) for v in used)
        for v in used:
            v.value = None
        return cp.Problem(cp.Maximize(pull - distance / 2), [convex <= level])


def support(s):
    y = cp.Variable(3)
    return cp.suppfunc(y, [cp.norm(y) <= 1, y >= -0.2])(s.x)


def perspective(s):
    t = cp.Variable(nonneg=True)
    return cp.perspective(cp.sum_squares(s.x) + 1, t)


# The name that cvxpy exports, then any words that tell uses apart.
NONLINEAR = {
    "abs": lambda s: cp.abs(A @ s.x - b),
    "abs of a symmetric matrix": lambda s: cp.abs(s.S - 1),
    "cummax": lambda s: cp.cummax(s.x),
    "cvar": lambda s: cp.sum_largest(A @ s.x, 1.2) / 1.2,
    "dotsort": lambda s: cp.dotsort(s.x, np.array([3.0, 1, -1])),
    "entr": lambda s: cp.entr(s.x),
    "exp": lambda s: cp.exp(A @ s.x / 3),
    "geo_mean": lambda s: cp.geo_mean(s.x),
    "geo_mean weighted": lambda s: cp.geo_mean(s.x, [1, 2, 4]),
    "geo_mean with a zero weight": lambda s: cp.geo_mean(s.x, [1, 0, 4]),
    "geo_mean exact": lambda s: cp.geo_mean(s.x, [1, 2, 4], approx=False),
    "geo_mean by rows": lambda s: cp.geo_mean(s.M, axis=1),
    "harmonic_mean": lambda s: cp.harmonic_mean(s.x),
    "huber": lambda s: cp.huber(A @ s.x - b, 0.7),
    "inv_pos": lambda s: cp.inv_pos(s.x),
    "inv_prod": lambda s: cp.inv_prod(s.x),
    "kl_div": lambda s: cp.kl_div(s.x, s.M[0]),
    "kl_div to a constant": lambda s: cp.kl_div(s.x, c[::-1]),
    "lambda_max": lambda s: cp.lambda_max(s.S),
    "lambda_min": lambda s: cp.lambda_min(s.S),
    "lambda_sum_largest": lambda s: cp.lambda_sum_largest(s.S, 2),
    "lambda_sum_smallest": lambda s: cp.lambda_sum_smallest(s.S, 2),
    "log": lambda s: cp.log(s.x),
    "log1p": lambda s: cp.log1p(s.x),
    "log_det": lambda s: cp.log_det(s.S),
    "log_normcdf": lambda s: cp.log_normcdf(s.x - 1),
    "log_sum_exp": lambda s: cp.log_sum_exp(A @ s.x),
    "log_sum_exp by columns": lambda s: cp.log_sum_exp(s.M, axis=0, keepdims=True),
    "log_sum_exp of a pair": lambda s: cp.log_sum_exp(cp.vstack([np.zeros(3), s.x]), axis=0),
    "loggamma": lambda s: cp.loggamma(s.x),
    "logistic": lambda s: cp.logistic(A @ s.x),
    "matrix_frac": lambda s: cp.matrix_frac(s.x, s.S),
    "matrix_frac of a constant": lambda s: cp.matrix_frac(s.x, DEFINITE),
    "max": lambda s: cp.max(s.M),
    "max by rows": lambda s: cp.max(s.M, axis=1),
    "max over two axes": lambda s: cp.max(s.T, axis=(0, 2)),
    "maximum": lambda s: cp.maximum(s.x, 1, s.M[0]),
    "maximum broadcast": lambda s: cp.maximum(s.M, s.x[0]),
    "min": lambda s: cp.min(s.M, axis=0),
    "minimum": lambda s: cp.minimum(s.x, 2 - s.x),
    "mixed_norm": lambda s: cp.mixed_norm(s.M, 2, 1),
    "neg": lambda s: cp.neg(A @ s.x),
    "norm": lambda s: cp.norm(A @ s.x - b),
    "norm fro": lambda s: cp.norm(s.M, "fro"),
    "norm 1 of a matrix": lambda s: cp.norm(s.M, 1),
    "norm by rows": lambda s: cp.norm(s.M - 1, 2, axis=1),
    "norm1": lambda s: cp.norm1(s.M - 1),
    "norm2": lambda s: cp.norm2(s.M, axis=0),
    "norm_inf": lambda s: cp.norm_inf(s.M - 1, axis=0),
    "normNuc": lambda s: cp.normNuc(A @ s.M),
    "pnorm 3": lambda s: cp.pnorm(A @ s.x, 3),
    "pnorm 1.7 exact": lambda s: cp.pnorm(A @ s.x, 1.7, approx=False),
    "pnorm half": lambda s: cp.pnorm(s.x, 0.5),
    "pnorm negative": lambda s: cp.pnorm(s.x, -2),
    "pos": lambda s: cp.pos(A @ s.x),
    "power 4": lambda s: cp.power(s.x - 1.2, 4),
    "power 3": lambda s: cp.power(s.x - 0.45, 3),
    "power 6": lambda s: cp.power(s.x - 0.45, 6),
    "power 6 exact": lambda s: cp.power(s.x - 1.2, 6, approx=False),
    "power 1.5": lambda s: cp.power(s.x, 1.5),
    "power 0.3": lambda s: cp.power(s.x, 0.3),
    "power 0.3 exact": lambda s: cp.power(s.x, 0.3, approx=False),
    "power -2": lambda s: cp.power(s.x, -2),
    "power of a constant": lambda s: cp.power(2, s.x),
    "ptp": lambda s: cp.ptp(s.x),
    "quad_form": lambda s: cp.quad_form(s.x - 1, DEFINITE),
    "quad_form singular": lambda s: cp.quad_form(s.x, cp.psd_wrap(SINGULAR)),
    "quad_form concave": lambda s: cp.quad_form(s.x, -DEFINITE),
    "quad_form diagonal": lambda s: cp.quad_form(s.x, sparse.diags_array(c)),
    "quad_over_lin": lambda s: cp.quad_over_lin(s.M, s.x[1]),
    "quad_over_lin by rows": lambda s: cp.quad_over_lin(s.M, s.x[1], axis=1),
    "quantum_cond_entr": lambda s: cp.quantum_cond_entr(
        cp.symmetric_wrap(s.S[:2, :2]), (1, 2), quad_approx=(2, 2)
    ),
    "quantum_rel_entr": lambda s: cp.quantum_rel_entr(cp.symmetric_wrap(s.S[:2, :2]), np.eye(2), (2, 2)),
    "rel_entr": lambda s: cp.rel_entr(s.x, s.M[0]),
    "rel_entr of a constant": lambda s: cp.rel_entr(c, s.x),
    "scalene": lambda s: cp.scalene(s.x - 1, 2, 3),
    "sigma_max": lambda s: cp.sigma_max(A @ s.M),
    "sqrt": lambda s: cp.sqrt(s.x),
    "square": lambda s: cp.square(A @ s.x - b),
    "std": lambda s: cp.std(s.x),
    "sum_largest": lambda s: cp.sum_largest(s.M, 4),
    "sum_largest by rows": lambda s: cp.sum_largest(s.M, 2, axis=1),
    "sum_smallest": lambda s: cp.sum_smallest(s.x, 2),
    "sum_squares": lambda s: cp.sum_squares(s.M @ B),
    "sum_squares of distances": lambda s: cp.sum_squares(A - s.x, axis=1),
    "tr_inv": lambda s: cp.tr_inv(s.S),
    "tv": lambda s: cp.tv(s.M),
    "var": lambda s: cp.var(s.x),
    "von_neumann_entr": lambda s: cp.von_neumann_entr(s.S),
    "xexp": lambda s: cp.xexp(cp.pos(s.x)),
}
# These have no value at a point, or variables of their own, so they are tried as objectives only.
IMPLICIT = {
    "suppfunc": support,
    "perspective": perspective,
    "indicator": lambda s: cp.transforms.indicator([s.x <= 0.7]) + cp.sum(s.x),
    "lambda_max of any matrix": lambda s: cp.lambda_max(s.M),
    "log_det of any matrix": lambda s: cp.log_det(s.M + 2 * np.eye(3)),
    "log with weight zero": lambda s: 0 * cp.log(s.x - 1),
    "log with some weights zero": lambda s: cp.multiply(np.array([0, 1.0, 0]), cp.log(s.x - 1)),
}
AFFINE = {
    "bmat": lambda s: cp.bmat([[s.M, s.S], [B, s.M.T]]),
    "broadcast_to": lambda s: cp.broadcast_to(s.x, (2, 4, 3)),
    "concatenate": lambda s: cp.concatenate([s.T, s.T[:, :1]], axis=1),
    "conj": lambda s: cp.conj(s.x),
    "conv": lambda s: cp.conv(b, s.x),
    "convolve": lambda s: cp.convolve(b, s.x),
    "cumsum": lambda s: cp.cumsum(s.M, axis=1),
    "cumsum of all": lambda s: cp.cumsum(s.M, axis=None),
    "deep_flatten": lambda s: cp.deep_flatten([s.x, s.M]),
    "diag": lambda s: cp.diag(s.x) + cp.diag(cp.diag(s.M)),
    "diag off centre": lambda s: cp.diag(cp.diag(s.M, -1), 1),
    "diff": lambda s: cp.diff(s.M, 2, axis=1),
    "einsum": lambda s: cp.einsum("ij,kjl->ikl", A, s.T),
    "hstack": lambda s: cp.hstack([s.x, 1, s.M[0, 1]]),
    "index repeated": lambda s: s.x[[0, 0, 2, 1]] + s.M[::-1, 1][0],
    "index one in each row": lambda s: s.M[np.arange(3), [2, 0, 0]],
    "kron": lambda s: cp.kron(A, s.M) + cp.kron(s.S, A),
    "matmul": lambda s: A @ s.M @ c + s.x @ A.T,
    "matmul batched": lambda s: A @ s.T,
    "matmul sparse": lambda s: sparse.csr_array(A) @ s.M @ sparse.csr_array(B),
    "mean": lambda s: cp.mean(s.M, axis=0),
    "moveaxis": lambda s: cp.moveaxis(s.T, [0], [2]),
    "multiply": lambda s: cp.multiply(c[:, None], s.M) / POSITIVE + s.x[None, :],
    "outer": lambda s: cp.outer(b, s.x),
    "partial_trace": lambda s: cp.partial_trace(cp.kron(B[:2, :2], s.M), (2, 3), 0),
    "partial_transpose": lambda s: cp.partial_transpose(cp.kron(B[:2, :2], s.M), (2, 3), 1),
    "permute_dims": lambda s: cp.permute_dims(s.T, [1, 0, 2]),
    "promote": lambda s: cp.promote(s.x[0], (2, 2)),
    "reshape": lambda s: cp.reshape(s.T, (4, 3), order="C") + cp.reshape(s.T, (4, 3), order="F"),
    "scalar_product": lambda s: cp.scalar_product(B, s.M),
    "squeeze": lambda s: cp.squeeze(s.T[:1]),
    "stack": lambda s: cp.stack([s.M, s.S], axis=1),
    "sum": lambda s: cp.sum(s.T, axis=1, keepdims=True),
    "swapaxes": lambda s: cp.swapaxes(s.T, 0, 1),
    "trace": lambda s: cp.trace(s.M) + cp.trace(B @ s.S),
    "transpose": lambda s: cp.transpose(s.T),
    "upper_tri": lambda s: cp.upper_tri(s.M),
    "vdot": lambda s: cp.vdot(c, s.x),
    "vec": lambda s: cp.vec(s.M, order="C"),
    "vec_to_upper_tri": lambda s: cp.vec_to_upper_tri(s.x),
    "vstack": lambda s: cp.vstack([s.x, s.M, c]),
}
if hasattr(cp, "block"):  # since cvxpy 1.10
    AFFINE["block"] = lambda s: cp.block([[s.M, s.S], [B, s.M.T]])
    NONLINEAR["huber with a scale"] = lambda s: cp.huber(A @ s.x - b, 0.7, t=s.M[0, 0])
