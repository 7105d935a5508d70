"""The log density at thousands of draws: the one cost of importance sampling, skew corrections and k-hat."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtri

from bayeslin.core.fit import silent
from bayeslin.core.progress import Meter
from bayeslin.core.target import Target
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.methods.compiled import density_for
from bayeslin.methods.ep import ep
from bayeslin.methods.laplace import local_laplace
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.targets.latent import as_latent
from bayeslin.targets.quartic import Quartic

TOLERANCE = 0.01
"""At the draws where the quartic is likeliest to be wrong: 1% of such a draw's weight."""
_REMOTE = 1e-5
"""A draw is remote if the Gaussian has so little of its mass further out."""
_TESTED = 16
"""Draws of each kind."""
_STEP = 50_000_000
"""Evaluations of a term between two reports of progress."""


def log_densities(
    target: Target, points: Array, progress: Callable[[str], None] = silent, label: str = ""
) -> Array:
    """As `target.log_density`. With many rows, draws in the posterior's bulk get it from a quartic.

    The quartic is tested on every set of draws. Where it errs, the bulk is taken to end nearer the centre.
    """
    values = np.empty(len(points))
    left = np.ones(len(points), bool)
    if quartic := _quartic(target):
        near, values_near = _in_bulk(target, quartic, points)
        values[near], left[near] = values_near, False
        points = points[left]
    rest = np.flatnonzero(left)
    density = density_for(target, len(rest))
    meter = Meter(progress, label, len(rest), "draws")
    for some in blocks(len(rest), target.cost, max(_STEP, 64 * target.cost)):
        values[rest[some]] = density(points[some])
        meter.reach(some.stop)
    return values


def _quartic(target: Target) -> Quartic | None:
    latent = as_latent(target)
    if latent is None or not Quartic.pays(latent):
        return None
    posterior = best_posterior(target, (local_laplace, ep))
    if posterior is None:
        return None
    return target.shared.get("quartic", lambda: Quartic.of(latent, as_gaussian(posterior, target)))


def _in_bulk(target: Target, quartic: Quartic, points: Array) -> tuple[Array, Array]:
    """The draws at which the quartic can be believed, and its values there."""
    with np.errstate(all="ignore"):
        squares = quartic.around.squared_distances(points)
    near = np.flatnonzero(squares < chdtri(target.dimension, _REMOTE))
    if len(near) <= 3 * _TESTED:
        return near[:0], np.empty(0)
    values = quartic.log_density(points[near])
    for _ in range(3):
        # It errs most far out, and where it is furthest above or below the Gaussian.
        by_excess = np.argsort(values + squares[near] / 2)
        tested = np.r_[by_excess[:_TESTED], by_excess[-_TESTED:], np.argsort(-squares[near])[:_TESTED]]
        wrong = ~(np.abs(target.log_density(points[near[tested]]) - values[tested]) <= TOLERANCE)
        if not wrong.any():
            return near, values
        nearer = squares[near] < squares[near[tested[wrong]]].min()
        near, values = near[nearer], values[nearer]
        if not len(near):
            break
    return near[:0], values[:0]
