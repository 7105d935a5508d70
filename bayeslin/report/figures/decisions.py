"""Predictions under each method, and a check of the model itself."""

import numpy as np

from bayeslin.grading.adequacy import Replication
from bayeslin.grading.analysis import Analysis
from bayeslin.grading.decisions import Consequences
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.report.figures import data_panels
from bayeslin.report.figures.data_panels import chance
from bayeslin.report.figures.legend import entry_key, entry_style
from bayeslin.report.kit.blocks import Figure, Key, Part
from bayeslin.report.kit.drawing import LARGE, canvas, dots, fitting, panel
from bayeslin.report.kit.styles import INK, REFERENCE, SHADE, VERDICT_COLOURS, Style
from bayeslin.report.kit.words import shorten

_OUTSIDE = Style(VERDICT_COLOURS["poor"], None, "X")


def over_data_figure(analysis: Analysis, found: Consequences) -> list[Figure]:
    """One panel for each method, with the reference behind it."""
    comparison, design, grid = analysis.comparison, found.design, found.grid
    methods = [method for method in analysis.methods if method.name in found.curves]
    if grid is None or not methods:
        return []
    reference = found.curves.get(comparison.reference.name)
    flat = len(grid.axes) == 1
    panels = []
    for method in methods:
        axes = data_panels.data_canvas(grid, fitting(len(methods)))
        for lines, style in (
            (reference, REFERENCE),
            (found.curves[method.name], entry_style(comparison, method)),
        ):
            if lines and flat:
                data_panels.draw_curves(axes, grid, lines, style, behind=lines is reference)
            elif lines:
                data_panels.draw_contours(axes, grid, lines, style, 1 if lines is reference else 2.2)
        name = shorten(method.name)
        panels.append(panel(axes, f"The predictions of {name} over the data.", name))
    title, caption = _on_curves(design, flat)
    keys = data_panels.class_keys(design, flat) if not flat or len(design.classes or ()) > 2 else []
    if reference:
        caption += (
            " Where a method's lines leave the reference's, its predictions differ. A small gap may be "
            "sampling noise, most of all far from the data."
        )
        keys.append(Key(entry_key(comparison, comparison.reference).label, Style(INK)))
        if reference.band is not None:
            keys.append(Key("its 95% band", Style(SHADE), area=True))
    return [Figure(title, caption + data_panels.grid_note(design), panels, keys)]


def _on_curves(design: Design, flat: bool) -> tuple[str, str]:
    if not design.classes:
        caption = (
            "Each method's fitted mean over the data, between the limits that should hold 95% of new rows."
        )
        return "Predictive bands", caption
    if not flat:
        fan = " They fan out where the posterior is unsure." if len(design.classes) == 2 else ""
        return "Probability contours", data_panels.contours_caption(design) + fan
    averaged = "averaged over one method's posterior"
    caption = f"{chance(design)} over the data, {averaged}. Any light lines are its 95% limits."
    if len(design.classes) > 2:
        caption = f"Each {data_panels.class_noun(design)}'s probability, {averaged}, with the data below."
    return "Probability curves", caption


def shift_figure(analysis: Analysis, found: Consequences) -> list[Figure]:
    comparison, design = analysis.comparison, found.design
    shifts = {name: shift for name, shift in found.shifts.items() if np.isfinite(shift.largest)}
    styles = {m.name: entry_style(comparison, m) for m in analysis.methods if m.name in shifts}
    if not styles:
        return []
    what = {0: "fitted mean", 2: chance(design)}.get(
        len(design.classes or ()), f"P(likeliest {data_panels.class_noun(design)})"
    )
    unit = "shift in probability" if design.classes else "shift, in sds of the mean"
    axes = canvas(f"{what} under {comparison.reference.name}", unit, LARGE)
    axes.axhline(0, color=INK, linewidth=0.9)
    for name in sorted(styles, key=lambda name: -shifts[name].largest):
        dots(axes, (shifts[name].expected, shifts[name].gaps), styles[name], 3.4, 0.75)
    keys = [Key(shorten(name), style.without_line) for name, style in styles.items()]
    caption = (
        "Each method's prediction less the reference's, with one mark for each row. Marks on the line "
        "agree. Read the vertical scale first: a method can be poor for the coefficients and still predict "
        "almost as the reference does."
    )
    picture = panel(axes, "Each method's shift in prediction, row by row.")
    return [Figure("How far predictions move", caption, [picture], keys)]


def adequacy_figure(found: Consequences) -> list[Part]:
    if found.checked_by is None:
        return []
    about = " This checks the model, not a method."
    if found.calibration:
        return [
            data_panels.calibration_figure("Is the model calibrated?", found.calibration, found.design, about)
        ]
    if found.replication:
        return [_replication_figure(found.replication, found.design, about)]
    return ["There is no predictive check: the posterior allows responses too large to simulate."]


def _replication_figure(found: Replication, design: Design, about: str) -> Figure:
    if design.groups:
        about += (
            " Each simulated data set draws new groups, so a row's prediction and interval ignore its own "
            "group. A row can be inside its interval here, and still be an outlier within its group."
        )
    whole = canvas(design.response_name, "share of rows at or below", fitting(2))
    whole.fill_between(found.grid, found.band[0], found.band[1], color=SHADE, linewidth=0)
    whole.plot(found.grid, found.distribution, color=INK, linewidth=1.4)
    by_row = canvas("predicted (median)", design.response_name, fitting(2))
    drawn = spread_rows(len(found.observed), data_panels.DRAWN_ROWS)
    points, outside = np.array([found.medians, found.observed])[:, drawn], found.outside[drawn]
    dots(by_row, points[:, ~outside], data_panels.DATA, 3.2, 0.6)
    by_row.plot(*points[:, outside], **_OUTSIDE.point, markeredgewidth=0)
    by_row.axline((points[0, 0],) * 2, slope=1, color=INK, linewidth=0.8, linestyle=":")
    caption = (
        f"The data beside {found.data_sets} data sets simulated from the posterior: "
        f"{found.share_outside:.0%} of the rows lie outside their own 95% predictive interval. Many more "
        "than 5% means that the data vary more than the model allows. In the first panel, where the line "
        "leaves the band the model misses the data's shape. The second has each row against its "
        f"prediction, which it equals on the dotted line.{about}"
        f"{data_panels.rows_note(len(found.observed), design, 'used')}"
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
    return Figure("Posterior predictive check", caption, panels, keys)
