"""Section 5: whether the errors change a decision."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison
from bayeslin.grading.decisions import LOO_DRAWS, LOO_ROWS, Consequences, Shift, Signs
from bayeslin.report.advice import is_generative
from bayeslin.report.figures.data_panels import own_groups_note
from bayeslin.report.figures.decisions import adequacy_figure, over_data_figure, shift_figure
from bayeslin.report.kit.blocks import Cell, Inline, Part, Section, Tabular, Text
from bayeslin.report.kit.words import MISSING, count, error, exists, fixed, listing, number, shorten

_MOST_ROWS = 10
_NO_LOO = "LOO is left out, as it is unreliable where leaving out one row changes its group's effect."


def decision_section(analysis: Analysis) -> Section:
    found = analysis.consequences
    title = "Does it change a decision?"
    if not analysis.comparison.methods:
        check = adequacy_figure(found) if found else []
        return Section(title, ["There is no approximation whose decisions could differ.", *check])
    if found is None:
        note = "Predictions, LOO and a predictive check need the design, so a PyMC model has none here."
        return Section(title, [*_signs(analysis), Text(note, "note")])
    blocks: list[Part] = [Text("Predictions", "heading"), _on_predictions(analysis, found)]
    if found.loo:
        blocks.append(_prediction_table(analysis.comparison, found))
    if found.design.groups:
        blocks += [*_grouped_table(analysis.comparison, found), Text(_NO_LOO, "note")]
    blocks += over_data_figure(analysis, found) or shift_figure(analysis, found)
    return Section(title, [*blocks, *_signs(analysis), *adequacy_figure(found)])


def _on_predictions(analysis: Analysis, found: Consequences) -> str:
    if not analysis.comparison.trusted:
        return "With no trusted reference, the methods can only be set beside one another."
    shifts = {shorten(name): shift for name, shift in found.shifts.items() if exists(shift.largest)}
    if not shifts:
        return "There are no predictive means to compare."
    name, worst = max(shifts.items(), key=lambda item: item[1].largest)
    rows = count(len(worst.gaps), "row")
    if worst.changed is None:
        return (
            f"Over {rows}, the fitted mean moves by at most {error(worst.largest)} of its posterior sd, "
            f"under {name}."
        )
    most = max(shift.changed or 0 for shift in shifts.values())
    classes = f"the predicted class of more than {count(most, 'row')}" if most else "a predicted class"
    return (
        f"Over {rows}, a predicted probability moves by at most {error(worst.largest)}, under {name}, and "
        f"no method changes {classes}."
    )


def _shift_headings(found: Consequences) -> list[Cell]:
    if found.design.classes:
        return [Cell("largest shift", "in probability"), Cell("class changes", "rows")]
    return [Cell("largest shift", "in sds of the mean"), Cell("sd of the mean", "÷ the reference's")]


def _shift_source(comparison: Comparison, found: Consequences) -> str:
    total = len(found.design.response)
    used = len(next(iter(found.shifts.values())).gaps)
    rows = "the data's rows" if used == total else f"{used:,} evenly spaced rows of the {total:,}"
    return f"Shifts are from the predictions of {comparison.reference_name}, on {rows}."


def _grouped_table(comparison: Comparison, found: Consequences) -> list[Tabular]:
    if not found.shifts:
        return []
    rows = [[shorten(name), *_shift_cells(shift)] for name, shift in found.shifts.items()]
    caption = _shift_source(comparison, found) + own_groups_note(found.design)
    caption += " The reference keeps few draws of the effects, so a small shift may be its noise."
    if absent := [shorten(name) for name in comparison.methods if name not in found.shifts]:
        caption += f" The draws of {listing(absent)} are not turned into predictions."
    return [Tabular(["method", *_shift_headings(found)], rows, caption)]


def _prediction_table(comparison: Comparison, found: Consequences) -> Tabular:
    reference = comparison.reference.name
    moved = _shift_headings(found)
    loo, unreliable = Cell("LOO", "elpd ± se"), Cell("unreliable rows", "high k-hat")
    header: list[Inline] = ["method", loo, unreliable]
    if comparison.trusted:
        header = ["method", *moved, loo, Cell("difference", f"from {reference}"), unreliable]
    rows = []
    for name in sorted(found.loo, key=lambda name: name == reference):
        own = found.loo[name]
        cells: list[Inline] = [f"{fixed(own.elpd, 1)} ± {fixed(own.se, 1)}"]
        if comparison.trusted:
            difference = MISSING if name == reference else fixed(own.elpd - found.loo[reference].elpd, 1, "+")
            cells = [*_shift_cells(found.shifts.get(name)), *cells, difference]
        rows.append(
            [shorten(name), *cells, Cell(f"{own.unreliable:,}", tone="fair" if own.unreliable else "")]
        )
    return Tabular(header, rows, _prediction_caption(comparison, found))


def _shift_cells(shift: Shift | None) -> list[Inline]:
    if shift is None:
        return [MISSING] * 2
    if shift.widths is None:
        return [error(shift.largest), str(shift.changed)]
    low, high = np.fmin.reduce(shift.widths), np.fmax.reduce(shift.widths)
    return [error(shift.largest), f"{number(low)} to {number(high)}" if exists(low) else MISSING]


def _prediction_caption(comparison: Comparison, found: Consequences) -> str:
    total = len(found.design.response)
    generative = is_generative(comparison.described)
    parts = []
    if found.shifts:
        parts.append(_shift_source(comparison, found))
    what = "each row's inputs and class together" if generative else "each row"
    parts.append(
        f"LOO is the log probability of {what} when it is left out, by Pareto-smoothed importance sampling "
        f"from {LOO_DRAWS:,} of the method's own draws. It takes those for the posterior, so a "
        "method that is too sure can flatter itself: a higher LOO does not make it the better "
        "approximation. Differences of a few tenths are Monte Carlo error, and a total with unreliable rows "
        "is not to be trusted."
    )
    if total > LOO_ROWS:
        parts.append(f"It is summed over {LOO_ROWS:,} evenly spaced rows of the {total:,}.")
    if generative:
        parts.append("It cannot be compared with a logistic or softmax model's.")
    if absent := [shorten(name) for name in comparison.methods if name not in found.loo]:
        parts.append(f"The draws of {listing(absent)} cannot be turned into predictions.")
    return " ".join(parts)


def _signs(analysis: Analysis) -> list[Part]:
    comparison, signs = analysis.comparison, analysis.signs
    if signs is None:
        return []
    rows: list[list[Inline]] = []
    for at, shares, changed in zip(signs.parameters, signs.positive.T, signs.changed.T, strict=True):
        tones = ["fair" if flip else "" for flip in changed]
        cells = [Cell(_chance(share), tone=tone) for share, tone in zip(shares, tones, strict=True)]
        rows.append([comparison.names[at], *cells])
    header = ["parameter", *(shorten(entry.name, 20) for entry in comparison.entries)]
    caption = "P(parameter > 0) under each method, from its draws, with the largest disagreements first."
    blocks: list[Part] = [Text("Signs", "heading")]
    if comparison.trusted:
        caption += (
            " A cell is tinted where that method's 95% interval and the reference's disagree on excluding "
            "zero, by more than Monte Carlo error."
        )
        blocks.append(f"Asked whether a 95% interval excludes zero, {_on_signs(comparison, signs)}.")
    return [*blocks, *Tabular(header, rows, caption).cut(_MOST_ROWS, "parameters")]


def _on_signs(comparison: Comparison, signs: Signs) -> str:
    flips = zip(comparison.entries, signs.changed.sum(axis=1), strict=True)
    if differing := [f"{shorten(entry.name)} for {count(n, 'parameter')}" for entry, n in flips if n]:
        return f"these answer otherwise than {comparison.reference_name}: {listing(differing, 12)}"
    return f"every method answers as {comparison.reference_name} does, within Monte Carlo error"


def _chance(share: float) -> str:
    return ">0.999" if share > 0.999 else "<0.001" if share < 0.001 else fixed(share)
