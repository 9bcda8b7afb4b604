"""scikit-learn estimators whose every fit carries a certificate."""

from dualforms.estimators._logistic import KernelLogisticRegression
from dualforms.estimators._ridge import KernelRidge
from dualforms.estimators._svc import SVC
from dualforms.estimators._svr import SVR

__all__ = ["SVC", "SVR", "KernelLogisticRegression", "KernelRidge"]
