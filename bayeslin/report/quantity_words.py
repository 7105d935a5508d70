"""The quantities that were asked for, under each method of a comparison."""

import numpy as np

from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.grades import OF_STATISTIC, POOR, Grade
from bayeslin.report.kit.blocks import Cell
from bayeslin.report.kit.words import number, probability


def shown_quantities(comparison: Comparison, most: int) -> list[int]:
    """The places of the worst approximated, in the order in which they were asked for."""
    grades = [method.grade.quantities for method in comparison.methods.values()]
    severity = np.max(
        [np.zeros(len(comparison.quantities)), *(each.severity for each in grades if each)], axis=0
    )
    return sorted(np.argsort(-severity, kind="stable")[:most].tolist())


def quantity_cells(comparison: Comparison, entry: Entry, shown: list[int]) -> list[Cell]:
    """Each one's mean, with its 95% interval as a note."""
    summary = entry.quantities
    assert summary is not None
    method = comparison.methods.get(entry.name)
    grade = method.grade.quantities if method else None
    cells = []
    for at in shown:
        tint = tone_at(grade, at) if grade else ""
        if comparison.quantities[at].kind == "probability":
            cells.append(Cell(probability(summary.mean[at]), tone=tint))
        else:
            mean, low, high = (number(value, summary.spread[at]) for value in summary.values[[0, 2, 3], at])
            cells.append(Cell(mean, f"{low} to {high}", tint))
    return cells


def tone_at(grade: Grade, at: int) -> str:
    """The tint of one parameter or quantity. An error that the verdict put down to noise has none."""
    if grade.verdict in ("good", "unknown") or not grade.severity[at] > 1:
        return ""
    return "poor" if (np.abs(grade.gaps[:, at]) > POOR[OF_STATISTIC]).any() else "fair"
