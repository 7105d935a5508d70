"""How far chance can move a correct method's ranks and coverage.

Both limits come from exact distributions, so the chance of crossing them is never above the one asked
for, however few the replicates. A band that is found by simulation, as ArviZ's is, cannot promise that.
"""

from functools import cache

import numpy as np
from scipy.stats import binom, poisson

from bayeslin.numerics.arrays import Array

GRID = np.arange(1, 40) / 40
_BISECTIONS = 12


@cache
def rank_band(size: int, chance: float) -> tuple[Array, Array]:
    """The fewest and most of `size` uniform ranks below each point of GRID, at all of them at once.

    This is the simultaneous band of Säilynoja, Bürkner and Vehtari (2022): the narrowest run of binomial
    intervals of one level that uniform ranks leave with at most that chance.
    """
    # The first level is safe by Bonferroni's inequality, and the second would do for a single point.
    safe, unsafe = chance / len(GRID), chance
    for _ in range(_BISECTIONS):
        middle = np.sqrt(safe * unsafe)
        if chance_of_leaving(size, *binom.interval(1 - middle, size, GRID)) <= chance:
            safe = middle
        else:
            unsafe = middle
    return binom.interval(1 - safe, size, GRID)


def chance_of_leaving(size: int, low: Array, high: Array) -> float:
    """The counts between the points of GRID are independent Poisson counts, given that they sum to `size`."""
    rate = size / (len(GRID) + 1)
    counts = np.zeros(1)
    chances = np.ones(1)  # Of each count so far, with no earlier one outside the band.
    for least, most in zip([*low, size], [*high, size], strict=True):
        steps = np.arange(least - counts[-1], most - counts[0] + 1)
        chances = np.convolve(poisson.pmf(steps, rate), chances, "valid")
        counts = np.arange(least, most + 1)
    return float(1 - chances[0] / poisson.pmf(size, size))


def total_limits(chances: Array, chance: float) -> tuple[int, int]:
    """The least and most that a sum of independent counts reaches, but for half of `chance` on each side.

    Row i of `chances` is the distribution of the i-th count on 0, 1, 2 and so on.
    """
    while len(chances) > 1:
        if len(chances) % 2:
            always_zero = np.eye(1, chances.shape[1])
            chances = np.vstack([chances, always_zero])
        width = 2 * chances.shape[1] - 1
        spectra = np.fft.rfft(chances, width)
        chances = np.fft.irfft(spectra[::2] * spectra[1::2], width)  # The sums of neighbouring pairs.
    at_most = np.cumsum(chances[0])
    return int(np.argmax(at_most > chance / 2)), int(np.argmax(at_most >= 1 - chance / 2))
