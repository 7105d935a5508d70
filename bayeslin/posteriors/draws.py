"""A posterior known through draws: a sampler's chains, or weighted independent points."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Draws(Posterior):
    points: Array
    """(m, dimension); chains lie one after another."""
    weights: Array
    """(m,), summing to one."""
    chains: int = 0
    """How many Markov chains; 0 for independent points."""

    @classmethod
    def unweighted(cls, points: Array, chains: int = 0) -> "Draws":
        return cls(points, np.full(len(points), 1 / len(points)), chains)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """Systematic resampling, which repeats a point no more often than it must, shuffled."""
        order = rng.permutation(len(self.points))
        marks = (rng.random() + np.arange(size)) / size
        chosen = np.searchsorted(np.cumsum(self.weights[order])[:-1], marks)
        return self.points[order[chosen]]

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        values = parameters.constrain(self.points)
        if self.chains:
            return Summary.of_chains(values.reshape(self.chains, -1, values.shape[1]), levels)
        return Summary.of_draws(values, self.weights, levels)

    def project(self, rows: Array) -> Projection:
        latent, hyper = np.split(self.points, [rows.shape[1]], axis=1)
        return Projection(self.weights, (rows @ latent.T).T, np.zeros((1, 1)), hyper)

    def on_axes(self, axes: Array) -> "Draws":
        return Draws(self.points[:, axes], self.weights, self.chains)

    def representatives(self) -> tuple[Array, Array]:
        return self.points, self.weights

    def as_chains(self) -> Array | None:
        if np.ptp(self.weights) > 0:
            return None
        return self.points.reshape(self.chains or 1, -1, self.points.shape[1])

    @property
    def components(self) -> int:  # type: ignore[override]
        return len(self.points)
