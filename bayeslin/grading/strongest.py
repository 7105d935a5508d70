"""The input that moves the linear predictor most, and one comparison of its values that can be read aloud.

The comparison is of two whole design rows, so it holds under any transformation or interaction.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.grading.coefficients import Coefficients, Interval
from bayeslin.grading.sweeps import Sweep
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.numerics.arrays import Array

_MOST_CANDIDATES = 200


@dataclass(frozen=True)
class Strongest:
    name: str
    alone: bool
    """Whether it is the only input."""
    outdone: bool
    """Whether another effect looks larger, but was passed over as its direction is less certain."""
    step: float | None
    """If the effect is linear, it is of so many units more. Otherwise it is from `start` to `end`."""
    start: Any
    end: Any
    where: dict[str, Any]
    """The values of the inputs that it interacts with."""
    in_offset: bool
    """Whether the offset reads it too. The change leaves that part out."""
    level: str
    """The class that is set against the first, if each class has coefficients."""
    change: Interval
    """In the linear predictor."""
    ratio: Interval | None


@dataclass(frozen=True, eq=False)
class _Candidate:
    """Two of a sweep's values, and one linear predictor."""

    sweep: Sweep
    predictor: int
    start: int
    end: int
    step: float | None
    strength: float


def strongest(sweeps: list[Sweep], coefficients: Coefficients, encoder: Encoder) -> Strongest | None:
    """Among the effects whose direction is clear; or if none is, the one that is nearest to being so.

    A level with a row or two has a huge effect that only the prior limits, and it must not hide the others.
    None if a needed interval cannot be had.
    """
    candidates = [each for sweep in sweeps for each in _candidates(sweep, coefficients.locations, encoder)]
    unclear: list[Strongest] = []
    for candidate in sorted(candidates, key=lambda each: -each.strength)[:_MOST_CANDIDATES]:
        if not candidate.strength > 0:
            break
        if (found := _read(candidate, coefficients, len(sweeps) == 1)) is None:
            return None
        if not found.change.low < 0 < found.change.high:
            return replace(found, outdone=bool(unclear))
        unclear.append(found)
    if not unclear:
        return None
    nearest = max(unclear, key=lambda each: _lopsidedness(each.change))
    return replace(nearest, outdone=nearest is not unclear[0])


def _lopsidedness(change: Interval) -> float:
    """0 if the interval is centred on zero, and 1 if it ends there."""
    return abs(change.high + change.low) / (change.high - change.low)


def _candidates(sweep: Sweep, centres: Array, encoder: Encoder) -> Iterator[_Candidate]:
    for at, predictor in enumerate((sweep.matrix @ centres).T):
        if sweep.discrete:
            for end in range(1, len(predictor)):
                yield _Candidate(sweep, at, 0, end, None, abs(predictor[end] - predictor[0]))
        elif _is_linear(sweep.name, encoder):
            yield _Candidate(sweep, at, 0, -1, _round_step(sweep), sweep.strength(centres[:, [at]]))
        else:
            yield _Candidate(sweep, at, *_extremes(sweep, predictor), None, sweep.strength(centres[:, [at]]))


def _read(candidate: _Candidate, coefficients: Coefficients, alone: bool) -> Strongest | None:
    sweep = candidate.sweep
    weights = sweep.matrix[candidate.end] - sweep.matrix[candidate.start]
    if candidate.step:
        weights = weights * candidate.step / np.ptp(sweep.values)
    change = coefficients.of_contrast(weights, candidate.predictor) if weights.any() else None
    if change is None:
        return None
    scale = coefficients.scale
    return Strongest(
        sweep.name,
        alone,
        False,
        candidate.step,
        sweep.values[candidate.start],
        sweep.values[candidate.end],
        sweep.partners,
        sweep.offset is not None,
        scale.classes[candidate.predictor + 1] if scale.by_class else "",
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
