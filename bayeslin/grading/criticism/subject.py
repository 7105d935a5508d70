"""What every check starts from: a model, and a few draws from its posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.fit import Fit, Settings
from bayeslin.inputs.design import Design
from bayeslin.models.model import DataModel
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped
from bayeslin.targets.latent import LatentTarget, as_latent

_DRAWS = 400


@dataclass(frozen=True, eq=False)
class Subject:
    model: DataModel
    fit: Fit
    settings: Settings

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def priors(self) -> CoefficientPriors | None:
        """None for a model that has no coefficients."""
        return getattr(self.model, "priors", None)

    @property
    def request(self) -> Any:
        """The priors as the user wrote them."""
        return getattr(self.model, "request", None)

    @cached_property
    def draws(self) -> Array:
        return self.fit.posterior.draw(self.settings.rng("criticism"), _DRAWS)

    @cached_property
    def coefficient_draws(self) -> Array:
        """In the prior's coordinates."""
        return self.draws[:, : self.model.target.parameters.latent.dimension]

    @cached_property
    def hyper_draws(self) -> Array:
        return self.draws[:, self.model.target.parameters.latent.dimension :]

    @cached_property
    def hyper(self) -> Array:
        return self.hyper_draws.mean(axis=0)

    @cached_property
    def effects(self) -> Array:
        """The group effects' posterior means, or their intervals' middles where they have none."""
        if self.fit.effects is not None:
            summary = self.fit.effects
            return np.where(np.isnan(summary.mean), summary.interval.mean(axis=0), summary.mean)
        grouped = as_grouped(self.model.target)
        return np.zeros(len(grouped.effect_names) if grouped else 0)

    @cached_property
    def latent_mean(self) -> Array:
        return np.append(self.coefficient_draws.mean(axis=0), self.effects)

    @property
    def latent(self) -> LatentTarget | None:
        """The target in coefficients, effects and hyperparameters, if it is made of terms."""
        grouped = as_grouped(self.model.target)
        return grouped.joint if grouped else as_latent(self.model.target)
