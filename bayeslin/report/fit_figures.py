"""A single fit, drawn: its line or boundary over the data, its path, and its coefficients."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslin.core.gaussian import Gaussian
from bayeslin.core.predictions import Predictions, Rule
from bayeslin.grading import adequacy
from bayeslin.grading.curves import Curves, Grid, curves, input_grid, plotted_response, thinned
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.models.generative import GenerativeForecast
from bayeslin.numerics.arrays import Array
from bayeslin.report import data_panels
from bayeslin.report.blocks import Figure, Key
from bayeslin.report.drawing import LARGE, canvas, drawing, panel
from bayeslin.report.interval_panel import interval_panel
from bayeslin.report.path_figure import path_figure
from bayeslin.report.styles import INK, MUTED, SHADE, Style
from bayeslin.report.words import shorten

_LINE, _MARGIN = Style(INK), Style(INK, (4, 2.5))
_RING: dict[str, Any] = {
    "marker": "o",
    "linestyle": "none",
    "markersize": 8,
    "fillstyle": "none",
    "color": INK,
    "markeredgewidth": 0.7,
}
_MOST_COEFFICIENTS = 24


def fit_figures(result: dict[str, Any], rule: Rule, design: Design) -> list[Figure]:
    rng, grid, posterior = (
        np.random.default_rng(result["seed"]),
        input_grid(design),
        getattr(rule, "posterior", None),
    )
    if (
        posterior is not None
        and not isinstance(posterior, Gaussian)
        and not isinstance(rule, GenerativeForecast)
    ):
        rule = replace(rule, posterior=thinned(posterior, rng, 4000))  # type: ignore[type-var]
    with drawing():
        figures = [] if grid is None else [_over_data(result, design, grid, curves(rule, grid, rng))]
        figures += path_figure(result, design) if "path" in result else []
        if grid is None or len(grid.axes) == 2:
            figures += _by_row(result, rule, design)
        return figures + _coefficients(result["parameters"])


def _support(result: dict[str, Any], design: Design) -> Array:
    """Positions in the design of at most so many support vectors as can be drawn."""
    found = np.flatnonzero(np.isin(design.rows + 1, result.get("support_rows", [])))
    return (
        np.intersect1d(found, data_panels.drawn_rows(design))
        if len(found) > data_panels.DRAWN_ROWS
        else found
    )


def _over_data(result: dict[str, Any], design: Design, grid: Grid, found: Curves) -> Figure:
    two_scores = found.scored and len(design.classes or ()) == 2
    axes = data_panels.data_canvas(design, grid, LARGE, "score" * two_scores)
    flat, classes = len(grid.axes) == 1, design.classes or ()
    title, caption = (_draw_line if flat else _draw_boundary)(axes, grid, found, design, "margin" in result)
    if "margin" in result:
        support = _support(result, design)
        points = [*design.inputs.iloc[support].to_numpy().T, 2 * plotted_response(design)[support] - 1]
        axes.plot(*points[:2], **_RING)
        title, caption = (
            "The margin and its support vectors",
            caption
            + " The dashed lines, at ±1, bound the margin. Ringed rows are the support vectors, which alone fix the boundary.",
        )
    keys = data_panels.class_keys(design, flat and not found.scored) if not flat or len(classes) > 2 else []
    keys += [Key("95% band", Style(SHADE), area=True)] * (flat and found.band is not None)
    return Figure(
        title, caption + data_panels.grid_note(design), [panel(axes, f"{title}, over the data.")], keys
    )


def _draw_line(axes: Axes, grid: Grid, found: Curves, design: Design, margin: bool) -> tuple[str, str]:
    classes, x = design.classes or (), grid.axes[0]
    if found.scored and len(classes) > 2:
        for k in range(len(classes)):
            axes.plot(x, np.where(found.labels == k, 1, np.nan), **data_panels.class_style(k).point)
        axes.set(ylabel="predicted class", yticks=[])
        return (
            "The predicted class",
            "Along the top is the class predicted at each input; below are the data.",
        )
    data_panels.draw_curves(axes, grid, replace(found, band=None), _LINE)
    if found.band is not None:
        axes.fill_between(x, found.band[0], found.band[1], color=SHADE, linewidth=0, zorder=1)
    if found.scored:
        for level in (-1, 0, 1) if margin else (0,):
            axes.axhline(level, **(_MARGIN if level else _LINE).line, linewidth=0.7)
        return (
            "The score",
            f"The class is {shorten(classes[1])} where the score is above 0. The data are drawn at ±1.",
        )
    if not classes:
        band = " The band should hold 95% of new observations." * (found.band is not None)
        return "The fitted line", f"The line is the fitted mean, and the dots are the data.{band}"
    what = (
        f"The line is P({shorten(classes[1])})"
        if len(classes) == 2
        else "Each line is one class's probability"
    )
    return (
        "The probability curve",
        f"{what}, and the marks are the data." + " The band is its 95% interval." * (found.band is not None),
    )


def _draw_boundary(axes: Axes, grid: Grid, found: Curves, design: Design, margin: bool) -> tuple[str, str]:
    classes, shape = design.classes or (), (len(grid.axes[1]), len(grid.axes[0]))
    if found.labels is None:
        lines = axes.contour(
            *grid.axes, found.values.reshape(shape), 7, colors=INK, linewidths=1, linestyles="solid"
        )
        axes.clabel(lines, fontsize=8, fmt="%.4g")
        return (
            "The fitted surface",
            f"Contours of the fitted mean of {shorten(design.response_name)}, over the rows' inputs.",
        )
    if found.scored and len(classes) > 2:
        for k in range(len(classes)):
            region = (found.labels == k).reshape(shape).astype(float)
            axes.contourf(
                *grid.axes, region, [0.5, 1.5], colors=[data_panels.class_style(k).colour], alpha=0.13
            )
            axes.contour(*grid.axes, region, [0.5], colors=INK, linewidths=0.8)
        return "The boundaries", "Each region is tinted as the class that is predicted there."
    if not found.scored:
        data_panels.draw_contours(axes, grid, found, _LINE, 1.8)
        if len(classes) > 2:
            return (
                "The boundaries",
                "A heavy line is where a class's probability is 0.5, and a light one where it is 0.9.",
            )
        return (
            "The boundary",
            f"The heavy line is where P({shorten(classes[1])}) is 0.5, and the light ones 0.1 and 0.9.",
        )
    data_panels.draw_contours(axes, grid, found, _LINE, 1.8, (0,))
    if margin:
        data_panels.draw_contours(axes, grid, found, _MARGIN, 1, (-1,))
        data_panels.draw_contours(axes, grid, found, _MARGIN, 1, (1,))
    return "The boundary", "The heavy line is the boundary, where the score is 0."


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
    axes.plot(*points[:, np.isin(design.rows[rows] + 1, result.get("support_rows", []))], **_RING)
    for level in (-1, 0, 1) if margin else (0,):
        axes.axvline(level, **(_MARGIN if level else _LINE).line, linewidth=1)
    caption = "Each mark is one row, spread upwards at random within its class. The solid line, at 0, is the boundary."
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
        f"Each coefficient's {what}, in its own {unit}, so that all fit one axis. Distance from zero shows how clear "
        "the sign is, not how large the effect is."
    )
    caption += f" These are the clearest {len(names)} of {len(scaled):,}." * (len(names) < len(scaled))
    return [Figure("Coefficients", caption, [panel(axes, f"Each coefficient's {what}.")])]
