"""The Student-t likelihood: y = η + sigma × noise that has nu degrees of freedom.

It is not log-concave. A far row loses its pull, so the posterior can have a mode for each way of
choosing which rows are the outliers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods.likelihood import IdentityLink
from bayeslin.terms.priors.student import StudentT

_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class StudentNoise(IdentityLink):
    sigma: Any = 1.0
    nu: Any = 3.0

    name = "student"
    formula = "y = η + sigma × Student-t noise with nu degrees of freedom"
    default_priors = {"sigma": "exponential(sd(y))", "nu": "gamma(2, 0.1)"}
    log_concave = False

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        return pm.StudentT.dist(nu=own["nu"], mu=eta, sigma=own["sigma"])

    @property
    def noise(self) -> StudentT:
        return StudentT(self.nu)

    def log(self, a: Array) -> Array:
        return self.noise.log((a - self.y) / self.sigma) - np.log(self.sigma)

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        value, first, second = self.noise.derivatives((a - self.y) / self.sigma)
        return value - np.log(self.sigma), first / self.sigma, second / self.sigma**2

    def first_derivative(self, a: Array) -> Array:
        return (self.y - a) * self.scoring_precision(a)

    def scoring_precision(self, a: Array) -> Array:
        """The weight of the EM algorithm, whose steps never go down."""
        return self.noise.bound_precision((a - self.y) / self.sigma) / self.sigma**2

    def landmark(self) -> tuple[Array, Any]:
        return self.y, self.sigma * self.noise.landmark()[1]

    def variance(self, eta: Array) -> Array:
        with np.errstate(divide="ignore"):
            return self.sigma**2 * self.nu / np.maximum(self.nu - 2, 0) + np.zeros_like(eta)

    def cdf(self, y: Array, eta: Array) -> Array:
        return stdtr(self.nu, (y - eta) / self.sigma)

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return eta + self.sigma * rng.standard_t(np.broadcast_to(self.nu, eta.shape))

    def guesses(self, counts: Array, offset: Array) -> list[dict[str, Any]]:
        """Heavy tails about the bulk of the rows, and nearly normal noise about them all."""
        y = self.y - offset
        spread = np.sqrt(np.cov(y, aweights=counts, bias=True)) or 1.0
        bulk = _MAD_TO_SD * np.median(np.abs(y - np.median(y))) or spread
        return [{"sigma": bulk / 2, "nu": 3.0}, {"sigma": spread, "nu": 20.0}]

    def decay(self, name: str, counts: Array) -> float:
        """A huge nu is the normal distribution, which no data rule out."""
        return 0.0 if name == "nu" else float(counts.sum())
