"""The Laplace approximation: N(z₀, A⁻¹) at the mode z₀, with A = −∇∇ ln f(z₀) (Bishop, section 4.4).

ln Z ≈ ln f(z₀) + (d/2) ln 2π − ½ ln det A
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bayeslin.core.errors import InputError, NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.target import Target
from bayeslin.methods.modes.heaviest import multimodal_notes
from bayeslin.methods.modes.peaks import Mode, first_peaks, mode_at
from bayeslin.methods.modes.search import find_modes
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, Maximum, maximise
from bayeslin.posteriors.gaussian import Gaussian


def laplace(target: Target) -> Fit:
    """At the mode that holds most mass."""
    peaks = _first_peaks(target)
    found = find_modes(target)
    best = found.modes[0]
    iterations = peaks[0].iterations
    return Fit(
        Gaussian(best.mean, best.root),
        best.log_evidence,
        iterations=iterations,
        notes=multimodal_notes(found),
    )


def local_laplace(target: Target) -> Fit:
    """With no wide search, for when any good mode will do."""
    mode = mode_at(_first_peaks(target)[0], None)
    return Fit(Gaussian(mode.mean, mode.root), mode.log_evidence)


def _first_peaks(target: Target) -> list[Maximum]:
    """Those above the target's own starts, highest first. Declines unless the highest is a smooth mode."""
    if not target.smooth:
        raise NotApplicable(
            "the Laplace prior has a kink at its centre, where the mode often lies and no Hessian "
            "exists; EP and VB handle it"
        )
    peaks = first_peaks(target)
    mode_at(peaks[0], target.log_density if target.differenced else None)
    return peaks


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
            return mode_at(maximise(expand, point), values)
    except NotApplicable as reason:
        raise NotApplicable(
            f"There is no Laplace approximation, as {reason}. Try another start or other coordinates."
        ) from None
