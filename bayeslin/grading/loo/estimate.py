"""PSIS-LOO (Vehtari, Gelman and Gabry, 2017), with the work spent on the units that need it.

    log p(yᵢ | y₋ᵢ) = log Σₛ wₛ p(yᵢ | θₛ),    wₛ ∝ 1 / p(yᵢ | θₛ)

Most units barely move the posterior. Their sum then depends on little but its mean and covariance, so a
few points that have exactly those serve better than thousands of draws. The influential units, whose
number does not grow with the data, get the thousands of draws and Pareto smoothing.
"""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.weights import khat_limit
from bayeslin.grading.loo.pool import POINTS_PER_AXIS, Pool, Thinned
from bayeslin.grading.loo.record import Loo
from bayeslin.grading.loo.units import Scores, Units
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.pareto import smooth_each

_LEAST_POINTS, _MOST_POINTS = 32, 256
_FIRST_WORK = 4_000_000
"""Evaluations of the likelihood in the first pass, unless the least number of points needs more."""
_PROBES, _STRETCH = 16, 2.5
"""So many of the points are also tried this many times as far from the mean, to feel for a heavy tail."""
_INFLUENTIAL = 2.0
"""A unit is influential if its log ratio at some point or probe is this far above the average."""
_NEARLY_CONSTANT = 1.0
"""With no probes, ratios are smoothed if one's log is this far above the average."""
_DOUBTFUL_KHAT = 0.5
"""k-hat is itself noisy."""
_DOUBTFUL_REACH = 10.0
"""A probe with so high a log ratio may be past a wall that only this unit holds, and no draw crosses."""
_USUAL_DRAWS, _USUAL_WORK = 1000, 10_000_000
_LEAST_DRAWS, _MOST_WORK = 250, 200_000_000
"""The second pass gives up draws to stay within each number of evaluations, down to these."""
_LEAST_LOG = -1e100


@dataclass(frozen=True, eq=False)
class Estimate:
    """It is filled in unit by unit."""

    pointwise: Array
    fitted: Array
    khat: Array
    reach: Array
    """The highest log ratio at a point or probe, above the average."""
    unreliable: Array

    @classmethod
    def empty(cls, size: int) -> "Estimate":
        return cls(
            np.empty(size), np.empty(size), np.full(size, np.nan), np.zeros(size), np.zeros(size, bool)
        )


