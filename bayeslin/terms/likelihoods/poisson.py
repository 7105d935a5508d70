"""The Poisson likelihood: a count y with mean exp(η)."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods.likelihood import Likelihood


class Poisson(Likelihood):
    kind = "count"
    formula = "count ~ Poisson(exp(η))"

    @staticmethod
    def mean(eta: Array) -> Array:
        return np.exp(np.minimum(eta, 300.0))

    @staticmethod
    def stock(eta: Any, trials: Array | None) -> Any:
        import pymc as pm

        # PyMC gives −inf and no gradient for a rate that has underflowed to zero.
        return pm.Poisson.dist(pm.math.exp(pm.math.maximum(eta, -700.0)))

    @classmethod
    def simulate(cls, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return np.asarray(rng.poisson(np.minimum(cls.mean(eta), 1e15)), float)

    @classmethod
    def mean_moments(cls, mean: Array, variance: Array) -> tuple[Array, Array]:
        return cls.mean(mean + variance / 2), cls.mean(2 * mean + 2 * variance)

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
