"""Models that LIBSVM really wrote."""

import re

import numpy as np
import pytest

import dualforms as dfm
from dualforms import kernels, libsvm
from dualforms.errors import InputError
from tests.support import data_file

PASS = ("optimal", "inexact")
KERNELS = {
    "-t 0": kernels.Linear(),
    "-t 1 -d 3 -g 0.25 -r 1": kernels.Polynomial(3, 0.25, 1),
    "-t 2 -g 0.3": kernels.RBF(0.3),
}


@pytest.mark.parametrize("labels", [(1, -1), (-1, 1), (0, 1), (1, 0), (7, 2), (2, 7)])
@pytest.mark.parametrize("options", KERNELS)
def test_either_label_order_with_repeated_and_contradictory_rows(blobs, train, labels, options):
    X, y = blobs(labels)
    X, y = np.vstack([X, X[:20], X[:6]]), np.concatenate([y, y[:20], y[1:7]])
    certificate = libsvm.verify(train(X, y, f"{options} -c 2 -e 1e-6"), X, y, C=2)
    ours = dfm.solve(dfm.svm(X, y, KERNELS[options], C=2))
    assert certificate.verdict in PASS
    assert certificate.objective == pytest.approx(ours.objective, rel=1e-4)
    assert certificate.w0 == pytest.approx(ours.w0, abs=1e-3)


def test_rows_may_be_shuffled_or_rounded_differently(blobs, train):
    X, y = blobs()
    path, order = train(X, y, "-c 1"), np.random.default_rng(0).permutation(len(y))
    assert libsvm.verify(path, X[order] * (1 + 2e-8), y[order], C=1).verdict in PASS


@pytest.mark.parametrize("n_jobs", [None, 1])
def test_each_pair_of_classes_is_judged(blobs, train, n_jobs):
    X, y = blobs((3, 1, 9, 2), n=60)
    X, y = np.vstack([X, X[:9]]), np.concatenate([y, y[:9]])
    path = train(X, y, "-c 3 -w9 2")
    certificate = libsvm.verify(path, X, y, C=3, class_weight={9: 2}, n_jobs=n_jobs)
    assert len(certificate.parts) == 6
    assert certificate.verdict in PASS
    unweighted = libsvm.verify(path, X, y, C=3)
    assert {key for key, part in unweighted.parts.items() if part.verdict not in PASS} == {
        (3, 9),
        (1, 9),
        (9, 2),
    }


def test_regression_with_repeated_rows_of_different_targets(blobs, train):
    rng = np.random.default_rng(1)
    X = np.tile(blobs(n=15)[0], (4, 1))
    y = X[:, 0] + rng.normal(scale=0.5, size=60)
    path = train(X, y, "-s 3 -c 2 -p 0.3")
    assert libsvm.verify(path, X, y, C=2, epsilon=0.3).verdict in PASS
    assumed = libsvm.verify(path, X, y, C=2)
    assert assumed.verdict == "suboptimal"
    assert "epsilon" in assumed.notes[0]


def test_precomputed_kernel_with_or_without_serial_numbers(blobs, train):
    X, y = blobs()
    K = kernels.RBF(0.3)(X)
    numbered = np.column_stack([np.arange(1, len(y) + 1), K])
    path = train(numbered, y, "-t 4", first=0)
    assert libsvm.verify(path, K, y, C=1).verdict in PASS
    assert libsvm.verify(path, numbered[::-1], y[::-1], C=1).verdict in PASS


def test_other_data_is_refused(blobs, train):
    X, y = blobs()
    path = train(X, y, "-c 0.001")  # every row is a support vector
    for data, evidence in [
        ((X * 1.001, y), "none of the rows"),
        ((X, -y), "another label"),
        ((X, y + 1), "has the label 2"),
        ((X[:, :2], y), "the feature 3"),
    ]:
        with pytest.raises(InputError, match=evidence):
            libsvm.verify(path, *data, C=0.001)
    with pytest.raises(InputError, match="2 times"):
        libsvm.verify(train(np.vstack([X, X]), np.tile(y, 2), "-c 0.001"), X, y, C=0.001)


def test_rows_that_eight_digits_cannot_tell_apart_are_refused(blobs, train):
    X, y = blobs()
    X[:, 2] += 1e3  # LIBSVM's own RBF kernel survives this offset
    X = np.vstack([X, X + np.array([0, 0, 2e-5])])
    y = np.tile(y, 2)
    with pytest.raises(InputError, match="eight digits"):
        libsvm.verify(train(X, y, "-c 1"), X, y, C=1)


def rewrite(path, spelled):
    path.write_text(re.sub(r"-?\d+\.\d+(e-\d+)?", lambda m: spelled(float(m[0])), path.read_text()))


