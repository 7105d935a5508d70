"""The multivariate Gaussian, held as a mean and a square root of its covariance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayeslin.core.parameters import Chart, LinearChart
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.summary import LEVELS, Summary
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.quadrature import hermite
from bayeslin.numerics.roots import DenseScale, Scale, multiply

LOG_TWO_PI = float(np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class Gaussian(Posterior):
    """N(mean, S Sᵀ)."""

    mean: Array
    scale: Scale

    @classmethod
    def matching(cls, draws: Array, weights: Array | None = None) -> "Gaussian":
        """The Gaussian with the mean and covariance of (m, d) draws, whose weights sum to one."""
        weights = np.full(len(draws), 1 / len(draws)) if weights is None else weights
        mean = weights @ draws
        root = RowCurvature(np.zeros_like(mean), draws - mean, weights).inverse_root()
        return cls(mean, DenseScale(root.whiten(np.eye(len(mean)))))

    @property
    def cov(self) -> Array:
        return multiply(self.scale, np.eye(len(self.mean)))

    @property
    def precision(self) -> Array:
        root = self.scale.whiten(np.eye(len(self.mean)))
        return root @ root.T

    @property
    def log_volume(self) -> float:
        """ln ∫ exp(−½ (θ − m)ᵀ C⁻¹ (θ − m)) dθ = (d/2) ln 2π + ½ ln det C."""
        return len(self.mean) / 2 * LOG_TWO_PI + self.scale.log_det

    @property
    def entropy(self) -> float:
        return self.log_volume + len(self.mean) / 2

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.mean + self.scale.apply(rng.standard_normal((size, len(self.mean))))

    def log_density(self, points: Array) -> Array:
        return -np.square(self.scale.whiten(points - self.mean)).sum(axis=-1) / 2 - self.log_volume

    def summarise(self, chart: Chart, rng: np.random.Generator) -> Summary:
        if not isinstance(chart, LinearChart):
            return super().summarise(chart, rng)
        mean, sd = chart.matrix @ self.mean, np.sqrt(self.scale.variances(chart.matrix))
        low, high = chart.natural(mean + np.outer(ndtri(LEVELS), sd))
        if chart.noise:
            with np.errstate(over="ignore"):
                mean[-1] = np.exp(mean[-1] + sd[-1] ** 2 / 2)
                sd[-1] = mean[-1] * np.sqrt(np.expm1(sd[-1] ** 2))
        return Summary.exact(mean, sd, low, high)

    def project(self, rows: Array) -> Projection:
        if rows.shape[1] == len(self.mean):
            return Projection(np.ones(1), (rows @ self.mean)[None], self.scale.variances(rows)[None])
        # Given log σ, which is one direction of the whitened space, the rest is still Gaussian.
        direction = self.scale.apply_transpose(np.eye(1, len(self.mean), len(self.mean) - 1)[0])
        sd = np.linalg.norm(direction)
        whitened = self.scale.apply_transpose(np.pad(rows, ((0, 0), (0, 1))))
        along = whitened @ direction / sd
        across = np.maximum(np.square(whitened).sum(axis=1) - along**2, 0)
        nodes, weights = hermite(40)
        means = rows @ self.mean[:-1] + np.outer(nodes, along)
        return Projection(weights, means, across[None], np.exp(self.mean[-1] + sd * nodes))

    @property
    def components(self) -> int:
        return 40


def balanced_normals(rng: np.random.Generator | np.random.RandomState, size: int, dimension: int) -> Array:
    """Standard normal draws z, adjusted so that z and −z together have exactly unit covariance."""
    draws = rng.standard_normal((size, dimension))
    if size < 4 * dimension:
        return draws
    values, vectors = np.linalg.eigh(draws.T @ draws / size)
    return draws @ (vectors / np.sqrt(values)) @ vectors.T
