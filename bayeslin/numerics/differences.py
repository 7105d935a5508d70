"""Derivatives by central differences, with steps that adapt to each coordinate's units.

Functions take a batch of points (m, d), and give (m,) values or (m, d) gradients.
"""

from collections.abc import Callable, Sequence

import numpy as np

from bayeslin.numerics.arrays import Array

Batched = Callable[[Array], Array]
STEP = 1e-3
"""For a coordinate with no units, such as a logarithm. The five-point formula is then good to 1e-12."""
_MULTIPLES = (-2, -1, 1, 2)


def widths(function: Batched, point: Array) -> Array:
    """Along each axis, about the distance over which the second difference is one."""
    steps = np.where(point != 0, 1e-2 * np.abs(point), 1e-2)
    centre = function(point[None])[0]
    # Small enough to be local, large enough to stand clear of the function's rounding.
    wanted = max(1e-4, 1e-10 * abs(centre))
    with np.errstate(all="ignore"):
        for _ in range(40):
            axes = np.diag(steps)
            sides = function(np.vstack([point + axes, point - axes])).reshape(2, -1)
            curve = np.abs(sides.sum(axis=0) - 2 * centre)
            factor = np.where(np.isfinite(curve), np.clip(np.sqrt(wanted / curve), 0.1, 10), 0.1)
            if ((factor > 0.5) & (factor < 2)).all():
                break
            steps = steps * factor
    return steps / np.sqrt(wanted)


def directional(function: Batched, point: Array, steps: Array) -> Array:
    """The derivative along each row of `steps`, per unit of that row: the five-point formula."""
    values = function(np.vstack([point + k * steps for k in _MULTIPLES]))
    return _five_point(*values.reshape(4, len(steps), *values.shape[1:]))


def along_axes(function: Batched, points: Array, axes: Sequence[int]) -> Array:
    """The gradient at each of many points, in some coordinates that have no units; zero in the rest."""
    result = np.zeros_like(points)
    for axis, step in zip(axes, STEP * np.eye(points.shape[-1])[list(axes)], strict=True):
        result[..., axis] = _five_point(*(function(points + k * step) for k in _MULTIPLES)) / STEP
    return result


def _five_point(far_left: Array, left: Array, right: Array, far_right: Array) -> Array:
    return (8 * (right - left) - (far_right - far_left)) / 12


def gradient(function: Batched, point: Array, steps: Array) -> Array:
    return directional(function, point, np.diag(steps)) / steps


def hessian(gradients: Batched, point: Array, steps: Array) -> Array:
    matrix = directional(gradients, point, np.diag(steps)) / steps[:, None]
    return (matrix + matrix.T) / 2
