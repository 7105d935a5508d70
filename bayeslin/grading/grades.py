"""How far one set of marginals is from the reference's, and what that distance is called."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import erf, ndtri

from bayeslin.core.summary import Summary
from bayeslin.numerics.arrays import Array, blocks

Verdict = Literal["good", "fair", "poor", "unknown"]
ERRORS = ("mean_error", "sd_error", "interval_error")
GOOD = np.array([0.1, 0.1, 0.25])
POOR = np.array([0.3, 0.25, 0.75])
MEETS = {"good": ("good",), "fair": ("good", "fair")}
"""The verdicts that meet each grade that can be required."""
OF_STATISTIC = [0, 1, 2, 2]
"""Which error each of a summary's four statistics counts towards."""


@dataclass(frozen=True, eq=False)
class Grade:
    verdict: Verdict
    borderline: bool
    """Whether two Monte Carlo errors could change the verdict."""
    gaps: Array
    """(4, parameters), signed: the shift of the mean, sd / reference sd − 1, and the shifts of the
    2.5% and 97.5% points. Shifts are in reference sds. NaN where there is nothing to compare."""
    noise_floor: Array
    """(3,): what an exact posterior would score, given the Monte Carlo error of both sides."""
    forgiven: bool = False
    """Whether the verdict overlooks two of the method's own Monte Carlo errors."""
    quantities: "Grade | None" = None
    """Of any quantities that were asked for. They count in `verdict`, `borderline` and `errors`."""
    without_quantities: Verdict | None = None

    @property
    def parameter_verdict(self) -> Verdict:
        return self.without_quantities or self.verdict

    @property
    def errors(self) -> Array:
        """(3,), in the order of ERRORS: each the worst over the parameters and the quantities."""
        own = _worst(np.abs(self.gaps))
        return own if self.quantities is None else np.fmax(own, self.quantities.errors)

    @property
    def owes_to_noise(self) -> bool:
        """Whether the verdict is kinder than the errors are, as some were put down to Monte Carlo error."""
        return self.verdict not in ("unknown", verdict_of(self.errors[OF_STATISTIC, None]))

    @property
    def severity(self) -> Array:
        """(parameters,): each one's largest error, as a multiple of what `good` allows."""
        return np.nan_to_num(np.abs(self.gaps) / GOOD[OF_STATISTIC, None]).max(axis=0)

    @property
    def worst_gaps(self) -> list[tuple[int, int]]:
        """(statistic, parameter) of each kind of error that is more than `good` allows, worst first."""
        sizes = np.nan_to_num(np.abs(self.gaps)) / GOOD[OF_STATISTIC, None]
        better_end = 3 if sizes[2].max() >= sizes[3].max() else 2
        sizes[better_end] = 0
        order = np.argsort(-sizes.max(axis=1), kind="stable")
        return [(int(row), int(sizes[row].argmax())) for row in order if sizes[row].max() > 1]


def grade(summary: Summary, reference: Summary, trusted: bool, forgive_noise: bool = False) -> Grade:
    """With `forgive_noise`, only error beyond two of the summary's own Monte Carlo errors counts."""
    gaps, own, theirs = _compare(summary, reference)
    noise = np.hypot(own, theirs)
    if not trusted:
        return Grade("unknown", False, gaps * np.nan, noise_floor(noise))
    size = np.abs(gaps)
    verdict = verdict_of(size - 2 * own if forgive_noise else size)
    best, worst = verdict_of(size - 2 * noise), verdict_of(size + 2 * noise)
    if forgive_noise and _lost_in_noise(summary, size, noise):
        return Grade("unknown", False, gaps, noise_floor(noise), forgive_noise)
    return Grade(verdict, best != worst, gaps, noise_floor(noise), forgive_noise)


def grade_effects(summary: Summary, reference: Summary, trusted: bool, forgive_noise: bool = False) -> Grade:
    """As `grade`, for group effects. They are so many that the worst error of an exact method is all noise.

    The r-th largest error is therefore allowed the r-th largest that noise alone would give. An error
    that all the effects share is allowed nothing.
    """
    gaps, own, theirs = _compare(summary, reference)
    noise = np.hypot(own, theirs)
    if not trusted:
        return Grade("unknown", False, gaps * np.nan, noise_floor(noise))
    size = np.abs(gaps)
    if forgive_noise:
        excess = size - np.fmax(_noise_by_rank(size, noise), 2 * own)
    else:
        excess = size - _noise_by_rank(size, theirs)
    verdict = verdict_of(excess)
    # Noise that can make the difference between good and poor leaves no verdict.
    swamped = verdict == "good" and verdict_of(size) == "poor"
    if swamped or (forgive_noise and _lost_in_noise(summary, size, noise)):
        return Grade("unknown", False, gaps, noise_floor(noise), forgive_noise)
    best, worst = verdict_of(excess - noise), verdict_of(np.fmax(size, excess + 2 * noise))
    return Grade(verdict, best != worst, gaps, noise_floor(noise), forgive_noise)


def _compare(summary: Summary, reference: Summary) -> tuple[Array, Array, Array]:
    """The gaps, and each side's Monte Carlo errors, in reference sds."""
    spread = np.where(reference.spread > 0, reference.spread, np.nan)
    gaps = (summary.values - reference.values) / spread
    # An sd that is finite on one side and does not exist on the other is wholly wrong.
    one_sided = (np.isnan(summary.sd) != np.isnan(reference.sd)) & np.isfinite(spread)
    gaps[1] = np.where(one_sided, np.where(np.isnan(summary.sd), 1, -1), gaps[1])
    own, theirs = (np.where(np.isnan(each.values), 0, each.errors) / spread for each in (summary, reference))
    return gaps, own, theirs


def _lost_in_noise(summary: Summary, size: Array, noise: Array) -> bool:
    """Under 100 effective draws, only a gross error in a mean or an sd can be told from noise."""
    too_few = (summary.errors[0] > 0.1 * summary.spread).any()
    return bool(too_few and not ((size - 4 * noise)[:2] > POOR[:2, None]).any())


def _noise_by_rank(size: Array, noise: Array) -> Array:
    """The half-normal quantile at each error's rank among those of its statistic, times its noise."""
    scores = np.divide(size, noise, out=np.zeros_like(size), where=noise > 0)
    ranks = np.argsort(np.argsort(-np.nan_to_num(scores), axis=1), axis=1)
    return -ndtri((ranks + 0.5) / (2 * size.shape[1])) * noise


def noise_floor(noise: Array) -> Array:
    """The expected largest of independent |N(0, noise²)|, for each kind of error: ∫ P(max > x) dx."""
    floors = []
    for kind in range(len(ERRORS)):
        scales = noise[np.equal(OF_STATISTIC, kind)].ravel()
        scales = scales[scales > 0]
        grid = (np.arange(200) + 0.5) / 200 * 6 * scales.max(initial=0)
        below = np.ones(len(grid))
        for some in blocks(len(scales), len(grid)):
            below *= erf(grid[:, None] / (scales[some] * np.sqrt(2))).prod(axis=1)
        floors.append((1 - below).sum() * 2 * grid[0])
    return np.array(floors)


def _worst(sizes: Array) -> Array:
    return np.array(
        [np.fmax.reduce(sizes[np.equal(OF_STATISTIC, kind)], axis=None) for kind in range(len(ERRORS))]
    )


def verdict_of(sizes: Array) -> Verdict:
    """From the sizes of (4, parameters) gaps."""
    errors = _worst(sizes)
    return "poor" if (errors > POOR).any() else "fair" if (errors > GOOD).any() else "good"
