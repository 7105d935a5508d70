"""The figures of section 5: predictions under each method, and a check of the model itself."""

from collections.abc import Mapping

import numpy as np

from bayeslin.grading import adequacy
from bayeslin.grading.comparison import Entry
from bayeslin.grading.curves import Curves, Grid, curves, input_grid, thinned
from bayeslin.grading.decisions import Shift, posterior_of, stream
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.models.model import DataModel
from bayeslin.report.figures import data_panels
from bayeslin.report.figures.data_panels import chance
from bayeslin.report.focus import Focus
from bayeslin.report.kit.blocks import Figure, Key, Part
from bayeslin.report.kit.drawing import LARGE, canvas, fitting, panel
from bayeslin.report.kit.styles import INK, MUTED, REFERENCE, SHADE, VERDICT_COLOURS, Style
from bayeslin.report.kit.words import shorten

_OUTSIDE = Style(VERDICT_COLOURS["poor"], None, "X")


def over_data_figure(focus: Focus, model: DataModel) -> list[Figure]:
    """One panel for each method, with the reference behind it."""
    design, comparison, grid = model.design, focus.comparison, input_grid(model.design)
    if grid is None or (len(grid.axes) == 2 and not design.classes):
        return []
    found = {entry: lines for entry in focus.entries if (lines := _curves(focus, model, entry, grid))}
    reference, panels = found.pop(comparison.reference, None), []
    canvases = [data_panels.data_canvas(design, grid, fitting(len(found))) for _ in found]
    for axes, (entry, lines) in zip(canvases, found.items(), strict=True):
        for each, style in [*([(reference, REFERENCE)] if reference else []), (lines, focus.style(entry))]:
            if len(grid.axes) == 1:
                data_panels.draw_curves(axes, grid, each, style, behind=each is reference)
            else:
                data_panels.draw_contours(axes, grid, each, style, 1 if each is reference else 2.2)
        name = shorten(entry.name)
        panels.append(panel(axes, f"The predictions of {name} over the data.", name))
    title, caption = _on_curves(design, grid)
    keys = (
        data_panels.class_keys(design, len(grid.axes) == 1)
        if len(grid.axes) == 2 or len(design.classes or ()) > 2
        else []
    )
    if reference:
        caption += " Where a method's lines leave the reference's, its predictions differ."
        keys.append(Key(focus.key(comparison.reference).label, Style(INK)))
        keys += [Key("its 95% band", Style(SHADE), area=True)] * (reference.band is not None)
    return [Figure(title, caption + data_panels.grid_note(design), panels, keys)] if panels else []


