"""Posteriors over θ = (u, log σ) that are Gaussian in u once σ is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammainccinv, gammaln, ndtr, ndtri, stdtrit

from bayeslin.core.parameters import Chart, LinearChart
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.summary import LEVELS, Summary
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.tabulated import NoiseDensity


@dataclass(frozen=True, eq=False)
class Spectral:
    """u | σ for every σ from one factorisation, when some Gaussian factors scale with σ and some do not.

    Let r = (σ₀/σ)², and whiten by the Gaussian at σ₀. Along each of `directions` the precision is
    then `fixed` + r `scaled`; in all other directions it is r or, unless `rest_scaled`, 1.
    """

    gaussian: Gaussian
    log_noise: float
    directions: Array
    fixed: Array
    scaled: Array
    pull: Array
    """The gradient of the fixed factors' log at the mean for σ₀."""
    rest_scaled: bool

    def along(self, s: Array) -> tuple[Array, Array, Array]:
        """The (m, k) mean and sd along the directions, and the (m, 1) sd in all others."""
        ratio = np.exp(2 * (self.log_noise - s))[:, None]
        precision = self.fixed + ratio * self.scaled
        return (1 - ratio) * self.pull / precision, precision**-0.5, ratio ** (-0.5 * self.rest_scaled)

    def log_volume(self, s: Array) -> Array:
        _, sd, rest = self.along(s)
        others = len(self.directions) - len(self.fixed)
        return self.gaussian.log_volume + np.log(sd).sum(axis=1) + others * np.log(rest[:, 0])

    def place(self, s: Array, z: Array) -> Array:
        """u for each s, from standard normal z."""
        mean, sd, rest = self.along(s)
        inside = z @ self.directions
        return self.gaussian.mean + self.gaussian.scale.apply(
            (mean + sd * inside) @ self.directions.T + rest * self._outside(z, inside)
        )

    def log_density(self, s: Array, u: Array) -> Array:
        mean, sd, rest = self.along(s)
        z = self.gaussian.scale.whiten(u - self.gaussian.mean)
        inside = z @ self.directions
        distance = np.square((inside - mean) / sd).sum(axis=1)
        return -(distance + np.square(self._outside(z, inside) / rest).sum(axis=1)) / 2 - self.log_volume(s)

    def project(self, s: Array, rows: Any) -> tuple[Array, Array]:
        mean, sd, rest = self.along(s)
        loadings = (rows @ self.gaussian.scale.apply(self.directions.T).T).T
        variance = sd**2 @ loadings**2
        if len(self.fixed) < len(self.directions):
            variance += rest**2 * np.maximum(
                self.gaussian.scale.variances(rows) - (loadings**2).sum(axis=0), 0
            )
        return rows @ self.gaussian.mean + mean @ loadings, variance

    def _outside(self, z: Array, inside: Array) -> Array:
        return z - inside @ self.directions.T if len(self.fixed) < len(self.directions) else np.zeros_like(z)


