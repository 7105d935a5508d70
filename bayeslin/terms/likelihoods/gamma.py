"""The gamma likelihood: a positive y with mean μ = exp(η) and variance dispersion · μ²."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammainc

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.stirling import stirling_remainder
from bayeslin.terms.likelihoods.likelihood import LogLink

_MOST_LOG_RATIO = 300.0


@dataclass(frozen=True, eq=False)
class Gamma(LogLink):
    dispersion: Any = 1.0

    name = "gamma"
    kind = "positive"
    formula = "y ~ Gamma, with mean μ = exp(η) and variance dispersion · μ²"
    default_priors = {"dispersion": "exponential(1)"}

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        shape = 1 / own["dispersion"]
        return pm.Gamma.dist(alpha=shape, beta=shape * pm.math.exp(-eta))

    def _log_ratio(self, a: Array) -> Array:
        """log(y / μ)."""
        return np.minimum(np.log(self.y) - a, _MOST_LOG_RATIO)

    def log(self, a: Array) -> Array:
        """As its value at μ = y less half the deviance, which keeps its digits for a tiny dispersion."""
        shape, ratio = 1 / self.dispersion, self._log_ratio(a)
        saturated = np.log(shape / (2 * np.pi)) / 2 - stirling_remainder(shape) - np.log(self.y)
        return saturated - shape * (np.expm1(ratio) - ratio)

    def first_derivative(self, a: Array) -> Array:
        return np.expm1(self._log_ratio(a)) / self.dispersion

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        return self.log(a), self.first_derivative(a), -np.exp(self._log_ratio(a)) / self.dispersion

    def landmark(self) -> tuple[Array, Any]:
        return np.log(self.y), np.minimum(0.5, np.sqrt(self.dispersion))

    def variance(self, eta: Array) -> Array:
        return self.dispersion * self.mean(eta) ** 2

    def cdf(self, y: Array, eta: Array) -> Array:
        return gammainc(1 / self.dispersion, y / (self.dispersion * self.mean(eta)))

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        drawn = rng.gamma(1 / self.dispersion, self.dispersion * self.mean(eta))
        return np.maximum(drawn, np.finfo(float).tiny)

    def guesses(self, counts: Array, offset: Array) -> list[dict[str, Any]]:
        """The variance of log y is about the dispersion."""
        spread = np.cov(np.log(self.y) - offset, aweights=counts, bias=True)
        return [{"dispersion": np.clip(spread, 1e-12, 2.0)}]
