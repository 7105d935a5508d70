"""u | σ for every σ from one factorisation, when some Gaussian factors scale with σ and some do not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array, by_rows
from bayeslin.posteriors.gaussian import Gaussian


@dataclass(frozen=True, eq=False)
class Spectral:
    """Let r = (σ₀/σ)², and whiten by the Gaussian at σ₀. Along each of `directions` the precision is
    then `fixed` + r `scaled`. In all other directions it is r if `rest_scaled`, and otherwise 1.

    Methods take (m, 1) values of log σ.
    """

    gaussian: Gaussian
    log_noise: float
    directions: Array
    fixed: Array
    scaled: Array
    gradient: Array
    """Of the fixed factors' log, along the directions, at the mean for σ₀."""
    rest_scaled: bool

    def along(self, s: Array) -> tuple[Array, Array, Array]:
        """The (m, k) mean and sd along the directions, and the (m, 1) sd in all others."""
        ratio = np.exp(2 * (self.log_noise - s))
        precision = self.fixed + ratio * self.scaled
        rest = ratio**-0.5 if self.rest_scaled else np.ones_like(ratio)
        return (1 - ratio) * self.gradient / precision, 1 / np.sqrt(precision), rest

    def log_volume(self, s: Array) -> Array:
        _, sd, rest = self.along(s)
        others = len(self.directions) - len(self.fixed)
        return self.gaussian.log_volume + np.log(sd).sum(axis=1) + others * np.log(rest[:, 0])

    def place(self, s: Array, z: Array) -> Array:
        """u for each s, from standard normal z."""
        return by_rows(self._place, s, z)

    def log_density(self, s: Array, u: Array) -> Array:
        return by_rows(self._log_density, s, u)

    @cached_property
    def _steps(self) -> Array:
        """The directions in u."""
        return self.gaussian.root.apply(self.directions.T)

    def _place(self, s: Array, z: Array) -> Array:
        mean, sd, rest = self.along(s)
        inside = z @ self.directions
        u = self.gaussian.mean + (mean + sd * inside) @ self._steps
        if len(self.fixed) < len(self.directions):
            u += self.gaussian.root.apply(rest * self._outside(z, inside))
        return u

    def _log_density(self, s: Array, u: Array) -> Array:
        mean, sd, rest = self.along(s)
        z = self.gaussian.root.whiten(u - self.gaussian.mean)
        inside = z @ self.directions
        distance = np.square((inside - mean) / sd).sum(axis=1)
        return -(distance + np.square(self._outside(z, inside) / rest).sum(axis=1)) / 2 - self.log_volume(s)

    def project(self, s: Array, rows: Any) -> tuple[Array, Array]:
        mean, sd, rest = self.along(s)
        loadings = (rows @ self._steps.T).T
        variance = sd**2 @ loadings**2
        if len(self.fixed) < len(self.directions):
            variance += rest**2 * np.maximum(
                self.gaussian.root.variances(rows) - (loadings**2).sum(axis=0), 0
            )
        return rows @ self.gaussian.mean + mean @ loadings, variance

    def _outside(self, z: Array, inside: Array) -> Array:
        return z - inside @ self.directions.T if len(self.fixed) < len(self.directions) else np.zeros_like(z)