@dataclass(frozen=True, eq=False)
class Stepwise:
    """u | σ is the Gaussian fitted at the nearest of some values of log σ. With one, it ignores σ."""

    log_noise: Array
    gaussians: tuple[Gaussian, ...]

    def place(self, s: Array, z: Array) -> Array:
        result, nearest = np.empty_like(z), self._nearest(s)
        for k, gaussian in enumerate(self.gaussians):
            result[nearest == k] = gaussian.mean + gaussian.scale.apply(z[nearest == k])
        return result

    def log_density(self, s: Array, u: Array) -> Array:
        result, nearest = np.empty(len(s)), self._nearest(s)
        for k, gaussian in enumerate(self.gaussians):
            result[nearest == k] = gaussian.log_density(u[nearest == k])
        return result

    def project(self, s: Array, rows: Any) -> tuple[Array, Array]:
        each = np.array(
            [(rows @ gaussian.mean, gaussian.scale.variances(rows)) for gaussian in self.gaussians]
        )
        nearest = self._nearest(s)
        return each[nearest, 0], each[nearest, 1]

    @property
    def gaussian(self) -> Gaussian:
        return self.gaussians[len(self.gaussians) // 2]

    def _nearest(self, s: Array) -> Array:
        return np.searchsorted((self.log_noise[1:] + self.log_noise[:-1]) / 2, s)


@dataclass(frozen=True, eq=False)
class NoiseMixture(Posterior):
    """p(σ) p(u | σ)."""

    noise: NoiseDensity
    conditional: Spectral | Stepwise

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        s = self.noise.quantile(rng.random(size))
        z = rng.standard_normal((size, len(self.conditional.gaussian.mean)))
        return np.column_stack([self.conditional.place(s, z), s])

    def log_density(self, points: Array) -> Array:
        return self.noise.log_density(points[:, -1]) + self.conditional.log_density(
            points[:, -1], points[:, :-1]
        )

    def project(self, rows: Any) -> Projection:
        mean, variance = self.conditional.project(self.noise.nodes, rows)
        return Projection(self.noise.weights, mean, variance, np.exp(self.noise.nodes))

    def summarise(self, chart: Chart, rng: np.random.Generator) -> Summary:
        assert isinstance(chart, LinearChart)
        mixture = self.project(chart.matrix[:-1, :-1])
        mean, variance = mixture.moments()
        ends = [mixture_quantile(mixture.weights, mixture.mean, mixture.variance, level) for level in LEVELS]
        noise = [*self.noise.moments(), *np.exp(self.noise.quantile(np.array(LEVELS)))]
        return Summary.exact(*np.column_stack([[mean, np.sqrt(variance), *ends], noise]))


@dataclass(frozen=True, eq=False)
class NormalInverseGamma(NoiseMixture):
    """The conjugate case: σ² ~ InverseGamma(shape, rate) and u | σ ~ N(m, σ² V), so u is Student-t."""

    shape: float
    rate: float

    def summarise(self, chart: Chart, rng: np.random.Generator) -> Summary:
        assert isinstance(chart, LinearChart)
        a, b = self.shape, self.rate
        (mean,), (variance,) = self.conditional.project(np.array([np.log(b / a) / 2]), chart.matrix[:-1, :-1])
        ends = mean + np.outer(stdtrit(2 * a, LEVELS), np.sqrt(variance))
        sd = np.sqrt(variance * (a / (a - 1) if a > 1 else np.nan))
        sigma = np.sqrt(b) * np.exp(gammaln(a - 0.5) - gammaln(a)) if a > 0.5 else np.nan
        # b/(a − 1) − (E σ)² cancels when there are many rows; the quadrature does not.
        sigma_sd = np.sqrt(b / (a - 1) - sigma**2) if 1 < a < 100 else self.noise.moments()[1]
        noise = [sigma, sigma_sd, *np.sqrt(b / gammainccinv(a, LEVELS))]
        return Summary.exact(*np.column_stack([[mean, sd, *ends], noise]))


def mixture_quantile(weights: Array, mean: Array, variance: Array, level: float) -> Array:
    """The quantile of each column of a (k, n) Gaussian mixture: Newton's method inside a bracket."""
    sd = np.broadcast_to(np.sqrt(np.maximum(variance, 1e-300)), mean.shape)
    each = mean + ndtri(level) * sd
    low, high = each.min(axis=0), each.max(axis=0)
    # The typical component, not the average one: a heavy tail can make that arbitrarily wide.
    point = each[np.argmax(weights)] if np.ptp(weights) else each.mean(axis=0)
    for _ in range(200):
        z = (point - mean) / sd
        excess = weights @ ndtr(z) - level
        low, high = np.where(excess < 0, point, low), np.where(excess < 0, high, point)
        done = (np.abs(excess) < 1e-11) | (high - low <= 1e-15 * np.abs(point))
        if done.all():
            break
        with np.errstate(all="ignore"):
            newton = point - excess * np.sqrt(2 * np.pi) / (weights @ (np.exp(-(z**2) / 2) / sd))
        point = np.where(done, point, np.where((newton > low) & (newton < high), newton, (low + high) / 2))
    return point
