"""Derivatives by central differences, with steps that adapt to each coordinate's units.

Functions take a batch of points (m, d), and give (m,) values or (m, d) gradients.
"""

from collections.abc import Callable

import numpy as np

from bayeslin.numerics.arrays import Array

Batched = Callable[[Array], Array]


def widths(function: Batched, point: Array) -> Array:
    """Along each axis, about the distance over which the function bends by one."""
    steps = np.where(point != 0, 1e-2 * np.abs(point), 1e-2)
    centre = function(point[None])[0]
    # Small enough to be local, large enough to stand clear of the function's rounding.
    wanted = max(1e-4, 1e-10 * abs(centre))
    with np.errstate(all="ignore"):
        for _ in range(40):
            axes = np.diag(steps)
            sides = function(np.vstack([point + axes, point - axes])).reshape(2, -1)
            bend = np.abs(sides.sum(axis=0) - 2 * centre)
            factor = np.where(np.isfinite(bend), np.clip(np.sqrt(wanted / bend), 0.1, 10), 0.1)
            if ((factor > 0.5) & (factor < 2)).all():
                break
            steps = steps * factor
    return steps / np.sqrt(wanted)


def directional(function: Batched, point: Array, steps: Array) -> Array:
    """The derivative along each row of `steps`, per unit of that row: the five-point formula."""
    values = function(np.vstack([point + k * steps for k in (-2, -1, 1, 2)]))
    far_left, left, right, far_right = values.reshape(4, len(steps), *values.shape[1:])
    return (8 * (right - left) - (far_right - far_left)) / 12


def gradient(function: Batched, point: Array, steps: Array) -> Array:
    return directional(function, point, np.diag(steps)) / steps


def hessian(gradients: Batched, point: Array, steps: Array) -> Array:
    matrix = directional(gradients, point, np.diag(steps)) / steps[:, None]
    return (matrix + matrix.T) / 2
