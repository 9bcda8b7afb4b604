"""joblib's backends give the serial results. The Dask cluster is real: two processes on loopback."""

import os

import joblib
import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_info

import dualforms as dfm
from dualforms.estimators import SVC, KernelLogisticRegression
from dualforms.kernels import RBF, Function
from tests.problems import blobs

X, y = make_blobs(300, n_features=3, centers=5, cluster_std=4, random_state=0)


def assert_same_fit(kind, **options):
    with joblib.parallel_config(backend="sequential"):
        serial = kind(**options).fit(X, y)
    spread = kind(n_jobs=2, **options).fit(X, y)
    np.testing.assert_array_equal(spread.support_, serial.support_)
    np.testing.assert_allclose(spread.dual_coef_, serial.dual_coef_, rtol=0, atol=1e-10)
    np.testing.assert_allclose(spread.predict_proba(X), serial.predict_proba(X), rtol=0, atol=1e-9)
    assert list(spread.certificate_.parts) == list(serial.certificate_.parts)
    assert spread.certificate_.verdict == "optimal"


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_local_backends(backend):
    with joblib.parallel_config(backend=backend):
        assert_same_fit(SVC, probability=True, random_state=0)
        assert_same_fit(KernelLogisticRegression)


def test_threads_are_not_oversubscribed():
    seen = set()

    def kernel(A, B):
        seen.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return RBF()(A, B)

    before = threadpool_info()
    with joblib.parallel_config(backend="threading"):
        SVC(kernel=Function(kernel, assume_psd=True), n_jobs=3).fit(X[y < 3][:30], y[y < 3][:30])
    assert max(seen) <= max(1, os.cpu_count() // 3)
    assert threadpool_info()[: len(before)] == before


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    # Left to itself, the scheduler's HTTP server listens on port 8787 even with no dashboard.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(dashboard_address=None, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        yield client


@pytest.fixture
def on_dask(client):
    """Runs the test's joblib calls on the cluster, and fails unless some really ran there."""

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    with joblib.parallel_config(backend="dask"):
        yield
    assert executed() >= before + 2


@pytest.mark.usefixtures("on_dask")
def test_class_pairs_on_dask():
    assert_same_fit(SVC, probability=True, random_state=0)


@pytest.mark.usefixtures("on_dask")
def test_leave_one_out_on_dask():
    problem = dfm.svm(X[:50], y[:50] < 2, RBF(0.05))
    spread = dfm.leave_one_out(problem, n_jobs=2)
    with joblib.parallel_config(backend="sequential"):
        serial = dfm.leave_one_out(problem)
    np.testing.assert_allclose(spread.f, serial.f, rtol=0, atol=1e-10)
    assert spread.error == serial.error
    np.testing.assert_array_equal(spread.certified, serial.certified)


@pytest.mark.usefixtures("on_dask")
def test_verification_on_dask():
    rows, labels = make_blobs(9000, centers=[[0, 0], [5, 0]], random_state=0)
    problem = dfm.svm(rows, labels, RBF(0.1))
    with joblib.parallel_config(backend="sequential"):
        alpha = dfm.solve(problem).alpha
        serial = dfm.verify(problem, alpha=alpha)
    spread = dfm.verify(problem, alpha=alpha, n_jobs=2)
    assert spread.verdict == serial.verdict == "optimal"
    np.testing.assert_allclose(spread.bracket, serial.bracket, rtol=1e-12)
    np.testing.assert_allclose(spread.rows.f, serial.rows.f, rtol=0, atol=1e-12)


@pytest.mark.parametrize("backend", ["threading", "dask"])
def test_workers_verify_and_audit_with_the_serial_bits(backend, request):
    if backend == "dask":
        request.getfixturevalue("client")
    problem, alpha = dfm.svm(*blobs(9000, 4), RBF(0.25)), 0.5 * (np.arange(9000) < 200)
    rows, labels = blobs(90, 3)[0], np.arange(90) % 3
    model = svm.SVC().fit(rows, labels)
    with joblib.parallel_config(backend=backend):
        shared = dfm.verify(problem, alpha, n_jobs=2), dfm.audit(model, rows, labels, n_jobs=2)
    alone = dfm.verify(problem, alpha), dfm.audit(model, rows, labels)
    for parallel, serial in zip(shared, alone, strict=True):
        assert np.array_equal(parallel.rows.f, serial.rows.f)
        assert parallel.to_dict() == serial.to_dict()
