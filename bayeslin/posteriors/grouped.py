"""The posterior of a model with group effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class GroupedPosterior(Posterior):
    """It draws and summarises the population parameters. Only predictions need the effects beside them."""

    population: Posterior
    joint: Posterior

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.population.draw(rng, size)

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        return self.population.summarise(parameters, rng, levels)

    def as_chains(self) -> Array | None:
        return self.population.as_chains()

    def project(self, rows: Any) -> Projection:
        return self.joint.project(rows)

    @property
    def components(self) -> int:  # type: ignore[override]
        return self.joint.components
