"""Quantiles of mixtures, for many at once. Each column is one mixture, and its rows are the components."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from bayeslin.numerics.arrays import Array


def normal_quantile(weights: Array, mean: Array, variance: Array, level: float) -> Array:
    """The quantile of each column of a (k, n) Gaussian mixture: Newton's method inside a bracket."""
    sd = np.broadcast_to(np.sqrt(np.maximum(variance, 1e-300)), mean.shape)
    each = mean + ndtri(level) * sd
    low, high = each.min(axis=0), each.max(axis=0)
    # The typical component, not the average one: a heavy tail can make that arbitrarily wide.
    point = each[np.argmax(weights)] if np.ptp(weights) else each.mean(axis=0)
    for _ in range(200):
        z = (point - mean) / sd
        excess = weights @ ndtr(z) - level
        low, high = np.where(excess < 0, point, low), np.where(excess < 0, high, point)
        done = (np.abs(excess) < 1e-11) | (high - low <= 1e-15 * np.abs(point))
        if done.all():
            break
        with np.errstate(all="ignore"):
            newton = point - excess * np.sqrt(2 * np.pi) / (weights @ (np.exp(-(z**2) / 2) / sd))
        point = np.where(done, point, np.where((newton > low) & (newton < high), newton, (low + high) / 2))
    return point


def count_quantile(cdf: Callable[[Array], Array], guess: Array, level: float) -> Array:
    """The least count k with cdf(k) ≥ level, by bisection on log(k + 2)."""
    low = np.full(len(guess), -1.0)
    high = np.ceil(guess) + 3
    while (short := (cdf(high) < level) & (high < 1e300)).any():
        low = np.where(short, high, low)
        high = np.where(short, 4 * high, high)
    while (unsettled := high - low > np.maximum(1, 1e-9 * high)).any():
        middle = np.floor(np.sqrt(low + 2) * np.sqrt(high + 2) - 2)
        middle = np.where(unsettled, np.clip(middle, low + 1, high - 1), high)
        enough = cdf(middle) >= level
        high = np.where(enough, middle, high)
        low = np.where(enough, low, middle)
    return high


def continuous_quantile(
    cdf: Callable[[Array, Array], Array], guess: Array, spread: Array, level: float
) -> Array:
    """Where cdf(x, columns) = level, for x on the whole line. The search starts `spread` about the guess."""
    from scipy.optimize.elementwise import bracket_root, find_root

    def excess(x: Array, columns: Array) -> Array:
        """As a normal score, which is nearly linear in x."""
        return ndtri(np.clip(cdf(x, columns.astype(int)), 1e-300, 1 - 1e-16)) - ndtri(level)

    columns = (np.arange(len(guess)),)
    reach = 4 * spread + 1e-9 * np.abs(guess) + 1e-100
    bracket = bracket_root(excess, guess - reach, guess + reach, factor=4, args=columns).bracket
    return find_root(excess, bracket, args=columns, tolerances={"fatol": 1e-6}).x
