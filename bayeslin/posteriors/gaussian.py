"""The multivariate Gaussian, held as a mean and a square root of its covariance."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from bayeslin.core.parameters import Block, Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.quadrature import normal_cubature, scrambled_normals
from bayeslin.numerics.roots import CovarianceRoot, DenseRoot, multiply

LOG_TWO_PI = float(np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class Gaussian(Posterior):
    """N(mean, S Sᵀ)."""

    mean: Array
    root: CovarianceRoot
    shapes: Array | None = field(default=None, kw_only=True)
    """What a correction found of each group effect: its variance over this one's, skewness and kurtosis."""

    components = 40

    @classmethod
    def matching(cls, draws: Array, weights: Array | None = None) -> "Gaussian":
        """The Gaussian with the mean and covariance of (m, d) draws, whose weights sum to one."""
        weights = np.full(len(draws), 1 / len(draws)) if weights is None else weights
        mean = weights @ draws
        root = RowCurvature(np.zeros_like(mean), draws - mean, weights).inverse_root()
        return cls(mean, DenseRoot(root.whiten(np.eye(len(mean)))))

    @property
    def cov(self) -> Array:
        return multiply(self.root, np.eye(len(self.mean)))

    @property
    def precision(self) -> Array:
        root = self.root.whiten(np.eye(len(self.mean)))
        return root @ root.T

    @property
    def log_volume(self) -> float:
        """ln ∫ exp(−½ (θ − m)ᵀ C⁻¹ (θ − m)) dθ = (d/2) ln 2π + ½ ln det C."""
        return len(self.mean) / 2 * LOG_TWO_PI + self.root.log_det

    @property
    def entropy(self) -> float:
        return self.log_volume + len(self.mean) / 2

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.mean + self.root.apply(rng.standard_normal((size, len(self.mean))))

    def log_density(self, points: Array) -> Array:
        return -self.squared_distances(points) / 2 - self.log_volume

    def squared_distances(self, points: Array) -> Array:
        """From the mean, in sds."""
        z = self.root.whiten(points - self.mean)
        return np.einsum("...d,...d->...", z, z)

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        if parameters.matrix is None:
            if len(parameters.blocks) == 1:
                return super().summarise(parameters, rng, levels)
            return Summary.joined([self._summarise_block(block, rng, levels) for block in parameters.blocks])
        means = parameters.split(parameters.matrix @ self.mean)
        sds = parameters.split(np.sqrt(self.root.variances(parameters.matrix)))
        parts = zip(parameters.blocks, means, sds, strict=True)
        return Summary.joined([block.transform.of_normal(mean, sd, levels) for block, mean, sd in parts])

    def _summarise_block(self, block: Block, rng: np.random.Generator, levels: Levels) -> Summary:
        """A curved block is small, so evenly spread points leave no Monte Carlo error to speak of."""
        size = block.span.stop - block.span.start
        rows = np.eye(size, len(self.mean), block.span.start)
        alone = Parameters().then(Parameters((block,)))
        if alone.matrix is not None:
            return self._mapped(rows).summarise(alone, rng, levels)
        if block.shift is not None:
            rows = np.vstack([rows, _widened(block.shift[None], len(self.mean))])
        own = self._mapped(rows)
        points = own.mean + own.root.apply(scrambled_normals(len(own.mean), 1 << 14, seed=0))
        values = block.transform.constrain(points[:, :size]) + points[:, size:].sum(axis=1, keepdims=True)
        return Summary.exact(*Summary.of_draws(values, np.full(len(points), 1 / len(points)), levels).rows)

    def on_axes(self, axes: Array) -> "Gaussian":
        rows = np.zeros((len(axes), len(self.mean)))
        rows[np.arange(len(axes)), axes] = 1
        return self._mapped(rows)

    def _mapped(self, rows: Array) -> "Gaussian":
        """The distribution of rows @ θ."""
        triangle = np.linalg.qr(self.root.apply_transpose(rows).T, mode="r")
        return Gaussian(rows @ self.mean, DenseRoot(np.transpose(triangle)))

    def project(self, rows: Array) -> Projection:
        size = rows.shape[1]
        mean, hyper = np.split(self.mean, [size])
        if not len(hyper):
            return Projection(np.ones(1), (rows @ mean)[None], self.root.variances(rows)[None], hyper[None])
        # The hyperparameters span a few directions of the whitened space. Given those, u is Gaussian.
        loadings = self.root.apply_transpose(np.eye(len(hyper), len(self.mean), size))
        directions, triangle = np.linalg.qr(loadings.T)
        along = rows @ self.root.apply(directions.T)[:, :size].T
        across = np.maximum(
            self.root.variances(_widened(rows, len(self.mean))) - np.square(along).sum(axis=1), 0
        )
        nodes, weights = normal_cubature(len(hyper))
        return Projection(weights, rows @ mean + nodes @ along.T, across[None], hyper + nodes @ triangle)

    def representatives(self) -> tuple[Array, Array]:
        steps = self.root.apply(_frozen_normals(len(self.mean)))
        return self.mean + np.vstack([steps, -steps]), np.full(2 * len(steps), 1 / (2 * len(steps)))


@lru_cache(maxsize=1)
def _frozen_normals(dimension: int) -> Array:
    """The legacy generator's stream is frozen, so a saved fit predicts the same under any NumPy."""
    return balanced_normals(np.random.RandomState(0), 4000, dimension)


def _widened(rows: Any, width: int) -> Any:
    """Dense or sparse rows, with zeros after them."""
    if isinstance(rows, np.ndarray):
        return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))
    rows = rows.copy()
    rows.resize(rows.shape[0], width)
    return rows


def balanced_normals(rng: np.random.Generator | np.random.RandomState, size: int, dimension: int) -> Array:
    """Standard normal draws z, adjusted so that z and −z together have exactly unit covariance."""
    draws = rng.standard_normal((size, dimension))
    if size < 4 * dimension:
        return draws
    values, vectors = np.linalg.eigh(draws.T @ draws / size)
    return draws @ (vectors / np.sqrt(values) @ vectors.T)
