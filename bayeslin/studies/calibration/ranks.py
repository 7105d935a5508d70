"""One method's ranks, and its verdict: are they uniform, and do its intervals cover as they claim?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.studies.calibration.limits import GRID, rank_band, total_limits

LEVELS = (0.5, 0.8, 0.95)
FALSE_ALARM = 0.01
"""The most that a correct method's chance of failing may be. Half goes to the ranks and half to the
coverage, and the quantities and the levels share those halves equally, by Bonferroni's inequality."""
LEAST_RANKS = 20
DRAWS = 199
"""Taken at random from a sampler's thousands, so that they are as good as independent. With the truth
they make 200 points, of which the central interval of each level holds a whole number."""


@dataclass(frozen=True, eq=False)
class Ranked:
    """One method on one replicate."""

    ranks: Array
    """(quantities,), in (0, 1): the truth's. The last quantity is the log likelihood."""
    held_chances: Array
    """(LEVELS, parameters + 1): if the method is correct, the chance that so many intervals hold."""
    converged: bool


def ranked(values: Array, rng: np.random.Generator, converged: bool = True) -> Ranked:
    """From the (1 + DRAWS, quantities) values of the truth and then the draws.

    If the method is correct, the truth is equally likely to be any of these points. So counting the
    intervals that hold each point gives the distribution of the truth's count, however the parameters
    depend on one another.
    """
    places = np.lexsort((rng.random(values.shape), values), axis=0).argsort(axis=0)  # Ties fall at random.
    # Spreading each rank over its share of (0, 1) makes it exactly uniform.
    ranks = (places + rng.random(values.shape)) / len(values)
    held = [_inside(ranks[:, :-1], level).sum(axis=1) for level in LEVELS]
    chances = np.array([np.bincount(counts, minlength=values.shape[1]) for counts in held]) / len(values)
    return Ranked(ranks[0].copy(), chances, converged)


def _inside(ranks: Array, level: float) -> Array:
    return np.abs(ranks - 0.5) < level / 2


@dataclass(frozen=True)
class Coverage:
    """The share of all the parameters' intervals of one level that held the truth, and what chance allows."""

    share: float
    low: float
    high: float

    @property
    def allowed(self) -> bool:
        return self.low <= self.share <= self.high


@dataclass(frozen=True, eq=False)
class Ranks:
    """One method's. A replicate may be left out on account of its data without biasing the rest."""

    values: Array
    """(replicates fitted, quantities)."""
    held_chances: Array
    """(replicates fitted, LEVELS, parameters + 1)."""
    unconverged: int
    """These are ranked like the rest, as they are what a user would have got."""
    reasons: dict[str, int]
    """Why the other replicates were declined, and how many."""

    @classmethod
    def of(cls, fitted: Sequence[Ranked], reasons: Sequence[str] = ()) -> "Ranks":
        return cls(
            np.array([each.ranks for each in fitted]),
            np.array([each.held_chances for each in fitted]),
            sum(not each.converged for each in fitted),
            dict(Counter(reasons).most_common()),
        )

    @property
    def declined(self) -> int:
        return sum(self.reasons.values())

    @property
    def band(self) -> tuple[Array, Array]:
        size, quantities = self.values.shape
        return rank_band(size, FALSE_ALARM / 2 / quantities)

    @cached_property
    def below(self) -> Array:
        """(quantities, GRID): how many ranks lie below each point."""
        return np.array([np.searchsorted(np.sort(ranks), GRID) for ranks in self.values.T])

    @cached_property
    def excess(self) -> Array:
        """(quantities,): the ECDF's furthest excursion, as a multiple of the band's. Above 1 is outside."""
        (low, high), expected = self.band, GRID * len(self.values)
        room = np.where(self.below > expected, high - expected, expected - low)
        return (np.abs(self.below - expected) / np.maximum(room, 1e-9)).max(axis=1)

    @property
    def inside_band(self) -> bool:
        return bool((self.excess <= 1).all())

    def coverage(self, level: float) -> Array:
        """(quantities,): how often the central interval held the truth."""
        return _inside(self.values, level).mean(axis=0)

    @cached_property
    def pooled(self) -> dict[float, Coverage]:
        """For each level. Pooling the parameters shows a fault that they share, and that no one shows."""
        found = {}
        for at, level in enumerate(LEVELS):
            held = _inside(self.values[:, :-1], level)
            low, high = total_limits(self.held_chances[:, at], FALSE_ALARM / 2 / len(LEVELS))
            found[level] = Coverage(int(held.sum()) / held.size, low / held.size, high / held.size)
        return found

    @cached_property
    def faults(self) -> list[str]:
        """The tests that it fails: ranks, coverage, both or neither."""
        if len(self.values) < LEAST_RANKS:
            return []
        passed = {"ranks": self.inside_band, "coverage": all(each.allowed for each in self.pooled.values())}
        return [test for test in passed if not passed[test]]

    @property
    def verdict(self) -> str:
        if len(self.values) < LEAST_RANKS:
            return "unknown"
        return "fails" if self.faults else "passes"

    @property
    def counts(self) -> list[str]:
        return [f"{number:,}" for number in (len(self.values), self.unconverged, self.declined)]
