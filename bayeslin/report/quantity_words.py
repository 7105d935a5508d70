"""The quantities that were asked for, under each method of a comparison."""

import numpy as np

from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.estimates import USUAL_LEVEL
from bayeslin.grading.grades import GOOD, OF_STATISTIC, POOR, Grade
from bayeslin.report.kit.blocks import Cell
from bayeslin.report.kit.words import number, percent, probability


def shown_quantities(comparison: Comparison, most: int) -> list[int]:
    """The places of the worst approximated, in the order in which they were asked for."""
    grades = [method.grade.quantities for method in comparison.methods.values()]
    severity = np.max(
        [np.zeros(len(comparison.quantities)), *(each.severity for each in grades if each)], axis=0
    )
    return sorted(np.argsort(-severity, kind="stable")[:most].tolist())


def quantity_cells(comparison: Comparison, entry: Entry, at: int) -> list[Cell]:
    """Its mean and, unless it is a probability, its interval. Each is tinted only for an error of its own."""
    summary = entry.quantities
    assert summary is not None
    method = comparison.methods.get(entry.name)
    grade = method.grade.quantities if method else None
    centre, width = (tone_at(grade, at, statistics) if grade else "" for statistics in ([0], [1, 2, 3]))
    if comparison.quantities[at].kind == "probability":
        return [Cell(probability(summary.mean[at]), tone=centre)]
    ends = summary.interval if summary.asked is None else summary.asked
    mean, low, high = (number(value, summary.spread[at]) for value in (summary.mean[at], *ends[:, at]))
    return [Cell(mean, tone=centre), Cell(f"{low} to {high}", tone=width)]


def interval_heading(comparison: Comparison) -> str:
    return f"{percent(comparison.level or USUAL_LEVEL)} interval"


def tone_at(grade: Grade, at: int, statistics: list[int]) -> str:
    """The tint of some of the four statistics of one parameter or quantity."""
    sizes = np.abs(grade.gaps[statistics, at])
    beyond_good, poor = (bool((sizes > limits[OF_STATISTIC][statistics]).any()) for limits in (GOOD, POOR))
    return tone(grade, beyond_good, poor)


def tone(grade: Grade, beyond_good: bool, poor: bool) -> str:
    """Never worse than the verdict, which may have put some of the error down to sampling noise."""
    if grade.verdict in ("good", "unknown") or not beyond_good:
        return ""
    return "poor" if poor and grade.verdict == "poor" else "fair"


def leniency_note(comparison: Comparison) -> str:
    """For a table in which an error is past the limit of its verdict."""
    for method in comparison.methods.values():
        limits = {"good": GOOD, "fair": POOR}.get(method.grade.verdict)
        if limits is not None and (method.grade.errors > limits).any():
            return "A verdict that is kinder than its errors allows for sampling noise."
    return ""
