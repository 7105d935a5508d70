"""Predictions that average over a posterior on a linear predictor. They never plug in a mode."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeslin.core.parameters import Linear, Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.predictions import Intervals, PredictionDraws, Predictions, event_intervals
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.mixtures import normal_quantile
from bayeslin.targets.coordinates import Coordinates
from bayeslin.terms.likelihoods.likelihood import POINTS, Likelihood

_INTERVAL_DRAWS = 10_000
"""For the quantiles of a probability that is not an increasing function of one predictor."""


@dataclass(frozen=True, eq=False)
class LinearForecast:
    """The posterior gives the distribution of η, and the likelihood says what follows for y."""

    posterior: Posterior
    coordinates: Coordinates
    likelihood: Likelihood
    tail: float = np.inf
    """The regression function has moments below this order."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.constrain(self.posterior.draw(rng, size))

    def constrain(self, points: Array) -> Array:
        return np.hstack(self._reported(points))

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

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        likelihood = self.likelihood
        if likelihood.kind == "ordered":
            each = self.predictors(matrix, offset, _INTERVAL_DRAWS)
            return Intervals(np.hstack([self._level_quantiles(eta, levels) for eta in each]))
        # The mean rises with η, so its quantiles are those of η.
        ends = likelihood.mean(
            np.hstack([_quantiles(eta, levels) for eta in self.predictors(matrix, offset)])
        )
        if likelihood.classifies:
            return Intervals(event_intervals(ends))
        new = [likelihood.interval(eta, levels) for eta in self.predictors(matrix, offset, POINTS)]
        return Intervals(ends, np.hstack(new))

    def _level_quantiles(self, eta: Projection, levels: Sequence[float]) -> Array:
        points = eta.as_points(_INTERVAL_DRAWS)
        probabilities = self.likelihood.given(points.hyper).probabilities(points.mean)
        return np.quantile(probabilities, levels, axis=0, weights=points.weights, method="inverted_cdf")

    def draw_predictions(
        self, rng: np.random.Generator, size: int, matrix: Array, offset: Array
    ) -> PredictionDraws:
        eta, hyper = self._draw_predictors(rng, size, self.coordinates.design_rows(matrix))
        eta = eta + offset
        likelihood = self.likelihood.given(hyper)
        mean = likelihood.probabilities(eta) if likelihood.classifies else likelihood.mean(eta)
        return PredictionDraws(mean, likelihood.draw(rng, eta, None))

    def _draw_predictors(self, rng: np.random.Generator, size: int, rows: Array) -> tuple[Array, Array]:
        """(size, n) η without the offset, and the hyperparameters at the same draws."""
        u, hyper = np.split(self.posterior.draw(rng, size), [self.coordinates.size], axis=1)
        return u @ rows.T, hyper

    def predictors(self, matrix: Array, offset: Array, cost: int = 1) -> Iterator[Projection]:
        """For one block of rows after another."""
        # Each block reads all of a posterior's draws, so a wide design needs more rows in it.
        cells = max(1 << 18, self.posterior.components * matrix.shape[1] // 8)
        for rows in blocks(len(matrix), max(self.posterior.components, cost), cells):
            projection = self.posterior.project(self.coordinates.design_rows(matrix[rows]))
            yield replace(projection, mean=projection.mean + offset[rows])


def _quantiles(eta: Projection, levels: Sequence[float]) -> Array:
    if eta.variance.any():
        return np.array([normal_quantile(eta.weights, eta.mean, eta.variance, level) for level in levels])
    return np.quantile(eta.mean, levels, axis=0, weights=eta.weights, method="inverted_cdf")


class ClassForecast(ABC):
    """For a classifier that has no single linear predictor."""

    posterior: Posterior

    @abstractmethod
    def constrain(self, points: Array) -> Array: ...

    @abstractmethod
    def moments(self, matrix: Array, offset: Array) -> tuple[Array, None]: ...

    @abstractmethod
    def probabilities(self, points: Array, matrix: Array) -> Array:
        """(m, n, classes), at each of m points θ."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.constrain(self.posterior.draw(rng, size))

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        return classified(self.moments(matrix, offset)[0])

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        points = self.posterior.draw(np.random.default_rng(0), _INTERVAL_DRAWS)
        return Intervals(np.hstack([np.quantile(p, levels, axis=0) for p in self._in_blocks(points, matrix)]))

    def draw_predictions(
        self, rng: np.random.Generator, size: int, matrix: Array, offset: Array
    ) -> PredictionDraws:
        return self.predictions_at(rng, self.posterior.draw(rng, size), matrix)

    def predictions_at(self, rng: np.random.Generator, points: Array, matrix: Array) -> PredictionDraws:
        probabilities = np.hstack(list(self._in_blocks(points, matrix)))
        below = np.cumsum(probabilities[..., :-1], axis=-1)
        return PredictionDraws(probabilities, (rng.random((*below.shape[:2], 1)) >= below).sum(axis=-1))

    def _in_blocks(self, points: Array, matrix: Array) -> Iterator[Array]:
        for rows in blocks(len(matrix), len(points) * matrix.shape[1], cells=1 << 22):
            yield self.probabilities(points, matrix[rows])


def classified(probabilities: Array) -> Predictions:
    return Predictions(label=probabilities.argmax(axis=1), probabilities=probabilities)
