"""A reference that missed part of the posterior has too low an evidence, and other methods can show it."""

from collections.abc import Mapping

import numpy as np

from bayeslin.core.fit import Fit

_STANDARD_ERRORS = 4
_EXACT_SLACK = 0.05
"""For an exact evidence, or one with a standard error."""
_BOUND_SLACK = 0.25
"""Some lower bounds are averages over draws, with no standard error."""
_ESTIMATE_SLACK = 0.5
_ESTIMATE_SLACK_PER_PARAMETER = 0.15
"""A Gaussian approximation's estimate errs a little in every direction."""


def missing_mass(reference: Fit, others: Mapping[str, Fit]) -> tuple[str, ...]:
    """Doubts about the reference, as clauses: one for the method whose evidence is furthest above it."""
    if reference.log_evidence is None:
        return ()
    dimension = reference.posterior.draw(np.random.default_rng(0), 1).shape[1]
    excesses = {}
    for name, fit in others.items():
        if fit.converged and fit.log_evidence is not None:
            excess = fit.log_evidence - reference.log_evidence
            noise = np.hypot(fit.log_evidence_se or 0, reference.log_evidence_se or 0)
            if excess > _slack(fit, dimension) + _STANDARD_ERRORS * noise:
                excesses[name] = excess
    if not excesses:
        return ()
    name = max(excesses, key=lambda each: excesses[each])
    kind = others[name].evidence_kind
    what = {"exact": "value", "bound": "lower bound", "estimate": "estimate"}[kind]
    missed = "may have missed" if kind == "estimate" else "missed"
    return (
        f"its log evidence is {excesses[name]:.2f} below the {what} from {name}, so it {missed} "
        "part of the posterior",
    )


def remedy(reference: Fit) -> str | None:
    """What to do about an untrusted reference, if its modes are the cause. It replaces the usual advice."""
    if "remedy" in reference.diagnostics:
        return str(reference.diagnostics["remedy"])
    if not reference.doubts and reference.diagnostics.get("modes", 0) > 1:
        # Only its Monte Carlo error is at fault, as when an interval ends in the valley between modes.
        return "The posterior has several modes, which NUTS weights badly. Run check with a larger --ess."
    return None


def _slack(fit: Fit, dimension: int) -> float:
    if fit.effects is not None and fit.log_evidence_se is None:
        # An estimate errs a little in every group, and an exact value is a numerical integral over the sds.
        return np.inf if fit.evidence_kind == "estimate" else _BOUND_SLACK
    if fit.evidence_kind == "exact" or fit.log_evidence_se is not None:
        return _EXACT_SLACK
    if fit.evidence_kind == "bound":
        return _BOUND_SLACK
    return _ESTIMATE_SLACK + _ESTIMATE_SLACK_PER_PARAMETER * dimension
