"""Newton's method for a log likelihood whose derivatives must mostly come from differences."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from bayeslin.core.progress import Meter
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature, NotPositiveDefinite
from bayeslin.numerics.newton import Expansion, Maximum, maximise

TOLERANCE = 1e-7
"""Twice the log likelihood that may be left to gain before the last step."""
_ITERATIONS = 100
_LONGEST_MOVE = 1000
"""In steps of the differences."""
_ROUNDING = 1e-6
_STALLED = 8
"""After so many steps that gain nothing, the function is too rough for its differences to lead further."""
_NO_GAIN = 1e-5


@dataclass(frozen=True, eq=False)
class Height:
    value: float
    gradient: Array = field(default_factory=lambda: np.empty(0))
    """In as many of the first coordinates as it is known for."""


def climb(
    height: Callable[[Array], Height],
    start: Array,
    steps: Array,
    progress: Callable[[str], None],
    tolerance: float = TOLERANCE,
) -> Maximum:
    """`steps` are for the differences. `height` raises NotPositiveDefinite where it has no value."""
    best_point = start
    best_value = -np.inf
    idle = 0

    def expand(point: Array) -> Expansion:
        nonlocal best_point, best_value, idle
        nowhere = Expansion(-np.inf, 0 * point, lambda: DenseCurvature(np.eye(len(point))))
        if idle >= _STALLED or np.abs((point - best_point) / steps).max() > _LONGEST_MOVE:
            return nowhere
        try:
            centre = height(point)
            if not centre.value > best_value - _ROUNDING:
                return nowhere
            progress(f"Climbing to the maximum: the log likelihood is {centre.value:,.3f}")
            expansion = _differences(height, point, steps, centre, progress)
        except NotPositiveDefinite:
            return nowhere
        idle = idle + 1 if centre.value < best_value + _NO_GAIN else 0
        best_point = point
        best_value = centre.value
        return expansion

    return maximise(expand, start, tolerance, _ITERATIONS)


def _differences(
    height: Callable[[Array], Height],
    point: Array,
    steps: Array,
    centre: Height,
    progress: Callable[[str], None],
) -> Expansion:
    known = len(centre.gradient)
    pairs = list(combinations(range(known, len(point)), 2))
    stage = f"Climbing from a log likelihood of {centre.value:,.3f}"
    meter = Meter(progress, stage, len(steps) + len(pairs), "directions of this step")
    moves = np.diag(steps)
    gradient = np.pad(centre.gradient, (0, len(point) - known))
    hessian = np.zeros_like(moves)
    bends = np.zeros(len(point))
    for axis, step in enumerate(steps):
        right = height(point + moves[axis])
        left = height(point - moves[axis])
        hessian[axis, :known] = (right.gradient - left.gradient) / (2 * step)
        if axis >= known:
            gradient[axis] = (right.value - left.value) / (2 * step)
            bends[axis] = right.value + left.value - 2 * centre.value
            hessian[axis, axis] = bends[axis] / step**2
        meter.advance()
    for i, j in pairs:
        both = sum(height(point + side * (moves[i] + moves[j])).value - centre.value for side in (1, -1))
        hessian[j, i] = (both - bends[i] - bends[j]) / (2 * steps[i] * steps[j])
        meter.advance()
    curvature = DenseCurvature(-np.tril(hessian) - np.tril(hessian, -1).T)
    return Expansion(centre.value, gradient, lambda: curvature)
