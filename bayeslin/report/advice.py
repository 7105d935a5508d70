"""What the terminal and the page both say: which model it is, and which method to use."""

from typing import Any

import numpy as np

from bayeslin.grading.comparison import GENERATIVE_FAMILIES, Comparison, Graded
from bayeslin.grading.estimates import CLASSIFIERS
from bayeslin.grading.grades import GOOD, POOR
from bayeslin.report.kit.words import count, listing, number, shorten

_FAMILIES = {
    "pymc": "PyMC model",
    "gaussian": "Linear regression",
    "cloglog": "Complementary log-log regression",
    "generative": "Gaussian generative classifier",
}


def is_generative(model: dict[str, Any]) -> bool:
    return model["family"] in GENERATIVE_FAMILIES


def model_name(model: dict[str, Any]) -> str:
    family = model["family"]
    return _FAMILIES.get(family, f"{family.title()} regression")


def fit_name(result: dict[str, Any]) -> str:
    return "Classifier" if result["method"] in CLASSIFIERS else model_name(result["model"])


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


def size_fact(comparison: Comparison) -> str:
    if not comparison.effect_names:
        return count(len(comparison.names), "parameter")
    effects = count(len(comparison.effect_names), "group effect")
    return f"{count(len(comparison.names), 'population parameter')} and {effects}"


def gap_text(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    """Such as "the mean of glu is 0.21 sd too low"."""
    sds = method.summary.sd[parameter], comparison.reference.summary.sd[parameter]
    return _gap_text(comparison.names[parameter], statistic, method.grade.gaps[statistic, parameter], *sds)


def effect_gaps(comparison: Comparison, method: Graded) -> list[str]:
    """As `gap_text`, for each kind of error in the effects that is more than good allows, worst first."""
    grade, own, true = method.group_grade, method.effects, comparison.reference.effects
    assert grade and own and true
    return [
        _gap_text(comparison.effect_names[at], statistic, grade.gaps[statistic, at], own.sd[at], true.sd[at])
        for statistic, at in grade.worst_gaps
    ]


def _gap_text(name: str, statistic: int, gap: float, own_sd: float, true_sd: float) -> str:
    name = shorten(name)
    # Just past a limit, two digits would print the limit itself.
    digits = 3 if round(abs(gap), 2) in (*GOOD, *POOR, 1.0) else 2
    if statistic != 1:
        what = ("mean", "sd", "2.5% point", "97.5% point")[statistic]
        side = "high" if gap > 0 else "low"
        return f"the {what} of {name} is {number(abs(gap), digits=digits)} sd too {side}"
    if np.isnan(true_sd):
        return f"it gives {name} an sd, though the posterior's tails are too heavy to have one"
    if np.isnan(own_sd):
        return f"it gives {name} no finite sd, though the posterior has one"
    if gap > 2:
        return f"the sd of {name} is {number(1 + gap, digits=2)} times too large"
    side = "large" if gap > 0 else "small"
    return f"the sd of {name} is {number(100 * abs(gap), digits=digits)}% too {side}"


def advice(comparison: Comparison) -> str:
    """What to use, or else what to do."""
    reference, chosen = comparison.reference_name, comparison.methods.get(comparison.recommended)
    if not comparison.trusted:
        said = f"No method is graded, because {reference} cannot be trusted here"
        if comparison.exact:
            return f"{said}; use {comparison.exact.name}, which needs no reference."
        if comparison.remedy:
            return f"{said}. {comparison.remedy}"
        if comparison.reference.traits.chains:
            return f"{said}: try tighter priors or another parametrisation."
        return f"{said}: run compare."
    if not comparison.methods:
        return f"Use {comparison.recommended}: every approximation that was tried declined this model."
    if chosen is None:
        return f"Use {comparison.recommended}: {_none_good(comparison)}.{_on_groups(comparison, None)}"
    if not chosen.traits.exact:
        reason = f"it is the cheapest method that is good {_where(comparison)}"
        if chosen.grade.borderline:
            reason += " (a borderline verdict)"
    elif chosen.grade.verdict == "good":
        reason = f"it is the posterior itself, and {reference} agrees with it"
    else:
        reason = (
            f"it is the posterior itself, but {reference} grades it {chosen.grade.verdict}, so rerun with a "
            "higher --ess"
        )
    return f"Use {chosen.name}: {reason}{_on_baseline(comparison, chosen)}.{_on_groups(comparison, chosen)}"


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
        return f"{said}; if you need them, use {both}, the cheapest that is good for both."
    return f"{said}; no approximation is good for both, so take them from {comparison.reference.name}."


def _none_good(comparison: Comparison) -> str:
    graded = [m for m in comparison.methods.values() if m.converged and m.grade.verdict != "unknown"]
    if good := [shorten(name) for name, m in comparison.methods.items() if m.grade.verdict == "good"]:
        return f"only {listing(good)} matched it, and advice is kept to bayeslin's own converged methods"
    nearest = min(graded, key=lambda m: (m.grade.verdict == "poor", m.grade.severity.max()), default=None)
    if nearest is None or not nearest.grade.worst_gaps:
        return f"no approximation was shown to be good {_where(comparison)}"
    gap = gap_text(comparison, nearest, *nearest.grade.worst_gaps[0])
    name = shorten(nearest.name)
    verdict = nearest.grade.verdict
    return f"no approximation is good {_where(comparison)}; the nearest, {name}, is {verdict} ({gap})"


def _on_baseline(comparison: Comparison, chosen: Graded) -> str:
    usual = comparison.baseline
    if usual is None or usual is chosen or not usual.converged:
        return ""
    if usual.grade.verdict == "good":
        return f"; {usual.name} is good too"
    return (
        f"; {usual.name} is {usual.grade.verdict} ({gap_text(comparison, usual, *usual.grade.worst_gaps[0])})"
    )
