"""An offset is added to the log of the mean, so an exposure that is given as it stands is a slip."""

import numpy as np

from bayeslin.core.errors import Note
from bayeslin.inputs.design.response import Response
from bayeslin.inputs.formula.expressions import Expression, source
from bayeslin.inputs.spelling import quote
from bayeslin.numerics.arrays import Array

_LEAST_RANGE = 2.0
"""Of the offset. In a narrower one, other inputs could as well explain a poor fit."""
_FAR_BETTER = 3.0
"""A ratio of deviances."""


def exposure_notes(expression: Expression, offset: Array, response: Response) -> list[Note]:
    if response.kind not in ("count", "positive") or expression.column is None:
        return []
    if offset.min() <= 0 or np.ptp(offset) < _LEAST_RANGE or not response.values.any():
        return []
    if _deviance(response.values, offset) < _FAR_BETTER * _deviance(response.values, np.log(offset)):
        return []
    message = (
        f"The offset {quote(expression.name)} is added to the log of the mean, but the data follow its "
        "logarithm far better. If it is an exposure, such as a time or a population, give the offset as "
        f"{quote(f'log({source(expression.tree)})')}."
    )
    return [Note("offset-not-logged", message)]


def _deviance(values: Array, offset: Array) -> float:
    """Poisson's, with the best intercept and no other term."""
    log_means = np.log(values.sum()) + offset - np.logaddexp.reduce(offset)
    seen = values > 0
    return float(2 * values[seen] @ (np.log(values[seen]) - log_means[seen]))
