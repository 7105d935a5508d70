"""The evidence when the coefficients' priors are narrower or wider.

    Z′ = Z · E[p′(θ) / p(θ)],    over the posterior under the prior p

A reference's draws give that at almost no cost. Where they cannot, the model is fitted again.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslin.choice.ranking import Evidence
from bayeslin.choice.records import FACTOR
from bayeslin.core.errors import BayeslinError
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.weights import smooth
from bayeslin.grading.few_draws import population_posterior
from bayeslin.methods.importance.sampler import LEAST_ESS
from bayeslin.methods.table import Method
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped
from bayeslin.targets.latent import as_latent

_LEAST_ESS = 400
"""The log evidence then has a Monte Carlo error of about 0.05."""
_MOST_KHAT = 0.5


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
    for width in (1 / FACTOR, FACTOR):
        sources = [(model, fit)]
        other = _widened(model, width)
        found[width] = None if method.exact else _reweighted(model, fit, other)
        if found[width] is None and (again := _refitted(other, method, settings)):
            found[width] = evidence_of(again)
            sources.append((other, again))
        for near in (width / 2, width * 2):
            found[near] = _nearby(_widened(model, near), method, sources, settings)
    return {width: evidence for width, evidence in found.items() if evidence}


def _nearby(
    model: DataModel, method: Method, sources: list[tuple[DataModel, Fit]], settings: Settings
) -> Evidence | None:
    """Only if it comes cheaply."""
    if method.exact:
        fit = _refitted(model, method, settings)
        return evidence_of(fit) if fit else None
    return next(filter(None, (_reweighted(*source, model) for source in reversed(sources))), None)


def _widened(model: DataModel, width: float) -> DataModel:
    return replace(model, request=replace(model.request, widen=width))  # type: ignore[attr-defined, type-var]


def _refitted(model: DataModel, method: Method, settings: Settings) -> Fit | None:
    """None unless it is trusted."""
    settings.progress("Fitting under another prior")
    try:
        fit = method.fit(model, replace(settings, ess=min(settings.ess, LEAST_ESS)))
    except BayeslinError:
        return None
    return fit if fit.converged else None


def _reweighted(model: DataModel, fit: Fit, other: DataModel) -> Evidence | None:
    """None if too few of the draws would carry the weight."""
    if fit.log_evidence is None:
        return None
    points, weights = population_posterior(fit).representatives()
    points, weights = points[weights > 0], weights[weights > 0]
    logs = np.log(weights) + _log_prior(other, points) - _log_prior(model, points)
    # Draws from a Markov chain are worth fewer than their weights show.
    worth = min(fit.diagnostics["ess_min"] * (weights @ weights), 1)
    moved = softmax(logs)
    if not worth / (moved @ moved) >= _LEAST_ESS or smooth(logs).khat > _MOST_KHAT:
        return None
    error = np.sqrt(np.square(moved - weights).sum() / worth)
    return Evidence(
        fit.log_evidence + float(logsumexp(logs)), float(np.hypot(error, fit.log_evidence_se or 0))
    )


def _log_prior(model: DataModel, points: Array) -> Array:
    """Up to terms that the prior's width leaves alone."""
    if grouped := as_grouped(model.target):
        return grouped.prior.log_density(points)
    if latent := as_latent(model.target):
        priors = tuple(group for group in latent.factors if group.is_prior)
        return replace(latent, factors=priors).log_density(points)
    return model.target.log_density(points)
