"""The standard Student-t density, which with one degree of freedom is Cauchy's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class StudentT(Term):
    df: Array

    log_concave = False
    bound_slope = 0.0

    @property
    def tail(self) -> Array:
        return self.df

    def landmark(self) -> tuple[float, Array]:
        return 0.0, np.minimum(np.sqrt(self.df) / 2, 1.0)

    def log(self, a: Array) -> Array:
        constant = -betaln(0.5, self.df / 2) - np.log(self.df) / 2
        return constant - (self.df + 1) / 2 * np.log1p(a**2 / self.df)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        precision = self.bound_precision(a)
        return self.log(a), -precision * a, -precision * (self.df - a**2) / (self.df + a**2)

    def bound_precision(self, xi: Array) -> Array:
        """log t is convex in a², so its tangent there is a lower bound."""
        return (self.df + 1) / (self.df + xi**2)
