"""A single fit's line, boundary or margin, over the data of one or two inputs."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.curves import Curves, Grid, plotted_response
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.report.figures import data_panels
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, panel
from bayeslin.report.kit.styles import INK, SHADE, Style
from bayeslin.report.kit.words import shorten

LINE, MARGIN = Style(INK), Style(INK, (4, 2.5))
RING: dict[str, Any] = {
    "marker": "o",
    "linestyle": "none",
    "markersize": 8,
    "fillstyle": "none",
    "color": INK,
    "markeredgewidth": 0.7,
}


def _support(result: dict[str, Any], design: Design) -> Array:
    """Positions in the design of at most so many support vectors as can be drawn."""
    found = np.flatnonzero(np.isin(design.rows + 1, result.get("support_rows", [])))
    return (
        np.intersect1d(found, data_panels.drawn_rows(design))
        if len(found) > data_panels.DRAWN_ROWS
        else found
    )


def boundary_figure(result: dict[str, Any], design: Design, grid: Grid, found: Curves) -> Figure:
    two_scores = found.scored and len(design.classes or ()) == 2
    axes = data_panels.data_canvas(design, grid, LARGE, "score" * two_scores)
    flat, classes = len(grid.axes) == 1, design.classes or ()
    title, caption = (_draw_line if flat else _draw_boundary)(axes, grid, found, design, "margin" in result)
    if "margin" in result:
        support = _support(result, design)
        points = [*design.inputs.iloc[support].to_numpy().T, 2 * plotted_response(design)[support] - 1]
        axes.plot(*points[:2], **RING)
        title, caption = (
            "The margin and its support vectors",
            caption
            + (
                " The dashed lines, at ±1, bound the margin. Ringed rows are the support vectors, which "
                "alone fix the boundary."
            ),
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
    data_panels.draw_curves(axes, grid, replace(found, band=None), LINE)
    if found.band is not None:
        axes.fill_between(x, found.band[0], found.band[1], color=SHADE, linewidth=0, zorder=1)
    if found.scored:
        for level in (-1, 0, 1) if margin else (0,):
            axes.axhline(level, **(MARGIN if level else LINE).line, linewidth=0.7)
        return (
            "The score",
            f"The class is {shorten(classes[1])} where the score is above 0. The data are drawn at ±1.",
        )
    if not classes:
        band = " The band should hold 95% of new observations." * (found.band is not None)
        return "The fitted line", f"The line is the fitted mean, and the dots are the data.{band}"
    what = (
        f"The line is {data_panels.chance(design)}"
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
            region = found.values[:, k].reshape(shape)
            axes.contourf(
                *grid.axes, region, [0, np.inf], colors=[data_panels.class_style(k).colour], alpha=0.13
            )
            axes.contour(*grid.axes, region, [0], colors=INK, linewidths=0.8)
        return "The boundaries", "Each region is tinted as the class that is predicted there."
    if not found.scored:
        data_panels.draw_contours(axes, grid, found, LINE, 1.8)
        if len(classes) > 2:
            return (
                "The boundaries",
                "A heavy line is where a class's probability is 0.5, and a light one where it is 0.9.",
            )
        return (
            "The boundary",
            f"The heavy line is where {data_panels.chance(design)} is 0.5, and the light ones 0.1 and 0.9.",
        )
    data_panels.draw_contours(axes, grid, found, LINE, 1.8, (0,))
    if margin:
        data_panels.draw_contours(axes, grid, found, MARGIN, 1, (-1,))
        data_panels.draw_contours(axes, grid, found, MARGIN, 1, (1,))
    return "The boundary", "The heavy line is the boundary, where the score is 0."
