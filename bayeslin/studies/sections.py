"""What the studies' pages have in common."""

from typing import Any

from bayeslin.report.advice import scale_facts
from bayeslin.report.kit.blocks import Facts, Inline, Section, Tabular, Text
from bayeslin.report.kit.words import count, listing, sentence, shorten


def model_facts(model: dict[str, Any]) -> dict[str, Inline]:
    priors: dict[str, list[str]] = {}
    for name, prior in model["priors"].items():
        priors.setdefault(prior, []).append(shorten(name))
    described = [f"{listing(names)}: {prior}" for prior, names in priors.items()]
    if len(described) > 12:
        described[12:] = ["the rest are in result.json"]
    return {
        "Formula": shorten(model["formula"], 400),
        "Family": model["family"],
        "Rows": ", ".join([count(model["rows_used"], "row"), *scale_facts(model)]),
        "Priors": "; ".join(described),
    }


def answer_section(
    answer: str, explanation: str, warnings: list[dict[str, str]], table: Tabular, declined: dict[str, str]
) -> Section:
    warned = [Text(note["message"], "warning") for note in warnings]
    notes = [Text(sentence(f"Not applicable: {name}, as {why}"), "note") for name, why in declined.items()]
    return Section("The answer", [Text(answer, "lead"), explanation, *warned, table, *notes])


def simulation_section(facts: dict[str, Inline], seed: int, command: str) -> Section:
    facts = facts | {"Seed": str(seed)}
    return Section(
        "The simulation", [Facts(facts), Text("To reproduce it", "heading"), Text(command, "code")]
    )
