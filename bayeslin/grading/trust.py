"""A reference, and every reason not to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.grades import GOOD, grade
from bayeslin.grading.missing_mass import missing_mass, remedy
from bayeslin.methods.groups import peaks
from bayeslin.methods.table import Method
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped

DoubtCode = Literal["sampler", "modes", "prior-conflict", "heavy-tails", "missing-mass", "noise"]
MODE_CODES = ("modes", "prior-conflict", "heavy-tails")
_NOISY = "its own Monte Carlo error is larger than a good approximation's may be"
_REMEDIES: dict[DoubtCode, str] = {
    "prior-conflict": (
        "With group effects neither reference can weight separate modes. Widen the priors of the "
        "coefficients and the sds, so that they allow the estimates of fit --method ml."
    ),
    "heavy-tails": (
        "With group effects neither reference can weight modes or shoulders. Give the coefficients normal "
        "priors."
    ),
}
SEARCH_ALIKE = "Both references search alike. Use normal priors, or priors that rule out far modes."


@dataclass(frozen=True, eq=False)
class Reference:
    fit: Fit
    summary: Summary
    noise_floor: Array
    """(3,): what an exact posterior would score against it."""
    doubts: tuple[str, ...]
    """Why it is not trusted, each a clause."""
    codes: tuple[DoubtCode, ...]
    """The kind of each doubt."""

    @property
    def remedy(self) -> str | None:
        """What to do if its modes make it untrusted. It replaces the usual advice."""
        return remedy(self.fit) or (SEARCH_ALIKE if "missing-mass" in self.codes else None)


def fit_reference(method: Method, model: Model, settings: Settings, others: Mapping[str, Fit]) -> Reference:
    return as_reference(method, method.fit(model, settings), model, settings, others)


def as_reference(
    method: Method, fit: Fit, model: Model, settings: Settings, others: Mapping[str, Fit]
) -> Reference:
    """`others` are the fits to be graded, whose evidence can show that the reference missed some mass."""
    codes = _codes(fit.doubts, model)
    if advice := [_REMEDIES[code] for code in codes if code in _REMEDIES]:
        fit = replace(fit, diagnostics={"remedy": advice[0]} | fit.diagnostics)
    if missed := missing_mass(fit, others):
        codes += ("missing-mass",)
        doubts = (*fit.doubts, *missed)
        fit = replace(fit, doubts=doubts, converged=False, log_evidence=None, log_evidence_se=None)
    summary = summarise(fit, model, settings)
    floor = grade(Summary.exact(*summary.values), summary, True).noise_floor
    doubts = fit.doubts
    if not method.chains and not doubts and (floor > GOOD).any():
        doubts = (_NOISY,)
        codes = ("noise",)
    return Reference(fit, summary, floor, doubts, codes)


def _codes(doubts: tuple[str, ...], model: Model) -> tuple[DoubtCode, ...]:
    """The kind of each doubt that a sampler raised."""
    grouped = as_grouped(model.target)
    if grouped is None or not doubts:
        return tuple("modes" if "modes" in each or "misweighted" in each else "sampler" for each in doubts)
    of_peaks = peaks.doubts(grouped)
    cause: DoubtCode = "prior-conflict" if len(peaks.rough_peaks(grouped)) > 1 else "heavy-tails"
    return tuple(cause if each in of_peaks else "sampler" for each in doubts)


def summarise(fit: Fit, model: Model, settings: Settings) -> Summary:
    """Draws have a mean and an sd even where the posterior that they are from has none."""
    target = model.target
    summary = fit.posterior.summarise(target.parameters, settings.rng("summary"), settings.levels)
    return summary.within(target.tails) if fit.has_true_tails else summary
