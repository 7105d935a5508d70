"""A reference, and every reason not to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.grades import GOOD, grade
from bayeslin.grading.missing_mass import missing_mass
from bayeslin.methods.table import Method
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array

NOISY = "its own Monte Carlo error is larger than a good approximation's may be"


@dataclass(frozen=True, eq=False)
class Reference:
    fit: Fit
    summary: Summary
    noise_floor: Array
    """(3,): what an exact posterior would score against it."""
    doubts: tuple[str, ...]
    """Why it is not trusted, each a clause."""


def fit_reference(method: Method, model: Model, settings: Settings, others: Mapping[str, Fit]) -> Reference:
    """`others` are the fits to be graded, whose evidence can show that the reference missed some mass."""
    fit = method.fit(model, settings)
    if missed := missing_mass(fit, others):
        doubts = (*fit.doubts, *missed)
        fit = replace(fit, doubts=doubts, converged=False, log_evidence=None, log_evidence_se=None)
    summary = summarise(fit, model, settings)
    floor = grade(Summary.exact(*summary.values), summary, True).noise_floor
    doubts = fit.doubts
    if not method.chains and not doubts and (floor > GOOD).any():
        doubts = (NOISY,)
    return Reference(fit, summary, floor, doubts)


def summarise(fit: Fit, model: Model, settings: Settings) -> Summary:
    """Draws have a mean and an sd even where the posterior that they are from has none."""
    target = model.target
    summary = fit.posterior.summarise(target.parameters, settings.rng("summary"))
    return summary.within(target.tails) if fit.has_true_tails else summary
