"""scikit-learn estimators whose every fit carries a certificate. This can stand in for `sklearn.svm`."""

from dualforms.estimators._linear_svc import LinearSVC, l1_min_c
from dualforms.estimators._linear_svr import LinearSVR
from dualforms.estimators._logistic import KernelLogisticRegression
from dualforms.estimators._nu_svc import NuSVC
from dualforms.estimators._nu_svr import NuSVR
from dualforms.estimators._one_class import OneClassSVM
from dualforms.estimators._ridge import KernelRidge
from dualforms.estimators._svc import SVC
from dualforms.estimators._svr import SVR

__all__ = [
    "SVC",
    "SVR",
    "KernelLogisticRegression",
    "KernelRidge",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "l1_min_c",
]
