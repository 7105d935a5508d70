"""Pareto smoothing (Vehtari et al., 2024) of many sets of weights at once. ArviZ's takes one at a time."""

import numpy as np
from scipy.special import softmax

from bayeslin.numerics.arrays import Array, blocks

_PRIOR_SHAPE, _PRIOR_DRAWS = 0.5, 10
"""k-hat is shrunk towards this shape, as if by this many more draws in the tail."""
_FLAT_TAIL = 1e-9


@np.errstate(all="ignore")
def smooth_each(log_ratios: Array) -> tuple[Array, Array]:
    """From (sets, draws) log ratios: weights that sum to one in each set, and each set's k-hat.

    k-hat is −inf for a constant tail, and inf where a few draws take everything.
    """
    draws = log_ratios.shape[1]
    length = int(min(draws / 5, 3 * np.sqrt(draws)))
    weights = np.exp(log_ratios - log_ratios.max(axis=1, keepdims=True))
    places = np.argpartition(weights, draws - length - 1, axis=1)[:, -length - 1 :]
    places = np.take_along_axis(places, np.take_along_axis(weights, places, 1).argsort(axis=1), 1)
    cutoff, tail = np.split(np.take_along_axis(weights, places, 1), [1], axis=1)
    shape, scale = _fit_tails(tail - cutoff)
    levels = (np.arange(length) + 0.5) / length
    quantiles = cutoff + scale[:, None] * np.expm1(-shape[:, None] * np.log1p(-levels)) / shape[:, None]
    fitted = np.isfinite(quantiles).all(axis=1)
    np.put_along_axis(weights, places[:, 1:], np.where(fitted[:, None], np.minimum(quantiles, 1), tail), 1)
    khat = np.where(cutoff[:, 0] > 1 - _FLAT_TAIL, -np.inf, np.where(fitted, shape, np.inf))
    return weights / weights.sum(axis=1, keepdims=True), khat


def _fit_tails(excess: Array) -> tuple[Array, Array]:
    """The generalised Pareto's shape and scale for each ascending row, by Zhang and Stephens (2009)."""
    length = excess.shape[1]
    count = 30 + int(np.sqrt(length))
    quartile = excess[:, [int(length / 4 + 0.5) - 1]]
    rates = 1 / excess[:, -1:] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile)
    shapes = np.empty_like(rates)
    for some in blocks(len(excess), count * length):
        shapes[some] = np.log1p(-rates[some, :, None] * excess[some, None, :]).mean(axis=2)
    profile = length * (np.log(-rates / shapes) - shapes - 1)
    rate = (rates * softmax(profile, axis=1)).sum(axis=1)
    shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
    return (length * shape + _PRIOR_DRAWS * _PRIOR_SHAPE) / (length + _PRIOR_DRAWS), -shape / rate
