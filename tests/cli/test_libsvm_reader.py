"""The model reader, on a file solved by hand and on damaged copies of it."""

import gzip
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from dualforms import kernels, libsvm
from dualforms.errors import InputError
from dualforms.interop import libsvm_file

# The margin between 3 and 1 gives w = 1, w0 = -2, and multipliers of 1/2.
X, Y = np.array([[3.0], [1.0], [5.0], [0.0]]), [1, -1, 1, -1]
LINEAR = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\nnr_sv 1 1\nSV\n"
LINEAR += "0.5 1:3 \n-0.5 1:1 \n"
THREE = "svm_type c_svc\nkernel_type polynomial\ndegree 1\ngamma 1\ncoef0 0\nnr_class 3\ntotal_sv 3\n"
THREE += (
    "rho 2 1 1\nlabel 1 -1 4\nprobA 1 1 1\nprobB 0 0 0\nnr_sv 1 1 1\nSV\n0.5 0.2 1:3\n-0.5 2 1:1\n-0.2 -2\n"
)
SVR = "svm_type epsilon_svr\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0\nSV\n1 1:3\n-1 1:1\n"
THUNDER = LINEAR.replace("SV\n", "coef \n1 0\n0 \nSV \n")
WORDS = (
    "nan inf -1 0 1 2 3 1e308 -1e308 1e-320 2147483647 99999999999 : 1: :1 0:1 2147483647:1 SV rho x é 1_0"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_hand_solution_in_any_saved_form(tmp_path, encoding):
    (tmp_path / "m").write_bytes(LINEAR.replace("\n", "\r\n\r\n").encode(encoding))
    certificate = libsvm.verify(tmp_path / "m", X, Y, C=10)
    assert (certificate.verdict, certificate.w0) == ("optimal", -2)
    assert certificate.primal == pytest.approx(0.5)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_coef_block_of_thundersvm(tmp_path, pack):
    (tmp_path / "m").write_bytes(pack(THUNDER.encode()))
    certificate = libsvm.verify(tmp_path / "m", X, Y, C=10)
    assert (certificate.verdict, certificate.w0) == ("optimal", -2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.5 1:1 \n", "", "1 support vectors, but its total_sv is 2"),
        ("SV\n", "", "cut short"),
        ("rho 2", "rho nan", "Line 5 has 'nan'"),
        ("rho 2", "rho 2\nrho 3", "Line 6 has a second 'rho'"),
        ("linear", "rbf", "no gamma"),
        ("1:3", "1:3 1:3", "Line 9 .* rising index"),
        ("nr_sv 1 1", "nr_sv 3 -1", "nr_sv"),
        ("label 1 -1", "label 1 1", "repeats a label"),
        ("nr_class 2", "nr_class 1", "truncates"),
        ("svm_type c_svc", "solver_type L2R_LR", "no line 'w'"),
        (LINEAR, "+1 1:3\n", "not a LIBSVM model"),
    ],
)
def test_faults_are_named(old, new, message):
    with pytest.raises(InputError, match=message):
        libsvm_file.parse(LINEAR.replace(old, new).encode())


@given(arrays(float, (3, 5), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_what_is_written_reads_back_to_the_last_bit(values):
    vectors = csr_array(np.column_stack([values[:, 2:], np.ones(3)]))
    model = libsvm_file.Model("epsilon_svr", kernels.RBF(1 / 3), values[:1, 0], values[:, 1:2].T, vectors)
    again = libsvm_file.parse(libsvm_file.text(model).encode())
    assert again.kernel == model.kernel
    assert (again.rho.tolist(), again.coef.tolist()) == (model.rho.tolist(), model.coef.tolist())
    assert again.vectors.toarray().tolist() == vectors.toarray().tolist()


def damaged(text, rng):
    lines = [line.split() for line in text.splitlines()]
    for _ in range(rng.choice([1, 1, 2])):
        line, action = rng.choice(lines), rng.randrange(6)
        if action < 3 and line:
            line[rng.randrange(len(line))] = rng.choice(WORDS.split())
        elif action == 3:
            line.insert(rng.randrange(len(line) + 1), rng.choice(WORDS.split()))
        elif action == 4:
            lines.remove(line)
        else:
            lines.insert(rng.randrange(len(lines)), line)
    content = bytearray("\n".join(map(" ".join, lines)).encode())
    if rng.random() < 0.2:
        content[rng.randrange(len(content))] = rng.randrange(256)
    return bytes(content[: rng.randrange(len(content))] if rng.random() < 0.1 else content)


def test_a_damaged_file_gives_a_verdict_or_our_own_error(tmp_path):
    rng, outcomes, path = random.Random(0), Counter(), tmp_path / "m"
    for _ in range(1000):
        text, y = rng.choice([(LINEAR, Y), (THREE, [1, -1, 1, 4]), (SVR, Y), (THUNDER, Y)])
        path.write_bytes(damaged(text, rng))
        try:
            libsvm.verify(path, X, y, C=10)
            outcomes["judged"] += 1
        except InputError as error:
            outcomes["refused" if str(error).isprintable() else "garbled"] += 1
    assert set(outcomes) == {"judged", "refused"}
