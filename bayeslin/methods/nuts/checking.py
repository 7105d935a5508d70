"""What NUTS evaluated, the PyMC writing and the NumPy writing must be one density, with one gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import ComputationError
from bayeslin.core.target import Target
from bayeslin.methods.nuts.protocol import Sampler
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian

CHECKED_DRAWS = 64
_VALUE_TOLERANCE = 1e-4
_RELATIVE_VALUE_TOLERANCE = 1e-7
_SLOPE_TOLERANCE = 1e-3
"""Relative to the typical entry of the sampler's gradient, or to one if that is less."""
_MOST_PYMC_ERROR = 0.05
"""Where PyMC's formulas are known to lose digits, so much is allowed for. Beyond it PyMC is no reference."""
_STEP = 1e-5
_ROUNDING = 16 * np.finfo(float).eps

Density = Callable[[Array], tuple[Array, Array]]
"""(m, d) points → the (m,) log density and its (m, d) gradient."""
Placing = Callable[[Array], tuple[Array, Array]]
"""(m, d) points in the coordinates that are sampled → θ, and the (m,) log Jacobian."""


def unmoved(points: Array) -> tuple[Array, Array]:
    return points, np.zeros(len(points))


@dataclass(frozen=True, eq=False)
class Writings:
    """The densities of θ that a sampler must agree with."""

    target: Target
    """The NumPy writing."""
    pymc: Density | None = None
    """Unless NUTS evaluates that itself."""
    place: Placing = unmoved


def check_writings(
    sampler: Sampler, shape: Gaussian, multiple: float, points: Array, sampled: Array, writings: Writings
) -> None:
    """At draws spread from the lowest density to the highest. `sampled` is what NUTS recorded at `points`.

    The sampler's coordinates are z, with points = mean + `multiple` S z. Gradients are compared along
    one random direction of z at each draw. Only the change of variables is differenced, as it is smooth
    where a prior may have a kink.
    """
    chosen = np.argsort(sampled)[np.linspace(0, len(sampled) - 1, CHECKED_DRAWS).astype(int)]
    points = points[chosen]
    sampled = sampled[chosen]
    directions = np.random.default_rng(0).standard_normal(points.shape)
    gradients = sampler.evaluate(shape.root.whiten(points - shape.mean) / multiple)[1]
    slopes = (gradients * directions).sum(axis=1)
    steps = shape.root.apply(_STEP * multiple * directions)
    placed, log_jacobian = writings.place(points)
    ahead, log_ahead = writings.place(points + steps)
    behind, log_behind = writings.place(points - steps)
    value_tolerance = _VALUE_TOLERANCE + _RELATIVE_VALUE_TOLERANCE * np.abs(sampled).max()
    slope_tolerance = _SLOPE_TOLERANCE * np.maximum(np.sqrt(np.square(gradients).mean(axis=1)), 1)
    target = writings.target
    densities = {"NumPy": (target.log_density(placed), target.gradient(placed))}
    if writings.pymc is not None:
        densities["PyMC"] = writings.pymc(placed)
    known = np.zeros(len(placed)) + target.pymc_error(placed)
    allowed = np.minimum(known, _MOST_PYMC_ERROR)
    # That error changes with a log dispersion as fast as it is large.
    reach = 1 + np.abs(ahead - behind)[:, -1] / (2 * _STEP)
    for name, (values, by_theta) in densities.items():
        _require("density", name, values + log_jacobian - sampled, value_tolerance + allowed, known)
        expected = ((by_theta * (ahead - behind)).sum(axis=1) + log_ahead - log_behind) / (2 * _STEP)
        rounding = _ROUNDING * np.abs(by_theta * placed).sum(axis=1) / _STEP
        _require("gradient", name, expected - slopes, slope_tolerance + rounding + reach * allowed, known)


def _require(what: str, writing: str, gaps: Array, tolerance: Array, known: Array) -> None:
    failed = ~(np.abs(gaps) < tolerance)
    if not failed.any():
        return
    found = f"The {what} that NUTS used differs from the {writing} writing by {np.abs(gaps).max():.2g}"
    if (known[failed] > _MOST_PYMC_ERROR).all():
        raise ComputationError(
            f"{found}, as PyMC's formula loses its digits when the dispersion is this near zero. The counts "
            "look Poisson: use --family poisson, or run check."
        )
    raise ComputationError(
        f"{found}, so neither can be trusted. Rescale extreme columns with --standardize; if it persists, "
        "report it as a bug."
    )
