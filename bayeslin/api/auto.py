"""`fit --method auto`: the cheapest answer that is known to be good, and how that is known."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from bayeslin.api.comparing import names_for
from bayeslin.core.errors import ComputationError, InputError, NotApplicable
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.few_draws import has_few_draws
from bayeslin.grading.grades import GOOD, Grade, grade, grade_effects
from bayeslin.grading.joint import JOINT_LIMIT, JointReference
from bayeslin.grading.missing_mass import missing_mass, remedy
from bayeslin.grading.quantities import Quantities
from bayeslin.grading.quantities.grades import grade_quantities
from bayeslin.grading.quantities.summaries import QuantitySummary
from bayeslin.grading.trust import SEARCH_ALIKE, Reference, fit_reference, summarise
from bayeslin.methods.groups.importance import Sampler, stages
from bayeslin.methods.table import METHODS, REFERENCES, Method
from bayeslin.models.model import Model
from bayeslin.targets.groups.target import GroupedTarget, as_grouped

AUTO = "auto"
IS_EXACT = "It is the posterior itself, so it needs no check."
_REFERENCE = REFERENCES["check"]
_UNCHECKED = "name a method, such as --method ep or --method laplace, for a fit that has not been checked"
_HARD_TO_SAMPLE = ("far-from-zero", "few-levels", "separation", "collinear", "offset-not-logged")
_EARLY_KHAT = 0.55
"""With heavier weights than this, later draws may yet show mass that the first have missed."""
_CLEAR = 2.5
"""An error that passes what `good` allows by so many noise floors is not down to noise."""

Attempt = tuple[Fit, Summary] | None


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
    attempt = cache(lambda name: _attempt(name, model, settings))
    for name in names:
        if METHODS[name].exact and (found := attempt(name)) and found[0].converged:
            return Choice(name, *found, IS_EXACT, quantities_of(found[0]))
    names = [name for name in names if not METHODS[name].exact]
    method = _REFERENCE
    if as_grouped(model.target) is not None and not quantities:
        method = replace(_REFERENCE, with_groups=_resuming(settings))
        for ess in stages(settings.ess)[:-1]:
            early = _reference(method, model, replace(settings, ess=ess))
            if choice := _clear_choice(early, names, attempt, model, settings):
                return choice
    reference = _reference(method, model, settings)
    if reference.doubts:
        raise _untrusted(model, reference.doubts, reference.remedy)
    together = JointReference.of(model, reference.fit, reference.summary, settings)
    true_quantities = quantities_of(reference.fit)
    passed_over = []
    for name in names:
        if (found := attempt(name)) is None:
            continue
        fit, summary = found
        if doubts := missing_mass(reference.fit, {name: fit}):
            raise _untrusted(model, doubts, remedy(reference.fit) or SEARCH_ALIKE)
        fault = _fault(fit, summary, reference) or _joint_fault(fit, together, settings)
        own_quantities = None if fault else quantities_of(fit)
        if fault := fault or _quantity_fault(own_quantities, true_quantities):
            passed_over.append(f"{name} {fault}")
            continue
        return _graded_good(name, fit, summary, own_quantities, reference, passed_over)
    because = "It passed its own checks as a reference, and no simpler method was clearly good against it"
    because = _with_others(because, passed_over)
    return Choice(_REFERENCE.name, reference.fit, reference.summary, because, true_quantities)


def _resuming(settings: Settings) -> Callable[[Model, GroupedTarget, Settings], Fit]:
    """The reference with group effects, as one run that goes on from where its last call paused."""
    sampler = cache(lambda target: Sampler(target, settings))
    return lambda model, target, stage: sampler(target).fit(stage.ess)


def _clear_choice(
    early: Reference, names: list[str], attempt: Callable[[str], Attempt], model: Model, settings: Settings
) -> Choice | None:
    """The choice, if part of the reference's run leaves no doubt of it or of any verdict before it."""
    if early.doubts or early.fit.diagnostics["khat"] > _EARLY_KHAT:
        return None
    passed_over = []
    for name in names:
        if (found := attempt(name)) is None:
            continue
        fit, summary = found
        if missing_mass(early.fit, {name: fit}):
            return None
        fault = _fault(fit, summary, early)
        if fault and fit.converged:
            found_grade = _deciding_grade(fit, summary, early)[0]
            if not (found_grade.errors - _CLEAR * found_grade.noise_floor > GOOD).any():
                return None
        if fault:
            passed_over.append(f"{name} {fault}")
            continue
        together = JointReference.of(model, early.fit, early.summary, settings)
        joint = together.of_fit(fit, settings) if together else None
        if joint is not None and joint.error > JOINT_LIMIT / 2:
            return None
        return _graded_good(name, fit, summary, None, early, passed_over)
    return None


