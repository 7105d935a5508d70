"""One mode: the climb to it, and the Gaussian that describes it."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.core.target import Target
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.newton import Maximum, maximise
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian

_NO_MODE = (
    "the density has no mode: it goes on rising, as it does in the neck of a funnel or when the "
    "noise can shrink to nothing"
)
_NOT_DEFINITE = (
    "the Hessian at the mode is not negative definite, or does not describe the density around it: "
    "there is a flat direction, a kink or a boundary"
)


@dataclass(frozen=True, eq=False)
class Mode(Gaussian):
    """The Gaussian at one mode, and its estimate of the log of the mass there."""

    log_evidence: float


def climb(target: Target, start: Array, iterations: int = 200) -> list[Maximum]:
    """A start on a plane of symmetry can end at a saddle. The modes are then on either side of it."""
    peak = maximise(target.expand, start, target.tolerance, iterations)
    if not peak.converged or peak.root is not None:
        return [peak]
    nudge = np.random.default_rng(0).normal(0, 0.1, len(start)) * differences.widths(
        target.log_density, peak.point
    )
    return [maximise(target.expand, peak.point + side * nudge, iterations=iterations) for side in (-1, 1)]


def first_peaks(target: Target) -> list[Maximum]:
    """Those above the target's own starts, highest first."""

    def climb_all() -> list[Maximum]:
        peaks = [peak for start in target.starts() for peak in climb(target, start)]
        return sorted(peaks, key=lambda peak: -peak.value)

    return target.shared.get("first peaks", climb_all)


def mode_at(peak: Maximum, verify: differences.Batched | None) -> Mode:
    """With `verify`, make sure that the density falls as a differenced Hessian says that it will."""
    if not np.isfinite(peak.value):
        raise ComputationError(
            "The log density is not finite where the search starts. Rescale extreme columns."
        )
    if not peak.converged:
        raise NotApplicable(_NO_MODE)
    if peak.root is None:
        raise NotApplicable(_NOT_DEFINITE)
    gaussian = Gaussian(peak.point, peak.root)
    if verify is not None:
        steps = 0.03 * peak.root.apply(np.eye(len(peak.point)))
        fall = (2 * peak.value - verify(peak.point + steps) - verify(peak.point - steps)) / 0.03**2
        if not ((fall > 0.7) & (fall < 1.4)).all():
            raise NotApplicable(_NOT_DEFINITE)
    return Mode(peak.point, peak.root, peak.value + gaussian.log_volume)


def rough_mode(target: Target, point: Array) -> Mode:
    """Where there may be a kink and so no Hessian: as wide on each axis as the density takes to fall by ½."""
    height = target.log_density(point[None])[0]
    low = np.full(len(point), -40.0)
    high = np.full(len(point), 40.0)
    for _ in range(12):
        middle = (low + high) / 2
        steps = np.diag(np.exp(middle))
        fall = height - (target.log_density(point + steps) + target.log_density(point - steps)) / 2
        low = np.where(fall < 0.5, middle, low)
        high = np.where(fall < 0.5, high, middle)
    scale = DenseRoot(np.diag(np.exp(high)))
    return Mode(point, scale, height + Gaussian(point, scale).log_volume)
