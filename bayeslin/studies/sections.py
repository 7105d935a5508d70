"""What the studies' pages have in common."""

from typing import Any

from bayeslin.report.advice import scale_facts
from bayeslin.report.kit.blocks import Inline, Part, Text
from bayeslin.report.kit.words import count, listing, sentence, shorten


def model_facts(model: dict[str, Any]) -> dict[str, Inline]:
    priors: dict[str, list[str]] = {}
    for name, prior in model["priors"].items():
        priors.setdefault(prior, []).append(shorten(name))
    described = [f"{listing(names)}: {prior}" for prior, names in priors.items()]
    return {
        "Formula": shorten(model["formula"], 400),
        "Family": model["family"],
        "Rows": ", ".join([count(model["rows_used"], "row"), *scale_facts(model)]),
        "Priors": "; ".join(described[:12]) + "; the rest are in result.json" * (len(described) > 12),
    }


def declined_notes(declined: dict[str, str]) -> list[Part]:
    return [Text(sentence(f"Not applicable: {name}, as {why}"), "note") for name, why in declined.items()]


def reproduce(command: str) -> list[Part]:
    return [Text("To reproduce it", "heading"), Text(command, "code")] if command else []
