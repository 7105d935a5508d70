"""The input that moves the linear predictor most, and one comparison of its values that can be read aloud.

The comparison is of two whole design rows, so it holds under any transformation or interaction.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.grading.coefficients import Coefficients, Interval
from bayeslin.grading.sweeps import Sweep
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class Strongest:
    name: str
    alone: bool
    """Whether it is the only input."""
    outdone: bool
    """Whether another's effect looks larger, but was passed over because its direction is uncertain."""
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
    """Among the effects whose direction is clear, if any is. None if a needed interval cannot be had."""
    ranked = sorted(sweeps, key=lambda sweep: -sweep.strength(coefficients.locations))
    unclear: list[Strongest] = []
    for sweep in ranked:
        if not sweep.strength(coefficients.locations) > 0:
            break
        if (found := _read(sweep, coefficients, encoder, len(sweeps) == 1)) is None:
            return None
        if not found.change.low < 0 < found.change.high:
            return replace(found, outdone=bool(unclear))
        unclear.append(found)
    return unclear[0] if unclear else None


def _read(sweep: Sweep, coefficients: Coefficients, encoder: Encoder, alone: bool) -> Strongest | None:
    centres = coefficients.locations
    predictors = sweep.matrix @ centres
    predictor = max(range(centres.shape[1]), key=lambda at: sweep.strength(centres[:, [at]]))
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
        alone,
        False,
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
    step = float(10 ** np.floor(np.log10(1.5 * np.sqrt(sweep.shares @ gaps**2))))
    return max(step, 1.0) if sweep.whole else step


def _extremes(sweep: Sweep, predictor: Array) -> tuple[int, int]:
    """The places of the predictor's lowest and highest central values, the earlier first."""
    first = sweep.central.start
    central = predictor[sweep.central]
    start, end = sorted((first + central.argmin(), first + central.argmax()))
    return int(start), int(end)
