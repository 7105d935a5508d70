"""Two likelihoods with parameters of their own, written by the recipe in docs/architecture.md."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, expit, gammaln

from bayeslin.models import FAMILIES, family_of
from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.likelihood import Count


@dataclass(frozen=True, eq=False)
class Overdispersed(Count):
    """The negative binomial, with variance μ + dispersion · μ²."""

    dispersion: Any = 1.0

    name = "overdispersed"
    formula = "count ~ NegativeBinomial(exp(η), dispersion)"
    default_priors = {"dispersion": "exponential(1)"}

    @property
    def size(self):
        return 1 / self.dispersion

    def log(self, a):
        ways = gammaln(self.y + self.size) - gammaln(self.size) - gammaln(self.y + 1)
        odds = a - np.log(self.size)
        return ways + self.y * odds - (self.y + self.size) * np.logaddexp(0, odds)

    def derivatives(self, a):
        share = expit(a - np.log(self.size))
        return self.log(a), self.y - (self.y + self.size) * share, -(self.y + self.size) * share * (1 - share)

    def landmark(self):
        return np.log(self.y + 0.5), np.minimum(0.5, np.sqrt(1 / (self.y + 1) + 1 / self.size))

    def variance(self, eta):
        return self.mean(eta) + self.mean(eta) ** 2 / self.size

    def cdf(self, count, eta):
        return betainc(self.size, count + 1, self.size / (self.size + self.mean(eta)))

    def draw(self, rng, eta, trials):
        return rng.negative_binomial(self.size, self.size / (self.size + self.mean(eta))).astype(float)

    def to_pymc(self, eta, trials, **own):
        import pymc as pm

        return pm.NegativeBinomial.dist(mu=pm.math.exp(eta), alpha=1 / own["dispersion"])


@dataclass(frozen=True, eq=False)
class TwoDispersions(Overdispersed):
    """The dispersion is the sum of two, so the data cannot tell them apart: a curved, skewed posterior."""

    extra: Any = 1.0

    name = "two-dispersions"
    default_priors = {"dispersion": "exponential(1)", "extra": "half_normal(0.3)"}

    @property
    def size(self):
        return 1 / (self.dispersion + self.extra)

    def to_pymc(self, eta, trials, **own):
        return super().to_pymc(eta, trials, dispersion=own["dispersion"] + own["extra"])


def register(monkeypatch):
    for likelihood in (Overdispersed(), TwoDispersions()):
        monkeypatch.setitem(LIKELIHOODS, likelihood.name, likelihood)
        monkeypatch.setitem(FAMILIES, likelihood.name, family_of(likelihood))
