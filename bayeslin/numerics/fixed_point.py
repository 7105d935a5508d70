"""Speeding up a slow, monotone fixed-point iteration."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from bayeslin.numerics.arrays import Array

Result = TypeVar("Result")


def ascend(
    step: Callable[[Array], tuple[Array, float, Result]],
    start: Array,
    report: Callable[[float], None],
    tolerance: float = 1e-9,
    cycles: int = 1000,
) -> tuple[Result, bool, int]:
    """Iterate x ← step(x)[0] to its fixed point, by squared extrapolation (SQUAREM).

    `step` also gives an objective that plain steps never lower, and a result. An extrapolation that
    lowers the objective is discarded. `report` is given each cycle's largest change.
    Returns the last result, convergence and the steps taken. Source: Varadhan and Roland (2008).
    """
    point, reach, taken = start, 4.0, 0
    for _ in range(cycles):
        once, _, result = step(point)
        change = once - point
        largest = float(np.abs(change).max(initial=0))
        report(largest)
        if largest < tolerance:
            return result, True, taken + 1
        twice, objective, result = step(once)
        second = twice - once - change
        length = np.clip(np.linalg.norm(change) / np.maximum(np.linalg.norm(second), 1e-300), 1, reach)
        try:
            with np.errstate(all="ignore"):
                extrapolated, reached, _ = step(point + 2 * length * change + length**2 * second)
        except ArithmeticError:
            reached = -np.inf
        if reached >= objective - 1e-12 * abs(objective):
            point, reach = extrapolated, reach * 4 if length == reach else reach
        else:
            point, reach = twice, max(reach / 4, 1.0)
        taken += 3
    return result, False, taken
