"""The predicted response as each input runs over its values, with the others at typical ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from bayeslin.grading.coefficients import Coefficients
from bayeslin.grading.estimates import Estimates
from bayeslin.grading.measures import spread_rows
from bayeslin.grading.sweeps import Sweep
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array

_MOST_INPUTS = 8
_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class InputEffect:
    name: str
    values: Array
    discrete: bool
    centre: Array
    """(values, curves): the posterior median, or the estimate, of the mean or of each class's probability."""
    band: Array | None
    """(2, values, curves): its interval. A classical fit has none."""

    @property
    def reach(self) -> float:
        return float(np.ptp(self.centre, axis=0).max())


@dataclass(frozen=True, eq=False)
class InputEffects:
    effects: list[InputEffect]
    """In the formula's order."""
    inputs: int
    """How many the model has."""
    has_offset: bool
    in_offset: list[str]
    """Those that are drawn, and that move the offset."""


@np.errstate(all="ignore")
def input_effects(
    estimates: Estimates, design: Design, draws: Callable[[], Array | None]
) -> InputEffects | None:
    """Of the strongest few inputs. Group effects are zero. An offset that stays still is at its median."""
    scale = estimates.scale
    if scale is None or not estimates.sweeps:
        return None
    rows = [row for row in estimates.rows if not row.definition]
    names = tuple(row.name for row in rows)
    values = np.array([(row.centre, row.low, row.high) for row in rows])
    coefficients = Coefficients(names, values, design.names, scale, estimates.level, draws)
    drawn = draws()
    parameters = values[None, :, 0] if drawn is None else drawn[spread_rows(len(drawn), _DRAWS)]
    offset = 0.0 if design.offset is None else float(np.median(design.offset))
    ranked = sorted(estimates.sweeps, key=lambda sweep: -sweep.strength(coefficients.locations))
    effects = []
    for sweep in estimates.sweeps:
        if sweep in ranked[:_MOST_INPUTS]:
            predicted = _predicted(sweep, coefficients, parameters, offset)
            ends = np.quantile(predicted, [(1 - estimates.level) / 2, (1 + estimates.level) / 2], axis=0)
            band = None if drawn is None else ends
            effects.append(
                InputEffect(sweep.name, sweep.values, sweep.discrete, np.median(predicted, axis=0), band)
            )
    if not all(np.isfinite(effect.centre).all() for effect in effects):
        return None
    inputs = {name for factor in design.encoder.factors for name in factor.expression.inputs}
    in_offset = [sweep.name for sweep in ranked[:_MOST_INPUTS] if sweep.offset is not None]
    return InputEffects(effects, len(inputs), design.offset is not None, in_offset)


def _predicted(sweep: Sweep, coefficients: Coefficients, parameters: Array, offset: float) -> Array:
    """(draws, values, curves)."""
    scale = coefficients.scale
    predictors = sweep.matrix @ coefficients.of(parameters)
    predictors += offset if sweep.offset is None else sweep.offset[:, None]
    if scale.by_class:
        return softmax(np.concatenate([np.zeros_like(predictors[..., :1]), predictors], axis=2), axis=2)
    if scale.cumulative:
        cuts = parameters[:, [name.startswith("cut[") for name in coefficients.names]]
        return np.diff(expit(cuts[:, None, :] - predictors), prepend=0, append=1)
    return scale.mean(predictors)
