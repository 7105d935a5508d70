"""The standard normal density: a Gaussian prior, or a whitened residual."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import LOG_TWO_PI


@dataclass(frozen=True, eq=False)
class Normal(Term):
    gaussian = True
    bound_slope = 0.0

    def log(self, a: Array) -> Array:
        return -(a**2 + LOG_TWO_PI) / 2

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        return self.log(a), -a, np.full_like(a, -1.0)

    def first_derivative(self, a: Array) -> Array:
        return -a

    def bound_precision(self, xi: Array) -> Array:
        """A Gaussian is its own bound."""
        return np.ones_like(xi)

    def expected(self, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        return self.log(mean) - variance / 2, -mean, np.full_like(mean, -0.5)
