"""The group effects of a result's JSON, sorted into one ranked set for each sd."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from bayeslin.grading.estimates import USUAL_LEVEL
from bayeslin.numerics.arrays import Array

Rows = dict[str, dict[str, Any]]


@dataclass(frozen=True, eq=False)
class EffectSet:
    """The effects that share one sd, lowest first."""

    term: str
    """Such as Intercept | g."""
    levels: list[str]
    positions: Array
    """Among all the effects."""
    values: Array
    """(4, levels): mean, sd and interval; or estimate, se and normal interval."""
    level: float
    bayesian: bool
    population_sd: float
    """The root of the population's variance, or of its posterior mean; NaN if there is none."""

    @property
    def shrinkage(self) -> Array:
        """The share of the population's variance that is left in each effect.

        For a normal mean with known variances, that is the share by which it is pulled to zero.
        """
        if self.population_sd == 0:
            return np.ones(len(self.levels))
        return np.minimum((self.values[1] / self.population_sd) ** 2, 1)

    @property
    def unshrunk(self) -> Array:
        """Where as many draws from the population would lie, in order."""
        return self.population_sd * ndtri((np.arange(len(self.levels)) + 0.5) / len(self.levels))


def effect_sets(parameters: Rows, effects: Rows, level: float | None = None) -> list[EffectSet]:
    """The effects named `term[level]` belong to the parameter named `sd(term)`."""
    level = level or USUAL_LEVEL
    names = list(effects)
    sets = []
    for name, row in parameters.items():
        term = name.removeprefix("sd(").removesuffix(")")
        own = [at for at, each in enumerate(names) if each.startswith(f"{term}[")]
        if not name.startswith("sd(") or not own:
            continue
        bayesian = "mean" in row
        values = _values([effects[names[at]] for at in own], bayesian, level)
        # An effect with no mean is ranked by the middle of its interval.
        order = np.argsort(np.where(np.isnan(values[0]), values[2:].mean(axis=0), values[0]), kind="stable")
        positions = np.array(own)[order]
        levels = [names[at][len(term) + 1 : -1] for at in positions]
        centre, spread = _values([row], bayesian, level)[:2, 0]
        population_sd = np.hypot(centre, spread) if bayesian else centre
        sets.append(
            EffectSet(term, levels, positions, values[:, order], level, bayesian, float(population_sd))
        )
    return sets


def _values(rows: list[dict[str, Any]], bayesian: bool, level: float) -> Array:
    ends = ("low", "high") if "low" in rows[0] else ("q025", "q975")
    keys = ("mean", "sd", *ends) if bayesian else ("estimate", "se")
    values = np.array([[row[key] for row in rows] for key in keys], float)
    if bayesian:
        return values
    return np.vstack([values, values[0] + np.outer(ndtri([(1 - level) / 2, (1 + level) / 2]), values[1])])
