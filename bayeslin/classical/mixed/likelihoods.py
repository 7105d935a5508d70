"""The log likelihood with the effects integrated out, and its maximum (Bates and others, 2015)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bayeslin.classical.joint.limits import Summit, ascend
from bayeslin.classical.mixed.integral import laplace_integral
from bayeslin.classical.mixed.laplace_height import laplace_height
from bayeslin.classical.mixed.search import TOLERANCE, Height, climb
from bayeslin.classical.mixed.spherical import Spherical
from bayeslin.methods.exact import regression
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.integrals import Hermite, Integrator
from bayeslin.methods.groups.laplace import Integral
from bayeslin.methods.integration import Solution
from bayeslin.methods.nested_laplace import at_mode
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature, NotPositiveDefinite
from bayeslin.numerics.newton import Maximum
from bayeslin.numerics.triangles import merge_triangles
from bayeslin.posteriors.gaussian import LOG_TWO_PI, Gaussian
from bayeslin.targets.groups.target import GroupedTarget

_SHAPE_STEP = 0.002
_OWN_STEP = 0.003
_COEFFICIENT_STEP = 0.02
"""In rough standard errors."""
_MOST_WIDENINGS = 5
_WORTH_WIDENING = 0.1
_LEVEL = 100.0
"""A standard error above this, in coordinates with no units, comes of rounding on a level likelihood."""
_NEAR_ZERO = 0.05
_NO_LOSS = 1e-7
"""A shape's entry that is near zero is zero, if the log likelihood then falls by less than this."""

Progress = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Optimum:
    shape: Array
    latent: Array
    """The coefficients, in the target's coordinates, and then standard effects near their modes."""
    log_likelihood: float
    converged: bool
    iterations: int
    shape_root: Array | None
    """S, with S Sᵀ the shape's sampling covariance. None where the likelihood has a flat direction."""
    coefficient_root: Array | None = None
    """The same for the coefficients. None if their curvature at this shape is to be used."""
    sigma: float = 1.0
    """What was profiled out."""
    sigma_slope: Array | float = 0.0
    """Of log sigma, in the shape."""
    sigma_error: float = 0.0
    """The standard error of log sigma, given the shape."""
    own: Array = field(default_factory=lambda: np.empty(0))
    """The parameters of a likelihood that is not Gaussian, in the model's coordinates."""
    joint_root: Array | None = None
    """S for the coefficients and then `own`."""
    summit: Summit | None = None
    """Where the search for them ended."""


def gaussian_optimum(spherical: Spherical, restricted: bool, progress: Progress) -> Optimum:
    """Given the shape, the coefficients and sigma have closed forms, so only the shape is searched."""
    base = spherical.base
    size = base.coefficients
    rows = base.counts.sum()
    freedom = rows - size if restricted else rows
    known_noise = spherical.model.target.noise_axis is None

    def profile(shape: Array) -> tuple[float, float, Array]:
        """The log likelihood, sigma, and the coefficients and effects."""
        given = spherical.given(shape)
        q = regression(given).q
        squares = sum(group.counts @ group.map.apply(q.mean) ** 2 for group in given.factors)
        variance = 1.0 if known_noise else squares / freedom
        # REML integrates over the coefficients too. Maximum likelihood takes their share out again.
        log_det = q.root.log_det - (0 if restricted else q.on_axes(np.arange(size)).root.log_det)
        value = log_det - (freedom * (LOG_TWO_PI + np.log(variance)) + squares / variance) / 2
        return value + base.counts @ np.log(base.row_scale), np.sqrt(variance), q.mean

    def height(shape: Array) -> Height:
        return Height(profile(shape)[0])

    steps = np.full(len(spherical.start), _SHAPE_STEP)
    peak = climb(height, _start(spherical, lambda shape: height(shape).value), steps, progress)
    shape = _onto_boundary(height, peak.point, slice(None))
    value, sigma, latent = profile(shape)
    root = None if peak.root is None else peak.root.apply(np.eye(len(shape))).T
    found = Optimum(shape, latent, value, peak.converged, peak.iterations, _unless_level(root))
    if known_noise:
        return found
    moved = np.array([[profile(shape + side * step)[1] for step in np.diag(steps)] for side in (1, -1)])
    slope = np.log(moved[0] / moved[1]) / (2 * steps)
    return replace(found, sigma=sigma, sigma_slope=slope, sigma_error=(2 * freedom) ** -0.5)


