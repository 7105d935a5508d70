"""The input that moves the linear predictor most, and one comparison of its values that can be read aloud.

The comparison is of two whole design rows, so it holds under any transformation or interaction.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.grading.coefficients import Coefficients, Interval
from bayeslin.grading.sweeps import Sweep
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.numerics.arrays import Array

_CENTRAL = (0.1, 0.9)
"""A curved effect is read between these quantiles of its input, where the data are."""


@dataclass(frozen=True)
class Strongest:
    name: str
    alone: bool
    """Whether it is the only input."""
    step: float | None
    """If the effect is linear, it is of so many units more. Otherwise it is from `start` to `end`."""
    start: Any
    end: Any
    where: dict[str, Any]
    """The values of the inputs that it interacts with."""
    level: str
    """The class that is set against the first, if each class has coefficients."""
    change: Interval
    """In the linear predictor."""
    ratio: Interval | None


def strongest(sweeps: list[Sweep], coefficients: Coefficients, encoder: Encoder) -> Strongest | None:
    """None if no input has an effect, or if its interval cannot be had."""
    centres = coefficients.centres
    sweep = max(sweeps, key=lambda each: each.strength(centres), default=None)
    if sweep is None or not sweep.strength(centres) > 0:
        return None
    predictors = sweep.matrix @ centres
    predictor = int(np.ptp(predictors, axis=0).argmax())
    step = None
    if sweep.discrete:
        start = 0
        end = int(np.abs(predictors[:, predictor] - predictors[0, predictor]).argmax())
        weights = sweep.matrix[end] - sweep.matrix[start]
    elif _is_linear(sweep.name, encoder):
        start = 0
        end = -1
        step = _round_step(sweep)
        weights = (sweep.matrix[end] - sweep.matrix[start]) * step / np.ptp(sweep.values)
    else:
        start, end = _extremes(sweep, predictors[:, predictor])
        weights = sweep.matrix[end] - sweep.matrix[start]
    change = coefficients.of_contrast(weights, predictor) if weights.any() else None
    if change is None:
        return None
    scale = coefficients.scale
    return Strongest(
        sweep.name,
        len(sweeps) == 1,
        step,
        sweep.values[start],
        sweep.values[end],
        sweep.partners,
        scale.classes[predictor + 1] if scale.by_class else "",
        change,
        change.exp() if scale.ratio else None,
    )


def _is_linear(name: str, encoder: Encoder) -> bool:
    reading = [factor for factor in encoder.factors if name in factor.expression.inputs]
    return all(factor.expression.column == name for factor in reading)


def _round_step(sweep: Sweep) -> float:
    """The largest power of ten that is within about an sd of the input."""
    gaps = sweep.values - sweep.shares @ sweep.values
    return float(10 ** np.floor(np.log10(1.5 * np.sqrt(sweep.shares @ gaps**2))))


def _extremes(sweep: Sweep, predictor: Array) -> tuple[int, int]:
    """The places of the predictor's lowest and highest central values, the earlier first."""
    first, last = np.searchsorted(np.cumsum(sweep.shares), _CENTRAL)
    central = predictor[first : last + 1]
    start, end = sorted((first + central.argmin(), first + central.argmax()))
    return int(start), int(end)
