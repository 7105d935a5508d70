"""The page of one fit, Bayesian or classical."""

from typing import Any

from bayeslin.grading.fit_analysis import FitAnalysis
from bayeslin.report.advice import data_facts, fit_name, title
from bayeslin.report.alerts import alert_blocks, notes_of, other_warnings
from bayeslin.report.figures.effects import effects_figure
from bayeslin.report.figures.fit import check_figures, coefficient_figure, fit_figures
from bayeslin.report.fit_words import fit_facts, method_text
from bayeslin.report.forest import forest
from bayeslin.report.kit.blocks import Facts, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import drawing
from bayeslin.report.kit.page import page
from bayeslin.report.kit.words import number, shorten
from bayeslin.report.model_words import contrasts_note, design_facts, folded_priors
from bayeslin.report.sections.estimates import estimate_blocks
from bayeslin.report.sections.groups import effect_tables
from bayeslin.report.sections.sensitivity import sensitivity_blocks

_MOST_ROWS = 24
_MOST_FOLDED = 5000


def fit_page(analysis: FitAnalysis) -> str:
    result, data = analysis.result, analysis.data
    model = result["model"]
    with drawing():
        estimates = estimate_blocks(
            analysis.estimates, analysis.input_effects, result["method"], notes_of(result)
        )
        if data and not forest(analysis.estimates):
            estimates += coefficient_figure(analysis.estimates)
        sections = [
            Section("The fit", _opening(analysis)),
            Section("The estimates", [*estimates, *_details(result)]),
            *_effects(analysis),
            Section("The model", _model(analysis)),
        ]
    heading = title(fit_name(result), model["formula"], data.design.source if data else "")
    return page(heading, sections, analysis.title, " · ".join(data_facts(model)))


def _opening(analysis: FitAnalysis) -> list[Part]:
    result = analysis.result
    notes = notes_of(result)
    blocks = alert_blocks(notes)
    if "chosen_because" in result:
        blocks.append(Text(method_text(result), "reading" if blocks else "lead"))
    elif analysis.approximate:
        blocks.append("This approximation has not been graded. Run bayeslin check or compare to grade it.")
    blocks += [Text(note.message, "warning") for note in other_warnings(notes)]
    if facts := fit_facts(result):
        blocks.append(Text(" · ".join(f"{name}: {value}" for name, value in facts.items()), "note"))
    return [*blocks, *(fit_figures(result, analysis.data) if analysis.data else [])]


def _model(analysis: FitAnalysis) -> list[Part]:
    result, data = analysis.result, analysis.data
    model = result["model"]
    facts = {"Likelihood": analysis.likelihood, "Formula": model["formula"]}
    facts |= design_facts(data.design, data.class_sizes) if data else {"Data": ", ".join(data_facts(model))}
    facts["Seed"] = str(result["seed"])
    known = Facts({name: text for name, text in facts.items() if text})
    return [
        known,
        *folded_priors(model.get("priors", {})),
        *contrasts_note(analysis.estimates),
        *sensitivity_blocks(analysis.sensitivity),
        *(check_figures(result, data) if data else []),
    ]


def _effects(analysis: FitAnalysis) -> list[Section]:
    if not analysis.effects:
        return []
    figure = effects_figure(analysis.effects, analysis.result["method"])
    return [Section("The groups", [figure, *effect_tables(analysis.effects)])]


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
