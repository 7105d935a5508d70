"""What the terminal and the page both say: which model it is, and which method to use."""

from typing import Any

from bayeslin.grading.comparison import GENERATIVE_FAMILIES, Comparison, Graded
from bayeslin.grading.estimates import CLASSIFIERS
from bayeslin.grading.grades import GOOD
from bayeslin.grading.scales import ORDERED_FAMILIES
from bayeslin.report.gaps import effect_gaps, faults, joint_text, only_off
from bayeslin.report.kit.words import count, listing, shorten

_FAMILIES = {
    "pymc": "PyMC model",
    "gaussian": "Linear regression",
    "cloglog": "Complementary log-log regression",
    "negative-binomial": "Negative binomial regression",
    "student": "Student-t regression",
    "generative": "Gaussian generative classifier",
}


def is_generative(model: dict[str, Any]) -> bool:
    return model["family"] in GENERATIVE_FAMILIES


def model_name(model: dict[str, Any]) -> str:
    family = model["family"]
    return _FAMILIES.get(family, f"{family.title()} regression")


def fit_name(result: dict[str, Any]) -> str:
    return "Classifier" if result["method"] in CLASSIFIERS else model_name(result["model"])


def title(name: str, formula: str | None, data_name: str) -> str:
    """Of a page: the data, the model and its formula."""
    text = f"{name}: {shorten(formula, 200)}" if formula else name
    return f"{shorten(data_name, 60)} · {text}" if data_name else text


def data_facts(model: dict[str, Any]) -> list[str]:
    """The event or the classes, the rows and their scale, from the `model` of a result's JSON."""
    if model["rows_used"] is None:
        return []
    rows = count(model["rows_used"], "row")
    if model["rows_dropped"]:
        rows += f" ({model['rows_dropped']:,} more dropped)"
    facts = [rows, *scale_facts(model)]
    if model["event"] is not None:
        return [f"event: {shorten(model['event'])}", *facts]
    if model["family"] in ORDERED_FAMILIES:
        return [count(len(model["classes"]), "ordered level"), *facts]
    return [count(len(model["classes"]), "class", "classes"), *facts] if model["classes"] else facts


def scale_facts(model: dict[str, Any]) -> list[str]:
    """What changes the meaning of the estimates. A result from an earlier release lacks these keys."""
    facts = []
    if model.get("weight_sum") is not None:
        facts.append(f"weights sum to {model['weight_sum']:,.10g}")
    if model.get("standardized"):
        facts.append("columns standardised")
    return facts


def declined_groups(comparison: Comparison) -> dict[str, str]:
    """Methods that gave the same reason, named together."""
    reasons = comparison.declined
    return {", ".join(n for n in reasons if reasons[n] == why): why for why in reasons.values()}


def best_name(comparison: Comparison) -> str:
    """Of the posterior whose numbers are reported."""
    best = comparison.best
    return best.name if best and best is not comparison.reference else comparison.reference_name


def size_fact(comparison: Comparison) -> str:
    if not comparison.effect_names:
        return count(len(comparison.names), "parameter")
    effects = count(len(comparison.effect_names), "group effect")
    return f"{count(len(comparison.names), 'population parameter')} and {effects}"


def advice(comparison: Comparison) -> str:
    """What to use, or else what to do."""
    reference, chosen = comparison.reference_name, comparison.methods.get(comparison.recommended)
    if not comparison.trusted:
        if comparison.exact:
            return (
                f"Use {comparison.exact.name}: it is the posterior itself, so it needs no reference. No "
                f"method is graded, because {reference} cannot be trusted here."
            )
        said = f"No method is graded, because {reference} cannot be trusted here"
        if comparison.remedy:
            return f"{said}. {comparison.remedy}"
        if comparison.reference.traits.chains:
            return f"{said}: try tighter priors or another parametrisation."
        return f"{said}: run compare."
    if not comparison.methods:
        return f"Use {comparison.recommended}: every approximation that was tried declined this model."
    if chosen is None:
        return f"Use {comparison.recommended}: {_none_good(comparison)}.{_more(comparison, None)}"
    if not chosen.traits.exact:
        reason = f"it is the simplest method that is good {_where(comparison)}"
        if chosen.grade.borderline:
            reason += " (a borderline verdict)"
    elif chosen.grade.verdict == "good":
        reason = f"it is the posterior itself, and {reference} agrees with it"
    else:
        reason = (
            f"it is the posterior itself, but {reference} grades it {chosen.grade.verdict}, so rerun with a "
            "higher --ess"
        )
    return f"Use {chosen.name}: {reason}{_on_baseline(comparison, chosen)}.{_more(comparison, chosen)}"


