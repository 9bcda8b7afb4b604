"""What a penalty is: R(w) = sum r(w_j), its conjugate r*(v) = sup_w (v w - r(w)), and its proximal step."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np

from dualforms._core.types import Array, Expression


class Penalty(ABC):
    """The base class of penalties: R(w) = sum r(w_j), where r is convex and even, and r(0) = 0.

    r may have a kink at 0, which is what selects features, and is smooth elsewhere. A subclass writes
    `value`, `slope`, `curvature`, `conjugate`, `proximal` and the two cvxpy expressions. Each works on whole
    arrays, and `value` and `conjugate` must be good to a few roundings of their own size.

    Attributes
    ----------
    kink : float
        The slope of r just right of 0. A feature with |Phi_j'b| below this has no weight.
    bound : float
        The greatest slope of r, beyond which the conjugate is infinite.
    convexity : float
        The least curvature of r. If it is positive, the optimal w is unique and `weights` gives it.
    kernelised : bool
        Whether R is 1/2 |w|^2, the one penalty under which w is a sum over the rows and a kernel can stand
        in for the features.

    Examples
    --------
    >>> from dualforms import penalties
    >>> isinstance(penalties.L1(), penalties.Penalty)
    True
    """

    kink: float = 0.0
    bound: float = math.inf
    convexity: float = 0.0
    kernelised = False
    stationarity = "Phi_j'b is a slope of the penalty at w_j"  # as a certificate states the condition

    @abstractmethod
    def value(self, w: Array) -> Array:
        """The penalty r(w_j) on each weight.

        Parameters
        ----------
        w : ndarray
            The weights.

        Returns
        -------
        ndarray
            One term for each weight.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import penalties
        >>> penalties.ElasticNet(0.5).value(np.array([-2.0, 0.0])).tolist()
        [2.0, 0.0]
        """

    @abstractmethod
    def slope(self, w: Array) -> Array:
        """The derivative r'(w_j), and 0 at w_j = 0.

        Parameters
        ----------
        w : ndarray
            The weights.

        Returns
        -------
        ndarray
            One slope for each weight.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import penalties
        >>> penalties.ElasticNet(0.5).slope(np.array([-2.0, 0.0])).tolist()
        [-1.5, 0.0]
        """

    @abstractmethod
    def curvature(self, w: Array) -> Array:
        """The second derivative r''(w_j), and its limit at w_j = 0.

        Parameters
        ----------
        w : ndarray
            The weights.

        Returns
        -------
        ndarray
            One curvature for each weight.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import penalties
        >>> penalties.ElasticNet(0.75).curvature(np.zeros(1)).tolist()
        [0.25]
        """

    @abstractmethod
    def conjugate(self, v: Array) -> Array:
        """The convex conjugate, r*(v) = sup_w (v w - r(w)).

        Parameters
        ----------
        v : ndarray
            Entries of Phi'b, none larger in size than `bound`.

        Returns
        -------
        ndarray
            One term for each entry.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import penalties
        >>> penalties.ElasticNet(0.5).conjugate(np.array([-1.5, 0.25])).tolist()
        [1.0, 0.0]
        """

    @abstractmethod
    def proximal(self, z: Array, step: Array | float) -> Array:
        """The w that minimises step r(w) + 1/2 (w - z)^2.

        Parameters
        ----------
        z : ndarray
            The points to step from.
        step : float or ndarray
            Positive step lengths.

        Returns
        -------
        ndarray
            One weight for each point.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import penalties
        >>> penalties.L1().proximal(np.array([3.0, 0.5]), 1.0).tolist()
        [2.0, 0.0]
        """

    @abstractmethod
    def expression(self, w: Expression) -> Expression:
        """R(w) in cvxpy.

        Parameters
        ----------
        w : cvxpy.Expression
            The weights.

        Returns
        -------
        cvxpy.Expression
            A convex scalar.

        Examples
        --------
        >>> import cvxpy as cp
        >>> from dualforms import penalties
        >>> penalties.ElasticNet(0.5).expression(cp.Variable(2)).is_convex()
        True
        """

    @abstractmethod
    def conjugate_expression(self, v: Expression) -> Expression:
        """The sum of `conjugate` in cvxpy. The dual form adds the constraint |v_j| <= `bound`."""

    def weights(self, v: Array) -> Array:
        """The w whose slopes are v. Without `convexity` v does not determine it, and 0 stands in."""
        return np.zeros(len(v))

    def smooth_slope(self, w: Array) -> Array:
        """The slope of r(w) - kink |w|, which is continuous."""
        return np.asarray(self.slope(w) - self.kink * np.sign(w))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
