"""Shoulders: where a heavy-tailed prior leaves mass far from a mode, with no peak to climb to.

Around each mode, one coefficient's prior is taken apart into normals of a ladder of widths. The
posterior under each is a Gaussian, and its evidence says how much of the mode's mass it holds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, softmax

from bayeslin.core.target import Target
from bayeslin.methods.modes.peaks import Mode
from bayeslin.methods.modes.search import NEGLIGIBLE, Modes, influence
from bayeslin.methods.modes.shrinkage import softened_modes, widths_at
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian

_RUNG = 3.0
"""The ratio of one width to the next."""
_MOST_LADDERS = 100
_MOST_WORK = 2e8
_COMBINATIONS = 120
_MOST_SHOULDERS = 48
_DISTINCT = 2.5
"""How many times the mode's variance a part's mean square must be, on its axis, to count as a shoulder."""


@dataclass(frozen=True, eq=False)
class _Ladder:
    """The posterior at each width of one prior."""

    axis: int
    widths: Array
    parts: list[Mode]
    shares: Array
    distinct: Array
    """Whether each part is unlike the mode."""


def find_shoulders(target: Target, found: Modes) -> list[Gaussian]:
    contest = found.contest
    if contest is None or not found.modes:
        return []
    affordable = min(_MOST_LADDERS, _MOST_WORK / (target.cost + target.dimension) / target.dimension**2)
    leading = np.argsort(-found.influence)[: max(int(affordable / len(contest.axes)), 1)]
    rng = np.random.default_rng(0)
    candidates: list[tuple[Gaussian, float]] = []
    for index in leading:
        mode = found.modes[index]
        with np.errstate(all="ignore"):
            ladders = [
                _ladder(target, mode, axis, df, contest.wide[axis])
                for axis, df in zip(contest.axes, contest.df, strict=True)
            ]
            ladders = [ladder for ladder in ladders if ladder.distinct.any()]
            around = [
                (ladder.parts[k], ladder.shares[k])
                for ladder in ladders
                for k in np.flatnonzero(ladder.distinct)
            ]
            around += _combined(target, mode, ladders, _COMBINATIONS // len(leading), rng)
        candidates += [(part, share * found.shares[index]) for part, share in around]
    if not candidates:
        return []
    parts, shares = zip(*candidates, strict=True)
    together = np.append(shares, found.shares)
    weights = influence([*parts, *found.modes], together / together.sum())[: len(parts)]
    return [parts[index] for index in np.argsort(-weights)[:_MOST_SHOULDERS] if weights[index] > NEGLIGIBLE]


def _ladder(target: Target, mode: Mode, axis: int, df: float, widest: float) -> _Ladder:
    widths = widths_at(target, mode.mean)
    top = max(widest, _RUNG * widths[axis])
    rungs: list[float] = []
    parts: list[Mode] = []
    logs: list[float] = []
    for width in _RUNG ** np.arange(np.ceil(np.log(top) / np.log(_RUNG)) + 1):
        widths[axis] = width
        for part in softened_modes(target, widths, mode.mean):
            rungs.append(width)
            parts.append(part)
            # A softened prior keeps its old normalising constant.
            logs.append(part.log_evidence - np.log(width) + _log_probability(width, df))
        if parts and _data_decide(target, parts[-1], axis, width):
            break
    if not np.isfinite(logs).any():
        return _Ladder(axis, np.empty(0), [], np.empty(0), np.empty(0, bool))
    distinct = np.array([_distinct(part, mode, axis) for part in parts])
    return _Ladder(axis, np.array(rungs), parts, softmax(logs), distinct)


def _combined(
    target: Target, mode: Mode, ladders: list[_Ladder], count: int, rng: np.random.Generator
) -> list[tuple[Mode, float]]:
    """Where several coefficients are on their shoulders at once: rungs drawn by their influence."""
    if len(ladders) < 2:
        return []
    chances = [influence(ladder.parts, ladder.shares) for ladder in ladders]
    choices = np.column_stack([rng.choice(len(each), count, p=each / each.sum()) for each in chances])
    combined = []
    for choice in np.unique(choices, axis=0):
        moved = [(ladder, k) for ladder, k in zip(ladders, choice, strict=True) if ladder.distinct[k]]
        if len(moved) > 1:
            widths = widths_at(target, mode.mean)
            for ladder, k in moved:
                widths[ladder.axis] = ladder.widths[k]
            share = float(np.prod([ladder.shares[k] for ladder, k in moved]))
            combined += [(part, share) for part in softened_modes(target, widths, mode.mean)]
    return combined


def _log_probability(width: float, df: float) -> float:
    """Of the rung at this width: 1 / width² has the gamma distribution with shape and rate df / 2."""
    wider_than = gammainc(df / 2, df / 2 / (width**2 * np.array([1 / _RUNG, _RUNG])))
    return float(np.log((1 if width == 1 else wider_than[0]) - wider_than[1]))


def _data_decide(target: Target, part: Mode, axis: int, width: float) -> bool:
    """Whether the prior has grown so wide that the data alone decide."""
    priors = target.heavy_priors(part.mean)
    assert priors is not None
    (place,) = np.flatnonzero(priors.axes == axis)
    square = (part.mean[axis] - priors.location[place]) ** 2 + _variance(part, axis)
    return bool(square < (width * priors.scale[place] / _RUNG) ** 2)


def _distinct(part: Mode, mode: Mode, axis: int) -> bool:
    """Whether it reaches well beyond the mode, or is a spike within it."""
    variance = _variance(part, axis)
    square = (part.mean[axis] - mode.mean[axis]) ** 2 + variance
    return not variance / _variance(mode, axis) > 1 / _DISTINCT**2 or square > _DISTINCT * _variance(
        mode, axis
    )


def _variance(gaussian: Gaussian, axis: int) -> float:
    row: Array = np.eye(1, len(gaussian.mean), axis)
    return float(gaussian.root.variances(row)[0])
