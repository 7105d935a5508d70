"""Section 5: whether the errors change a decision."""

import numpy as np

from bayeslin.grading import decisions
from bayeslin.grading.comparison import Entry
from bayeslin.grading.decisions import Consequences, LeaveOneOut, Shift
from bayeslin.models.model import DataModel
from bayeslin.report.figures.decisions import adequacy_figure, over_data_figure, shift_figure
from bayeslin.report.focus import Focus
from bayeslin.report.kit.blocks import Cell, Inline, Part, Section, Tabular, Text
from bayeslin.report.kit.words import MISSING, count, error, exists, fixed, listing, number, shorten

_MOST_ROWS = 10


def decision_section(focus: Focus) -> Section:
    comparison, model = focus.comparison, focus.comparison.model
    title = "Does it change a decision?"
    if not comparison.methods:
        check = adequacy_figure(focus, model) if isinstance(model, DataModel) else []
        return Section(title, ["There is no approximation whose decisions could differ.", *check])
    if not isinstance(model, DataModel):
        note = "Predictions, LOO and a predictive check need the design, so a PyMC model has none here."
        return Section(title, [*_signs(focus), Text(note, "note")])
    found = decisions.consequences(comparison, model)
    blocks: list[Part] = [Text("Predictions", "heading"), _on_predictions(focus, found)]
    blocks += [_prediction_table(focus, model, found)] if found.loo else []
    blocks += [*over_data_figure(focus, model)] or shift_figure(focus, found.shifts)
    return Section(title, [*blocks, *_signs(focus), *adequacy_figure(focus, model)])


def _on_predictions(focus: Focus, found: Consequences) -> str:
    if not focus.comparison.trusted:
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
    classes = (
        f"no method changes the predicted class of more than {count(most, 'row')}"
        if most
        else "no method changes a predicted class"
    )
    return (
        f"Over {rows}, a predicted probability moves by at most {error(worst.largest)}, under {name}, and "
        f"{classes}."
    )


def _prediction_table(focus: Focus, model: DataModel, found: Consequences) -> Tabular:
    comparison, classes = focus.comparison, bool(model.design.classes)
    reference = found.loo[comparison.reference.name] if comparison.trusted else None
    header: list[Inline] = ["method", Cell("LOO", "elpd ± se"), Cell("unreliable rows", "high k-hat")]
    if reference is not None:
        moved = [Cell("largest shift", "in probability" if classes else "in sds of the mean")]
        moved.append(
            Cell("class changes", "rows") if classes else Cell("sd of the mean", "÷ the reference's")
        )
        header = [
            header[0],
            *moved,
            header[1],
            Cell("difference", f"from {comparison.reference.name}"),
            header[2],
        ]
    rows: list[list[Inline]] = []
    for name in sorted(found.loo, key=lambda name: name == comparison.reference.name):
        moves = [] if reference is None else _shift_cells(found.shifts.get(name))
        rows.append([shorten(name), *moves, *_loo_cells(found.loo[name], reference)])
    return Tabular(header, rows, _prediction_caption(focus, model, found))


def _shift_cells(shift: Shift | None) -> list[Inline]:
    if shift is None:
        return [MISSING] * 2
    if shift.widths is None:
        return [error(shift.largest), str(shift.changed)]
    low, high = np.fmin.reduce(shift.widths), np.fmax.reduce(shift.widths)
    return [error(shift.largest), f"{number(low)} to {number(high)}" if exists(low) else MISSING]


def _loo_cells(own: LeaveOneOut, reference: LeaveOneOut | None) -> list[Inline]:
    difference = (
        []
        if reference is None
        else [MISSING if own is reference else fixed(own.elpd - reference.elpd, 1, "+")]
    )
    unreliable = Cell(f"{own.unreliable:,}", tone="fair" * bool(own.unreliable))
    return [f"{fixed(own.elpd, 1)} ± {fixed(own.se, 1)}", *difference, unreliable]


def _prediction_caption(focus: Focus, model: DataModel, found: Consequences) -> str:
    total, parts = len(model.design.response), []
    if found.shifts:
        used = len(next(iter(found.shifts.values())).gaps)
        rows = "the data's rows" if used == total else f"{used:,} evenly spaced rows of the {total:,}"
        parts.append(f"Shifts are from the predictions of {focus.reference}, on {rows}.")
    what = "each row's inputs and class together" if model.family == "generative" else "each row"
    parts.append(
        f"LOO is the log probability of {what} when it is left out, by Pareto-smoothed importance sampling "
        f"from {decisions.LOO_DRAWS:,} of the method's own draws. It takes those for the posterior, so a "
        "method that is too sure can flatter itself: a higher LOO does not make it the better "
        "approximation. Differences of a few tenths are Monte Carlo error, and a total with unreliable rows "
        "is not to be trusted."
    )
    if total > decisions.LOO_ROWS:
        parts.append(f"It is summed over {decisions.LOO_ROWS:,} evenly spaced rows of the {total:,}.")
    if model.family == "generative":
        parts.append("It cannot be compared with a logistic or softmax model's.")
    if absent := [shorten(name) for name in focus.comparison.methods if name not in found.loo]:
        parts.append(f"The draws of {listing(absent)} cannot be turned into predictions.")
    return " ".join(parts)


def _signs(focus: Focus) -> list[Part]:
    comparison, signed = focus.comparison, decisions.signed_parameters(focus.comparison)
    entries: list[Entry] = [*[comparison.reference] * comparison.trusted, *comparison.methods.values()]
    if not len(signed) or not entries:
        return []
    shares = np.array([decisions.positive(entry) for entry in entries])
    changed = (
        np.array([decisions.changed_signs(entry, comparison.reference) for entry in entries])
        & comparison.trusted
    )
    order = signed[np.argsort(-(changed.any(axis=0) + np.ptp(shares, axis=0))[signed], kind="stable")]
    rows: list[list[Inline]] = [
        [
            comparison.names[at],
            *(
                Cell(_chance(share), tone="fair" * bool(flip))
                for share, flip in zip(shares[:, at], changed[:, at], strict=True)
            ),
        ]
        for at in order
    ]
    header = ["parameter", *(shorten(entry.name, 20) for entry in entries)]
    caption = "P(parameter > 0) under each method, from its draws, with the largest disagreements first."
    blocks: list[Part] = [Text("Signs", "heading")]
    if comparison.trusted:
        caption += (
            " A cell is tinted where that method's 95% interval and the reference's disagree on excluding "
            "zero, by more than Monte Carlo error."
        )
        blocks.append(_on_signs(focus, entries, changed[:, signed]))
    return [*blocks, *Tabular(header, rows, caption).cut(_MOST_ROWS, "parameters")]


def _on_signs(focus: Focus, entries: list[Entry], changed: np.ndarray) -> str:
    flips = zip(entries, changed.sum(axis=1), strict=True)
    if differing := [
        f"{shorten(entry.name)} for {count(flipped, 'parameter')}" for entry, flipped in flips if flipped
    ]:
        return (
            f"Asked whether a 95% interval excludes zero, these answer otherwise than {focus.reference}: "
            f"{listing(differing, 12)}."
        )
    return (
        f"Asked whether a 95% interval excludes zero, every method answers as {focus.reference} does, within "
        "Monte Carlo error."
    )


def _chance(share: float) -> str:
    return ">0.999" if share > 0.999 else "<0.001" if share < 0.001 else fixed(share)
