"""Run scikit-learn's own SVM and kernel ridge tests, from the installed package, on our estimators.

    python benchmarks/sklearn_tests.py [--list] [pytest's options]

A test counts if it uses one of our estimators. A failure is put down to a known kind only if both its name
and its message are that kind's. Any other is listed, and makes the exit status 1.
"""

import os
import re
import sys
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest
import sklearn
from scipy import sparse
from sklearn import kernel_ridge, svm

from dualforms import estimators
from dualforms.estimators._base import Estimator
from dualforms.estimators._libsvm import Coefficients

MODULES = ["sklearn.svm.tests", "sklearn.tests.test_kernel_ridge"]
# With no configuration of ours, which would make errors of warnings.
QUIET = ["-qq", "--tb=no", "-rN", "-c", os.devnull, "-p", "no:cacheprovider", "--disable-warnings"]
SPARSE = "`dual_coef_` and `coef_` are dense arrays with `toarray`, and not sparse ones"
# The reason -> patterns for "test name: message".
KINDS = {
    SPARSE: [r".*: passes but for issparse$", r"test_sparse_fit_support_vectors_empty.*'memoryview'"],
    "the multipliers of a dense and a sparse fit differ in their last digits": [
        r"test_\w+\[\w+-sigmoid.*Not equal to tolerance.* among violations: [\d.]+e-(0[5-9]|1\d) ",
    ],
    "a point exactly between two classes gets either": [
        r"test_svc\[\w+-linear-X_train1.*Mismatch at index: \[2\]: [23] .ACTUAL., [23] "
    ],
    "input that scikit-learn refuses is accepted": [
        r"test_(bad_input|sparse_precomputed|linearsvc_parameters|svr_errors)\b.*DID NOT RAISE"
    ],
    "`coef_` is a copy that can be written to": [r"test_immutable_coef_property.*DID NOT RAISE"],
    "a negative weight is an error": [r"test_negative_\w+.*sample_weight is negative"],
    "the error has other words": [
        r"test_negative_sample_weights_mask_all.*Every sample_weight is zero",
        r"test_svc_nonfinite_params.*The variance of X overflows",
    ],
    "`max_iter` has no effect": [r"test_(timeout|\w+_convergence_warnings)\b.*DID NOT WARN"],
    "`probability` is not deprecated, and there is no `probA_`": [r"test_\w*prob\w+.*DID NOT WARN.*Future"],
    "the test reaches into private attributes": [r"test_tweak_params.*not equal", r".*no attribute '_\w+'$"],
    "Crammer and Singer's loss on three classes is refused": [r".*'crammer_singer' joins the 3 classes"],
    "the test's kernel fails on two sets of rows of different sizes": [
        r"test_custom_kernel_not_array_input.*kernel fails on the first rows"
    ],
}


class Swap:
    """A pytest plugin that puts our classes in place, and records what each test that uses them does."""

    def __init__(self):
        self.used = False
        self.asked_if_sparse = False
        self.outcomes = {}
        for module in (svm, kernel_ridge):
            for name in set(vars(module)) & set(estimators.__all__):
                if isinstance(ours := getattr(estimators, name), type):
                    setattr(module, name, ours)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        self.used = self.asked_if_sparse = False

        def noting_use(model, name):
            self.used = True
            return object.__getattribute__(model, name)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Estimator, "__getattribute__", noting_use, raising=False)
            if hasattr(item.module, "check_svm_model_equal"):
                lenient = SimpleNamespace(**vars(sparse) | {"issparse": self._sparse})
                patch.setattr(item.module, "sparse", lenient)
            return (yield)

    def _sparse(self, x):
        """The test has failed here, but goes on, so that it shows any difference in the numbers too."""
        self.asked_if_sparse |= isinstance(x, Coefficients)
        return isinstance(x, Coefficients) or sparse.issparse(x)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        if call.when != "call" or not self.used:
            return None
        message = call.excinfo and " ".join(call.excinfo.exconly().split())
        # The last step of those tests is that a model of dense rows refuses sparse ones. Ours takes them.
        if self.asked_if_sparse and (not message or "DID NOT RAISE" in message):
            message = "passes but for issparse"
        self.outcomes[item.nodeid] = message and f"{item.name}: {message}"
        # A report of pytest's own would spend most of the run on formatting tracebacks.
        outcome = "failed" if message else "passed"
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, message, "call")


def kind_of(failure):
    return next((kind for kind, known in KINDS.items() if any(re.match(p, failure) for p in known)), None)


def main(arguments):
    swap = Swap()
    options = [argument for argument in arguments if argument != "--list"]
    pytest.main([*QUIET, "--pyargs", *MODULES, *options], [swap])
    failures = defaultdict(list)
    for failure in filter(None, swap.outcomes.values()):
        failures[kind_of(failure)].append(failure)
    passed = Counter(swap.outcomes.values())[None]
    print(f"\nscikit-learn {sklearn.__version__}: {passed} of {len(swap.outcomes)} tests pass.")
    for kind, found in sorted(failures.items(), key=lambda pair: -len(pair[1])):
        print(f"{len(found):4}  {kind or 'UNEXPLAINED'}")
        if kind is None or "--list" in arguments:
            print(*(f"        {failure[:400]}" for failure in found), sep="\n")
    return int(None in failures or not swap.outcomes)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