@pytest.mark.parametrize(
    "spelled", ["{:g}".format, "{:.6f}".format, "{:.7g}".format, lambda x: f"{np.float32(x):.8g}"]
)
@pytest.mark.parametrize("options", ["-t 0", "-t 2", "-s 3"])
def test_a_model_with_fewer_digits_keeps_its_multipliers(blobs, train, spelled, options):
    X, y = blobs()
    X[::2, 0] *= 1e-7  # zero in six decimals
    path = train(X, y, f"{options} -c {2 / 3}")
    full = libsvm.verify(path, X, y, C=2 / 3)
    rewrite(path, spelled)
    short = libsvm.verify(path, X, y, C=2 / 3)
    assert short.verdict in PASS
    assert short.rows.alpha == pytest.approx(full.rows.alpha, abs=1e-5)


def test_data_saved_with_six_digits(blobs, train):
    X, y = blobs()
    rounded = np.vectorize(lambda x: float(f"{x:g}"))(X)
    assert libsvm.verify(train(X, y, "-c 1"), rounded, y, C=1).verdict in PASS


def test_digits_are_blamed_where_they_are_the_cause(blobs, train):
    X, y = blobs()
    rewrite(path := train(X, y, "-c 1"), "{:.3g}".format)
    with pytest.raises(InputError, match=r"^Support vector 1 .* about 3 digits"):
        libsvm.verify(path, X, y, C=1)
    rewrite(path := train(X / 10, y, "-c 1"), "{:.1f}".format)
    with pytest.raises(InputError, match=r"^Support vector 1 .* rounded to 0.1, and six digits"):
        libsvm.verify(path, X / 10, y, C=1)
    X = np.vstack([X, X + np.array([0, 0, 2e-4])]) + np.array([0, 0, 1e3])
    y = np.tile(y, 2)
    rewrite(path := train(X, y, "-c 1"), "{:g}".format)
    with pytest.raises(InputError, match=r"^Rows .* six digits"):
        libsvm.verify(path, X, y, C=1)


def test_labels_that_libsvm_truncates(blobs, train):
    X, y = blobs((1.5, -2.5))
    certificate = libsvm.verify(train(X, y, "-w1 2"), X, y, C=1, class_weight={1.5: 2})
    assert certificate.verdict in PASS
    assert "1.5 to 1, -2.5 to -2" in " ".join(certificate.notes)
    for labels, message in ((1.2, 1.7, 3), r"1\.2 and 1\.7 as one class"), ((1, 2**40), "32 bits"):
        X, y = blobs(labels)
        with pytest.raises(InputError, match=message):
            libsvm.verify(train(X, y, "-c 1"), X, y, C=1)


def test_degree_zero(run, blobs, train, write_sparse):
    """f is a constant, so the 16 rows of the smaller class each cost 2."""
    X, y = blobs((1, 1, -1))
    command = "verify", write_sparse("data", X, y), "--model", train(X, y, "-t 1 -d 0"), "-C", 1
    assert run.json(*command, "--kernel", "poly", "--gamma", 3)["primal"] == pytest.approx(32)
    assert "degree 0" in run.error(*command, "--degree", 2)


def test_the_command_passes_fails_and_refuses(run, blobs, train, write_sparse, write_csv):
    X, y = blobs((0, 1))
    X[3] = 0
    path, data = train(X, y, "-c 4 -b 1 -w1 2"), write_sparse("data", X, y)
    command = "verify", "--model", path, "--class-weight", "1=2"
    assert run.json(*command, data, "-C", 4)["verdict"] in PASS
    assert run.json(*command, write_csv("data.csv", X, y), "-C", 4)["verdict"] in PASS
    wrong = run.json(*command, data, "-C", 8, status=1)
    assert pytest.approx(4) in [finding["value"] for finding in wrong["diagnosis"]]
    assert "does not hold C" in run.error(*command, data)
    assert "--gamma is 1.0, but the model file has gamma 0.33" in run.error(
        *command, data, "-C", 4, "--gamma", 1
    )
    assert "--epsilon does not apply" in run.error(*command, data, "-C", 4, "--epsilon", 1)


def test_features_numbered_from_zero(run, blobs, train, write_sparse):
    X, y = blobs()
    run("verify", write_sparse("data", X, y, first=0), "--model", train(X, y, "-g 0.3", first=0), "-C", 1)


def test_a_planted_offset_is_found(run, blobs, train, write_sparse):
    X, y = blobs()
    path = train(X, y, "-t 0")
    rho = next(line for line in path.read_text().splitlines() if line.startswith("rho"))
    path.write_text(path.read_text().replace(rho, "rho 5"))
    found = run.json("verify", write_sparse("data", X, y), "--model", path, "-C", 1, status=1)
    assert found["diagnosis"][0]["value"] == pytest.approx(-float(rho.split()[1]), abs=1e-2)


def test_heart_scale_brackets_the_published_optimum(run, svmutil):
    data = data_file("heart_scale")
    svmutil.svm_save_model("model", svmutil.svm_train(*svmutil.svm_read_problem(str(data)), "-q"))
    found = run.json("verify", data, "--model", "model", "-C", 1)
    assert found["dual"] == pytest.approx(100.877286, rel=1e-6)
    assert found["w0"] == pytest.approx(-0.424632, abs=2e-3)