def _graded_good(
    name: str,
    fit: Fit,
    summary: Summary,
    quantities: QuantitySummary | None,
    reference: Reference,
    passed_over: list[str],
) -> Choice:
    because = f"It is the simplest method that was graded good against {_REFERENCE.phrase}"
    because += _scope(fit.effects is not None, quantities is not None)
    # The grade is only as good as the reference, so its warnings go with the fit.
    fit = replace(fit, notes=(*fit.notes, *reference.fit.notes))
    return Choice(name, fit, summary, _with_others(because, passed_over), quantities)


def _attempt(name: str, model: Model, settings: Settings) -> Attempt:
    """None if the method declines the model, or breaks down on it."""
    settings.progress(f"Trying {name}")
    with suppress(NotApplicable, ComputationError):
        fit = METHODS[name].fit(model, settings)
        return fit, summarise(fit, model, settings)
    return None


def _reference(method: Method, model: Model, settings: Settings) -> Reference:
    if (size := model.target.dimension) > MOST_PARAMETERS:
        raise InputError(
            f"No method is known to be good: the model has {size:,} parameters, and a reference to check "
            f"by is limited to {MOST_PARAMETERS:,}. Use a smaller model, or {_UNCHECKED}."
        )
    settings.progress(f"Making a reference by {_REFERENCE.phrase}")
    try:
        return fit_reference(method, model, settings, {})
    except (NotApplicable, ComputationError) as reason:
        raise type(reason)(
            f"No method is known to be good, as {_REFERENCE.phrase} gave no reference to check by: "
            f"{str(reason).rstrip('.')}. Run compare, which checks against NUTS, or {_UNCHECKED}."
        ) from None


def _untrusted(model: Model, doubts: tuple[str, ...], advice: str | None) -> ComputationError:
    """With no fit to carry them, the model's warnings that may be the cause go into the message."""
    causes = " ".join(note.message for note in model.notes if note.code in _HARD_TO_SAMPLE)
    advice = advice or "Run compare, which checks against NUTS, or give a larger --ess."
    return ComputationError(
        f"No method is known to be good, as the reference ({_REFERENCE.phrase}) is not trusted: "
        f"{'; '.join(doubts)}. {advice} Or {_UNCHECKED}."
        + (f"\nThis may be the cause: {causes}" if causes else "")
    )


def _fault(fit: Fit, summary: Summary, reference: Reference) -> str | None:
    """Why a method is not known to be good, as a clause that follows its name."""
    if not fit.converged:
        return "did not converge"
    found, scope = _deciding_grade(fit, summary, reference)
    word = _shortfall(found)
    return f"was {word}{scope}" if word else None


def _deciding_grade(fit: Fit, summary: Summary, reference: Reference) -> tuple[Grade, str]:
    """The population's if it falls short, and otherwise the effects'; and the words that say which."""
    forgive_noise = has_few_draws(fit)
    found = grade(summary, reference.summary, True, forgive_noise)
    if _shortfall(found) or fit.effects is None or reference.fit.effects is None:
        return found, ""
    return grade_effects(fit.effects, reference.fit.effects, True, forgive_noise), " for the effects"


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
