"""Posteriors that are known only through a few draws, whose Monte Carlo error is not held against them."""

from dataclasses import replace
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
    _, weights = distinct(*posterior.representatives())
    return bool(1 / (weights @ weights) < _ENOUGH)


def allow_for_repeats(summary: Summary, draws: Array, marks: Array | None = None) -> Summary:
    """Raise the Monte Carlo errors of (m, parameters) equally weighted draws, if some are repeats.

    Resampling, as in Pathfinder, repeats draws in no order, so that no autocorrelation shows it.
    A draw that occurs k times is one draw of weight k. If different draws may be equal, as an indicator's
    are, give `marks`, which are equal only for repeats.
    """
    first, weights = _firsts(draws if marks is None else marks, np.full(len(draws), 1 / len(draws)))
    if len(first) in (1, len(draws)):
        return summary
    return replace(summary, errors=np.fmax(summary.errors, Summary.of_draws(draws[first], weights).errors))


def distinct(points: Array, weights: Array) -> tuple[Array, Array]:
    """Each point once, in the order in which they first occur, with the weight of all its repeats."""
    first, weights = _firsts(points, weights)
    return points[first], weights


def _firsts(points: Array, weights: Array) -> tuple[Array, Array]:
    # Sorting whole rows is slow, and one column most often shows that none is repeated.
    if len(np.unique(points.reshape(len(points), -1)[:, 0])) == len(points):
        return np.arange(len(points)), weights
    _, first, which = np.unique(points, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.bincount(which.ravel(), weights)[order]
