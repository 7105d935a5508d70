"""A fit's coefficients, matched by name with the design's columns, and linear combinations of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.grading.scales import Scale
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class Interval:
    """With its centre: the posterior mean, or an estimate. NaN marks a number that does not exist."""

    centre: float
    low: float
    high: float

    def times(self, factor: float) -> "Interval":
        low, high = sorted((self.low * factor, self.high * factor))
        return Interval(self.centre * factor, low, high)

    def exp(self) -> "Interval":
        """Quantiles carry over. A mean becomes a geometric mean."""
        return Interval(*np.exp([self.centre, self.low, self.high]).tolist())


def class_columns(columns: Sequence[str], scale: Scale) -> dict[str, list[str]]:
    """The names of each column's coefficients: its own name, or one for each class."""
    if scale.by_class:
        return {column: [f"{column}[{label}]" for label in scale.classes] for column in columns}
    return {column: [column] for column in columns}


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Of each linear predictor. There is one; or one for each class but the first, against that first."""

    names: tuple[str, ...]
    """Of all the parameters."""
    values: Array
    """(parameters, 3): each one's centre and interval."""
    columns: tuple[str, ...]
    scale: Scale
    level: float
    draws: Callable[[], Array | None]
    """(m, parameters), if there are any."""

    @cached_property
    def _places(self) -> Array:
        """(columns, classes or 1) among the parameters; −1 for an ordinal model's unreported intercept."""
        places = {name: at for at, name in enumerate(self.names)}
        named = class_columns(self.columns, self.scale).values()
        return np.array([[places.get(name, -1) for name in names] for names in named], int)

    def of(self, parameters: Array) -> Array:
        """(…, parameters) → (…, columns, predictors)."""
        found = np.where(self._places >= 0, parameters[..., self._places], 0.0)
        return found[..., 1:] - found[..., :1] if self.scale.by_class else found

    @cached_property
    def centres(self) -> Array:
        """(columns, predictors)."""
        return self.of(self.values[:, 0])

    @cached_property
    def locations(self) -> Array:
        """As `centres`, with the middle of the interval where there is no mean. For ranking."""
        centres = self.values[:, 0]
        return self.of(np.where(np.isnan(centres), self.values[:, 1:].mean(axis=1), centres))

    def of_column(self, column: int, predictor: int) -> Interval:
        """A difference of two classes' coefficients has an interval only if there are draws."""
        places = self._places[column]
        if not self.scale.by_class:
            return Interval(*self.values[places[0]].tolist())
        if (draws := self.draws()) is None:
            return Interval(float(self.centres[column, predictor]), np.nan, np.nan)
        gaps = draws[:, places[predictor + 1]] - draws[:, places[0]]
        return self._interval(self.centres[column, predictor], gaps)

    def of_contrast(self, weights: Array, predictor: int) -> Interval | None:
        """Of weights @ coefficients. None if that takes draws, and there are none."""
        used = np.flatnonzero(weights)
        if len(used) == 1:
            return self.of_column(int(used[0]), predictor).times(float(weights[used[0]]))
        if (draws := self.draws()) is None:
            return None
        of_parameters = self.of(np.eye(len(self.names)))[..., predictor] @ weights
        used = np.flatnonzero(of_parameters)
        centre = float(weights @ self.centres[:, predictor])
        return self._interval(centre, draws[:, used] @ of_parameters[used])

    def _interval(self, centre: float, draws: Array) -> Interval:
        low, high = np.quantile(draws, [(1 - self.level) / 2, (1 + self.level) / 2]).tolist()
        return Interval(float(centre), low, high)
