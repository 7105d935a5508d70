"""A posterior over θ: it can draw, and gives moments, marginals and a density where it has them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayeslin.core.parameters import Parameters
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array

_SUMMARY_DRAWS = 40_000
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, eq=False)
class Projection:
    """n linear predictors under a posterior: a mixture of k Gaussians, each at its own hyperparameters."""

    weights: Array
    mean: Array
    """(k, n)."""
    variance: Array
    """Broadcasts to (k, n)."""
    hyper: Array
    """(k, hyperparameters)."""

    def moments(self) -> tuple[Array, Array]:
        mean = self.weights @ self.mean
        return mean, self.weights @ (self.variance + (self.mean - mean) ** 2)

    def resampled(self, count: int) -> "Projection":
        """With `count` equally weighted components, each the middle of an equal slice of the mixture."""
        chosen = np.searchsorted(np.cumsum(self.weights)[:-1], (np.arange(count) + 0.5) / count)
        variance = np.broadcast_to(self.variance, self.mean.shape)[chosen]
        return Projection(np.full(count, 1 / count), self.mean[chosen], variance, self.hyper[chosen])

    def as_points(self, count: int) -> "Projection":
        """With no variance left: if there is any, `count` points that each stand for an equal slice."""
        if not self.variance.any():
            return self
        slices = self.resampled(count)
        # Ranks of the golden ratio's multiples spread any run of points evenly over the normal.
        ranks = np.argsort(np.argsort(np.arange(count) * _GOLDEN_RATIO % 1))
        points = slices.mean + ndtri((ranks + 0.5) / count)[:, None] * np.sqrt(slices.variance)
        return Projection(slices.weights, points, np.zeros((1, 1)), slices.hyper)


class Posterior(ABC):
    components: int = 512
    """About how many components `project` gives: what one row costs."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """(size, dimension) equally weighted draws."""

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        weights = np.full(_SUMMARY_DRAWS, 1 / _SUMMARY_DRAWS)
        return Summary.of_draws(parameters.constrain(self.draw(rng, _SUMMARY_DRAWS)), weights, levels)

    def log_density(self, points: Array) -> Array | None:
        """The normalised log density at (m, dimension) points, if it is known."""
        return None

    def project(self, rows: Array) -> Projection:
        """The distribution of rows @ u. Rows have one column for each latent variable."""
        raise NotImplementedError

    def on_axes(self, axes: Array) -> "Posterior":
        """The marginal of some coordinates."""
        raise NotImplementedError

    def representatives(self) -> tuple[Array, Array]:
        """Points and weights to average over where there is no closed form; the same at every call."""
        raise NotImplementedError

    def as_chains(self) -> Array | None:
        """(chains, draws, dimension), if the posterior is itself equally weighted draws."""
        return None
