"""A fit's JSON as lines of text, for the terminal and the page alike."""

from typing import Any

from bayeslin.report.advice import is_generative
from bayeslin.report.kit.words import count, duration, fixed, number

_HEADINGS = {"q025": "2.5%", "q975": "97.5%"}
_DETAILS = {
    "penalty": "penalty λ",
    "bound": "bound η",
    "nonzero": "nonzero coefficients",
    "effective_parameters": "effective parameters",
    "residual_sd": "residual sd",
    "r_squared": "R²",
    "chi_squared": "χ²",
    "degrees_of_freedom": "degrees of freedom",
    "log_likelihood": "log likelihood",
    "aic": "AIC",
    "kernel": "kernel",
    "degree": "degree",
    "gamma": "gamma",
    "cost": "cost",
    "margin": "margin",
    "duality_gap": "duality gap",
    "kkt_violation": "KKT violation",
    "training_error": "training error",
    "iterations": "iterations",
    "rhat_max": "R-hat",
    "ess_min": "ESS",
    "khat": "k-hat",
    "divergences": "divergences",
}
DENSITIES = {"pymc": "the PyMC model", "compiled": "a compiled density, checked against PyMC"}
"""What NUTS ran on."""


def parameter_rows(parameters: dict[str, dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """The headings, and a row for each parameter. A column with no number in it is left out."""
    keys = list(next(iter(parameters.values()), {}))
    keys = [key for key in keys if key != "se" or any(row[key] is not None for row in parameters.values())]
    rows = [
        [name, *(number(row[key], row.get("sd") or row.get("se"), 4) for key in keys)]
        for name, row in parameters.items()
    ]
    return ["parameter", *(_HEADINGS.get(key, key) for key in keys)], rows


def method_text(result: dict[str, Any]) -> str:
    """Which method was chosen, and why."""
    return f"The method is {result['method']}. {result['chosen_because']}"


def fit_facts(result: dict[str, Any]) -> dict[str, str]:
    facts = {}
    if result.get("log_evidence") is not None:
        kind = {"bound": " (a lower bound)", "exact": " (exact)"}.get(result.get("evidence_kind", ""), "")
        joint = ", of inputs and classes together" if is_generative(result["model"]) else ""
        facts["log evidence"] = fixed(result["log_evidence"], 2) + kind + joint
    for key, label in _DETAILS.items():
        if (value := result.get(key)) is not None:
            whole = not isinstance(value, str) and value == round(value) and abs(value) < 1e9
            facts[label] = (
                value if isinstance(value, str) else f"{value:,.0f}" if whole else number(value, digits=4)
            )
    if result.get("density") in DENSITIES:
        facts["sampled"] = DENSITIES[result["density"]]
    if "cv" in result:
        facts["chosen by"] = f"{result['cv']['folds']:,}-fold cross-validation"
    if "support_rows" in result:
        facts["support"] = count(len(result["support_rows"]), "vector")
    if result.get("converged") is False:
        facts["converged"] = "no"
    if result.get("seconds") is not None:
        facts["time"] = duration(result["seconds"])
    return facts
