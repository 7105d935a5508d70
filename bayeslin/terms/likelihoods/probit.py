"""The probit likelihood: P(y = 1) = Φ(η), the standard normal distribution function."""

from typing import Any

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods.likelihood import Binary


class Probit(Binary):
    name = "probit"
    effort = 4
    link = "probit"
    formula = "P(event) = Φ(η), the normal distribution function"

    def mean(self, eta: Array) -> Array:
        return ndtr(eta)

    def pymc_log_odds(self, eta: Any) -> Any:
        import pymc as pm

        normal = pm.Normal.dist()
        return pm.logcdf(normal, eta) - pm.logcdf(normal, -eta)

    def log(self, a: Array) -> Array:
        return log_ndtr((2 * self.y - 1) * a)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        """With z = ±η and r = N(z) / Φ(z), the derivatives are ±r and −r (z + r)."""
        sign = 2 * self.y - 1
        z = sign * a
        ratio = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
        return log_ndtr(z), sign * ratio, -np.clip(ratio * (z + ratio), 0, 1)
