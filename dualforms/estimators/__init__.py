"""scikit-learn estimators whose every fit carries a certificate."""

from dualforms.estimators._classifiers import SVC, KernelLogisticRegression
from dualforms.estimators._regressors import SVR, KernelRidge

__all__ = ["SVC", "SVR", "KernelLogisticRegression", "KernelRidge"]
