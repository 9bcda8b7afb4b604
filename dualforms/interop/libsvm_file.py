"""LIBSVM's model file: a header of `key values` lines, `SV`, and then one line for each support vector."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms import kernels
from dualforms._core import files
from dualforms._core.types import Array, Matrix
from dualforms.errors import InputError
from dualforms.interop import liblinear_file
from dualforms.interop.liblinear_file import LinearModel
from dualforms.interop.model_text import Header, Lines, number

CLASSIFIERS = ("c_svc", "nu_svc")
# Our method for each.
TYPES = {
    "c_svc": "svm",
    "nu_svc": "nu_svm",
    "epsilon_svr": "svr",
    "nu_svr": "nu_svr",
    "one_class": "one_class",
}
KERNELS: dict[str, tuple[type[kernels.Kernel], tuple[str, ...]]] = {
    "linear": (kernels.Linear, ()),
    "polynomial": (kernels.Polynomial, ("degree", "gamma", "coef0")),
    "rbf": (kernels.RBF, ("gamma",)),
    "sigmoid": (kernels.Sigmoid, ("gamma", "coef0")),
    "precomputed": (kernels.Precomputed, ()),
}
_KEYS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label"}
_KEYS |= {"nr_sv", "probA", "probB", "prob_density_marks", "coef"}
_AGAIN = "Write the model again with svm-train."


@dataclass(frozen=True, eq=False)
class Model:
    """f(x) = sum coef_k K(x, vectors_k) - rho, with column j of `vectors` for the feature of index j.

    A classifier's vectors are grouped by class, `n_support` of each, in the order of `labels`. There is one f
    for each pair i < j, positive for class i. Its coefficients are in row j - 1 of `coef` for the vectors of
    class i, and in row i for those of class j. The rows (A, B) of `sigmoid` give 1 / (1 + exp(A f + B)).
    """

    svm_type: str
    kernel: kernels.Kernel
    rho: Array
    coef: Array
    vectors: Matrix
    labels: tuple[int, ...] = ()
    n_support: tuple[int, ...] = ()
    sigmoid: Array | None = None
    # A polynomial of degree 0 is 1 everywhere, which is the linear kernel on one feature that is always 1.
    is_constant: bool = False

    @property
    def method(self) -> str:
        return TYPES[self.svm_type]


def read(path: str | os.PathLike[str]) -> Model | LinearModel:
    """A model of LIBSVM's or of LIBLINEAR's, whichever the file holds."""
    with files.reading(path, "a LIBSVM model file") as file:
        return parse(files.unpacked(file))


def parse(content: bytes) -> Model | LinearModel:
    lines = _lines(content)
    if lines[0][1][0] == "solver_type":
        return liblinear_file.parse(lines)
    header, body = Header.split(lines, "SV", _KEYS, _AGAIN)
    svm_type = header.word("svm_type", TYPES)
    k = header.count("nr_class")
    total = header.count("total_sv")
    if k == 1:
        raise InputError(
            "Its nr_class is 1. Train on two classes or more, with whole numbers as labels: "
            "LIBSVM truncates others, so that 0.5 and -0.5 are one class."
        )
    if k < 2 or (k > 2 and svm_type not in CLASSIFIERS):
        raise InputError(f"Its nr_class is {k}. Train on two classes or more; a regression has nr_class 2.")
    if total != len(body):
        raise InputError(f"It has {len(body):,} support vectors, but its total_sv is {total:,}. {_AGAIN}")
    rho = np.array(header.numbers("rho", k * (k - 1) // 2, float))
    classes = (header.labels(k), _sizes(header, k, total)) if svm_type in CLASSIFIERS else ((), ())
    is_constant = header.word("kernel_type", KERNELS) == "polynomial" and header.count("degree") == 0
    kernel = kernels.Linear() if is_constant else _kernel(header)
    return Model(svm_type, kernel, rho, *_vectors(body, k - 1), *classes, is_constant=is_constant)


def _lines(content: bytes) -> Lines:
    text = ""
    with suppress(UnicodeError):
        text, _ = files.decoded(content)
    first = "".join(text[:1000].split()[:1])
    if content.startswith(b"PK"):
        raise InputError("It is not a LIBSVM model. Convert a saved .npz model with 'dualforms export'.")
    if first not in {*_KEYS, "solver_type"}:
        raise InputError(
            "It is not a LIBSVM model, which starts with svm_type, nor one of LIBLINEAR's. Give the file "
            "that training wrote."
        )
    return [(k, words) for k, line in enumerate(text.splitlines(), 1) if (words := line.split())]


def _kernel(header: Header) -> kernels.Kernel:
    kind, keys = KERNELS[header.word("kernel_type", KERNELS)]
    return kind(**{key: header.numbers(key, 1, int if key == "degree" else float)[0] for key in keys})


def _sizes(header: Header, k: int, total: int) -> tuple[int, ...]:
    sizes = header.numbers("nr_sv", k, int)
    if min(sizes) < 0 or sum(sizes) != total:
        raise InputError(f"Its nr_sv are not counts that add up to its total_sv, {total:,}. {_AGAIN}")
    return tuple(sizes)


def _vectors(body: Lines, n_coef: int) -> tuple[Array, Matrix]:
    from scipy.sparse import csr_array

    coef = []
    indices = []
    values = []
    ends = [0]
    for line, words in body:
        if len(words) < n_coef:
            raise InputError(f"Line {line} has fewer than {n_coef} coefficients. {_AGAIN}")
        coef.append([number(word, float, line, _AGAIN) for word in words[:n_coef]])
        last = -1
        for word in words[n_coef:]:
            key, colon, value = word.partition(":")
            if not colon or (index := number(key, int, line, _AGAIN)) <= last:
                raise InputError(
                    f"Line {line} has {word[:40]!r}, not index:value with a rising index. {_AGAIN}"
                )
            indices.append(last := index)
            values.append(number(value, float, line, _AGAIN))
        ends.append(len(indices))
    shape = len(body), max(indices, default=0) + 1
    vectors = csr_array((np.array(values, float), np.array(indices, np.int64), ends), shape)
    return np.array(coef).reshape(len(body), n_coef).T, vectors


def text(model: Model) -> str:
    """The file's content. Every number keeps all its digits, where LIBSVM gives a feature eight."""
    name = next(name for name, (kind, _) in KERNELS.items() if type(model.kernel) is kind)
    header: dict[str, Any] = {"svm_type": [model.svm_type], "kernel_type": [name]}
    header |= {key: [getattr(model.kernel, key)] for key in KERNELS[name][1]}
    header |= {
        "nr_class": [len(model.coef) + 1],
        "total_sv": [model.coef.shape[1]],
        "rho": model.rho.tolist(),
    }
    header["label"] = model.labels
    if model.sigmoid is not None:
        header["probA"], header["probB"] = model.sigmoid.T.tolist()
    header["nr_sv"] = model.n_support
    lines = [" ".join(map(str, [key, *values])) for key, values in header.items() if values] + ["SV"]
    V = model.vectors
    for coef, start, end in zip(model.coef.T.tolist(), V.indptr[:-1], V.indptr[1:], strict=True):
        features = map("{}:{}".format, V.indices[start:end].tolist(), V.data[start:end].tolist())
        lines.append(" ".join([*map(str, coef), *features]) + " ")  # LIBSVM needs a blank after a lone coef
    return "\n".join(lines) + "\n"
