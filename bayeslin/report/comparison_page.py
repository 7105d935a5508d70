"""The report of one comparison."""

from bayeslin.grading.comparison import Comparison
from bayeslin.report.blocks import Section, Text
from bayeslin.report.page import page
from bayeslin.report.terminal import comparison_text


def comparison_page(comparison: Comparison) -> str:
    return page("Comparison", [Section("Scorecard", [Text(comparison_text(comparison), "code")])])
