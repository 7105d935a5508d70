"""The Poisson likelihood: a count y with mean exp(η)."""

from typing import Any

import numpy as np
from scipy.special import gammaincc, gammaln

from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods.likelihood import Count


class Poisson(Count):
    name = "poisson"
    formula = "count ~ Poisson(exp(η))"

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        # PyMC gives −inf and no gradient for a rate that has underflowed to zero.
        return pm.Poisson.dist(pm.math.exp(pm.math.maximum(eta, -700.0)))

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return np.asarray(rng.poisson(np.minimum(self.mean(eta), 1e15)), float)

    def variance(self, eta: Array) -> Array:
        return self.mean(eta)

    def cdf(self, y: Array, eta: Array) -> Array:
        return np.where(y < 0, 0, gammaincc(np.maximum(y, 0) + 1, self.mean(eta)))

    def landmark(self) -> tuple[Array, Array]:
        return np.log(self.y + 0.5), np.minimum(0.5, (self.y + 1) ** -0.5)

    def log(self, a: Array) -> Array:
        return self.y * a - self.mean(a) - gammaln(self.y + 1)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        rate = self.mean(a)
        return self.y * a - rate - gammaln(self.y + 1), self.y - rate, -rate

    def expected(self, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        rate = self.mean(mean + variance / 2)
        return self.y * mean - rate - gammaln(self.y + 1), self.y - rate, -rate / 2
