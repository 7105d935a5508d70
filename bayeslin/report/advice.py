"""What the terminal and the page both say: which model it is, and which method to use."""

from typing import Any

import numpy as np

from bayeslin.grading.comparison import GENERATIVE_FAMILIES, Comparison, Graded
from bayeslin.grading.fit_analysis import CLASSIFIERS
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


def gap_text(comparison: Comparison, method: Graded, statistic: int, parameter: int) -> str:
    """Such as "the mean of glu is 0.21 sd too low"."""
    gap, name = method.grade.gaps[statistic, parameter], shorten(comparison.names[parameter])
    # Just past a limit, two digits would print the limit itself.
    digits = 3 if round(abs(gap), 2) in (*GOOD, *POOR, 1.0) else 2
    if statistic != 1:
        what = ("mean", "sd", "2.5% point", "97.5% point")[statistic]
        side = "high" if gap > 0 else "low"
        return f"the {what} of {name} is {number(abs(gap), digits=digits)} sd too {side}"
    if np.isnan(comparison.reference.summary.sd[parameter]):
        return f"it gives {name} an sd, though the posterior's tails are too heavy to have one"
    if np.isnan(method.summary.sd[parameter]):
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
        return f"Use {comparison.recommended}: {_none_good(comparison)}."
    if not chosen.traits.exact:
        reason = "it is the cheapest method that is good here"
        if chosen.grade.borderline:
            reason += " (a borderline verdict)"
    elif chosen.grade.verdict == "good":
        reason = f"it is the posterior itself, and {reference} agrees with it"
    else:
        reason = (
            f"it is the posterior itself, but {reference} grades it {chosen.grade.verdict}, so rerun with a "
            "higher --ess"
        )
    return f"Use {chosen.name}: {reason}{_on_baseline(comparison, chosen)}."


def _none_good(comparison: Comparison) -> str:
    graded = [m for m in comparison.methods.values() if m.converged and m.grade.verdict != "unknown"]
    if good := [shorten(name) for name, m in comparison.methods.items() if m.grade.verdict == "good"]:
        return f"only {listing(good)} matched it, and advice is kept to bayeslin's own converged methods"
    nearest = min(graded, key=lambda m: (m.grade.verdict == "poor", m.grade.severity.max()), default=None)
    if nearest is None or not nearest.grade.worst_gaps:
        return "no approximation was shown to be good here"
    gap = gap_text(comparison, nearest, *nearest.grade.worst_gaps[0])
    name = shorten(nearest.name)
    return f"no approximation is good here; the nearest, {name}, is {nearest.grade.verdict} ({gap})"


def _on_baseline(comparison: Comparison, chosen: Graded) -> str:
    usual = comparison.baseline
    if usual is None or usual is chosen or not usual.converged:
        return ""
    if usual.grade.verdict == "good":
        return f"; {usual.name} is good too"
    return (
        f"; {usual.name} is {usual.grade.verdict} ({gap_text(comparison, usual, *usual.grade.worst_gaps[0])})"
    )
