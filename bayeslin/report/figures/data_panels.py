"""Predictions drawn over the data, for comparisons and for single fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.adequacy import Calibration
from bayeslin.grading.curves import Curves, Grid
from bayeslin.grading.measures import spread_rows
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, canvas, dots, panel
from bayeslin.report.kit.styles import INK, MUTED, SERIES, SHADE, Style
from bayeslin.report.kit.words import shorten

DRAWN_ROWS = 600
LEVELS = (0.1, 0.5, 0.9)
DATA = Style(MUTED)


def drawn_rows(design: Design) -> Array:
    return spread_rows(len(design.response), DRAWN_ROWS)


def rows_note(used: int, design: Design, verb: str = "drawn") -> str:
    """A sentence to add to a caption, if not every row was used."""
    total = len(design.response)
    return f" {used:,} evenly spaced rows of the {total:,} are {verb}." if used < total else ""


def own_groups_note(design: Design) -> str:
    return " Each row is predicted with its own groups' effects." if design.groups else ""


def grid_note(design: Design) -> str:
    note = rows_note(len(drawn_rows(design)), design)
    if design.weights is not None:
        note += " Each row is one mark, whatever its weight."
    if design.groups:
        note += " This is for a typical group, whose effects are zero. The data are of all the groups."
    if design.offset is not None:
        note += " The offset is held at its median" + (
            "." if design.classes else ", and the data are adjusted to it, so their scatter is only a guide."
        )
    if design.classes and len(design.classes) > len(SERIES):
        note += f" There are {len(design.classes):,} to tell apart, so some share a look."
    return note


def chance(design: Design) -> str:
    """What a classifier's curve is of."""
    if design.trials is not None:
        return "P(event)"
    if len(design.classes or ()) != 2:
        return "probability"
    return f"P({shorten(design.response_name, 12)} = {shorten((design.classes or ())[-1], 12)})"


def class_noun(design: Design) -> str:
    return "level" if design.kind == "ordered" else "class"


def class_style(index: int) -> Style:
    return SERIES[index % len(SERIES)]


def class_keys(design: Design, lines: bool = False) -> list[Key]:
    looks = [(shorten(name), class_style(k)) for k, name in enumerate((design.classes or ())[:12])]
    return [Key(name, look if lines else look.without_line) for name, look in looks]


def data_canvas(grid: Grid, size: tuple[float, float], scores: bool = False) -> Axes:
    """The data alone: the response against one input, or the classes among two. Scores put it at ±1."""
    design = grid.design
    rows, classes, names = drawn_rows(design), design.classes or (), list(design.inputs)
    inputs, y = design.inputs.iloc[rows].to_numpy().T, grid.response[rows]
    dot: dict[str, Any] = {"size": 4.5 if len(rows) < 100 else 3.2, "alpha": 0.6}
    if len(inputs) == 2:
        axes = canvas(names[0], names[1], size)
        if not classes:
            dots(axes, inputs, DATA, **dot)
        for k in range(len(classes)):
            dots(axes, inputs[:, np.round(y) == k], class_style(k), **dot)
        axes.set(xlim=grid.axes[0][[0, -1]], ylim=grid.axes[1][[0, -1]])
        return axes

    label = chance(design) if classes else design.response_name
    axes = canvas(names[0], "score" if scores else label, size)
    if len(classes) > 2:
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
        for k in range(len(classes)):
            own = inputs[0, y == k]
            dots(axes, (own, np.full(len(own), -0.06 - 0.04 * (k % len(SERIES)))), class_style(k), **dot)
    else:
        dots(axes, (inputs[0], 2 * y - 1 if scores else y), DATA, zorder=1.5, **dot)
    return axes


def contours_caption(design: Design) -> str:
    if len(design.classes or ()) > 2:
        return (
            "Each class's probability over the two inputs: a heavy line is where it is 0.5, and a light one "
            "0.9."
        )
    return (
        f"{chance(design)} over the two inputs: the heavy line is where it is 0.5, and the light ones 0.1 "
        "and 0.9."
    )


def draw_curves(axes: Axes, grid: Grid, found: Curves, style: Style, behind: bool = False) -> None:
    """With `behind`, as the backdrop that another is judged against: thin, with its band filled."""
    x, several = grid.axes[0], found.values.shape[1] > 1
    for k, values in enumerate(found.values.T):
        look = class_style(k) if several and not behind else style
        axes.plot(x, values, **look.line, linewidth=1 if behind else 2)
    if found.band is not None and behind:
        axes.fill_between(x, found.band[0], found.band[1], color=SHADE, linewidth=0, zorder=1)
    elif found.band is not None:
        axes.plot(x, found.band.T, **style.line, linewidth=1.2)


def draw_contours(
    axes: Axes, grid: Grid, found: Curves, style: Style, width: float, levels: tuple[float, ...] = LEVELS
) -> None:
    """The middle level is drawn heavier. With several classes, each has its contours at all but the first."""
    first = 1 if found.values.shape[1] > 1 else 0
    widths = [width if level == levels[len(levels) // 2] else 0.55 * width for level in levels]
    for values in found.values.T:
        look = {"colors": style.colour, "linewidths": widths[first:], "linestyles": [style.linestyle]}
        axes.contour(*grid.axes, values.reshape(-1, len(grid.axes[0])), levels[first:], **look)


def calibration_figure(title: str, found: Calibration, design: Design, note: str = "") -> Figure:
    which = f" of the likeliest {class_noun(design)}" if len(design.classes or ()) > 2 else ""
    axes = canvas(f"predicted probability{which}", "observed share", LARGE)
    axes.axline((0, 0), (1, 1), color=MUTED, linewidth=0.8, linestyle=":")
    axes.vlines(found.predicted, found.interval[0], found.interval[1], color=INK, linewidth=1.2)
    axes.plot(found.predicted, found.observed, "o", color=INK)
    values = np.append(found.interval, found.predicted)
    margin = 0.05 * np.ptp(values)
    limits = values.min() - margin, values.max() + margin
    axes.set(xlim=limits, ylim=limits)
    missed = int(((found.predicted < found.interval[0]) | (found.predicted > found.interval[1])).sum())
    agreeing = f"{len(found.predicted) - missed} of {len(found.predicted)}"
    caption = (
        f"Predicted probabilities against how often they came true: {agreeing} intervals cross the diagonal. "
        "Rows with like predictions share a dot, with its 95% interval. If the model is calibrated, about 19 "
        "in 20 cross it. These are the rows that were fitted, which flatters the model."
    )
    if design.groups:
        caption = (
            "Predicted probabilities against how often they came true. Rows with like predictions share a "
            f"dot, with its 95% interval.{own_groups_note(design)} Those were fitted to the same rows, so "
            "with few rows a group even a true model's dots rise more steeply than the diagonal."
        )
    caption += note + rows_note(found.rows, design, "used")
    return Figure(title, caption, [panel(axes, "Observed shares against predicted probabilities.")])
