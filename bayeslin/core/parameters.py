"""The map from unconstrained coordinates θ to the parameters that people read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class LinearChart:
    """Parameters T θ for a sparse T. With `noise`, the last is σ, and θ ends in log σ."""

    names: tuple[str, ...]
    matrix: Any
    noise: bool = False

    def constrain(self, points: Array) -> Array:
        """(m, dimension) → (m, parameters)."""
        return self.natural((self.matrix @ points.T).T)

    def natural(self, values: Array) -> Array:
        """From T θ, with parameters along the last axis, to the parameters' own scales."""
        if not self.noise:
            return values
        with np.errstate(over="ignore"):
            return np.concatenate([values[..., :-1], np.exp(values[..., -1:])], axis=-1)


@dataclass(frozen=True, eq=False)
class CurvedChart:
    """Any other map. Summaries through it need draws."""

    names: tuple[str, ...]
    constrain: Callable[[Array], Array]


Chart = LinearChart | CurvedChart
