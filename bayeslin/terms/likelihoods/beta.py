"""The beta likelihood: a proportion y with mean μ = σ(η) and precision 1 / dispersion.

Its shapes are a = μ / dispersion and b = (1 − μ) / dispersion. It is not log-concave in η: far from
a row's own value the log density flattens to a straight line.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, digamma, expit, logit, zeta

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.stirling import safe_log1p, stirling_remainder
from bayeslin.terms.likelihoods.likelihood import Likelihood
from bayeslin.terms.likelihoods.logistic import Logistic

_MOST_ETA = 500.0


@dataclass(frozen=True, eq=False)
class Beta(Likelihood):
    dispersion: Any = 1.0

    name = "beta"
    effort = 8
    kind = "proportion"
    link = "logit"
    formula = "y ~ Beta, with mean 1 / (1 + exp(−η)) and precision 1 / dispersion"
    default_priors = {"dispersion": "exponential(1)"}
    log_concave = False

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        precision = 1 / own["dispersion"]
        return pm.Beta.dist(alpha=precision * pm.math.sigmoid(eta), beta=precision * pm.math.sigmoid(-eta))

    def mean(self, eta: Array) -> Array:
        return expit(eta)

    def normal_moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return Logistic().normal_moments(mean, variance)

    def _shares(self, eta: Array) -> tuple[Array, Array]:
        """μ and 1 − μ."""
        eta = np.clip(eta, -_MOST_ETA, _MOST_ETA)
        return expit(eta), expit(-eta)

    def _shapes(self, eta: Array) -> tuple[Array, Array]:
        mean, rest = self._shares(eta)
        return mean / self.dispersion, rest / self.dispersion

    def log(self, a: Array) -> Array:
        """By Stirling's formula with its remainders, which keeps its digits for a tiny dispersion."""
        y, precision = self.y, 1 / self.dispersion
        mean, rest = self._shares(a)
        excess = np.where(y < 0.5, mean - y, (1 - y) - rest)
        divergence = mean * safe_log1p(excess / y) + rest * safe_log1p(-excess / (1 - y))
        first, second = self._shapes(a)
        remainders = stirling_remainder(precision) - stirling_remainder(first) - stirling_remainder(second)
        peak = np.log(first * rest / (2 * np.pi)) / 2 + remainders - np.log(y) - np.log1p(-y)
        return peak - precision * np.maximum(divergence, 0)

    def first_derivative(self, a: Array) -> Array:
        first, second = self._shapes(a)
        return first * second * self.dispersion * (logit(self.y) - digamma(first) + digamma(second))

    def scoring_precision(self, a: Array) -> Array:
        """Fisher's information. The recurrence x² ψ′(x) = 1 + x² ψ′(x + 1) keeps a tiny shape finite."""
        first, second = (1 + shape**2 * zeta(2, shape + 1) for shape in self._shapes(a))
        mean, rest = self._shares(a)
        return rest**2 * first + mean**2 * second

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        slope = self.first_derivative(a)
        return self.log(a), slope, -slope * np.tanh(a / 2) - self.scoring_precision(a)

    def landmark(self) -> tuple[Array, Array]:
        """Near enough to the peak, which a large dispersion pulls from logit y towards zero."""
        half = self.dispersion / 2
        centre = np.log(self.y + half) - np.log(1 - self.y + half)
        return centre, np.minimum(0.5, self.scoring_precision(centre) ** -0.5)

    def variance(self, eta: Array) -> Array:
        mean, rest = self._shares(eta)
        return mean * rest * self.dispersion / (1 + self.dispersion)

    def cdf(self, y: Array, eta: Array) -> Array:
        return betainc(*self._shapes(eta), y)

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        """A draw that rounds to 0 or 1 is moved just inside."""
        return np.clip(rng.beta(*self._shapes(eta)), np.finfo(float).tiny, np.nextafter(1, 0))

    def guesses(self, counts: Array, offset: Array) -> list[dict[str, Any]]:
        """By the response's own mean and variance."""
        mean = np.average(self.y, weights=counts)
        share = np.cov(self.y, aweights=counts, bias=True) / (mean * (1 - mean))
        return [{"dispersion": np.clip(share / max(1 - share, 0.1), 1e-12, None)}]

    def linked(self) -> Array:
        return logit(self.y)