def _curves(focus: Focus, model: DataModel, entry: Entry, grid: Grid) -> Curves | None:
    posterior, rng = (
        posterior_of(focus.comparison, entry),
        stream(focus.comparison, f"curves of {entry.name}"),
    )
    if posterior is None:
        return None
    # A binary curve is cheap enough to use every draw.
    cheap = model.design.kind == "binary" and len(grid.axes) == 1
    return curves(
        model.rule(posterior if cheap else thinned(posterior, rng, 2000 // len(grid.axes))), grid, rng
    )


def _on_curves(design: Design, grid: Grid) -> tuple[str, str]:
    if not design.classes:
        return (
            "Predictive bands",
            "Each panel has one method's mean, between the limits of 95% of new observations.",
        )
    if len(grid.axes) == 2 and len(design.classes) == 2:
        return "Probability contours", (
            f"The heavy line is where {chance(design)} is 0.5, and the light ones 0.1 and 0.9. They fan out "
            "where the posterior is unsure."
        )
    if len(grid.axes) == 2:
        return (
            "Probability contours",
            "A heavy line is where a class's probability is 0.5, and a light one where it is 0.9.",
        )
    if len(design.classes) > 2:
        return (
            "Probability curves",
            "Each class's probability, averaged over one method's posterior, with the data below.",
        )
    return "Probability curves", (
        f"The heavy line is {chance(design)}, averaged over one method's posterior. Any light lines are its "
        "95% limits."
    )


def shift_figure(focus: Focus, shifts: Mapping[str, Shift]) -> list[Figure]:
    shown = {
        m: shifts[m.name] for m in focus.methods if m.name in shifts and np.isfinite(shifts[m.name].largest)
    }
    model = focus.comparison.model
    if not shown or not isinstance(model, DataModel):
        return []
    design, source = model.design, focus.comparison.reference.name
    what = {0: "fitted mean", 2: chance(design)}.get(len(design.classes or ()), "P(likeliest class)")
    axes = canvas(
        f"{what} under {source}",
        "shift in probability" if design.classes else "shift, in sds of the mean",
        LARGE,
    )
    axes.axhline(0, color=INK, linewidth=0.9)
    for method, shift in sorted(shown.items(), key=lambda item: -item[1].largest):
        axes.plot(
            shift.expected,
            shift.gaps,
            **focus.style(method).point,
            markersize=3.4,
            markeredgewidth=0,
            alpha=0.75,
        )
    keys = [Key(shorten(m.name), Style(focus.style(m).colour, None, focus.style(m).marker)) for m in shown]
    caption = (
        "Each mark is one row under one method: its prediction less the reference's. Marks on the line "
        "agree. Read the vertical scale first: a method can be poor for the coefficients and still predict "
        "almost as the reference does."
    )
    return [
        Figure(
            "How far predictions move",
            caption,
            [panel(axes, "Each method's shift in prediction, row by row.")],
            keys,
        )
    ]


def adequacy_figure(focus: Focus, model: DataModel) -> list[Part]:
    """Under the best posterior that there is, as this is a check of the model."""
    comparison, design = focus.comparison, model.design
    best = comparison.reference if comparison.trusted else comparison.methods.get("exact")
    if best is None or best.fit is None:
        return []
    rng, rows = stream(comparison, "predictive check"), adequacy.checked_rows(design)
    about = f" This checks the model itself, under {best.name}." + data_panels.rows_note(
        len(rows), design, "used"
    )
    if not design.classes:
        try:
            replicated = adequacy.replicate(model, best.fit.posterior, rng)
        except ValueError:  # NumPy refuses a Poisson rate beyond the integers.
            return ["There is no predictive check: the posterior allows counts too large to simulate."]
        return [_replication_figure(replicated, design, about)]
    rule = model.rule(thinned(best.fit.posterior, rng, 1000))
    found = adequacy.calibration(design, rows, rule.moments(design.matrix[rows], model.offset[rows])[0])
    picture = panel(
        data_panels.calibration_canvas(found, len(design.classes) == 2),
        "Observed shares against predicted probabilities.",
    )
    return [Figure("Is the model calibrated?", data_panels.calibration_caption(found) + about, [picture])]


def _replication_figure(found: adequacy.Replication, design: Design, about: str) -> Figure:
    low, high = np.quantile(found.replicates, [0.002, 0.998])
    grid = np.linspace(min(low, found.observed.min()), max(high, found.observed.max()), 200)
    observed, band = found.distributions(grid)
    whole = canvas(design.response_name, "share of rows at or below", LARGE)
    whole.fill_between(grid, band[0], band[1], color=SHADE, linewidth=0)
    whole.plot(grid, observed, color=INK, linewidth=1.4)
    by_row, drawn = (
        canvas("predicted (median)", design.response_name, LARGE),
        spread_rows(len(found.observed), data_panels.DRAWN_ROWS),
    )
    points, outside = np.array([np.median(found.replicates, axis=0), found.observed])[:, drawn], found.outside
    by_row.plot(*points[:, ~outside[drawn]], "o", color=MUTED, markersize=3.2, markeredgewidth=0, alpha=0.6)
    by_row.plot(*points[:, outside[drawn]], **_OUTSIDE.point, markeredgewidth=0)
    by_row.axline((points[0, 0],) * 2, slope=1, color=INK, linewidth=0.8, linestyle=":")
    caption = (
        f"The first panel sets the data's distribution within that of {len(found.replicates)} data sets "
        "simulated from the posterior: where the line leaves the band, the model misses the data's shape. "
        f"The second has each row against its prediction. {np.average(outside, weights=found.counts):.0%} "
        "lie outside their own 95% predictive interval; many more than 5% would mean that the data vary "
        "more than the model allows."
    )
    panels = [
        panel(whole, "The data's distribution within the simulated band."),
        panel(by_row, "Each row against its prediction."),
    ]
    keys = [
        Key("the data", Style(INK)),
        Key("95% of simulations", Style(SHADE), area=True),
        Key("outside its interval", _OUTSIDE),
    ]
    return Figure("Posterior predictive check", caption + about, panels, keys)
