"""`fit --method auto`: the cheapest answer that is known to be good, and how that is known."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bayeslin.api.comparing import names_for
from bayeslin.core.errors import ComputationError, InputError, NotApplicable
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.few_draws import has_few_draws
from bayeslin.grading.grades import Grade, grade, grade_effects
from bayeslin.grading.joint import JointReference
from bayeslin.grading.missing_mass import missing_mass, remedy
from bayeslin.grading.quantities import Quantities
from bayeslin.grading.quantities.grades import grade_quantities
from bayeslin.grading.quantities.summaries import QuantitySummary
from bayeslin.grading.trust import SEARCH_ALIKE, Reference, fit_reference, summarise
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import Model

AUTO = "auto"
IS_EXACT = "It is the posterior itself, so it needs no check."
_REFERENCE = REFERENCES["check"]
_UNCHECKED = "name a method, such as --method ep or --method laplace, for a fit that has not been checked"


@dataclass(frozen=True, eq=False)
class Choice:
    method: str
    fit: Fit
    summary: Summary
    because: str
    quantities: QuantitySummary | None


def cheapest_good(model: Model, settings: Settings, quantities: Quantities | None = None) -> Choice:
    """Raises an error, with what to do, if no answer is known to be good."""

    def quantities_of(fit: Fit) -> QuantitySummary | None:
        return quantities.of_fit(fit, settings) if quantities else None

    names = names_for(model, None, _REFERENCE.name)
    for name in names:
        if METHODS[name].exact and (found := _attempt(name, model, settings)) and found[0].converged:
            return Choice(name, *found, IS_EXACT, quantities_of(found[0]))
    reference = _trusted_reference(model, settings)
    together = JointReference.of(model, reference.fit, reference.summary, settings)
    true_quantities = quantities_of(reference.fit)
    passed_over = []
    for name in names:
        if METHODS[name].exact or (found := _attempt(name, model, settings)) is None:
            continue
        fit, summary = found
        if doubts := missing_mass(reference.fit, {name: fit}):
            raise _untrusted(doubts, remedy(reference.fit) or SEARCH_ALIKE)
        fault = _fault(fit, summary, reference) or _joint_fault(fit, together, settings)
        own_quantities = None if fault else quantities_of(fit)
        if fault := fault or _quantity_fault(own_quantities, true_quantities):
            passed_over.append(f"{name} {fault}")
            continue
        because = f"It is the simplest method that was graded good against {_REFERENCE.phrase}"
        because += _scope(fit.effects is not None, quantities is not None)
        # The grade is only as good as the reference, so its warnings go with the fit.
        fit = replace(fit, notes=(*fit.notes, *reference.fit.notes))
        return Choice(name, fit, summary, _with_others(because, passed_over), own_quantities)
    because = "It passed its own checks as a reference, and no simpler method was clearly good against it"
    because = _with_others(because, passed_over)
    return Choice(_REFERENCE.name, reference.fit, reference.summary, because, true_quantities)


def _attempt(name: str, model: Model, settings: Settings) -> tuple[Fit, Summary] | None:
    """None if the method declines the model, or breaks down on it."""
    settings.progress(f"Trying {name}")
    with suppress(NotApplicable, ComputationError):
        fit = METHODS[name].fit(model, settings)
        return fit, summarise(fit, model, settings)
    return None


def _trusted_reference(model: Model, settings: Settings) -> Reference:
    if (size := model.target.dimension) > MOST_PARAMETERS:
        raise InputError(
            f"No method is known to be good: the model has {size:,} parameters, and a reference to check "
            f"by is limited to {MOST_PARAMETERS:,}. Use a smaller model, or {_UNCHECKED}."
        )
    settings.progress(f"Making a reference by {_REFERENCE.phrase}")
    try:
        reference = fit_reference(_REFERENCE, model, settings, {})
    except (NotApplicable, ComputationError) as reason:
        raise type(reason)(
            f"No method is known to be good, as {_REFERENCE.phrase} gave no reference to check by: "
            f"{str(reason).rstrip('.')}. Run compare, which checks against NUTS, or {_UNCHECKED}."
        ) from None
    if reference.doubts:
        raise _untrusted(reference.doubts, reference.remedy)
    return reference


def _untrusted(doubts: tuple[str, ...], advice: str | None) -> ComputationError:
    advice = advice or "Run compare, which checks against NUTS, or give a larger --ess."
    return ComputationError(
        f"No method is known to be good, as the reference ({_REFERENCE.phrase}) is not trusted: "
        f"{'; '.join(doubts)}. {advice} Or {_UNCHECKED}."
    )


def _fault(fit: Fit, summary: Summary, reference: Reference) -> str | None:
    """Why a method is not known to be good, as a clause that follows its name."""
    if not fit.converged:
        return "did not converge"
    forgive_noise = has_few_draws(fit)
    if word := _shortfall(grade(summary, reference.summary, True, forgive_noise)):
        return f"was {word}"
    if fit.effects is None or reference.fit.effects is None:
        return None
    word = _shortfall(grade_effects(fit.effects, reference.fit.effects, True, forgive_noise))
    return f"was {word} for the effects" if word else None


def _joint_fault(fit: Fit, together: JointReference | None, settings: Settings) -> str | None:
    joint = together.of_fit(fit, settings) if together else None
    if joint is None or not joint.too_large:
        return None
    return f"was {joint.error:.0%} off in the sd of a combination of the coefficients"


def _quantity_fault(own: QuantitySummary | None, reference: QuantitySummary | None) -> str | None:
    if own is None or reference is None:
        return None
    found = grade_quantities(own, reference, True)
    word = _shortfall(found)
    return f"was {word} for {own.names[found.severity.argmax()]}" if word else None


def _scope(has_groups: bool, has_quantities: bool) -> str:
    if has_groups and has_quantities:
        return ", for the population parameters, the quantities and the group effects"
    if has_groups:
        return ", for the population parameters and the group effects"
    return ", for the parameters and the quantities" if has_quantities else ""


def _shortfall(found: Grade) -> str | None:
    if found.verdict == "good":
        return "borderline" if found.borderline else None
    return "too noisy to grade" if found.verdict == "unknown" else found.verdict


def _with_others(because: str, passed_over: list[str]) -> str:
    return f"{because} ({'; '.join(passed_over)})." if passed_over else f"{because}."
