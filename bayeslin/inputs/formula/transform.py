"""What the learnt transforms share: their base class and the checks of their options."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class StatefulTransform:
    """A function of one or several columns. A subclass adds its state and a `learn` class method."""

    several_inputs: ClassVar[bool] = False
    learns_from_every_row: ClassVar[bool] = False
    """Whether each row that has the input counts once, even one that the fit weights or drops."""

    @classmethod
    def fixed_by(cls, options: dict[str, Any]) -> bool:
        """Whether these options leave nothing to learn from the rows."""
        return False

    @property
    def labels(self) -> range:
        """The numbers in the names of a basis's columns."""
        return range(0)

    @property
    def spans_intercept(self) -> bool:
        """Whether the first column must be left out beside an intercept."""
        return False

    def __call__(self, x: Array) -> Array:
        raise NotImplementedError


def whole(value: Any, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to the limit of {high:,}")
    return value


def number(value: Any, name: str, positive: bool = False) -> float:
    if not isinstance(value, int | float) or (positive and value <= 0):
        raise InputError(f"{name} must be a {'positive number' if positive else 'number'}")
    return float(value)


def numbers(values: Any, name: str) -> list[float]:
    if not isinstance(values, list) or not 0 < len(values) <= limits.BASIS_SIZE:
        raise InputError(f"{name} must be a list of 1 to {limits.BASIS_SIZE:,} numbers")
    return [number(value, f"each of {name}") for value in values]


def choice(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}")
    return str(value)


def spread(x: Array) -> float:
    """The range of an input, which must vary."""
    if not np.ptp(x) > 0:
        raise InputError("its input has the same value in every row used, so remove the term")
    return float(np.ptp(x))
