"""The negative binomial likelihood: a count with mean μ = exp(η) and variance μ + dispersion · μ²."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, betaincc, gammaln

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.stirling import safe_log1p, stirling_remainder
from bayeslin.terms.likelihoods.likelihood import Count

_LEAST_ETA = -600.0
_PYMC_POISSON_FROM = 1e10


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Count):
    dispersion: Any = 1.0

    name = "negative-binomial"
    effort = 10
    formula = "count ~ NegativeBinomial, with mean μ = exp(η) and variance μ + dispersion · μ²"
    default_priors = {"dispersion": "exponential(1)"}

    @property
    def size(self) -> Any:
        return 1 / self.dispersion

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        mean = pm.math.exp(pm.math.maximum(eta, _LEAST_ETA))
        return pm.NegativeBinomial.dist(mu=mean, alpha=1 / own["dispersion"])

    def pymc_error(self) -> Array:
        """It subtracts log Γ's that are huge for a tiny dispersion, and in the end uses Poisson's."""
        size = np.minimum(self.size, _PYMC_POISSON_FROM)
        rounding = 4 * np.finfo(float).eps * np.abs(gammaln(self.y + size))
        return rounding + np.where(self.size > _PYMC_POISSON_FROM, self.y / self.size, 0)

    def log(self, a: Array) -> Array:
        """As its value at μ = y less half the deviance, which keeps its digits for any count and size."""
        y, size = self.y, self.size
        mean = self.mean(np.maximum(a, _LEAST_ETA))
        excess = (mean - y) / (y + size)
        half_deviance = y * safe_log1p(-excess / mean * size) + size * safe_log1p(excess)
        return self._saturated() - np.maximum(half_deviance, 0)

    def _saturated(self) -> Array:
        y, size = self.y, self.size
        positive = np.maximum(y, 1)
        poisson = np.where(y > 0, -np.log(2 * np.pi * positive) / 2 - stirling_remainder(positive), 0)
        return poisson - np.log1p(y / size) / 2 + stirling_remainder(y + size) - stirling_remainder(size)

    def first_derivative(self, a: Array) -> Array:
        mean = self.mean(a)
        return (self.y - mean) / (1 + self.dispersion * mean)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        mean = self.mean(a)
        inflation = 1 + self.dispersion * mean
        second = -(mean / inflation) * (1 + self.dispersion * self.y) / inflation
        return self.log(a), (self.y - mean) / inflation, second

    def landmark(self) -> tuple[Array, Array]:
        return np.log(self.y + 0.5), np.minimum(0.5, np.sqrt(1 / (self.y + 1) + self.dispersion))

    def variance(self, eta: Array) -> Array:
        return self.mean(eta) * (1 + self.dispersion * self.mean(eta))

    def cdf(self, y: Array, eta: Array) -> Array:
        """Of the two forms of the incomplete beta function, each takes the argument that is far from 1."""
        size, odds, count = np.broadcast_arrays(self.size, self.dispersion * self.mean(eta), y)
        result = np.zeros(odds.shape)
        large = (odds > 1) & (count >= 0)
        small = (odds <= 1) & (count >= 0)
        result[large] = betainc(size[large], count[large] + 1, 1 / (1 + odds[large]))
        result[small] = betaincc(count[small] + 1, size[small], odds[small] / (1 + odds[small]))
        return result

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        rate = rng.gamma(self.size, self.dispersion * self.mean(eta))
        return np.asarray(rng.poisson(np.minimum(rate, 1e15)), float)

    def guesses(self, counts: Array, offset: Array) -> list[dict[str, Any]]:
        """The variance of log y, beyond what Poisson counts would have, is about the dispersion."""
        logs = np.log(self.y + 0.5) - offset
        spread = np.cov(logs, aweights=counts, bias=True) - np.average(1 / (self.y + 1), weights=counts)
        return [{"dispersion": np.clip(spread, 0.01, 2.0)}]

    def decay(self, name: str, counts: Array) -> float:
        """A huge dispersion makes every count zero, so only the others speak against it."""
        return float(counts @ (self.y > 0))
