"""The report of one comparison. A new section is one file and one line here."""

from bayeslin.grading.comparison import Comparison
from bayeslin.report.advice import data_facts, model_name, model_of
from bayeslin.report.focus import Focus
from bayeslin.report.kit.drawing import drawing
from bayeslin.report.kit.page import page
from bayeslin.report.kit.words import count, shorten
from bayeslin.report.sections.answer import answer_section
from bayeslin.report.sections.decisions import decision_section
from bayeslin.report.sections.diagnostics import diagnostics_section
from bayeslin.report.sections.posteriors import posterior_section
from bayeslin.report.sections.scorecard import model_section, scorecard_section

SECTIONS = (
    answer_section,
    scorecard_section,
    model_section,
    posterior_section,
    decision_section,
    diagnostics_section,
)


def comparison_page(comparison: Comparison) -> str:
    focus, model = Focus(comparison), model_of(comparison)
    with drawing():
        sections = [section(focus) for section in SECTIONS]
    title = model_name(model) + (f": {shorten(model['formula'], 200)}" if model["formula"] else "")
    kicker = (
        f"approximations graded against {focus.reference}"
        if comparison.trusted
        else "approximations, not graded"
    )
    if not comparison.methods:
        kicker = f"{focus.reference} alone"
    facts = [*data_facts(model), count(len(comparison.names), "parameter")]
    return page(title, sections, kicker, " · ".join(facts), comparison.credit)
