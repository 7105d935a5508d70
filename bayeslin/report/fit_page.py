"""The page of one fit, Bayesian or classical."""

from typing import Any

from bayeslin.grading.fit_analysis import FitAnalysis
from bayeslin.report.advice import data_facts, fit_name
from bayeslin.report.kit.blocks import Facts, Part, Section, Tabular, Text
from bayeslin.report.kit.page import page
from bayeslin.report.kit.words import number, shorten
from bayeslin.report.sections.estimates import fit_facts, parameter_rows
from bayeslin.report.sections.scorecard import design_facts, prior_tables

_MOST_ROWS, _MOST_FOLDED = 24, 5000


def fit_page(analysis: FitAnalysis) -> str:
    result, data = analysis.result, analysis.data
    model = result["model"]
    opening: list[Part] = [Text(note["message"], "warning") for note in result["warnings"]]
    if "chosen_because" in result:
        opening.append(Text(result["chosen_because"], "lead"))
    elif analysis.approximate:
        note = "This approximation has not been graded. bayeslin check or compare does that."
        opening.append(Text(note, "note"))
    facts = {"Formula": model["formula"], "Data": ", ".join(data_facts(model))}
    if data:
        from bayeslin.report.figures.fit import fit_figures

        opening += fit_figures(result, data)
        facts = design_facts(data.design, data.class_sizes)
    facts["Seed"] = str(result["seed"])
    estimates = _long_table(*parameter_rows(result["parameters"]), "parameters")
    sections = [
        Section("The fit", [*opening, Facts(fit_facts(result))]),
        Section("Estimates", [*estimates, *_details(result)]),
        *_effects(analysis),
        Section("The model", [Facts(facts), *prior_tables(model.get("priors", {}))]),
    ]
    title = f"{fit_name(result)}: {shorten(model['formula'], 200)}"
    return page(title, sections, analysis.title, " · ".join(data_facts(model)))


def _effects(analysis: FitAnalysis) -> list[Section]:
    if not analysis.effects:
        return []
    from bayeslin.report.figures.effects import effects_figure
    from bayeslin.report.kit.drawing import drawing
    from bayeslin.report.sections.groups import effect_tables

    with drawing():
        figure = effects_figure(analysis.effects, analysis.result["method"])
    return [Section("Group effects", [figure, *effect_tables(analysis.effects)])]


def _long_table(header: list[str], rows: list[list[str]], noun: str) -> list[Part]:
    caption = f"Of the {len(rows):,} {noun}, result.json alone has all." if len(rows) > _MOST_FOLDED else ""
    return [*Tabular(header, rows[:_MOST_FOLDED], caption).cut(_MOST_ROWS, noun)]


def _details(result: dict[str, Any]) -> list[Part]:
    """What max-margin and lda find besides weights."""
    if "support_rows" in result:
        support = zip(result["support_rows"], result["support_signs"], result["dual"], strict=True)
        rows = [[f"{row:,}", f"{sign:+d}", number(dual, digits=4)] for row, sign, dual in support]
        table = _long_table(["row", "side", "multiplier"], rows, "support vectors")
        return [Text("Support vectors", "heading"), *table]
    if "class_priors" not in result:
        return []
    inputs, classes = result["inputs"], [shorten(name) for name in result["classes"]]
    named = zip(
        ["(class prior)", *inputs], [result["class_priors"], *zip(*result["means"], strict=True)], strict=True
    )
    means = [[name, *(number(value, digits=4) for value in values)] for name, values in named]
    blocks = [Text("Class priors and means", "heading"), *_long_table(["input", *classes], means, "inputs")]
    if len(inputs) > _MOST_ROWS:
        return [*blocks, Text("The shared covariance is in result.json.", "note")]
    shared = [[name, *map(number, row)] for name, row in zip(inputs, result["covariance"], strict=True)]
    return [*blocks, Text("Shared covariance", "heading"), Tabular(["input", *map(shorten, inputs)], shared)]
