"""What the terminal and the page both say: which model it is, and which method to use."""

from typing import Any

import numpy as np

from bayeslin.grading.comparison import Comparison, Graded, describe_model
from bayeslin.grading.grades import GOOD, POOR
from bayeslin.grading.missing_mass import remedy
from bayeslin.report.kit.words import count, listing, number, shorten

_LIMITS = GOOD[[0, 1, 2, 2]]
"""For each row of a grade's gaps."""
_FAMILIES = {
    "pymc": "PyMC model",
    "gaussian": "Linear regression",
    "cloglog": "Complementary log-log regression",
    "generative": "Gaussian generative classifier",
}


def model_of(comparison: Comparison) -> dict[str, Any]:
    return describe_model(comparison.model)


def model_name(model: dict[str, Any]) -> str:
    family = model["family"]
    return _FAMILIES.get(family, f"{family.title()} regression")


def fit_name(result: dict[str, Any]) -> str:
    """Some classical methods take a family's response without being its regression."""
    plain = result["method"] in ("max-margin", "discriminant", "lda")
    return "Classifier" if plain else model_name(result["model"])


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


def reference_name(comparison: Comparison) -> str:
    return "NUTS" if comparison.reference.name == "nuts" else "importance sampling"


def declined_groups(comparison: Comparison) -> dict[str, str]:
    """Methods that gave the same reason, named together."""
    reasons = comparison.declined
    return {", ".join(n for n in reasons if reasons[n] == why): why for why in reasons.values()}


def converged(method: Graded) -> bool:
    return method.fit is None or method.fit.converged


def worst_gaps(method: Graded) -> list[tuple[int, int]]:
    """(statistic, parameter) of each kind of error that is more than `good` allows, worst first."""
    sizes = np.nan_to_num(np.abs(method.grade.gaps)) / _LIMITS[:, None]
    sizes[2 + (sizes[2].max() >= sizes[3].max())] = 0
    order = np.argsort(-sizes.max(axis=1), kind="stable")
    return [(int(row), int(sizes[row].argmax())) for row in order if sizes[row].max() > 1]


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
    reference, chosen = reference_name(comparison), comparison.methods.get(comparison.recommended)
    if not comparison.trusted:
        said = f"No method is graded, because {reference} cannot be trusted here"
        if comparison.recommended == "exact":
            return f"{said}; use exact, which needs no reference."
        if comparison.reference.fit and (particular := remedy(comparison.reference.fit)):
            return f"{said}. {particular}"
        usual = "try tighter priors or another parametrisation" if reference == "NUTS" else "run compare"
        return f"{said}: {usual}."
    if not comparison.methods:
        return f"Use {comparison.recommended}: every approximation that was tried declined this model."
    if chosen is None:
        return f"Use {comparison.recommended}: {_none_good(comparison)}."
    if chosen.name != "exact":
        reason = "it is the cheapest method that is good here"
        reason += " (a borderline verdict)" * chosen.grade.borderline
    elif chosen.grade.verdict == "good":
        reason = f"it is the posterior itself, and {reference} agrees with it"
    else:
        reason = (
            f"it is the posterior itself, but {reference} grades it {chosen.grade.verdict}, so rerun with a "
            "higher --ess"
        )
    return f"Use {chosen.name}: {reason}{_on_laplace(comparison, chosen)}."


def _none_good(comparison: Comparison) -> str:
    graded = [m for m in comparison.methods.values() if converged(m) and m.grade.verdict != "unknown"]
    if good := [shorten(name) for name, m in comparison.methods.items() if m.grade.verdict == "good"]:
        return f"only {listing(good)} matched it, and advice is kept to bayeslin's own converged methods"
    nearest = min(graded, key=lambda m: (m.grade.verdict == "poor", m.grade.severity.max()), default=None)
    if nearest is None or not worst_gaps(nearest):
        return "no approximation was shown to be good here"
    gap = gap_text(comparison, nearest, *worst_gaps(nearest)[0])
    name = shorten(nearest.name)
    return f"no approximation is good here; the nearest, {name}, is {nearest.grade.verdict} ({gap})"


def _on_laplace(comparison: Comparison, chosen: Graded) -> str:
    """Laplace is what most people would have used."""
    laplace = comparison.methods.get("laplace")
    if laplace is None or laplace is chosen or not converged(laplace):
        return ""
    if laplace.grade.verdict == "good":
        return "; laplace is good too"
    return f"; laplace is {laplace.grade.verdict} ({gap_text(comparison, laplace, *worst_gaps(laplace)[0])})"