def _more(comparison: Comparison, chosen: Graded | None) -> str:
    """Sentences to add: why a good method was passed over, and how the group effects fare."""
    passed = [
        f" Though good for each parameter alone, {method.name} is not recommended: {joint_text(method)}."
        for method in comparison.passed_over
    ]
    return "".join(passed) + _on_groups(comparison, chosen)


def _where(comparison: Comparison) -> str:
    return "for the population parameters" if comparison.effect_names else "here"


def _on_groups(comparison: Comparison, chosen: Graded | None) -> str:
    """A sentence to add, if any method was graded on group effects."""
    grades = {name: m.group_grade for name, m in comparison.methods.items() if m.group_grade}
    if not grades:
        return ""
    if chosen is None:
        good = [shorten(name) for name, grade in grades.items() if grade.verdict == "good"]
        return f" For the group effects, {listing(good) or 'none'} {'are' if len(good) > 1 else 'is'} good."
    grade, both = grades[chosen.name], comparison.recommended_for_both
    said = f" For the group effects, {chosen.name} is {grade.verdict}"
    if grade.verdict in ("fair", "poor"):
        said += f" ({effect_gaps(comparison, chosen)[0]})"
    elif grade.borderline:
        said += " (a borderline verdict)"
    usual = comparison.baseline
    if usual and usual is not chosen and usual.converged:
        verdict = grades[usual.name].verdict
        said += f", and so is {usual.name}" if verdict == grade.verdict else f" and {usual.name} is {verdict}"
    if both == chosen.name:
        return f"{said}."
    if chosen.traits.exact:
        return f"{said}." if grade.verdict == "good" else f"{said}; rerun with a higher --ess."
    if both:
        return f"{said}; if you need them, use {both}, the simplest that is good for both."
    return f"{said}; no approximation is good for both, so take them from {comparison.reference.name}."


def _none_good(comparison: Comparison) -> str:
    if comparison.passed_over:
        return f"no approximation can be recommended {_where(comparison)}"
    graded = [m for m in comparison.methods.values() if m.converged and m.grade.verdict != "unknown"]
    if good := [shorten(name) for name, m in comparison.methods.items() if m.grade.verdict == "good"]:
        return f"only {listing(good)} matched it, and only bayeslin's own converged methods are recommended"
    nearest = min(
        graded, key=lambda m: (m.grade.verdict == "poor", (m.grade.errors / GOOD).max()), default=None
    )
    if nearest is None or not faults(comparison, nearest):
        return f"no approximation was shown to be good {_where(comparison)}"
    said = f"the nearest, {shorten(nearest.name)}, is {_standing(comparison, nearest)}"
    return f"no approximation is good {_where(comparison)}; {said}"


def _on_baseline(comparison: Comparison, chosen: Graded) -> str:
    usual = comparison.baseline
    if usual is None or usual is chosen or not usual.converged or usual in comparison.passed_over:
        return ""
    if usual.grade.verdict == "good":
        return f"; {usual.name} is good too"
    return f"; {usual.name} is {_standing(comparison, usual)}"


def _standing(comparison: Comparison, method: Graded) -> str:
    """A verdict that is not good, with the worst error."""
    verdict = method.grade.verdict
    if not (found := faults(comparison, method)):
        return verdict
    if off := only_off(comparison, method):
        return f"good for the coefficients, and {verdict} only for {off} ({found[0]})"
    return f"{verdict} ({found[0]})"
