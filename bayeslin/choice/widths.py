"""The evidence when the coefficients' priors are narrower or wider.

    Z′ = Z · E[p′(θ) / p(θ)],    over the posterior under the prior p

A reference's draws give that at almost no cost. Where they cannot, the model is fitted again.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslin.choice.ranking import Evidence
from bayeslin.choice.records import FACTOR
from bayeslin.core.errors import BayeslinError
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.weights import smooth
from bayeslin.grading.few_draws import population_posterior
from bayeslin.methods.importance.samples import LEAST_ESS
from bayeslin.methods.table import Method
from bayeslin.models.model import DataModel
from bayeslin.models.priors.request import PriorRequest
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped
from bayeslin.targets.latent import as_latent

_TESTED = {1 / FACTOR: (0.5, 0.5 / FACTOR), FACTOR: (2.0, 2 * FACTOR)}
"""Each with the widths beside it, which are kept only if they need no more sampling."""
_LEAST_ESS = 400
"""The log evidence then has a Monte Carlo error of about 0.05."""
_MOST_KHAT = 0.5
_MOST_CONFLICT = 10.0
"""A prior that costs the draws more log density than this may favour a mode where there are none."""


def evidence_of(fit: Fit) -> Evidence | None:
    if fit.log_evidence is None:
        return None
    return Evidence(fit.log_evidence, fit.log_evidence_se or 0.0, fit.evidence_kind)


def evidence_by_width(
    model: DataModel, method: Method, fit: Fit, settings: Settings
) -> dict[float, Evidence]:
    """`fit` is by `method`, and trusted. Beside the two widths that test the choice, a figure gets more."""
    given = evidence_of(fit)
    if given is None or model.generative:
        return {}
    found: dict[float, Evidence | None] = {1.0: given}
    if method.exact:
        for width in (*_TESTED, *(near for nearby in _TESTED.values() for near in nearby)):
            again = _refitted(_widened(model, width), method, settings)
            found[width] = evidence_of(again) if again else None
    else:
        own = _Sample.of(model, fit)
        for width, nearby in _TESTED.items():
            samples = [own]
            other = _widened(model, width)
            found[width] = own.evidence_under(other)
            if found[width] is None and (again := _refitted(other, method, settings)):
                found[width] = evidence_of(again)
                samples.insert(0, _Sample.of(other, again))
            for near in nearby:
                tries = (sample.evidence_under(_widened(model, near)) for sample in samples)
                found[near] = next(filter(None, tries), None)
    return {width: evidence for width, evidence in found.items() if evidence}


def _request(model: DataModel) -> PriorRequest:
    return model.request  # type: ignore[attr-defined]


def _widened(model: DataModel, width: float) -> DataModel:
    return replace(model, request=replace(_request(model), widen=width))  # type: ignore[type-var]


def _refitted(model: DataModel, method: Method, settings: Settings) -> Fit | None:
    """None unless it is trusted."""
    settings.progress("Fitting under another prior")
    try:
        fit = method.fit(model, replace(settings, ess=min(settings.ess, LEAST_ESS)))
    except BayeslinError:
        return None
    return fit if fit.converged else None


@dataclass(frozen=True, eq=False)
class _Sample:
    """A reference's weighted draws."""

    evidence: Evidence | None
    points: Array
    weights: Array
    log_prior: Array
    width: float
    worth: float
    """Draws from a Markov chain are worth only this share of what their weights show."""

    @classmethod
    def of(cls, model: DataModel, fit: Fit) -> "_Sample":
        points, weights = population_posterior(fit).representatives()
        points, weights = points[weights > 0], weights[weights > 0]
        worth = min(fit.diagnostics["ess_min"] * (weights @ weights), 1)
        return cls(evidence_of(fit), points, weights, _log_prior(model, points), _request(model).widen, worth)

    def evidence_under(self, other: DataModel) -> Evidence | None:
        """None if the draws may not cover the posterior under the other model's prior."""
        logs = np.log(self.weights) + _log_prior(other, self.points) - self.log_prior
        moved = softmax(logs)
        change = float(logsumexp(logs))
        # Widening lowers the density by this much at most, with no conflict.
        thinning = self.points.shape[1] * np.log(max(_request(other).widen / self.width, 1))
        if change < -thinning - _MOST_CONFLICT:
            return None
        is_enough = self.worth / (moved @ moved) >= _LEAST_ESS
        if self.evidence is None or not is_enough or smooth(logs).khat > _MOST_KHAT:
            return None
        error = np.sqrt(np.square(moved - self.weights).sum() / self.worth)
        return Evidence(self.evidence.value + change, float(np.hypot(error, self.evidence.se)))


def _log_prior(model: DataModel, points: Array) -> Array:
    """Up to terms that the prior's width leaves alone."""
    if grouped := as_grouped(model.target):
        return grouped.prior.log_density(points)
    if latent := as_latent(model.target):
        priors = tuple(group for group in latent.factors if group.is_prior)
        return replace(latent, factors=priors).log_density(points)
    return model.target.log_density(points)
