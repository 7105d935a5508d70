"""What a fit says about new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class Predictions:
    """One entry for each of n rows. NaN marks a number that does not exist.

    A regression has `values` "mean" and "sd" (of the regression function) and "q025" and "q975" (of
    a new observation). A classifier has `label`, the (n,) index of the predicted class, and either
    `probabilities` (n, classes) or a "score" among `values`.
    """

    values: dict[str, Array] = field(default_factory=dict)
    label: Array | None = None
    probabilities: Array | None = None


@dataclass(frozen=True)
class Intervals:
    """Quantiles at some levels, which lie along the first axis. NaN marks one that does not exist."""

    mean: Array
    """(levels, n) of the regression function, or (levels, n, classes) of the class probabilities."""
    observation: Array | None = None
    """(levels, n) of a new observation. A classifier has none."""


@dataclass(frozen=True)
class PredictionDraws:
    """For n rows at each of m draws from a posterior."""

    mean: Array
    """(m, n) of the regression function, or (m, n, classes) of the class probabilities."""
    observation: Array
    """(m, n): a new response, or its class's index, at the same draws. NaN if its noise is not known."""


def event_intervals(ends: Array) -> Array:
    """Both classes' intervals, from the (2, n) ends of a central interval of the event's probability."""
    return np.stack([1 - ends[::-1], ends], axis=-1)


class Rule(Protocol):
    """Predicts without the training data. It is what a saved fit holds."""

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        """Predictions for the (n, columns) design `matrix` and the (n,) known `offset`."""
        ...


class IntervalRule(Rule, Protocol):
    """A rule that knows how uncertain its predictions are."""

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        """`levels` are the two ends of a central interval, such as (0.05, 0.95)."""
        ...