def generalised_optimum(spherical: Spherical, nodes: int, progress: Progress) -> Optimum:
    """The coefficients, the shape and the likelihood's own parameters are searched together.

    The search is by Laplace, and from there with the nodes.
    """
    size = spherical.base.coefficients
    guess = spherical.guess
    shape = slice(size, size + len(spherical.start))
    own = slice(shape.stop, None)

    def joint_mode(shape: Array) -> Solution:
        return at_mode(spherical.given(shape), None)

    start = _start(spherical, lambda shape: joint_mode(shape).log_evidence)
    first = joint_mode(start).q
    frame = first.on_axes(np.arange(size)).root.apply(np.eye(size))
    effects = first.mean[size:]

    def coefficients_at(point: Array) -> Array:
        return first.mean[:size] + point[:size] @ frame

    def height(point: Array, order: int) -> Height:
        nonlocal effects
        coefficients = coefficients_at(point)
        if order == 1:
            found = laplace_height(spherical, coefficients, point[shape], point[own], effects)
            effects = found.effects
            return Height(
                found.value, np.concatenate([frame @ found.by_coefficients, found.by_shape, found.by_own])
            )
        target = spherical.target(spherical.roots(point[shape]), point[own])
        signs = spherical.signs(point[shape])
        integral = laplace_integral(
            target, np.append(coefficients, spherical.hyper), np.append(coefficients, signs * effects)
        )
        effects = signs * integral.latent[size:]
        return Height(_by_quadrature(target, integral, order))

    point = np.concatenate([np.zeros(size), start, guess])
    steps = np.repeat([_COEFFICIENT_STEP, _SHAPE_STEP, _OWN_STEP], [size, len(start), len(guess)])
    iterations = 0
    for order in sorted({1, nodes}):
        # The likelihood is level at the boundary, so a search that began there could not leave it.
        on_boundary = (np.abs(point[shape]) < _NEAR_ZERO) & (spherical.start > 0)
        point[shape][on_boundary] = _NEAR_ZERO
        summit = _ascend(partial(height, order=order), point, steps, len(guess), progress)
        iterations += summit.iterations
        point = summit.point.copy()
        held = list(summit.limits)
        point[own][held] = guess[held]
    point = _onto_boundary(partial(height, order=nodes), summit.point, shape)
    value = height(point, nodes).value
    summit = replace(summit, point=point, value=value)
    latent = np.append(coefficients_at(point), spherical.signs(point[shape]) * effects)
    found = Optimum(
        point[shape], latent, value, summit.converged, iterations, None, own=point[own], summit=summit
    )
    if (root := _unless_level(summit.root)) is None:
        return found
    by_coefficients = frame.T @ root[:size]
    return replace(
        found,
        shape_root=root[shape],
        coefficient_root=merge_triangles([by_coefficients.T]).T,
        joint_root=np.vstack([by_coefficients, root[own]]),
    )


def _ascend(
    height: Callable[[Array], Height], start: Array, steps: Array, own: int, progress: Progress
) -> Summit:
    def over(point: Array, free: Array, tolerance: float) -> Maximum:
        def moved(values: Array) -> Height:
            whole = point.copy()
            whole[free] = values
            found = height(whole)
            return Height(found.value, found.gradient[free]) if len(found.gradient) else found

        return climb(moved, point[free], steps[free], progress, tolerance)

    def value(point: Array) -> float:
        try:
            return height(point).value
        except NotPositiveDefinite:
            return -np.inf

    return ascend(over, value, start, own, TOLERANCE)


def _start(spherical: Spherical, value: Callable[[Array], float]) -> Array:
    """Newton's steps are short while the sds are far too small, so first make them all larger."""
    best = spherical.start
    highest = value(best)
    for _ in range(_MOST_WIDENINGS):
        wider = best + spherical.start
        if not (found := value(wider)) > highest + _WORTH_WIDENING:
            break
        best = wider
        highest = found
    return best


def _unless_level(root: Array | None) -> Array | None:
    return root if root is not None and np.linalg.norm(root, axis=1).max() < _LEVEL else None


def _onto_boundary(height: Callable[[Array], Height], point: Array, shape: slice) -> Array:
    """A search only comes ever closer to zero."""
    small = [axis for axis in range(len(point))[shape] if abs(point[axis]) < _NEAR_ZERO]
    least = height(point).value - _NO_LOSS if small else 0.0
    for axis in small:
        trial = point.copy()
        trial[axis] = 0
        if height(trial).value > least:
            point = trial
    return point


def _by_quadrature(target: GroupedTarget, integral: Integral, order: int) -> float:
    """The nodes are centred on the modes, and spread as the Laplace integral's Gaussian is."""
    coefficients, hyper = np.split(integral.point, [integral.size])
    data = integral.given.factors[0]
    eta = data.map.apply(integral.latent)
    _, first, second = data.term.derivatives(eta)
    sites = [(-second, first - second * eta)]
    solution = Solution(Gaussian(integral.latent, integral.root), integral.log_density, state=sites)
    integrator = Integrator(Conditional(target, hyper, solution), [Hermite(order) for _ in target.nest])
    return float(integrator.log_density(coefficients[None], hyper[None])[0])


def coefficient_root(optimum: Optimum, integral: Integral) -> Array:
    """glmer allows for the error in the shape. lmer takes the shape as known."""
    if optimum.coefficient_root is not None:
        return optimum.coefficient_root
    return (
        optimum.sigma * DenseCurvature(integral.rough_curvature).inverse_root().apply(np.eye(integral.size)).T
    )
