"""Newton's method with a backtracking line search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import Curvature, NotPositiveDefinite
from bayeslin.numerics.roots import CovarianceRoot, multiply

_ROUNDING_DECREMENT = 1e-8
_LEAST_MOVE = 1e-6
_MOST_MOVE = 1e9
_SHORTEST_LENGTH = 1e-6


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
    expand: Callable[[Array], Expansion],
    start: Array,
    tolerance: float = 1e-12,
    iterations: int = 200,
    move: Callable[[Array], float] | None = None,
) -> Maximum:
    """Climb until the Newton decrement gᵀH⁻¹g, which has no units, is below `tolerance`.

    `move(step)` is a second measure of a step, as a relative change, which must be small too.
    """
    point, here, previous = start, expand(start), np.inf
    for iteration in range(1, iterations + 1):
        try:
            scale, definite = _scale(here.curvature())
        except NotPositiveDefinite:
            return Maximum(point, here.value, None, False, iteration)
        step = multiply(scale, here.gradient)
        decrement = float(here.gradient @ step)
        size = move(step) if move else 0.0
        small = size <= _LEAST_MOVE if move else decrement < max(tolerance, _ROUNDING_DECREMENT)
        # A small decrement that stops falling is the rounding error of the gradient.
        if small and (decrement < tolerance or previous <= decrement):
            value = here.value + decrement / 2
            return Maximum(point + step, value, scale if definite else None, True, iteration)
        if size > _MOST_MOVE:
            step = step * (_MOST_MOVE / size)
        moved = line_search(expand, point, step, here.value, float(here.gradient @ step))
        if moved is None:
            break
        length, there = moved
        # A step that passed only by shrinking to nothing would be tried again, and pass the same way.
        if not small and length < _SHORTEST_LENGTH and there.value <= here.value:
            break
        point = point + length * step
        here = there
        previous = decrement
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


def line_search(
    expand: Callable[[Array], Expansion], point: Array, step: Array, value: float, slope: float
) -> tuple[float, Expansion] | None:
    """Halve the step's length until the function rises as `slope` promises, to within rounding (Armijo)."""
    rounding = 1e-12 * abs(value) + (1e-6 if slope < 1e-6 else 0.0)
    for length in 0.5 ** np.arange(60):
        with np.errstate(all="ignore"):
            there = expand(point + length * step)
        rises = value + 1e-4 * length * slope - rounding <= there.value < np.inf
        if rises and np.isfinite(there.gradient).all():
            return length, there
    return None
