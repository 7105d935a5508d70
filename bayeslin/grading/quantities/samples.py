"""The draws at which quantities are worked out."""

import numpy as np
from scipy.special import ndtr, ndtri

from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.grading.few_draws import is_draws
from bayeslin.grading.quantities.quantity import Sample
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.mixtures import normal_quantile

_MOST_DRAWS = 20_000
_LEAST_DRAWS = 1000
_MOST_CELLS = 20_000_000
_SLICES = 1 << 16
_SCORES = np.linspace(-4.4, 4.4, 353)
"""The normal scores at which a mixture's quantiles are found. They reach past the outermost slice."""
_ROUNDING = 1e-12


def of_posterior(posterior: Posterior, parameters: Parameters, rng: np.random.Generator) -> Sample:
    """Its own draws if it is known through draws, and otherwise new ones."""
    if is_draws(posterior):
        points, weights = posterior.representatives()
    else:
        size = int(np.clip(_MOST_CELLS // parameters.dimension, _LEAST_DRAWS, _MOST_DRAWS))
        points = posterior.draw(rng, size)
        weights = np.full(size, 1 / size)
    values = parameters.constrain(points)
    return Sample(lambda at: values[:, at], weights, _chains(posterior), values[:, 0], points)


def of_values(draws: Array, parameters: Parameters) -> Sample:
    """From another tool's (chains, draws, parameters)."""
    flat = np.concatenate(draws)[:, : len(parameters.names)]
    weights = np.full(len(flat), 1 / len(flat))
    return Sample(lambda at: flat[:, at], weights, len(draws), flat[:, 0], points_of(flat, parameters))


def points_of(values: Array, parameters: Parameters) -> Array | None:
    """θ, if the reported parameters can be taken back to it."""
    if any(block.shift is not None for block in parameters.blocks):
        return None
    return parameters.unconstrain(values)


def along(direction: Array | None, posterior: Posterior, parameters: Parameters) -> Sample | None:
    """A sample in which one weighted sum of the coefficients has its own distribution, and nothing else does.

    Under a closed form the sum takes evenly spaced quantiles, so an odds ratio's interval is exactly the
    exponential of its coefficient's. None if the sum holds anything but coefficients.
    """
    if direction is None or (matrix := parameters.latent.matrix) is None:
        return None
    if not set(np.flatnonzero(direction)) <= set(parameters.positions("coefficient")):
        return None
    weights = direction[: matrix.shape[0]]
    row = weights @ matrix
    # The coefficients of several classes sum to zero, and rounding must not pass for their spread.
    row[np.abs(row) < _ROUNDING * (np.abs(weights) @ abs(matrix))] = 0
    projection = posterior.project(row[None])
    if is_draws(posterior):
        sums = projection.mean[:, 0]
        masses = projection.weights
    else:
        sums = _slices(projection)
        masses = np.full(_SLICES, 1 / _SLICES)
    pivot = int(np.abs(direction).argmax())

    def parameter(at: int) -> Array:
        return sums / direction[at] if at == pivot else np.zeros_like(sums)

    return Sample(parameter, masses, _chains(posterior), sums)


def _slices(projection: Projection) -> Array:
    """The middles of equally likely slices of a mixture of normals."""
    if not projection.variance.any():
        return projection.resampled(_SLICES).mean[:, 0]
    means = np.broadcast_to(projection.mean, (len(projection.weights), len(_SCORES)))
    quantiles = normal_quantile(projection.weights, means, projection.variance, ndtr(_SCORES))
    return np.interp(ndtri((np.arange(_SLICES) + 0.5) / _SLICES), _SCORES, quantiles)


def _chains(posterior: Posterior) -> int:
    chains = posterior.as_chains()
    return 0 if chains is None else len(chains)
