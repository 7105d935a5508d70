"""Predictions that average over a posterior on a linear predictor. They never plug in a mode."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincc, ndtri

from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.predictions import Predictions
from bayeslin.core.summary import LEVELS
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.posteriors.mixture import mixture_quantile
from bayeslin.targets.coordinates import Coordinates
from bayeslin.terms.likelihoods import LIKELIHOODS

_RATE_NODES = 1000


@dataclass(frozen=True, eq=False)
class _Linear:
    posterior: Posterior
    coordinates: Coordinates

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        u, log_noise = np.split(self.posterior.draw(rng, size), [self.coordinates.size], axis=1)
        return np.hstack([self.coordinates.coefficients(u), np.exp(log_noise)])

    def _projections(self, matrix: Array, cost: int = 1) -> Iterator[tuple[slice, Projection]]:
        for rows in blocks(len(matrix), max(self.posterior.components, cost), cells=1 << 18):
            yield rows, self.posterior.project(self.coordinates.design_rows(matrix[rows]))


@dataclass(frozen=True, eq=False)
class GaussianForecast(_Linear):
    noise_sd: float | None
    """The known noise of a new row; NaN if it cannot be told; None if the posterior holds it."""
    tail: float
    """The regression function has moments below this order."""

    def moments(self, matrix: Array, offset: Array) -> tuple[Array, Array]:
        result = np.empty((2, len(matrix)))
        for rows, projection in self._projections(matrix):
            result[:, rows] = projection.moments()
        result[np.array([1, 2]) >= self.tail] = np.nan
        return result[0] + offset, np.sqrt(result[1])

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        ends = np.full((2, len(matrix)), np.nan)
        if self.noise_sd is None or np.isfinite(self.noise_sd):
            for rows, p in self._projections(matrix):
                noise = self.noise_sd if p.noise is None else p.noise[:, None]
                variance = p.variance + np.square(noise)  # type: ignore[arg-type]
                ends[:, rows] = [mixture_quantile(p.weights, p.mean, variance, level) for level in LEVELS]
        mean, sd = self.moments(matrix, offset)
        return Predictions({"mean": mean, "sd": sd, "q025": ends[0] + offset, "q975": ends[1] + offset})


@dataclass(frozen=True, eq=False)
class LinkForecast(_Linear):
    family: str

    def moments(self, matrix: Array, offset: Array) -> tuple[Array, Array | None]:
        likelihood, result = LIKELIHOODS[self.family], np.empty((2, len(matrix)))
        for rows, p in self._projections(matrix):
            if len(p.weights) == 1:
                result[:, rows] = likelihood.mean_moments(
                    p.mean[0] + offset[rows], np.maximum(p.variance[0], 1e-20)
                )
            else:
                activation = likelihood.mean(p.mean + offset[rows])
                result[:, rows] = p.weights @ activation, p.weights @ activation**2
        if likelihood.kind == "binary":
            event = np.clip(result[0], 0, 1)
            return np.column_stack([1 - event, event]), None
        return result[0], np.sqrt(np.maximum(result[1] - result[0] ** 2, 0))

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        mean, sd = self.moments(matrix, offset)
        if sd is None:
            return classified(mean)
        ends = np.empty((2, len(matrix)))
        for rows, p in self._projections(matrix, _RATE_NODES):
            weights, eta = p.weights, p.mean + offset[rows]
            if len(weights) == 1:
                # Equal slices, as the count's distribution function can be a sharp step in η.
                weights = np.full(_RATE_NODES, 1 / _RATE_NODES)
                eta = eta + ndtri(np.cumsum(weights) - weights / 2)[:, None] * np.sqrt(p.variance)
            rates = LIKELIHOODS[self.family].mean(eta)
            ends[:, rows] = [_count_quantile(weights, rates, level) for level in LEVELS]
        return Predictions({"mean": mean, "sd": sd, "q025": ends[0], "q975": ends[1]})


def classified(probabilities: Array) -> Predictions:
    return Predictions(label=probabilities.argmax(axis=1), probabilities=probabilities)


def _count_quantile(weights: Array, rates: Array, level: float) -> Array:
    """The least count k with P(y ≤ k) ≥ level under a mixture of Poissons, by bisection on log(k + 2)."""
    low = np.maximum(np.floor(rates.min(axis=0) - 3 * np.sqrt(rates.min(axis=0))), 0) - 1
    high = np.ceil(rates.max(axis=0) + 3 * np.sqrt(rates.max(axis=0))) + 3
    while len(open_ := np.flatnonzero(high - low > np.maximum(1, 1e-9 * high))):
        middle = np.floor(np.sqrt(low[open_] + 2) * np.sqrt(high[open_] + 2) - 2)
        middle = np.clip(middle, low[open_] + 1, high[open_] - 1)
        enough = weights @ gammaincc(middle + 1, rates[:, open_]) >= level
        high[open_[enough]], low[open_[~enough]] = middle[enough], middle[~enough]
    return high
