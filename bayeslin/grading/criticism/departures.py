"""Score tests of whether a working model's residuals follow some columns that it lacks.

Each must pass twice: with the variance that the model gives the score, and with a jackknife's (HC3).
So neither overdispersion, nor uneven noise, nor a single row can pass for a trend.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from bayeslin.grading.criticism.working import Working
from bayeslin.numerics.arrays import Array

LEAST_SIZE = 0.2
"""The root mean square of a departure that matters: in sds of the noise, or on a log or logit scale."""
LEAST_FREEDOM = 3
_NEW = 1e-4
"""A direction is new if the model leaves this share of it unexplained."""
_ROUNDING = 1e-12
"""A residual variance that is this share of the fit's is rounding error."""


@dataclass(frozen=True)
class Departure:
    at: int
    """Which set of columns."""
    chance: float
    gain: float
    """The fall in the residuals' sum of squares."""


def departures(working: Working, sets: Sequence[Array], level: float) -> list[Departure]:
    """Those of the (k, rows) sets that pass at this level and are large enough, the greatest first."""
    if not sets:
        return []
    weighted = np.vstack(sets)
    weighted *= working.roots
    left = working.unexplained(weighted)
    found = []
    end = 0
    for at, columns in enumerate(sets):
        part = slice(end, end + len(columns))
        end = part.stop
        if result := _tested(working, weighted[part], left[part], level):
            found.append(Departure(at, *result))
    return sorted(found, key=lambda each: -each.gain / len(sets[each.at]) ** 0.25)


def _tested(working: Working, weighted: Array, left: Array, level: float) -> tuple[float, float] | None:
    turn = _new_directions(weighted, left)
    count = len(turn)
    freedom = working.freedom - count
    if not count or freedom < LEAST_FREEDOM:
        return None
    residuals = working.residuals
    scores = turn @ (weighted @ residuals)
    gain = scores @ scores
    # Most sets stop here, before any work on every row.
    if not working.free_scale and fdtrc(count, 1e9, gain / count) > level:
        return None
    left = turn @ left
    if working.groups is not None and not working.likelihood.conjugate:
        scores = min(scores, scores + left @ _bias(working), key=np.linalg.norm)
        gain = scores @ scores
    after = residuals - scores @ left
    scale = _scale(working, after, freedom)
    size = np.sqrt(max(gain - count * scale, 0) / scale / working.weights[working.kept].sum())
    if working.likelihood.link != "identity":
        size = max(size, np.sqrt(max(gain - count * scale, 0) / (working.roots @ working.roots)))
    if not size > LEAST_SIZE:
        return None
    noise = working.weights / working.copies
    modelled = scale * (np.eye(count) + (left * (noise - 1)) @ left.T)
    leverage = np.minimum((working.leverage + np.square(left).sum(axis=0)) / working.copies, 1 - 1e-8)
    jackknife = (left * (after / (1 - leverage)) ** 2 / working.copies) @ left.T
    chance = 0.0
    for variance in (modelled, jackknife + 1e-9 * modelled):
        statistic = scores @ np.linalg.solve(variance, scores)
        chance = max(chance, fdtrc(count, freedom, statistic / count))
    return (float(chance), float(gain)) if chance < level else None


def _new_directions(weighted: Array, left: Array) -> Array:
    """Combinations of the columns whose scores have the identity for their covariance."""
    values, vectors = np.linalg.eigh(weighted @ weighted.T)
    independent = values > 1e-13 * values[-1]
    whiten = (vectors[:, independent] / np.sqrt(values[independent])).T
    if not len(whiten):
        return whiten
    shares, vectors = np.linalg.eigh(whiten @ (weighted @ left.T) @ whiten.T)
    new = shares > _NEW
    return (vectors[:, new] / np.sqrt(shares[new])).T @ whiten


def _scale(working: Working, residuals: Array, freedom: float) -> float:
    """The residuals' variance. Where the model fixes it at one, it is never taken as less."""
    if working.likelihood.classifies and working.trials is None:
        return 1.0
    observations = working.weights[working.kept].sum() * freedom / working.copies[working.kept].sum()
    return max(residuals @ residuals / observations, _ROUNDING if working.free_scale else 1.0)


def _bias(working: Working) -> Array:
    """What integrating the effects out adds to the residuals at their mode: the slope of −½ log det."""
    step = 1e-3
    above, below = (working.information_at(working.eta + side * step) for side in (1, -1))
    slope = (above - below) / (step * (above + below))
    return np.nan_to_num(np.where(working.kept, -working.leverage * slope / (2 * working.roots), 0))
