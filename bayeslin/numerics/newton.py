"""Newton's method with a backtracking line search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import Curvature, NotPositiveDefinite
from bayeslin.numerics.roots import CovarianceRoot, multiply


@dataclass(frozen=True, eq=False)
class Expansion:
    """A function to second order. `curvature` is minus the Hessian, computed only if asked for."""

    value: float
    gradient: Array
    curvature: Callable[[], Curvature]


@dataclass(frozen=True, eq=False)
class Maximum:
    point: Array
    value: float
    root: CovarianceRoot | None
    """S with S Sᵀ = (−Hessian)⁻¹ at the point; None where that is not positive definite."""
    converged: bool
    iterations: int


def maximise(
    expand: Callable[[Array], Expansion], start: Array, tolerance: float = 1e-12, iterations: int = 200
) -> Maximum:
    """Climb until the Newton decrement gᵀH⁻¹g, which has no units, is below `tolerance`."""
    point, here, previous = start, expand(start), np.inf
    for iteration in range(1, iterations + 1):
        try:
            scale, definite = _scale(here.curvature())
        except NotPositiveDefinite:
            return Maximum(point, here.value, None, False, iteration)
        step = multiply(scale, here.gradient)
        decrement = float(here.gradient @ step)
        # A small decrement that stops falling is the rounding error of the gradient.
        if decrement < tolerance or previous <= decrement < 1e-8:
            value = here.value + decrement / 2
            return Maximum(point + step, value, scale if definite else None, True, iteration)
        moved = _line_search(expand, point, step, here.value, decrement)
        if moved is None:
            break
        (point, here), previous = moved, decrement
    return Maximum(point, here.value, scale if definite else None, False, iteration)


def polish(
    expand: Callable[[Array], Expansion], start: Array, scale: CovarianceRoot, tolerance: float
) -> Array | None:
    """Newton steps with a fixed, approximate curvature, for as long as they converge quickly.

    They stop once the next decrement should be below `tolerance`. None if the first step fails.
    """
    point, best, previous = start, None, np.inf
    for count in range(20):
        with np.errstate(all="ignore"):
            gradient = expand(point).gradient
            step = multiply(scale, gradient)
            decrement = float(gradient @ step)
        if not decrement < previous / 4:
            break
        point = point + step
        if count:
            best = point
            if decrement**2 <= previous * tolerance / 3:
                break
        previous = decrement
    return best


def _scale(curvature: Curvature) -> tuple[CovarianceRoot, bool]:
    try:
        return curvature.inverse_root(), True
    except NotPositiveDefinite:
        return curvature.convexified().inverse_root(), False


def _line_search(
    expand: Callable[[Array], Expansion], point: Array, step: Array, value: float, decrement: float
) -> tuple[Array, Expansion] | None:
    """Halve the step until the function rises as promised, to within its rounding (Armijo)."""
    rounding = 1e-12 * abs(value) + (1e-6 if decrement < 1e-6 else 0.0)
    for length in 0.5 ** np.arange(60):
        with np.errstate(all="ignore"):
            there = expand(point + length * step)
        rises = value + 1e-4 * length * decrement - rounding <= there.value < np.inf
        if rises and np.isfinite(there.gradient).all():
            return point + length * step, there
    return None
