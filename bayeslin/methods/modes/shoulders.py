"""Shoulders: where a heavy-tailed prior leaves mass far from a mode, with no peak to climb to.

Around each mode, one coefficient's prior is taken apart into normals of a ladder of widths. The
posterior under each is a Gaussian, and its evidence says how much of the mode's mass it holds.
Where the priors are not known, the density is followed outwards along each parameter instead.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, softmax

from bayeslin.core.target import Target
from bayeslin.methods.modes.peaks import Mode
from bayeslin.methods.modes.search import NEGLIGIBLE, ModeSearch, hessian_cost, influence, shares_of
from bayeslin.methods.modes.shrinkage import softened_modes, widths_at
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian

_RUNG = 3.0
"""The ratio of one width to the next."""
_MOST_LADDERS = 100
_MOST_WORK = 2e8
_COMBINATIONS = 120
_MOST_SHOULDERS = 48
_DISTINCT = 2.5
"""How many times the mode's variance a part's mean square must be, on its axis, to count as a shoulder."""
_STRIDE = 1.5
_RADII = np.outer([-25, 25], _STRIDE ** np.arange(30)).ravel()
"""Where to look, in a mode's sds. By the first, the exponential tail of a log scale has died away."""
_FAR_VARIANCE = 0.05
"""The variance that must lie that far out, as a share of the mode's own, to count as a shoulder."""


@dataclass(frozen=True, eq=False)
class _Ladder:
    """The posterior at each width of one prior."""

    axis: int
    widths: Array
    parts: list[Mode]
    shares: Array
    distinct: Array
    """Whether each part is unlike the mode."""


def find_shoulders(target: Target, search: ModeSearch) -> list[Gaussian]:
    contest = search.contest
    modes = search.modes
    if modes and not target.structured and contest is None:
        return _along_axes(target, modes[0])
    if contest is None or not modes:
        return []
    masses = shares_of(modes)
    affordable = min(_MOST_LADDERS, _MOST_WORK / hessian_cost(target))
    leading = np.argsort(-search.influence)[: max(int(affordable / len(contest.axes)), 1)]
    rng = np.random.default_rng(0)
    candidates: list[tuple[Gaussian, float]] = []
    for index in leading:
        with np.errstate(all="ignore"):
            priors = zip(contest.axes, contest.df, contest.wide[contest.axes], strict=True)
            ladders = [ladder for prior in priors if (ladder := _ladder(target, modes[index], *prior))]
            around = [
                (each.parts[k], each.shares[k]) for each in ladders for k in np.flatnonzero(each.distinct)
            ]
            around += _combined(target, modes[index], ladders, _COMBINATIONS // len(leading), rng)
        candidates += [(part, share * masses[index]) for part, share in around]
    if not candidates:
        return []
    parts, shares = zip(*candidates, strict=True)
    together = np.append(shares, masses)
    weights = influence([*parts, *modes], together / together.sum())[: len(parts)]
    return [parts[index] for index in np.argsort(-weights)[:_MOST_SHOULDERS] if weights[index] > NEGLIGIBLE]


def _along_axes(target: Target, mode: Mode) -> list[Gaussian]:
    """Each parameter is moved far out, with the others at their conditional means."""
    root = mode.root.apply(np.eye(target.dimension)).T
    peak = target.log_density(mode.mean[None])
    candidates = []
    for unit in root / np.linalg.norm(root, axis=1, keepdims=True):
        step = root @ unit
        heights = np.exp(np.minimum(target.log_density(mode.mean + np.outer(_RADII, step)) - peak, 0))
        variances = heights * np.abs(_RADII) ** 3 * np.log(_STRIDE) / np.sqrt(2 * np.pi)
        # A tail that has not died away by the last radius has no variance to find.
        if variances.sum() > _FAR_VARIANCE and variances.reshape(2, -1)[:, -1].max() < NEGLIGIBLE:
            candidates += [
                (v, r, step, unit) for v, r in zip(variances, _RADII, strict=True) if v > NEGLIGIBLE
            ]
    candidates.sort(key=lambda candidate: -candidate[0])
    return [
        Gaussian(mode.mean + radius * step, DenseRoot(root + (abs(radius) / 2 - 1) * np.outer(step, unit)))
        for _, radius, step, unit in candidates[:_MOST_SHOULDERS]
    ]


def _ladder(target: Target, mode: Mode, axis: int, df: float, widest: float) -> _Ladder | None:
    """None if the prior leaves no shoulder."""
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
    distinct = np.array([_distinct(part, mode, axis) for part in parts])
    if not np.isfinite(logs).any() or not distinct.any():
        return None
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
    unit = _variance(mode, axis)
    return square > _DISTINCT * unit or variance <= unit / _DISTINCT**2


def _variance(gaussian: Gaussian, axis: int) -> float:
    return float(gaussian.root.variances(np.eye(1, len(gaussian.mean), axis))[0])
