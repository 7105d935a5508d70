"""Predictions that average over a posterior on a linear predictor. They never plug in a mode."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.parameters import Linear, Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.predictions import Predictions
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.targets.coordinates import Coordinates
from bayeslin.terms.likelihoods.likelihood import POINTS, Likelihood


@dataclass(frozen=True, eq=False)
class LinearForecast:
    """The posterior gives the distribution of η, and the likelihood says what follows for y."""

    posterior: Posterior
    coordinates: Coordinates
    likelihood: Likelihood
    tail: float = np.inf
    """The regression function has moments below this order."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.hstack(self._reported(self.posterior.draw(rng, size)))

    def _reported(self, points: Array) -> list[Array]:
        """The coefficients, and the likelihood's own parameters."""
        size = self.coordinates.size
        every = Parameters().plus("w", [""] * size, size, Linear(self.coordinates.matrix), "coefficient")
        coefficients, own = self.likelihood.reported(every)
        axes = [*range(size), *(size + axis for axis in self.likelihood.hyper_axes)]
        return np.split(coefficients.then(own).constrain(points[:, axes]), [len(coefficients.names)], axis=1)

    def moments(self, matrix: Array, offset: Array) -> tuple[Array, Array | None]:
        blocks_of_rows = self.predictors(matrix, offset)
        if self.likelihood.classifies:
            return np.vstack([self.likelihood.class_probabilities(eta) for eta in blocks_of_rows]), None
        mean, sd = np.hstack([self.likelihood.moments(eta) for eta in blocks_of_rows])
        return np.where(self.tail > 1, mean, np.nan), np.where(self.tail > 2, sd, np.nan)

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        mean, sd = self.moments(matrix, offset)
        if sd is None:
            return classified(mean)
        low, high = np.hstack(
            [self.likelihood.interval(eta) for eta in self.predictors(matrix, offset, POINTS)]
        )
        return Predictions({"mean": mean, "sd": sd, "q025": low, "q975": high})

    def predictors(self, matrix: Array, offset: Array, cost: int = 1) -> Iterator[Projection]:
        """For one block of rows after another."""
        for rows in blocks(len(matrix), max(self.posterior.components, cost), cells=1 << 18):
            projection = self.posterior.project(self.coordinates.design_rows(matrix[rows]))
            yield replace(projection, mean=projection.mean + offset[rows])


def classified(probabilities: Array) -> Predictions:
    return Predictions(label=probabilities.argmax(axis=1), probabilities=probabilities)
