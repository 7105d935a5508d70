"""The Laplace approximation: N(z₀, A⁻¹) at the mode z₀, with A = −∇∇ ln f(z₀) (Bishop, section 4.4).

ln Z ≈ ln f(z₀) + (d/2) ln 2π − ½ ln det A
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayeslin.core.errors import ComputationError, InputError, NotApplicable, Note
from bayeslin.core.fit import Fit
from bayeslin.core.gaussian import Gaussian
from bayeslin.core.target import Target
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, Maximum, maximise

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


def laplace(target: Target) -> Fit:
    found = modes(target)
    best, iterations = found[0]
    notes: tuple[Note, ...] = ()
    if len(found) > 1:
        message = (
            f"The posterior has at least {len(found)} modes. One Gaussian can describe only one of them."
        )
        notes = (Note("multimodal", message),)
    return Fit(Gaussian(best.mean, best.scale), best.log_evidence, iterations=iterations, notes=notes)


def modes(target: Target) -> list[tuple[Mode, int]]:
    """The distinct modes of more than a trace of mass, highest first, and the steps taken to each."""
    if not target.smooth:
        raise NotApplicable(
            "the Laplace prior has a kink at its centre, where the mode often lies and no Hessian "
            "exists; EP and VB handle it"
        )
    peaks = sorted(
        (peak for start in target.starts() for peak in _climb(target, start)), key=lambda p: -p.value
    )
    found = [(_at(peaks[0], target.log_density if target.differenced else None), peaks[0].iterations)]
    for peak in peaks[1:]:
        if peak.converged and peak.scale is not None:
            mode = _at(peak, None)
            new = all(np.linalg.norm(seen.scale.whiten(mode.mean - seen.mean)) > 0.1 for seen, _ in found)
            if new and mode.log_evidence > found[0][0].log_evidence + np.log(0.01):
                found.append((mode, peak.iterations))
    return found


def _climb(target: Target, start: Array) -> list[Maximum]:
    """A start on a plane of symmetry can end at a saddle. The modes are then on either side of it."""
    peak = maximise(target.expand, start, target.tolerance)
    if not peak.converged or peak.scale is not None:
        return [peak]
    nudge = np.random.default_rng(0).normal(0, 0.1, len(start)) * differences.widths(
        target.log_density, peak.point
    )
    return [maximise(target.expand, peak.point + side * nudge) for side in (-1, 1)]


def laplace_approximation(log_density: Callable[[Array], float], start: ArrayLike) -> Mode:
    """The Laplace approximation at the mode reached from `start`: `.mean`, `.cov`, `.log_evidence`.

    `log_density` takes one (d,) point and need not be normalised. Its derivatives are found by
    differences. Raises an error if there is no mode, or no definite Hessian at it.
    """
    point = np.atleast_1d(np.asarray(start, float))

    def values(points: Array) -> Array:
        with np.errstate(all="ignore"):
            result = np.array([np.ravel(log_density(each.copy())) for each in points], float)
        if result.shape[1:] != (1,):
            raise InputError("log_density must return one number. Sum it over the coordinates.")
        return result[:, 0]

    def expand(at: Array) -> Expansion:
        (value,) = values(at[None])
        if not np.isfinite(value):
            return Expansion(-np.inf, at * np.nan, lambda: DenseCurvature(np.diag(at * np.nan)))
        steps = max(3e-3, 1e-4 * abs(value) ** 0.25) * differences.widths(values, at)

        def gradients(points: Array) -> Array:
            return np.array([differences.gradient(values, each, steps) for each in points])

        return Expansion(
            value, gradients(at[None])[0], lambda: DenseCurvature(-differences.hessian(gradients, at, steps))
        )

    if point.ndim != 1 or not np.isfinite(values(point[None])).all():
        raise InputError("The log density is not finite at the start. Give a vector inside its support.")
    try:
        with np.errstate(all="ignore"):
            return _at(maximise(expand, point), values)
    except NotApplicable as reason:
        raise NotApplicable(
            f"There is no Laplace approximation, as {reason}. Try another start or other coordinates."
        ) from None


def _at(peak: Maximum, verify: differences.Batched | None) -> Mode:
    """With `verify`, make sure that the density falls as a differenced Hessian says that it will."""
    if not np.isfinite(peak.value):
        raise ComputationError(
            "The log density is not finite where the search starts. Rescale extreme columns."
        )
    if not peak.converged:
        raise NotApplicable(_NO_MODE)
    if peak.scale is None:
        raise NotApplicable(_NOT_DEFINITE)
    gaussian = Gaussian(peak.point, peak.scale)
    if verify is not None:
        steps = 0.03 * peak.scale.apply(np.eye(len(peak.point)))
        fall = (2 * peak.value - verify(peak.point + steps) - verify(peak.point - steps)) / 0.03**2
        if not ((fall > 0.7) & (fall < 1.4)).all():
            raise NotApplicable(_NOT_DEFINITE)
    return Mode(peak.point, peak.scale, peak.value + gaussian.log_volume)
