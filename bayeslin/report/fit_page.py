"""The page of one fit."""

from typing import Any

from bayeslin.core.predictions import Rule
from bayeslin.inputs.design import Design
from bayeslin.report.blocks import Section, Text
from bayeslin.report.page import page
from bayeslin.report.terminal import fit_text


def fit_page(result: dict[str, Any], rule: Rule, design: Design | None) -> str:
    return page("Fit", [Section("Estimates", [Text(fit_text(result), "code")])])
