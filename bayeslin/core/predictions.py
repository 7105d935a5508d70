"""What a fit says about new rows."""

from dataclasses import dataclass, field
from typing import Protocol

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


class Rule(Protocol):
    """Predicts without the training data. It is what a saved fit holds."""

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        """Predictions for the (n, columns) design `matrix` and the (n,) known `offset`."""
        ...
