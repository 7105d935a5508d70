"""Laplace's integral over the effects, for some likelihoods with the expected curvature."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.methods.groups.laplace import Integral
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.terms.likelihoods import Likelihood

_GRID = np.linspace(-20, 20, 401)
"""Its sinh is a residual, in widths of the noise."""
_SHIFTS = (-2.0, -1.0, 1.0, 2.0)
_SAME_MODE = 1e-2
"""Both are in sds of the effects."""


@dataclass(frozen=True, eq=False)
class _Expected:
    """A likelihood with Fisher's information in place of its curvature."""

    likelihood: Likelihood

    gaussian = False

    def __getitem__(self, index: Any) -> "_Expected":
        return _Expected(self.likelihood[index])

    def derivatives(self, eta: Array) -> tuple[Array, Array, Array]:
        likelihood = self.likelihood
        log, first, _ = likelihood.derivatives(eta)
        if likelihood.kind == "binary":
            return log, first, first * likelihood.observing(1 - likelihood.y).first_derivative(eta)
        if likelihood.kind == "count":
            return log, first, -(likelihood.mean(eta) ** 2) / likelihood.variance(eta)
        if likelihood.link == "identity":
            return log, first, np.full_like(eta, -self._of_noise)
        return log, first, -likelihood.scoring_precision(eta)

    @cached_property
    def _of_noise(self) -> float:
        """Additive noise has the same information everywhere: the mean of its squared score."""
        noise = self.likelihood.observing(np.zeros(1))
        log, score, _ = noise.derivatives(noise.landmark()[1] * np.sinh(_GRID))
        return float(np.average(score**2, weights=np.exp(log - log.max()) * np.cosh(_GRID)))


@dataclass(frozen=True, eq=False)
class _Scored(Integral):
    """The integral with the expected curvature. The mode still moves by the true one."""

    true: Integral

    @cached_property
    def follow(self) -> Array:
        return self.true.follow


def as_scored(likelihood: Likelihood) -> Any:
    """The term whose curvature Laplace's integral takes: the true one or the expected one.

    For events and counts the expected is lme4's choice. For the logit and for Poisson's they are the same.

    Where a likelihood is not log-concave the true curvature can vanish, and Laplace's integral is then
    infinite. A search for the maximum would find those spikes.
    """
    overdispersed = likelihood.kind == "count" and bool(likelihood.default_priors)
    other_link = likelihood.kind == "binary" and likelihood.link != "logit"
    return _Expected(likelihood) if other_link or overdispersed or not likelihood.log_concave else likelihood


def laplace_integral(target: GroupedTarget, point: Array, start: Array) -> Integral:
    true = Integral.at(target, point, start)
    if target.likelihood.conjugate:
        return true
    data, *priors = true.given.factors
    given = replace(true.given, factors=(replace(data, term=as_scored(target.likelihood)), *priors))
    expansion: Any = given.expand(true.latent)
    root = expansion.curvature().without_fixed().inverse_root()
    log_density = expansion.value + Gaussian(true.latent[true.size :], root).log_volume
    return _Scored(given, point, true.latent, root, log_density, true)


def has_other_modes(target: GroupedTarget, integral: Integral) -> bool:
    """Whether the standard effects, set off from either side of their modes, come to rest elsewhere."""
    for shift in _SHIFTS:
        start = integral.latent + shift * (np.arange(len(integral.latent)) >= integral.size)
        with suppress(NotPositiveDefinite):
            other = Integral.at(target, integral.point, start)
            if np.abs(other.latent - integral.latent).max() > _SAME_MODE:
                return True
    return False
