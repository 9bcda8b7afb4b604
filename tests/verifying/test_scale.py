"""Memory. tests/estimators/test_distributed.py has the same results from any number of workers."""

import tracemalloc

import numpy as np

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
