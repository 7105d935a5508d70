"""A model with group effects b, seen as the posterior of its population parameters θ = (β, h).

That posterior has b integrated out, so it has no density in closed form. Methods work on `joint`,
the latent target with u = (β, b).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.errors import NotApplicable
from bayeslin.core.parameters import Linear, Parameters
from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.levels import LevelRows
from bayeslin.targets.factors import Factors, LikelihoodFactors, ScaledFactors
from bayeslin.targets.groups.effects import DataMap, EffectFactors, EffectMap, Effects, level_rows
from bayeslin.targets.latent import LatentTarget
from bayeslin.terms.likelihoods import Likelihood
from bayeslin.terms.priors.normal import Normal

_NO_DENSITY = "with group effects the population parameters have no density in closed form"


@dataclass(frozen=True, eq=False)
class GroupedTarget(Target):
    prior: LatentTarget
    """Of θ. It also holds the likelihood's constant, and the guesses of h."""
    likelihood: Likelihood
    """It observes y. Any unknown parameters of its own are the last hyperparameters."""
    counts: Array
    fixed: Array
    """(rows, coefficients), in the prior's coordinates."""
    offset: Array
    groups: tuple[Effects, ...]
    effect_names: tuple[str, ...]
    effect_tails: Array | float = np.inf

    @property
    def parameters(self) -> Parameters:  # type: ignore[override]
        return self.prior.parameters

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return self.prior.proper

    @property
    def tails(self) -> Array | float:  # type: ignore[override]
        return self.prior.tails

    @property
    def smooth(self) -> bool:  # type: ignore[override]
        return self.prior.smooth

    @property
    def cost(self) -> int:  # type: ignore[override]
        return len(self.counts)

    @property
    def coefficients(self) -> int:
        return self.fixed.shape[1]

    @property
    def effect_span(self) -> slice:
        """In u, and in the joint target's θ."""
        return slice(self.coefficients, self.groups[-1].place.stop)

    @property
    def noise_axis(self) -> int | None:
        """Where log σ is among the hyperparameters, if the noise is Gaussian and unknown."""
        return self.likelihood.axis_of("sigma") if self.likelihood.conjugate else None

    @cached_property
    def nest(self) -> tuple[Effects, ...]:
        """The grouping with most levels, and then ever coarser ones that hold it whole."""
        finest, *others = sorted(self.groups, key=lambda group: -group.place.count)
        nest = [finest]
        for group in others:
            if nest[-1].nests_in(group):
                nest.append(group)
        return tuple(nest)

    @property
    def crossed(self) -> tuple[Effects, ...]:
        """The other groupings. Their effects are factorised densely, with the coefficients."""
        return tuple(group for group in self.groups if group not in self.nest)

    @cached_property
    def level_rows(self) -> LevelRows:
        return level_rows(self.fixed, self.groups, [self.groups.index(group) for group in self.nest])

    @property
    def rows(self) -> Any:
        """A, as a sparse matrix."""
        return self.level_rows.matrix

    @property
    def row_scale(self) -> Array:
        """What the data's map multiplies η by: one over the noise where that is known."""
        known = self.likelihood.conjugate and self.noise_axis is None
        return np.ones(len(self.counts)) / (self.likelihood.sigma if known else 1)  # type: ignore[attr-defined]

    @cached_property
    def joint(self) -> LatentTarget:
        width = self.effect_span.stop
        count = width - self.coefficients
        identity = Linear(sparse.eye_array(count, format="csr"))
        parameters = self.parameters.latent.plus("b", self.effect_names, count, identity, "effect")
        data, constant = self._data_factors()
        factors = [data, *(replace(g, map=replace(g.axis_map, size=width)) for g in self.prior.factors)]
        for group in self.groups:
            place = group.place
            ones = np.ones(place.stop - place.start)
            picked = EffectMap(place, np.eye(place.size), width)
            factors.append(EffectFactors(Normal(), picked, ones, is_prior=True, effects=group, width=width))
        sigma = self.likelihood.axis_of("sigma")
        noise = () if sigma is None else (sigma,)
        return replace(
            self.prior,
            factors=tuple(factors),
            constant=self.prior.constant + constant,
            parameters=parameters.then(self.parameters.hyper),
            rivals=(*(group.covariance.start for group in self.groups), *noise),
            origin=np.pad(np.broadcast_to(self.prior.origin, self.coefficients), (0, count)),
        )

    def _data_factors(self) -> tuple[Factors, float]:
        if not self.likelihood.conjugate:
            kind = LikelihoodFactors if self.likelihood.hyper_axes else Factors
            return kind(self.likelihood, DataMap(self.level_rows, self.offset), self.counts), 0.0
        scale = self.row_scale
        rows = self.level_rows if (scale == 1).all() else self.level_rows.scaled(scale)
        residuals = DataMap(rows, scale * (self.offset - self.likelihood.y))
        if self.noise_axis is None:
            return Factors(Normal(), residuals, self.counts), float(self.counts @ np.log(scale))
        copies = float(self.counts.sum())
        return ScaledFactors(Normal(), residuals, self.counts, axis=self.noise_axis, copies=copies), 0.0

    def population_of(self, points: Array) -> Array:
        """θ, from points of the joint target."""
        return np.delete(points, self.effect_span, axis=-1)

    def _log_density(self, points: Array) -> Array:
        raise NotApplicable(_NO_DENSITY)

    def _gradient(self, points: Array) -> Array:
        raise NotApplicable(_NO_DENSITY)

    def starts(self) -> list[Array]:
        return [self.population_of(start) for start in self.joint.starts()]


def as_grouped(target: Target) -> GroupedTarget | None:
    return target if isinstance(target, GroupedTarget) else None
