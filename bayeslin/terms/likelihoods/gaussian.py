"""The Gaussian likelihood: y = η + noise with sd sigma."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from bayeslin.core.posterior import Projection
from bayeslin.core.summary import LEVELS
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.mixtures import normal_quantile
from bayeslin.terms.likelihoods.likelihood import IdentityLink
from bayeslin.terms.priors.normal import Normal


@dataclass(frozen=True, eq=False)
class GaussianNoise(IdentityLink):
    sigma: Any = np.nan
    """NaN until it is given, or if a new row's noise cannot be told. Known noise may differ by row."""

    name = "gaussian"
    conjugate = True
    default_priors = {"sigma": "exponential(sd(y))"}

    def __getitem__(self, index: Any) -> Self:
        return replace(
            self, y=self.y[index], sigma=self.sigma[index] if np.size(self.sigma) > 1 else self.sigma
        )

    def log(self, a: Array) -> Array:
        return Normal().log((self.y - a) / self.sigma) - np.log(self.sigma)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        return self.log(a), (self.y - a) / self.sigma**2, -np.ones_like(a) / self.sigma**2

    def landmark(self) -> tuple[Array, Any]:
        return self.y, self.sigma

    def variance(self, eta: Array) -> Array:
        return self.sigma**2 + np.zeros_like(eta)

    def cdf(self, y: Array, eta: Array) -> Array:
        return ndtr((y - eta) / self.sigma)

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return eta + self.sigma * rng.standard_normal(eta.shape)

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        return pm.Normal.dist(eta, own["sigma"])

    def interval(self, eta: Projection, levels: Sequence[float] = LEVELS) -> Array:
        noise = self.given(eta.hyper).sigma
        if np.isnan(noise).any():
            return np.full((len(levels), eta.mean.shape[1]), np.nan)
        return np.array([normal_quantile(eta.weights, eta.mean, eta.variance + noise**2, p) for p in levels])
