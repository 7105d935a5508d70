"""A single fit's line, boundary or margin, over the data of one or two inputs."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.curves import Curves, Grid
from bayeslin.report.figures import data_panels
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, panel
from bayeslin.report.kit.styles import INK, SHADE, Style
from bayeslin.report.kit.words import shorten

LINE, MARGIN = Style(INK), Style(INK, (4, 2.5))
RING: dict[str, Any] = LINE.point | {"markersize": 8, "fillstyle": "none", "markeredgewidth": 0.7}


def boundary_figure(result: dict[str, Any], grid: Grid, found: Curves) -> Figure:
    design = grid.design
    classes = design.classes or ()
    flat = len(grid.axes) == 1
    axes = data_panels.data_canvas(grid, LARGE, scores=found.scored and len(classes) == 2)
    title, caption = (_draw_line if flat else _draw_boundary)(axes, grid, found, "margin" in result)
    if "margin" in result:
        support = np.flatnonzero(np.isin(design.rows + 1, result["support_rows"]))
        if len(support) > data_panels.DRAWN_ROWS:
            support = np.intersect1d(support, data_panels.drawn_rows(design))
        points = [*design.inputs.iloc[support].to_numpy().T, 2 * grid.response[support] - 1]
        axes.plot(*points[:2], **RING)
        title = "The margin and its support vectors"
        caption += (
            " The dashed lines, at ±1, bound the margin. Ringed rows are the support vectors, which alone "
            "fix the boundary."
        )
    keys = data_panels.class_keys(design, flat and not found.scored) if not flat or len(classes) > 2 else []
    if flat and found.band is not None:
        keys.append(Key("95% band", Style(SHADE), area=True))
    picture = panel(axes, f"{title}, over the data.")
    return Figure(title, caption + data_panels.grid_note(design), [picture], keys)


def _draw_line(axes: Axes, grid: Grid, found: Curves, margin: bool) -> tuple[str, str]:
    classes, x = grid.design.classes or (), grid.axes[0]
    if found.scored and len(classes) > 2:
        for k in range(len(classes)):
            axes.plot(x, np.where(found.labels == k, 1, np.nan), **data_panels.class_style(k).point)
        axes.set(ylabel="predicted class", yticks=[])
        caption = "Along the top is the class predicted at each input; below are the data."
        return "The predicted class", caption
    data_panels.draw_curves(axes, grid, replace(found, band=None), LINE)
    band = ""
    if found.band is not None:
        axes.fill_between(x, found.band[0], found.band[1], color=SHADE, linewidth=0, zorder=1)
        band = (
            " The band is its 95% interval." if classes else " The band should hold 95% of new observations."
        )
    if found.scored:
        for level in (-1, 0, 1) if margin else (0,):
            axes.axhline(level, **(MARGIN if level else LINE).line, linewidth=0.7)
        caption = f"The class is {shorten(classes[1])} where the score is above 0. The data are drawn at ±1."
        return "The score", caption
    if not classes:
        return "The fitted line", f"The line is the fitted mean, and the dots are the data.{band}"
    what = f"The line is {data_panels.chance(grid.design)}"
    if len(classes) > 2:
        what = f"Each line is one {data_panels.class_noun(grid.design)}'s probability"
    return "The probability curve", f"{what}, and the marks are the data.{band}"


def _draw_boundary(axes: Axes, grid: Grid, found: Curves, margin: bool) -> tuple[str, str]:
    design = grid.design
    several = len(design.classes or ()) > 2
    surfaces = found.values.T.reshape(-1, len(grid.axes[1]), len(grid.axes[0]))
    if found.labels is None:
        lines = axes.contour(*grid.axes, surfaces[0], 7, colors=INK, linewidths=1, linestyles="solid")
        axes.clabel(lines, fontsize=8, fmt="%.4g")
        caption = f"Contours of the fitted mean of {shorten(design.response_name)}, over the rows' inputs."
        return "The fitted surface", caption
    if not found.scored:
        data_panels.draw_contours(axes, grid, found, LINE, 1.8)
        return "The boundaries" if several else "The boundary", data_panels.contours_caption(design)
    if several:
        for k, lead in enumerate(surfaces):
            axes.contourf(
                *grid.axes, lead, [0, np.inf], colors=[data_panels.class_style(k).colour], alpha=0.13
            )
            axes.contour(*grid.axes, lead, [0], colors=INK, linewidths=0.8)
        return "The boundaries", "Each region is tinted as the class that is predicted there."
    data_panels.draw_contours(axes, grid, found, LINE, 1.8, (0,))
    for level in (-1, 1) if margin else ():
        data_panels.draw_contours(axes, grid, found, MARGIN, 1, (level,))
    return "The boundary", "The heavy line is the boundary, where the score is 0."
