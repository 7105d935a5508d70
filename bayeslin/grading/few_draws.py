"""Posteriors that are known only through a few draws, whose Monte Carlo error is not held against them."""

from typing import cast

import numpy as np

from bayeslin.core.fit import Fit
from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import Summary
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.grouped import GroupedPosterior

_ENOUGH = 5000
"""With so many effective draws, the limits for good are more than six Monte Carlo errors away."""


def is_draws(posterior: Posterior) -> bool:
    return isinstance(posterior, Draws)


def population_posterior(fit: Fit) -> Posterior:
    """Without any group effects."""
    return fit.posterior if fit.effects is None else cast(GroupedPosterior, fit.posterior).population


def has_few_draws(fit: Fit) -> bool:
    """A method that did not converge is graded on what it gave."""
    posterior = population_posterior(fit)
    if not is_draws(posterior) or not fit.converged:
        return False
    _, weights = _distinct(*posterior.representatives())
    return bool(1 / (weights @ weights) < _ENOUGH)


def allow_for_repeats(summary: Summary, draws: Array) -> Summary:
    """Raise the Monte Carlo errors of (m, parameters) equally weighted draws, if some are repeats.

    Resampling, as in Pathfinder, repeats draws in no order, so that no autocorrelation shows it.
    A draw that occurs k times is one draw of weight k.
    """
    points, weights = _distinct(draws, np.full(len(draws), 1 / len(draws)))
    if len(points) in (1, len(draws)):
        return summary
    return Summary(summary.values, np.fmax(summary.errors, Summary.of_draws(points, weights).errors))


def _distinct(points: Array, weights: Array) -> tuple[Array, Array]:
    distinct, which = np.unique(points, axis=0, return_inverse=True)
    return distinct, np.bincount(which.ravel(), weights)
