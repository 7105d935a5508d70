"""A single fit, drawn: its line or boundary over the data, its path, and its coefficients."""

from typing import Any

import numpy as np

from bayeslin.grading.estimates import Estimates
from bayeslin.grading.fit_analysis import OverData
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.estimate_words import interval_name
from bayeslin.report.figures import data_panels
from bayeslin.report.figures.boundary import LINE, MARGIN, RING, boundary_figure
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.figures.path import path_figure
from bayeslin.report.kit.blocks import Figure
from bayeslin.report.kit.drawing import LARGE, canvas, dots, panel
from bayeslin.report.kit.styles import INK

_MOST_COEFFICIENTS = 24


def fit_figures(result: dict[str, Any], data: OverData) -> list[Figure]:
    figures = []
    if data.grid and data.curves:
        figures.append(boundary_figure(result, data.grid, data.curves))
    if data.column_sds is not None:
        figures += path_figure(result, dict(zip(data.design.names, data.column_sds, strict=True)))
    return figures


def check_figures(result: dict[str, Any], data: OverData) -> list[Figure]:
    """How well it fits the rows."""
    if data.calibration:
        return [data_panels.calibration_figure("Calibration", data.calibration, data.design)]
    if data.predicted and data.predicted.label is None:
        return _residuals(data, data.predicted.values["mean"])
    if data.predicted and len(data.design.classes or ()) == 2:
        return [_scores(result, data, data.predicted.values["score"])]
    return []


def _residuals(data: OverData, means: Array) -> list[Figure]:
    design = data.design
    shown = spread_rows(len(means), data_panels.DRAWN_ROWS)
    if not np.isfinite(means[shown]).any():
        return []
    axes = canvas("fitted mean", "residual", LARGE)
    axes.axhline(0, color=INK, linewidth=0.9)
    dots(axes, (means[shown], (design.response[data.rows] - means)[shown]), data_panels.DATA, 3.4)
    caption = "Each row's response less its fitted mean, against that mean. A bend suggests a missing term"
    if design.kind == "numeric":
        caption += ", and a funnel suggests noise that is not constant."
    else:
        caption += ". A funnel does not, as this family's variance changes with its mean."
    caption += data_panels.own_groups_note(design) + data_panels.rows_note(len(shown), design)
    return [Figure("Residuals", caption, [panel(axes, "Residuals against fitted means.")])]


def _scores(result: dict[str, Any], data: OverData, scores: Array) -> Figure:
    design = data.design
    shown = spread_rows(len(scores), data_panels.DRAWN_ROWS)
    rows = data.rows[shown]
    side = np.round(data.response[rows])
    points = np.array([scores[shown], side + 0.7 * np.random.default_rng(0).random(len(rows))])
    axes = canvas("score", None, LARGE)
    for k in (0, 1):
        dots(axes, points[:, side == k], data_panels.class_style(k), 3.6)
    axes.plot(*points[:, np.isin(design.rows[rows] + 1, result.get("support_rows", []))], **RING)
    for level in (-1, 0, 1) if "margin" in result else (0,):
        axes.axvline(level, **(MARGIN if level else LINE).line, linewidth=1)
    caption = "Each row's score, by its class. The marks are spread upwards at random."
    caption += " The solid line, at 0, is the boundary."
    if "margin" in result:
        caption += " The dashed lines bound the margin, and ringed rows are the support vectors."
    caption += data_panels.rows_note(len(rows), design)
    picture = panel(axes, "Each row's score, by class.")
    return Figure("Scores", caption, [picture], data_panels.class_keys(design))


def coefficient_figure(estimates: Estimates) -> list[Figure]:
    """In place of a forest plot: each in units of its own uncertainty, as their natural units differ."""
    scaled = {
        row.name: np.array([row.centre, row.low, row.high]) / row.spread
        if estimates.bayesian
        else row.centre / row.spread + np.array([0, -2, 2])
        for row in estimates.rows
        if row.spread > 0
        and row.role == ("coefficient" if estimates.scale else "parameter")
        and not row.name.startswith(("Intercept", "share[", "mean[", "cov["))
    }
    clearest = sorted(scaled, key=lambda name: -abs(scaled[name][0]))[:_MOST_COEFFICIENTS]
    names = [name for name in scaled if name in clearest]
    if len(names) < 2:
        return []
    values = np.array([scaled[name] for name in names]).T
    what = "estimate ± 2 standard errors"
    unit = "standard errors"
    if estimates.bayesian:
        what = f"posterior mean and {interval_name(estimates)}"
        unit = "posterior sds"
    axes = interval_panel(names, values[0], values[1:], f"coefficient, in {unit}")
    caption = (
        f"Each coefficient's {what}, in its own {unit}, so that all fit one axis. Distance from zero shows "
        "how clear the sign is, not how large the effect is."
    )
    if len(names) < len(scaled):
        caption += f" These are the clearest {len(names)} of {len(scaled):,}."
    return [Figure("Coefficients", caption, [panel(axes, f"Each coefficient's {what}.")])]
