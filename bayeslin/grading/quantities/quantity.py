"""What an expression and an effect have in common: each turns a sample of the parameters into numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayeslin.numerics.arrays import Array

LIGHT_TAIL = 30
"""A tail with moments up to this order is as good as a normal's, however far draws reach."""


@dataclass(frozen=True)
class Definition:
    name: str
    kind: Literal["expression", "probability", "effect"]
    text: str
    """The expression as it was written, or what the effect is."""


@dataclass(frozen=True, eq=False)
class Sample:
    """m weighted draws from a posterior."""

    parameter: Callable[[int], Array]
    """The (m,) draws of the reported parameter at a position."""
    weights: Array
    chains: int = 0
    """How many Markov chains lie one after another; 0 for independent draws."""
    marks: Array | None = None
    """(m,): equal where a chain repeats a draw."""
    points: Array | None = None
    """(m, dimension): θ, where it is known."""


@dataclass(frozen=True, eq=False)
class Values:
    """One quantity at each draw, and what is known of its tails beyond the draws."""

    draws: Array
    tail: float = np.inf
    """It has moments only below this order."""
    has_pole: bool = False
    """Whether it divides by a number that takes both signs."""


class Quantity(ABC):
    definitions: tuple[Definition, ...]
    needs_points = False
    """Whether it works from θ, and not from the reported parameters."""

    @property
    def direction(self) -> Array | None:
        """Weights on the parameters, if it depends on them only through that one weighted sum."""
        return None

    @abstractmethod
    def evaluate(self, sample: Sample) -> list[Values]:
        """One for each definition."""


def tail_of_exp(tail: float) -> float:
    """The exponential of a power-law tail has no moments at all."""
    return np.inf if tail >= LIGHT_TAIL else 0.0
