"""Auditing an RBF SVC against fitting it, and the memory that a verification of 100,000 rows takes.

    python benchmarks/audit.py [--quick]

Exits with 1 if the audit is the slower, or if the process passes 1 GiB.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import dualforms as dfm


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def audit_against_fit(n):
    from datasets import load, sample
    from sklearn.svm import SVC

    X, y = sample(*load("magic04"), n)
    model, fitting = timed(SVC().fit, X, y)
    certificate, first = timed(dfm.audit, model, X, y)
    again = timed(dfm.audit, model, X, y)[1]
    print(f"magic04, {len(y):,} rows, {len(model.support_):,} support vectors: {certificate.verdict}")
    print(f"  fit {fitting:.2f} s, first audit {first:.2f} s (with imports), second audit {again:.2f} s")
    return first < fitting and certificate.verdict in ("optimal", "inexact")


def large_verification(n):
    """A wrong answer with half of the rows as support vectors, so that the diagnosis runs too."""
    rng = np.random.default_rng(0)
    y = np.resize([1.0, -1.0], n)
    X = rng.normal(size=(n, 10)) + 0.3 * y[:, None]
    problem = dfm.svm(X, y, dfm.kernels.RBF(0.1))
    certificate, seconds = timed(dfm.verify, problem, 1.0 * (np.arange(n) < n // 2), 0.1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(f"RBF, {n:,} rows, {n // 2:,} support vectors: {certificate.verdict}, with a diagnosis")
    print(f"  {seconds:.1f} s, peak memory of the process {peak:.2f} GiB", flush=True)
    return peak < 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="6,000 rows for each")
    quick = parser.parse_args().quick
    # In a process of its own, so that the peak is the verification's alone.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        small = pool.submit(large_verification, 6000 if quick else 100_000).result()
    faster = audit_against_fit(6000 if quick else None)
    sys.exit(not (small and faster))
