"""A single fit, drawn: its line or boundary over the data, its path, and its coefficients."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.core.predictions import Predictions, Rule
from bayeslin.grading import adequacy
from bayeslin.grading.curves import curves, input_grid, plotted_response, thinned
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.report.figures import data_panels
from bayeslin.report.figures.boundary import LINE, MARGIN, RING, boundary_figure
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.figures.path import path_figure
from bayeslin.report.kit.blocks import Figure
from bayeslin.report.kit.drawing import LARGE, canvas, drawing, panel
from bayeslin.report.kit.styles import INK, MUTED

_MOST_COEFFICIENTS = 24


def fit_figures(result: dict[str, Any], rule: Rule, design: Design) -> list[Figure]:
    rng, grid, posterior = (
        np.random.default_rng(result["seed"]),
        input_grid(design),
        getattr(rule, "posterior", None),
    )
    slow = isinstance(posterior, Draws) or (isinstance(posterior, Gaussian) and design.kind == "classes")
    if posterior is not None and slow:
        rule = replace(rule, posterior=thinned(posterior, rng))  # type: ignore[type-var]
    with drawing():
        figures = [] if grid is None else [boundary_figure(result, design, grid, curves(rule, grid, rng))]
        figures += path_figure(result, design) if "path" in result else []
        if grid is None or len(grid.axes) == 2:
            figures += _by_row(result, rule, design)
        return figures + _coefficients(result["parameters"])


def _by_row(result: dict[str, Any], rule: Rule, design: Design) -> list[Figure]:
    """What can be drawn however many inputs there are."""
    rows = adequacy.checked_rows(design)
    found = rule.predict(
        design.matrix[rows], np.zeros(len(rows)) if design.offset is None else design.offset[rows]
    )
    if found.probabilities is not None:
        bins = adequacy.calibration(design, rows, found.probabilities)
        axes = data_panels.calibration_canvas(bins, found.probabilities.shape[1] == 2)
        caption = data_panels.calibration_caption(bins) + data_panels.rows_note(len(rows), design, "used")
        return [
            Figure("Calibration", caption, [panel(axes, "Observed shares against predicted probabilities.")])
        ]
    if found.label is not None:
        return _scores(result, design, rows, found) if len(design.classes or ()) == 2 else []
    shown, axes = spread_rows(len(rows), data_panels.DRAWN_ROWS), canvas("fitted mean", "residual", LARGE)
    mean = found.values["mean"][shown]
    axes.axhline(0, color=INK, linewidth=0.9)
    axes.plot(
        mean,
        design.response[rows[shown]] - mean,
        "o",
        color=MUTED,
        markersize=3.4,
        markeredgewidth=0,
        alpha=0.7,
    )
    caption = "Each dot is one row: its response less its fitted mean. A bend suggests a missing term"
    caption += ", and a funnel, noise that is not constant." if design.kind == "numeric" else "."
    picture = panel(axes, "Residuals against fitted means.")
    return (
        [Figure("Residuals", caption + data_panels.rows_note(len(shown), design), [picture])]
        if np.isfinite(mean).any()
        else []
    )


def _scores(result: dict[str, Any], design: Design, rows: Array, found: Predictions) -> list[Figure]:
    shown, axes = spread_rows(len(rows), data_panels.DRAWN_ROWS), canvas("score", None, LARGE)
    rows, scores, margin = rows[shown], found.values["score"][shown], "margin" in result
    side = np.round(plotted_response(design)[rows])
    points = np.array([scores, side + 0.7 * np.random.default_rng(0).random(len(rows))])
    for k in (0, 1):
        axes.plot(
            *points[:, side == k],
            **data_panels.class_style(k).point,
            markersize=3.6,
            markeredgewidth=0,
            alpha=0.7,
        )
    axes.plot(*points[:, np.isin(design.rows[rows] + 1, result.get("support_rows", []))], **RING)
    for level in (-1, 0, 1) if margin else (0,):
        axes.axvline(level, **(MARGIN if level else LINE).line, linewidth=1)
    caption = (
        "Each mark is one row, spread upwards at random within its class. The solid line, at 0, is the "
        "boundary."
    )
    caption += " The dashed lines bound the margin, and ringed rows are the support vectors." * margin
    picture = panel(axes, "Each row's score, by class.")
    return [
        Figure(
            "Scores",
            caption + data_panels.rows_note(len(rows), design),
            [picture],
            data_panels.class_keys(design),
        )
    ]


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
    what, unit = (
        ("posterior mean and 95% interval", "posterior sds")
        if bayesian
        else ("estimate ± 2 standard errors", "standard errors")
    )
    axes = interval_panel(names, values[0], values[1:], f"coefficient, in {unit}")
    caption = (
        f"Each coefficient's {what}, in its own {unit}, so that all fit one axis. Distance from zero shows "
        "how clear the sign is, not how large the effect is."
    )
    caption += f" These are the clearest {len(names)} of {len(scaled):,}." * (len(names) < len(scaled))
    return [Figure("Coefficients", caption, [panel(axes, f"Each coefficient's {what}.")])]
