"""Whether the errors change a decision: the quantities asked for, predictions, and signs."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison
from bayeslin.grading.decisions import VISIBLE, Consequences, Shift, Signs
from bayeslin.grading.grades import GOOD
from bayeslin.report.figures.data_panels import class_noun, own_groups_note
from bayeslin.report.figures.decisions import over_data_figure, shift_figure
from bayeslin.report.kit.blocks import Badge, Cell, Folded, Inline, Part, Section, Tabular, Text
from bayeslin.report.kit.words import (
    MISSING,
    count,
    error,
    exists,
    fixed,
    listing,
    number,
    probability,
    shorten,
)
from bayeslin.report.quantity_words import interval_heading, quantity_cells, shown_quantities

_MOST_NAMED = 3
_MOST_QUANTITIES = 4
_SMALL_SHIFT, _SMALL_WIDTH_ERROR = GOOD[:2]


def decision_section(analysis: Analysis) -> Section | None:
    comparison, found = analysis.comparison, analysis.consequences
    if not comparison.methods:
        return None
    blocks = _quantities(comparison)
    if found:
        blocks += [_on_predictions(comparison, found), *over_data_figure(analysis, found)]
    details: list[Part] = [
        *_prediction_table(comparison, found),
        *(shift_figure(analysis, found) if found else []),
    ]
    if details:
        blocks.append(
            Folded(
                "Predictions under each method" if found and found.shifts else "LOO under each method",
                details,
            )
        )
    blocks += _signs(analysis)
    if found is None:
        blocks.append(
            Text("A PyMC model has no formula of bayeslin's, so its predictions are not compared.", "note")
        )
    return Section("Does it change a decision?", blocks)


def _quantities(comparison: Comparison) -> list[Part]:
    shown = shown_quantities(comparison, _MOST_QUANTITIES)
    rows: list[list[Inline]] = []
    for entry in comparison.entries:
        if not shown or entry.quantities is None:
            continue
        method = comparison.methods.get(entry.name)
        grade = method.grade.quantities if method else None
        verdict: Inline = (
            Badge(grade.verdict, grade.borderline) if grade else "" if method else "the reference"
        )
        cells = [cell for at in shown for cell in quantity_cells(comparison, entry, at)]
        rows.append([shorten(entry.name), verdict, *cells])
    if not rows:
        return []
    header: list[Inline] = ["method", "verdict on these"]
    for at in shown:
        quantity = comparison.quantities[at]
        if quantity.kind == "probability":
            header.append(Cell(shorten(quantity.name, 30), "probability"))
        else:
            header += [Cell(shorten(quantity.name, 30), "mean"), Cell("", interval_heading(comparison))]
    caption = "What you would report under each method."
    if comparison.trusted:
        caption += " A tinted number or interval is outside the limits for good."
    if len(shown) < len(comparison.quantities):
        caption += (
            f" These are the worst {len(shown)} of {len(comparison.quantities):,}; result.json has all."
        )
    return [Tabular(header, rows, caption, 2)]


def _on_predictions(comparison: Comparison, found: Consequences) -> str:
    if not comparison.trusted:
        return "With no trusted reference, the methods can only be set beside one another."
    shifts = {shorten(name): shift for name, shift in found.shifts.items() if exists(shift.largest)}
    if not shifts:
        return "There are no predictive means to compare."
    name, worst = max(shifts.items(), key=lambda item: item[1].largest)
    start = f"Over {count(len(worst.gaps), 'row')} of the data, the largest shift in"
    # A small shift may be the reference's own noise, so no method is named for it.
    small = _SMALL_SHIFT if worst.changed is None else VISIBLE
    whose = f"under {name}" if worst.largest > small else "which is slight"
    if worst.changed is None:
        widths = _on_widths(shifts)
        return f"{start} a fitted mean is {error(worst.largest)} of its posterior sd, {whose}.{widths}"
    most = max(shift.changed or 0 for shift in shifts.values())
    rows = f"more than {count(most, 'row')}" if most else "any row"
    return (
        f"{start} a predicted probability is {error(worst.largest)}, {whose}. No method changes the "
        f"likeliest {class_noun(found.design)} of {rows}."
    )


def _on_widths(shifts: dict[str, Shift]) -> str:
    """A method can have the right predictions, and be wrong about how sure they are."""
    ranges = {name: ends for name, shift in shifts.items() if (ends := shift.width_range)}
    errors = {name: max(1 - low, high - 1) for name, (low, high) in ranges.items()}
    if not errors or max(errors.values()) <= _SMALL_WIDTH_ERROR:
        return ""
    name = max(errors, key=errors.__getitem__)
    low, high = (number(end, digits=2) for end in ranges[name])
    return f" Its sd is furthest off under {name}, at {low} to {high} times the reference's."


def _prediction_table(comparison: Comparison, found: Consequences | None) -> list[Tabular]:
    """Each method's shifts, and its LOO as a difference from the best posterior's."""
    best = comparison.best
    shifts = found.shifts if found else {}
    header: list[Inline] = ["method"]
    rows: list[list[Inline]] = [[shorten(name)] for name in comparison.methods]
    parts = []
    if found and shifts:
        header += _shift_headings(found)
        for row, name in zip(rows, comparison.methods, strict=True):
            row += _shift_cells(shifts.get(name))
        parts.append(_shift_caption(comparison, found))
    if (
        best
        and best.loo
        and not best.loo.meaningless
        and any(method.loo for method in comparison.methods.values())
    ):
        header += [Cell("LOO", f"less that of {best.name}"), Cell("unreliable rows", "in its LOO")]
        for row, method in zip(rows, comparison.methods.values(), strict=True):
            loo = method.loo
            row += (
                [fixed(loo.elpd - best.loo.elpd, 1, "+"), f"{loo.unreliable_rows:,}"]
                if loo
                else [MISSING] * 2
            )
        parts.append(
            "LOO takes each method's draws for the posterior, so one that is too sure can flatter itself: a "
            "higher LOO does not make it the better approximation. A few tenths are sampling noise."
        )
    return [Tabular(header, rows, " ".join(parts))] if parts else []


def _shift_headings(found: Consequences) -> list[Cell]:
    if found.design.classes:
        return [Cell("largest shift", "in probability"), Cell("likeliest changes", "rows")]
    return [Cell("largest shift", "in sds of the mean"), Cell("sd of the mean", "÷ the reference's")]


def _shift_cells(shift: Shift | None) -> list[Inline]:
    if shift is None:
        return [MISSING] * 2
    if shift.widths is None:
        return [error(shift.largest), str(shift.changed)]
    ends = shift.width_range
    return [error(shift.largest), " to ".join(map(number, ends)) if ends else MISSING]


def _shift_caption(comparison: Comparison, found: Consequences) -> str:
    total = len(found.design.response)
    used = len(next(iter(found.shifts.values())).gaps)
    rows = "the data's rows" if used == total else f"{used:,} evenly spaced rows of the {total:,}"
    caption = f"Shifts are from the predictions of {comparison.reference_name}, on {rows}."
    if found.design.groups:
        caption += own_groups_note(found.design)
        caption += " The reference keeps few draws of the effects, so a small shift may be its noise."
    if absent := [shorten(name) for name in comparison.methods if name not in found.shifts]:
        caption += f" The draws of {listing(absent)} cannot be turned into predictions."
    return caption


def _signs(analysis: Analysis) -> list[Part]:
    comparison, signs = analysis.comparison, analysis.signs
    if signs is None:
        return []
    blocks: list[Part] = [_on_signs(comparison, signs)] if comparison.trusted else []
    rows: list[list[Inline]] = []
    for column in np.flatnonzero(signs.open):
        pairs = zip(signs.positive[:, column], signs.changed[:, column], strict=True)
        cells = [Cell(probability(share), tone="fair" if changed else "") for share, changed in pairs]
        rows.append([comparison.names[signs.parameters[column]], *cells])
    if not rows:
        return blocks
    header = ["parameter", *(shorten(entry.name, 20) for entry in comparison.entries)]
    caption = "The probability that each parameter is above zero, with the largest disagreements first."
    if signs.changed.any():
        caption += " A cell is tinted where that method's 95% interval and the reference's disagree on zero."
    if settled := len(signs.open) - len(rows):
        caption += f" Every method is sure of the sign of {count(settled, 'other parameter')}."
    return [*blocks, Tabular(header, rows, caption, folded="Signs under each method")]


def _on_signs(comparison: Comparison, signs: Signs) -> str:
    reference = comparison.reference_name
    columns = np.flatnonzero(signs.changed.any(axis=0))
    if not len(columns):
        return (
            f"Every method agrees with {reference} on which 95% intervals exclude zero, within sampling "
            "noise."
        )
    alike: dict[tuple[bool, str], list[str]] = {}
    for column in columns:
        at = signs.parameters[column]
        flags = zip(comparison.entries, signs.changed[:, column], strict=True)
        methods = listing([shorten(entry.name) for entry, changed in flags if changed])
        low, high = comparison.reference.summary.interval[:, at]
        alike.setdefault((bool(low < 0 < high), methods), []).append(shorten(comparison.names[at]))
    parts = [
        f"For {listing(names)}, the 95% interval includes zero under {reference} but not under {methods}."
        if includes
        else f"For {listing(names)}, the sign is clear at 95% under {reference}, and {methods} would miss it."
        for (includes, methods), names in alike.items()
    ]
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED:] = ["The table has more such disagreements."]
    return " ".join(parts)