@np.errstate(all="ignore")
def estimate(units: Units, pool: Pool, rng: np.random.Generator, chosen: Array | None = None) -> Loo:
    """Of all the units, or of the `chosen`. The others' entries then mean nothing."""
    found = Estimate.empty(len(units.counts))
    rest = np.arange(len(units.counts)) if chosen is None else chosen
    size = int(np.clip(_FIRST_WORK // units.cost, _LEAST_POINTS, _MOST_POINTS))
    size = max(size, POINTS_PER_AXIS * pool.points.shape[1])
    points = pool.matched(rng, size) if units.smooth and size <= _affordable_draws(units, rest) else None
    light, heavy = np.zeros(1), np.zeros((1, len(rest)))
    if points is not None:
        rest, light, heavy = _first_pass(units, rest, points, found)
    heavy_variance = added = 0.0
    if len(rest):
        draws = pool.thinned(rng, _affordable_draws(units, rest))
        heavy_variance, added = _second_pass(units, rest, draws, found, screened=points is not None)
    # Only the first pass sees how the two sets of units offset each other, and only the second sees tails.
    seen = np.nan_to_num(heavy[:, ~found.unreliable[rest]]).sum(axis=1)
    variance = ((light + seen).var() + max(heavy_variance - seen.var(), 0)) / pool.ess + added
    unreliable = found.unreliable | units.unsettled
    refitted = np.zeros_like(unreliable)
    doubt = np.fmax(found.khat / _DOUBTFUL_KHAT, found.reach / _DOUBTFUL_REACH)
    error = float(np.sqrt(variance))
    return Loo(found.pointwise, found.fitted, units.counts, found.khat, doubt, unreliable, refitted, error)


def _affordable_draws(units: Units, chosen: Array) -> int:
    cost = units.cost_of(chosen)
    wanted = max(_USUAL_WORK // cost, _USUAL_DRAWS)
    return min(max(min(wanted, _MOST_WORK // cost), _LEAST_DRAWS), units.draws)


def _first_pass(units: Units, chosen: Array, points: Array, found: Estimate) -> tuple[Array, Array, Array]:
    """Returns the influential units; and how much each point moves the others' total, and each of them."""
    size = len(points)
    centre = points.mean(axis=0)
    with_probes = np.vstack([points, centre + _STRETCH * (points[:_PROBES] - centre)])

    def score(some: Array) -> tuple[Array, Array, Array]:
        scores = units.scores(with_probes, some)
        level = scores.removed[:size].mean(axis=0)
        found.reach[some] = level - scores.removed.min(axis=0)
        light = found.reach[some] < _INFLUENTIAL
        ratios = np.subtract(level, scores.removed[:size])
        mean = np.exp(ratios, out=ratios).mean(axis=0)
        if scores.scored is scores.removed:
            found.pointwise[some] = level - np.log(mean)
        else:
            found.pointwise[some] = _log_mean(scores.scored[:size].T, (ratios / (size * mean)).T)
        if scores.fitted is scores.removed:
            found.fitted[some] = level + np.log((1 / ratios).mean(axis=0))
        else:
            found.fitted[some] = _log_mean(scores.fitted[:size].T, 1 / size)
        shares = units.counts[some] / mean
        heavy = ratios[:, ~light] * shares[~light]
        ratios[:, ~light] = 0
        return some[~light], ratios @ np.where(light, shares, 0), heavy

    influential, influences, each = zip(*units.map(score, chosen, with_probes), strict=True)
    return np.concatenate(influential), np.sum(influences, axis=0), np.hstack(each)


def _second_pass(
    units: Units, chosen: Array, draws: Thinned, found: Estimate, screened: bool
) -> tuple[float, float]:
    """Of the reliable units' total: the variance from one draw, and this pass's own squared error."""

    def score(some: Array) -> tuple[Array, float]:
        scores = _by_unit(units.scores(draws.points, some))
        log_ratios = np.log(draws.weights) - scores.removed
        heavy = np.full(len(some), True)
        if not screened:
            # The tail of nearly constant ratios is only that of the draws' own weights.
            found.reach[some] = scores.removed @ draws.weights - scores.removed.min(axis=1)
            heavy = found.reach[some] > _NEARLY_CONSTANT
        weights = np.empty_like(log_ratios)
        weights[heavy], found.khat[some[heavy]] = smooth_each(log_ratios[heavy])
        raw = np.exp(log_ratios[~heavy] - log_ratios[~heavy].max(axis=1, keepdims=True))
        weights[~heavy] = raw / raw.sum(axis=1, keepdims=True)
        found.pointwise[some] = _log_mean(scores.scored, weights)
        found.fitted[some] = _log_mean(scores.fitted, draws.weights)
        found.unreliable[some] = found.khat[some] > khat_limit(len(draws.weights))
        counts = np.where(found.unreliable[some], 0, units.counts[some])
        influence = counts @ weights
        weights -= draws.weights
        return influence, counts @ np.einsum("us,us->u", weights, weights) / 2

    influences, biases = zip(*units.map(score, chosen, draws.points), strict=True)
    influence = sum(influences) / draws.weights
    spread = np.square(draws.weights * (influence - draws.weights @ influence)).sum()
    return spread / (draws.weights @ draws.weights), draws.added_variance(influence) + sum(biases) ** 2


def _by_unit(scores: Scores) -> Scores:
    """Transposed, and with no density that is zero or undefined."""

    def turned(logs: Array) -> Array:
        return np.fmax(logs.T, _LEAST_LOG, order="C")

    if scores.removed is scores.scored is scores.fitted:
        return Scores.plain(turned(scores.removed))
    return Scores(turned(scores.removed), turned(scores.scored), turned(scores.fitted))


def _log_mean(logs: Array, weights: Array | float) -> Array:
    """Of the exponential of each row."""
    top = logs.max(axis=1)
    scaled = logs - top[:, None]
    total = np.einsum("us,us->u", np.exp(scaled, out=scaled), np.broadcast_to(weights, logs.shape))
    # Where the weight is all on draws of no density, the sum underflows.
    return np.where(total > 0, top + np.log(total), logs.min(axis=1))
