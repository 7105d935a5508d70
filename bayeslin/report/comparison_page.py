"""The report of one comparison. A new section is one file and one line here."""

from collections.abc import Callable, Sequence

from bayeslin.grading.analysis import Analysis
from bayeslin.report.advice import data_facts, model_name, size_fact, title
from bayeslin.report.kit.blocks import Section
from bayeslin.report.kit.drawing import drawing
from bayeslin.report.kit.page import page
from bayeslin.report.sections.answer import answer_section
from bayeslin.report.sections.decisions import decision_section
from bayeslin.report.sections.diagnostics import diagnostics_section
from bayeslin.report.sections.estimates import estimates_section
from bayeslin.report.sections.groups import groups_section
from bayeslin.report.sections.model import model_section
from bayeslin.report.sections.posteriors import posterior_section
from bayeslin.report.sections.scorecard import scorecard_section

SECTIONS = (
    answer_section,
    estimates_section,
    scorecard_section,
    model_section,
    posterior_section,
    groups_section,
    decision_section,
    diagnostics_section,
)
WITH_ARVIZ = (posterior_section, groups_section, diagnostics_section)
"""They take about half of the time."""
Maker = Callable[[Analysis], Section | None]
Drawn = dict[Maker, Section | None]


def comparison_page(analysis: Analysis) -> str:
    return assemble(analysis, draw_sections(analysis, SECTIONS))


def draw_sections(analysis: Analysis, makers: Sequence[Maker]) -> Drawn:
    with drawing():
        return {make: make(analysis) for make in makers}


def assemble(analysis: Analysis, drawn: Drawn) -> str:
    comparison = analysis.comparison
    model = comparison.described
    sections = [section for make in SECTIONS if (section := drawn[make])]
    heading = title(model_name(model), model["formula"], analysis.data_name)
    if not comparison.methods:
        kicker = f"{comparison.reference_name} alone"
    elif comparison.trusted:
        kicker = f"approximations graded against {comparison.reference_name}"
    else:
        kicker = "approximations, not graded"
    facts = [*data_facts(model), size_fact(comparison)]
    return page(heading, sections, kicker, " · ".join(facts), comparison.credit)
