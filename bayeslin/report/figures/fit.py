"""A single fit, drawn: its line or boundary over the data, its path, and its coefficients."""

from typing import Any

import numpy as np

from bayeslin.grading.fit_analysis import OverData
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.figures import data_panels
from bayeslin.report.figures.boundary import LINE, MARGIN, RING, boundary_figure
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.figures.path import path_figure
from bayeslin.report.kit.blocks import Figure
from bayeslin.report.kit.drawing import LARGE, canvas, dots, drawing, panel
from bayeslin.report.kit.styles import INK

_MOST_COEFFICIENTS = 24


def fit_figures(result: dict[str, Any], data: OverData) -> list[Figure]:
    figures = []
    with drawing():
        if data.grid and data.curves:
            figures.append(boundary_figure(result, data.grid, data.curves))
        if data.column_sds is not None:
            figures += path_figure(result, dict(zip(data.design.names, data.column_sds, strict=True)))
        if data.calibration:
            figures.append(data_panels.calibration_figure("Calibration", data.calibration, data.design))
        elif data.predicted and data.predicted.label is None:
            figures += _residuals(data, data.predicted.values["mean"])
        elif data.predicted and len(data.design.classes or ()) == 2:
            figures.append(_scores(result, data, data.predicted.values["score"]))
        parameters = result["parameters"]
        if data.design.groups:
            parameters = {name: parameters[name] for name in data.design.names}
        return figures + _coefficients(parameters)


def _residuals(data: OverData, means: Array) -> list[Figure]:
    design = data.design
    shown = spread_rows(len(means), data_panels.DRAWN_ROWS)
    if not np.isfinite(means[shown]).any():
        return []
    axes = canvas("fitted mean", "residual", LARGE)
    axes.axhline(0, color=INK, linewidth=0.9)
    dots(axes, (means[shown], (design.response[data.rows] - means)[shown]), data_panels.DATA, 3.4)
    caption = "Each dot is one row: its response less its fitted mean. A bend suggests a missing term"
    caption += ", and a funnel, noise that is not constant." if design.kind == "numeric" else "."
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
    caption = "Each mark is one row, spread upwards at random within its class."
    caption += " The solid line, at 0, is the boundary."
    if "margin" in result:
        caption += " The dashed lines bound the margin, and ringed rows are the support vectors."
    caption += data_panels.rows_note(len(rows), design)
    picture = panel(axes, "Each row's score, by class.")
    return Figure("Scores", caption, [picture], data_panels.class_keys(design))


def _coefficients(parameters: dict[str, dict[str, Any]]) -> list[Figure]:
    """Each in units of its own uncertainty, as their natural units differ."""
    bayesian = any("sd" in row for row in parameters.values())
    scaled = {
        name: np.array([row["mean"], row["q025"], row["q975"]]) / row["sd"]
        if bayesian
        else row["estimate"] / row["se"] + np.array([0, -2, 2])
        for name, row in parameters.items()
        if row.get("sd" if bayesian else "se")
        and not name.startswith(("Intercept", "share[", "mean[", "cov["))
        and name != "sigma"
    }
    names = sorted(scaled, key=lambda name: -abs(scaled[name][0]))[:_MOST_COEFFICIENTS]
    if len(names) < 2:
        return []
    values = np.array([scaled[name] for name in names]).T
    what = "posterior mean and 95% interval" if bayesian else "estimate ± 2 standard errors"
    unit = "posterior sds" if bayesian else "standard errors"
    axes = interval_panel(names, values[0], values[1:], f"coefficient, in {unit}")
    caption = (
        f"Each coefficient's {what}, in its own {unit}, so that all fit one axis. Distance from zero shows "
        "how clear the sign is, not how large the effect is."
    )
    if len(names) < len(scaled):
        caption += f" These are the clearest {len(names)} of {len(scaled):,}."
    return [Figure("Coefficients", caption, [panel(axes, f"Each coefficient's {what}.")])]
