"""A hyperparameter's prior, such as sigma's or an sd's, set against what the data alone say of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayeslin.core.parameters import Block
from bayeslin.grading.criticism.subject import Subject
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.newton import maximise
from bayeslin.targets.latent import Hyperprior

_REACH = 12.0
"""The furthest that a search goes from the posterior, in the parameter's logarithm."""
_FALL = 12.0
"""A fall of the log likelihood that rules a value out."""
_WEAK = 0.15
"""A prior whose log varies less than this over the posterior does not move it."""
_UNLIKELY = np.log(0.1)
"""At the data's value, a prior that is at odds with them has less than this share of its greatest density."""
_AS_GOOD = 0.05
"""A fall of the log likelihood that counts for nothing."""
_REFINEMENTS = 5
_NEAR_ENOUGH = 0.02
"""In posterior sds."""


@dataclass(frozen=True)
class Tension:
    name: str
    fitted: float
    preferred: float
    """By the data alone."""
    shift: float
    """From the one to the other, in posterior sds."""
    chance: float
    """Under the prior, of data that point so far out, on either side."""


def tensions(subject: Subject, given: bool) -> Iterator[Tension]:
    """Of the priors that the user has `given`, or else of the default ones, where they pull at the fit."""
    latent = subject.latent
    if latent is None:
        return
    written = subject.request.own | subject.request.groups
    for prior, block in zip(latent.hyperpriors, latent.parameters.hyper.blocks, strict=True):
        if block.span.stop - block.span.start != 1 or given != (written.get(block.variable) is not None):
            continue
        if getattr(prior, "proper", True) and _pulls(subject, prior, block, given):
            yield from _tension(subject, prior, block)


def _natural_log(prior: Hyperprior, block: Block, points: Array) -> Array:
    """The prior's log density on the scale that people read, where a half-normal is flat near zero."""
    step = 1e-3
    above, below = (block.transform.constrain(points[:, None] + side * step)[:, 0] for side in (1, -1))
    return np.nan_to_num(prior.log(points[:, None]) - np.log(above - below), nan=-np.inf, posinf=-np.inf)


def _pulls(subject: Subject, prior: Hyperprior, block: Block, given: bool) -> bool:
    """Every default is wide, so it can decide a result only once the posterior is out in its tail."""
    draws = subject.hyper_draws[:, block.span.start]
    logs = _natural_log(prior, block, draws)
    if not logs.std() > _WEAK:
        return False
    grid = draws.mean() + np.linspace(-_REACH, _REACH, 241)
    return given or bool(np.median(logs) - _natural_log(prior, block, grid).max() < _UNLIKELY)


def _tension(subject: Subject, prior: Hyperprior, block: Block) -> Iterator[Tension]:
    draws = subject.hyper_draws[:, block.span.start]
    centre, sd = draws.mean(), draws.std()
    points, logs = _profile(subject, prior, block, centre, sd)
    best = points[logs.argmax()]
    grid = centre + sd * np.sinh(np.linspace(-1, 1, 4001) * np.arcsinh(3 * _REACH / sd))
    density = _natural_log(prior, block, grid)
    if np.interp(best, grid, density) - density.max() > _UNLIKELY:
        return
    # The signed root of the likelihood ratio is close to standard normal at the true value.
    roots = np.sign(best - points) * np.sqrt(2 * (logs.max() - logs))
    prior_logs = prior.log(grid[:, None])
    masses = np.exp(prior_logs - prior_logs.max()) * np.gradient(grid)
    below = masses @ ndtr(np.interp(grid, points, roots)) / masses.sum()
    # The likelihood of an sd levels off towards zero, so the shift is to the nearest value about as good.
    good = points[logs > logs.max() - _AS_GOOD]
    nearest = good[np.abs(good - centre).argmin()] if good[0] == points[0] or good[-1] == points[-1] else best
    fitted, preferred = block.transform.constrain(np.array([[centre], [nearest]]))[:, 0]
    yield Tension(block.names[0], fitted, preferred, abs(nearest - centre) / sd, 2 * min(below, 1 - below))


def _profile(
    subject: Subject, prior: Hyperprior, block: Block, centre: float, sd: float
) -> tuple[Array, Array]:
    """Ascending values, and the log likelihood at each. Laplace's method integrates out the rest of u."""
    latent = subject.latent
    assert latent is not None

    def log_likelihood(value: float) -> float:
        hyper = subject.hyper.copy()
        hyper[block.span] = value
        target = latent.given(hyper)
        peak = maximise(
            (target if target.smooth else target.softened()).expand, subject.latent_mean, 1e-4, 30
        )
        if peak.root is None:
            return -np.inf
        return float(peak.value + peak.root.log_det - prior.log(hyper[block.span]))

    found = {centre: log_likelihood(centre)}
    if not np.isfinite(found[centre]):
        raise NotPositiveDefinite
    for side in (-1, 1):
        step = sd
        while step < 2 * _REACH:
            value = centre + side * min(step, _REACH)
            found[value] = log_likelihood(value)
            if not found[value] > max(found.values()) - _FALL:
                break
            step *= 2
    for _ in range(_REFINEMENTS):
        ordered = sorted(found)
        at = int(np.argmax([found[value] for value in ordered]))
        if at in (0, len(ordered) - 1):
            break
        near = np.array(ordered[at - 1 : at + 2])
        heights = np.array([found[value] for value in near])
        if not np.isfinite(heights).all():
            break
        # The top of the parabola through the best three.
        slopes = np.diff(heights) / np.diff(near)
        value = float(np.interp(0, -slopes, (near[1:] + near[:-1]) / 2))
        if abs(value - near[1]) < _NEAR_ENOUGH * sd:
            break
        found[value] = log_likelihood(value)
    points = np.array(sorted(value for value in found if np.isfinite(found[value])))
    return points, np.array([found[value] for value in points])
