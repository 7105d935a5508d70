"""A generalised linear model with group effects: η = wᵀφ + Σ zᵀb[level] + offset, and b ~ N(0, Σ)."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import cast

import numpy as np

from bayeslin.core.errors import InputError, NotApplicable, Note
from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior
from bayeslin.inputs.design import Design
from bayeslin.models.glm import SUM_OF_TERMS, GeneralisedLinear, outcomes
from bayeslin.models.groups import checks
from bayeslin.models.groups.forecast import GroupForecast
from bayeslin.models.groups.priors import GroupPriors
from bayeslin.models.groups.pymc_writing import add_groups
from bayeslin.models.model import DataModel, Writing
from bayeslin.models.priors.coefficients import CoefficientPriors, response_moments
from bayeslin.models.priors.request import PriorRequest
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.sparse import Diagonal
from bayeslin.targets.groups.covariance import as_array
from bayeslin.targets.groups.effects import Effects
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget
from bayeslin.terms.likelihoods import Likelihood


@dataclass(frozen=True, eq=False)
class GroupedModel(DataModel):
    """Its θ is the population parameters: coefficients, sds, correlations and the likelihood's own."""

    design: Design
    likelihood: Likelihood
    request: PriorRequest
    without_groups: type[GeneralisedLinear]

    independent_rows = False

    @property
    def family(self) -> str:
        return self.likelihood.name

    @cached_property
    def flat(self) -> GeneralisedLinear:
        """The same model without its groups, which writes the coefficients and the likelihood."""
        return self.without_groups(self.design, self.likelihood, self.request)

    @property
    def priors(self) -> CoefficientPriors:
        return self.flat.priors

    @cached_property
    def group_priors(self) -> GroupPriors:
        return GroupPriors.resolve(self.request)

    @cached_property
    def hyper(self) -> Parameters:
        return self.group_priors.parameters.then(self.likelihood.free)

    @cached_property
    def groups(self) -> tuple[Effects, ...]:
        found = []
        start = len(self.design.names)
        for grouping, covariance in zip(self.design.groups, self.group_priors.covariances, strict=True):
            place = Diagonal(start, len(grouping.levels), len(grouping.columns))
            found.append(Effects(place, covariance, grouping.index, grouping.values))
            start = place.stop
        return tuple(found)

    def _placed(self, likelihood: Likelihood) -> Likelihood:
        """With its own parameters after the groups' among the hyperparameters."""
        own = self.hyper.blocks[len(self.group_priors.parameters.blocks) :]
        return replace(likelihood, free=replace(self.hyper, blocks=own))

    @cached_property
    def target(self) -> GroupedTarget:
        flat = self.flat
        rows, y, counts, constant = outcomes(self.design)
        likelihood = self._placed(flat.likelihood_at(rows)).observing(y)
        factors, prior_constant = flat.prior_factors(likelihood)
        if "sigma" not in flat.own_priors and self.priors.scaled.any():
            known = np.log([getattr(self.likelihood, "sigma")])  # noqa: B009
            constant += sum(group.log_constant(known) for group in factors)
            factors = tuple(group.given(known) for group in factors)
        tails, effect_tails = self._tails()
        prior = LatentTarget(
            factors,
            constant + prior_constant,
            flat.parameters.latent.then(self.group_priors.parameters).then(self._own_parameters),
            (*self.group_priors.priors, *flat.hyperpriors),
            guesses=tuple(np.append(self.group_priors.guess, guess) for guess in self._own_guesses()),
            proper=flat.proper and all(each.proper for each in self.group_priors.sds.values()),
            tails=tails,
            origin=flat.origin,
        )
        groups = tuple(replace(g, index=g.index[rows], values=g.values[rows]) for g in self.groups)
        names = tuple(name for grouping in self.design.groups for name in grouping.effect_names)
        predictor = flat.predictor(rows)
        target = GroupedTarget(
            prior, likelihood, counts, predictor[:], predictor.offset, groups, names, effect_tails
        )
        checks.check_size(target, self.design)
        return target

    @property
    def _own_parameters(self) -> Parameters:
        return replace(self.flat.parameters, blocks=self.flat.parameters.blocks[1:])

    def _own_guesses(self) -> tuple[Array, ...]:
        if not self.likelihood.free.blocks:
            return (np.empty(0),)
        if self.likelihood.conjugate:
            return (np.log([(response_moments(self.design)[1] or 1) / 2]),)
        return self.flat.guesses()

    def _tails(self) -> tuple[Array, Array | float]:
        """Of the population parameters, and of the effects."""
        design, flat = self.design, self.flat
        checks.check_identified(design, self.likelihood)
        signs = self.likelihood.recession(design.response, 1 if design.trials is None else design.trials)
        improper = sum(not prior.proper for prior in flat.own_priors.values())
        found = self.group_priors.tails(design, self.priors.flat, signs, improper)
        if self.likelihood.conjugate and flat.own_priors:
            found["sigma"] = checks.noise_tail(design, flat.own_priors["sigma"], self.priors)
        if not self.likelihood.discrete and flat.own_priors:
            checks.check_spread(design, self.likelihood, next(iter(flat.own_priors.values())))
        # A coefficient with no prior to hold it wanders as far as the groups' mean can.
        least = min(found.values())
        size = len(flat.parameters.latent.names)
        alone = flat.existence.tails if self.likelihood.conjugate else flat.tails()
        coefficients = np.minimum(alone[:size], self.priors.df[len(design.names) - size :] + least)
        own = [found["sigma"]] if "sigma" in found else alone[size:]
        if size < len(design.names):
            # The cuts of an ordinal model stand for its intercept.
            own = np.minimum(own, self.priors.df[0] + least)
        hyper = [found.get(name, np.inf) for name in self.group_priors.parameters.names]
        held = signs is None and np.isinf(coefficients).all()
        return np.concatenate([coefficients, hyper, own]), np.inf if held else least

    def to_pymc(self) -> Writing:
        """Its θ is the joint target's: coefficients, effects and hyperparameters."""
        from scipy import sparse

        writing = self.flat.to_pymc(lambda: add_groups(self.request, self.design))
        size = len(self.design.names)
        latent = self.groups[-1].place.stop
        identity = sparse.eye_array(latent + self.hyper.dimension, format="csr")
        shared = identity[np.r_[:size, latent + self.group_priors.parameters.dimension : identity.shape[0]]]
        layout = {name: sparse.csr_array(part) @ shared for name, part in writing.layout.items()}
        for number, group in enumerate(self.groups):
            place = group.place
            at = latent + group.covariance.start
            for column in range(place.size):
                layout[f"b_{number}_{column}"] = identity[place.start + column : place.stop : place.size]
                layout[f"sd_{number}_{column}"] = identity[[at + column]]
            pairs = [pair for columns in group.covariance.sets for pair in combinations(columns, 2)]
            for position, (one, other) in enumerate(pairs):
                # The log odds of (1 + r) / 2 are twice the inverse tanh of r.
                layout[f"partial_{number}_{one}_{other}"] = 2 * identity[[at + place.size + position]]
        return Writing(writing.model, layout)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.flat.notes + checks.few_levels(self.design) + checks.far_from_zero(self.design)

    @property
    def likelihood_text(self) -> str:
        factors = ", ".join(grouping.factor for grouping in self.design.groups)
        text = self.flat.likelihood_text.replace(
            SUM_OF_TERMS, f"{SUM_OF_TERMS} + the effects of the row's groups", 1
        )
        return f"{text}. Over the levels of {factors}, the effects are normal with mean zero"

    @property
    def prior_text(self) -> dict[str, str]:
        text, own = self.flat.prior_text, self.flat.prior_text.keys() - set(self.design.names)
        return {name: text[name] for name in text if name not in own} | self.group_priors.text | text

    def rule(self, posterior: Posterior) -> GroupForecast:
        places = tuple(group.place for group in self.groups)
        tail = np.min(self.target.tails) if self.likelihood.link == "identity" else np.inf
        return GroupForecast(
            posterior,
            self.priors.coordinates,
            self._placed(self.likelihood),
            float(tail),
            places=places,
            covariances=self.group_priors.covariances,
        )

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        raise NotApplicable(
            "with group effects a row has no likelihood given the population parameters alone"
        )

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        """Every level gets a new effect."""
        coefficients, hyper = np.split(point, [len(self.design.names)])
        eta = self.flat.predictor(slice(None)).apply(coefficients)
        for group in self.groups:
            root = as_array(group.covariance.root(hyper))
            effects = rng.standard_normal((group.place.count, group.place.size)) @ root.T
            eta = eta + (effects[group.index] * group.values).sum(axis=1)
        likelihood = self._placed(self.flat.likelihood_at(slice(None))).given(hyper)
        return replace(self.design, response=likelihood.draw(rng, eta, self.design.trials))

    def draw_prior(self, rng: np.random.Generator) -> Array:
        coefficients, own = np.split(self.flat.draw_prior(rng), [len(self.design.names)])
        return np.concatenate([coefficients, *(prior.draw(rng) for prior in self.group_priors.priors), own])


def with_groups(model: DataModel) -> GroupedModel:
    """The model that a family built from a design, now with the design's group terms."""
    if (parts := model.single_predictor) is None:
        raise InputError(
            f"This {model.family} model cannot have group effects, which need one linear predictor and "
            "independent noise. Leave the group terms out, or use another family or --noise-sd."
        )
    return GroupedModel(model.design, *parts, cast(type[GeneralisedLinear], type(model)))
