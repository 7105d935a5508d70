"""A posterior over θ: it can draw, and gives moments, marginals and a density where it has them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bayeslin.core.parameters import Chart
from bayeslin.core.summary import Summary
from bayeslin.numerics.arrays import Array

_SUMMARY_DRAWS = 40_000


@dataclass(frozen=True, eq=False)
class Projection:
    """n linear predictors under a posterior: a mixture of k Gaussians, each with its own noise."""

    weights: Array
    mean: Array
    """(k, n)."""
    variance: Array
    """Broadcasts to (k, n)."""
    noise: Array | None = None
    """(k,) values of σ, if θ holds log σ."""

    def moments(self) -> tuple[Array, Array]:
        mean = self.weights @ self.mean
        return mean, self.weights @ (self.variance + (self.mean - mean) ** 2)


class Posterior(ABC):
    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """(size, dimension) equally weighted draws."""

    def summarise(self, chart: Chart, rng: np.random.Generator) -> Summary:
        weights = np.full(_SUMMARY_DRAWS, 1 / _SUMMARY_DRAWS)
        return Summary.of_draws(chart.constrain(self.draw(rng, _SUMMARY_DRAWS)), weights)

    def log_density(self, points: Array) -> Array | None:
        """The normalised log density at (m, dimension) points, if it is known."""
        return None

    def project(self, rows: Array) -> Projection:
        """The distribution of rows @ θ. If rows are one column short, θ ends in log σ."""
        raise NotImplementedError

    @property
    def components(self) -> int:
        """About how many components `project` gives: what one row costs."""
        return 512
