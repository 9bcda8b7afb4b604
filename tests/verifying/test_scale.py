"""Memory, and the same results from any number of workers."""

import tracemalloc

import joblib
import numpy as np
import pytest
from sklearn.svm import SVC

import dualforms as dfm
from dualforms import kernels
from tests.problems import blobs


def wrong_answer(n, support):
    return dfm.svm(*blobs(n, 4), kernels.RBF(0.25)), 0.5 * (np.arange(n) < support)


def test_no_block_of_the_kernel_is_held_whole():
    problem, alpha = wrong_answer(30_000, 2000)
    tracemalloc.start()
    try:
        certificate, peak = dfm.verify(problem, alpha), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert certificate.verdict == "suboptimal"
    assert peak < 8 * 30_000 * 2000 / 4


@pytest.fixture(params=["threading", "dask"])
def backend(request):
    if request.param == "threading":
        yield request.param
        return
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        yield request.param


def test_workers_give_the_serial_result(backend):
    problem, alpha = wrong_answer(9000, 200)
    X, y = blobs(90, 3)[0], np.arange(90) % 3
    model = SVC().fit(X, y)
    with joblib.parallel_config(backend=backend):
        shared = dfm.verify(problem, alpha, n_jobs=2), dfm.audit(model, X, y, n_jobs=2)
    for parallel, serial in zip(shared, (dfm.verify(problem, alpha), dfm.audit(model, X, y)), strict=True):
        assert np.array_equal(parallel.rows.f, serial.rows.f)
        assert parallel.to_dict() == serial.to_dict()
