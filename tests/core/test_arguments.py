"""An argument of one kind is checked in the same way wherever it is passed."""

import cvxpy as cp
import numpy as np
import pytest

import dualforms as dfm
from dualforms._core.text import printable
from dualforms.estimators import SVC

X, Y = np.array([[0.0], [1.0], [2.0], [3.0]]), np.array([0, 0, 1, 1])


def far_from_optimal():
    x = cp.Variable()
    x.value = 0.0
    return cp.Problem(cp.Minimize(cp.square(x - 100)))


@pytest.mark.parametrize("tol", [5, 1, 0, -1e-6, np.nan, True, "1e-6", None])
def test_kkt_refuses_a_tolerance_as_verify_does(tol):
    with pytest.raises(dfm.InputError, match="tol is") as by_kkt:
        dfm.kkt(far_from_optimal(), tol=tol)
    with pytest.raises(dfm.InputError) as by_verify:
        dfm.verify(dfm.svm(X, Y), alpha=np.zeros(4), tol=tol)
    assert str(by_kkt.value) == str(by_verify.value)


def test_an_estimator_tightens_a_tolerance_that_verify_would_refuse():
    certificate = SVC(tol=5).fit(X, Y).certificate_
    assert certificate.verdict == "optimal"
    assert certificate.tol == 1e-6


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_number_of_workers(n_jobs):
    problem = dfm.svm(X, Y)
    for call in (
        lambda: dfm.verify(problem, alpha=np.zeros(4), n_jobs=n_jobs),
        lambda: dfm.leave_one_out(problem, n_jobs=n_jobs),
        lambda: SVC(n_jobs=n_jobs).fit(X, Y),
    ):
        with pytest.raises(dfm.InputError, match=r"n_jobs is .* Pass a number of workers"):
            call()


@pytest.mark.parametrize("path", [3, None, b"model", "a\0b"])
@pytest.mark.parametrize("read", [dfm.data.read, dfm.load])
def test_a_bad_path(read, path):
    with pytest.raises(dfm.InputError, match=r"path is .* Give the path of a file"):
        read(path)


@pytest.mark.parametrize("name", ["l3", None, ["l2"], np.array(["l1", "l2"])])
def test_a_bad_choice_lists_the_good_ones(name):
    with pytest.raises(dfm.InputError, match=r"penalty is .* Pass 'l2' or 'l1'"):
        dfm.Problem(X, Y, dfm.losses.Hinge(), penalty=name)


def test_controls_are_spelled_out_and_spelling_is_kept():
    assert printable("a\x1b[2J\n\u202e\ud800") == r"a\x1b[2J\n\u202e\ud800"
    assert printable("\u0645\u200c\u0631 1\xa0kg") == "\u0645\u200c\u0631 1\xa0kg"
