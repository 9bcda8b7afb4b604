"""The format: a Model as a JSON header and plain arrays, and back."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.types import Array, Rows
from dualforms.data import Scaling, Schema
from dualforms.data.scaling import WideScaling
from dualforms.errors import InputError
from dualforms.kernels import Kernel, Precomputed
from dualforms.persistence import _kernels, figures
from dualforms.persistence._fields import NONE, array, check, damaged, field, scalars, texts
from dualforms.persistence.model import Model
from dualforms.post.machine import NOVELTY_CLASSES, Explicit, Machine

Header = dict[str, Any]
Arrays = dict[str, Array]
_FLAGS = ("logistic", "by_class", "break_ties")
_EXPLICIT = ("weights", "centre", "centred_intercept", "weights_columns")


def version(model: Model) -> int:
    """The oldest that holds the model, so that as many releases as possible read it."""
    unlabelled = model.schema is not None and not model.schema.target
    explicit = model._machine.explicit
    wide = isinstance(model.scaling, WideScaling) or (explicit is not None and explicit.columns is not None)
    if model._machine.novelty or unlabelled or wide or model.penalty not in ("l1", "l2"):
        return 2
    return _kernels.version(model._machine.kernel)


def encode(model: Model) -> tuple[Header, Arrays]:
    machine, classes, scaling = model._machine, model.classes, model.scaling
    as_json = classes is not None and classes.dtype == object
    header = {
        "version": version(model),
        "scheme": machine.scheme,
        "kernel": _kernels.encode(machine.kernel),
        "penalty": model.penalty,
        "n_inputs": machine.n_inputs,
        "classes": scalars(classes, "label") if as_json else None,
        "sequences": None if machine.n_inputs else [_sequence(x) for x in machine.vectors],
        **{name: bool(getattr(machine, name)) for name in _FLAGS},
        **({"novelty": {"ball": machine.ball, "boundary": machine.boundary}} if machine.novelty else {}),
        **({} if model._nu_scale is None else {"nu_scale": model._nu_scale}),
        "feature_names": None if model.feature_names is None else list(model.feature_names),
        "schema": None if model.schema is None else model.schema.to_dict(),
        "certificate": figures.encode(model.certificate),
    }
    numbers = {
        "support": machine.support,
        "dual_coef": machine.coef,
        "intercept": machine.intercept,
        "n_support": machine.n_support,
        "platt": machine.platt,
        **_encode_vectors(machine.vectors),
        **dict(zip(_EXPLICIT, machine.explicit or (), strict=False)),
        **_encode_scaling(scaling),
    }
    arrays = {
        name: np.asarray(x, f"<{x.dtype.kind}8", order="C") for name, x in numbers.items() if x is not None
    }
    if classes is not None and not as_json:
        arrays["classes"] = classes
    return header | {"arrays": list(arrays)}, arrays


def _sequence(x: Any) -> Any:
    return x if isinstance(x, str) else scalars(x, "token")


def _encode_scaling(scaling: Scaling | None) -> Arrays:
    if isinstance(scaling, WideScaling):
        return {"scaling_columns": scaling.columns, "scaling_scale": scaling.scales}
    return {} if scaling is None else {"scaling_mean": scaling.mean, "scaling_scale": scaling.scale}


def _encode_vectors(vectors: Rows) -> Arrays:
    if is_sparse(vectors):
        return {f"vectors_{name}": getattr(vectors, name) for name in ("data", "indices", "indptr")}
    return {"vectors": vectors} if vectors.ndim == 2 else {}


def decode(header: Header, arrays: Arrays) -> Model:
    machine = _with_novelty(_machine(header, arrays), header)
    d, names = machine.n_inputs, field(header, "feature_names", list, NONE)
    check(names is None or len(names) == (d or 1), "field 'feature_names'")
    penalty = field(header, "penalty", str)
    check(bool(re.fullmatch(r"l1|l2|\w+\(.*\)", penalty)), "penalty")  # a name, or as in ElasticNet(...)
    check(penalty == "l2" or machine.explicit, "array 'weights'")
    schema = None if field(header, "schema", dict, NONE) is None else Schema.from_dict(header["schema"])
    check(schema is None or d == (None if schema.kind == "sequences" else schema.n_features), "schema")
    scaling = _scaling(arrays, d or 0)
    certificate = figures.decode(field(header, "certificate", dict), _part_keys(machine))
    nu_scale = field(header, "nu_scale", float) if "nu_scale" in header else None
    check(nu_scale is None or 0 < nu_scale < math.inf, "field 'nu_scale'")
    names = names and texts(names, "feature_names")
    return Model(machine, certificate, penalty, names, schema, scaling, nu_scale)


def _scaling(arrays: Arrays, d: int) -> Scaling | None:
    if (columns := _columns(arrays, "scaling_columns", d)) is not None:
        return WideScaling(columns, array(arrays, "scaling_scale", "f", len(columns)), d)
    if "scaling_mean" in arrays or "scaling_scale" in arrays:
        return Scaling(*(array(arrays, f"scaling_{name}", "f", d) for name in ("mean", "scale")))
    return None


def _columns(arrays: Arrays, name: str, width: int) -> Array | None:
    """Those that have values, where not all do."""
    if name not in arrays:
        return None
    columns = array(arrays, name, "i", None)
    check(len(columns) and columns[-1] < width and (np.diff(columns) > 0).all(), f"array '{name}'")
    return columns


def _part_keys(machine: Machine) -> list[Any]:
    if len(machine.intercept) == 1:
        return []
    if machine.classes is None:
        return list(range(len(machine.intercept)))
    return list(
        combinations(machine.classes.tolist(), 2) if machine.scheme == "ovo" else machine.classes.tolist()
    )


def _machine(header: Header, arrays: Arrays) -> Machine:
    kernel, d = _kernels.decode(field(header, "kernel", dict)), field(header, "n_inputs", int, NONE)
    check(d is None or 1 <= d < 2**62, "field 'n_inputs'")
    scheme, classes = field(header, "scheme", str), _classes(header, arrays)
    support, intercept = array(arrays, "support", "i", None), array(arrays, "intercept", "f", None)
    k, m, p = 0 if classes is None else len(classes), len(support), len(intercept)
    consistent = {
        "single": k == 0 and p == 1,
        "targets": k == 0 and p >= 1,
        "binary": k == 2 and p == 1,
        "ovr": k == p > 2,
        "ovo": k > 2 and p == k * (k - 1) // 2,
    }
    check(consistent.get(scheme), "scheme")
    n_support = array(arrays, "n_support", "i", k) if scheme == "ovo" or "n_support" in arrays else None
    check(n_support is None or sum(n_support.tolist()) == m, "array 'n_support'")
    platt = array(arrays, "platt", "f", p, 2) if "platt" in arrays else None
    flags = {name: field(header, name, bool) for name in _FLAGS}
    check(k or not (flags["logistic"] or platt is not None), "list of classes")
    vectors = _vectors(header, arrays, kernel, support, d)
    coef = array(arrays, "dual_coef", "f", k - 1 if scheme == "ovo" else p, m)
    fitted = support, vectors, coef, intercept, n_support, _explicit(arrays, kernel, d, p)
    return Machine(kernel, scheme, classes, d, *fitted, platt=platt, **flags)


def _with_novelty(machine: Machine, header: Header) -> Machine:
    if header["version"] < 2 or "novelty" not in header:
        return machine
    ball = field(header["novelty"], "ball", bool)
    boundary = field(header["novelty"], "boundary", float)
    check(0 <= boundary < math.inf, "field 'boundary'")
    labels = None if machine.classes is None else machine.classes.tolist()
    check(
        labels == NOVELTY_CLASSES.tolist() and not (machine.logistic or machine.platt is not None), "scheme"
    )
    return replace(machine, novelty=True, ball=ball, boundary=boundary)


def _classes(header: Header, arrays: Arrays) -> Array | None:
    if (labels := field(header, "classes", list, NONE)) is not None:
        classes = np.array(scalars(labels, "label"), dtype=object)
    elif "classes" in arrays:
        classes = arrays["classes"].copy()
    else:
        return None
    check(classes.ndim == 1 and classes.dtype.kind in "biufSUMmO", "list of classes")
    check(
        classes.dtype.kind != "U" or (classes.view(f"{classes.dtype.byteorder}u4") < 0x110000).all(), "label"
    )
    check(len(set(classes.tolist())) == len(classes) > 1, "list of classes")
    return classes


def _vectors(header: Header, arrays: Arrays, kernel: Kernel, support: Array, d: int | None) -> Rows:
    if isinstance(kernel, Precomputed):
        check(d is not None and (support < d).all(), "array 'support'")
        return support
    try:
        kernel.rows(["a"] if d is None else np.zeros((1, 1)), "X")
    except InputError:
        raise damaged("kernel") from None
    if d is None:
        items = field(header, "sequences", list)
        check(len(items) == len(support) and all(type(x) in (str, list) for x in items), "list of sequences")
        return np.fromiter((x if type(x) is str else tuple(_sequence(x)) for x in items), object, len(items))
    if "vectors" in arrays:
        return array(arrays, "vectors", "f", len(support), d)
    return _sparse(arrays, len(support), d)


def _sparse(arrays: Arrays, m: int, d: int) -> Rows:
    from scipy.sparse import csr_array

    data = array(arrays, "vectors_data", "f", None)
    indices, ends = (
        array(arrays, "vectors_indices", "i", len(data)),
        array(arrays, "vectors_indptr", "i", m + 1),
    )
    check(ends[0] == 0 and ends[-1] == len(data) and (np.diff(ends) >= 0).all(), "array 'vectors_indptr'")
    check((indices < d).all(), "array 'vectors_indices'")
    return csr_array((data, indices, ends), shape=(m, d))


def _explicit(arrays: Arrays, kernel: Kernel, d: int | None, p: int) -> Explicit | None:
    if not any(name in arrays for name in _EXPLICIT):
        return None
    check(size := d and kernel.n_features(d), "array 'weights'")
    columns = _columns(arrays, "weights_columns", size or 0)
    size = size if columns is None else len(columns)
    weights = array(arrays, "weights", "f", p, size)
    centre = array(arrays, "centre", "f", size)
    check(columns is None or not centre.any(), "array 'centre'")
    return Explicit(weights, centre, array(arrays, "centred_intercept", "f", p), columns)
