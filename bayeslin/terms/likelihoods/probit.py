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
        """By the smaller tail. PyMC's `logcdf` has two branches, and past 38 the one not taken gives NaN."""
        import pytensor.tensor as pt

        side = pt.switch(eta < 0, -1.0, 1.0)
        log_tail = pt.log(pt.erfcx(side * eta / np.sqrt(2)) / 2) - eta**2 / 2
        return side * (pt.log1p(-pt.exp(log_tail)) - log_tail)

    def log(self, a: Array) -> Array:
        return log_ndtr((2 * self.y - 1) * a)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        """With z = ±η and r = N(z) / Φ(z), the derivatives are ±r and −r (z + r)."""
        sign = 2 * self.y - 1
        z = sign * a
        ratio = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
        return log_ndtr(z), sign * ratio, -np.clip(ratio * (z + ratio), 0, 1)
