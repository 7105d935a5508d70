"""Error against time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.grades import GOOD
from bayeslin.report.figures.legend import entry_style
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, canvas, log_axis, panel
from bayeslin.report.kit.styles import INK, MUTED, VERDICT_COLOURS, VERDICT_TINTS

_SIDES = np.array([(1, 0), (-1, 0), *((x, y) for y in (1, -1, 2, -2, 3, -3, 4, -4) for x in (0, 0.9, -0.9))])
"""Where a label may go, nearest first."""
_LEADER = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 4}
_LABEL: dict[str, Any] = {"size": 8.5, "color": INK, "ha": "center", "va": "center"}


def cost_figure(analysis: Analysis) -> list[Figure]:
    comparison, reference = analysis.comparison, analysis.comparison.reference
    floor = float((comparison.noise_floor / GOOD).max())
    errors = {m: float(np.fmax.reduce(m.grade.errors / GOOD)) for m in comparison.methods.values()}
    points = [
        (entry, entry.fit.seconds, size)
        for entry, size in (*errors.items(), (reference, floor))
        if entry.fit and entry.fit.seconds and 0 < size < np.inf
    ]
    if len(points) < 2:
        return []
    axes = canvas("seconds", "worst error ÷ limit for good", LARGE)
    log_axis(axes, "x")
    log_axis(axes, "y")
    times, sizes = np.array([point[1:] for point in points]).T
    bottom = min(sizes.min(), 1) / 1.7
    axes.set(xlim=(times.min() / 2, times.max() * 3), ylim=(bottom, max(sizes.max(), 1) * 1.7))
    axes.axhspan(bottom, 1, color=VERDICT_TINTS["good"], linewidth=0)
    axes.text(0.015, 0.02, "good", transform=axes.transAxes, color=VERDICT_COLOURS["good"], weight="bold")
    axes.axhline(floor, color=MUTED, linewidth=0.8, linestyle=":")
    for entry, seconds, size in points:
        axes.plot(seconds, size, **entry_style(comparison, entry).point, markersize=7)
    _label(axes, [(entry.name, seconds, size) for entry, seconds, size in points])
    caption = (
        "Each method's worst error against its time in this one run. Lower is closer to the reference, and "
        "those in the shaded band are good; the dotted line is the noise floor. Both axes are logarithmic. "
        "The times are rough, so the advice does not go by them."
    )
    keys = [Key(entry.name, entry_style(comparison, entry).without_line) for entry, _, _ in points]
    picture = panel(axes, "Each method's worst error against its time.")
    return [Figure("Error against time", caption, [picture], keys)]


def _label(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """Put each name where it covers least, with a leader if that is far off. Sizes are in points."""
    to_points = 72 / axes.figure.dpi
    places = axes.transData.transform([point[1:] for point in points]) * to_points
    corners = axes.bbox.get_points() * to_points
    taken = [np.array([*place, 5, 5]) for place in places]
    for (name, seconds, size), place in zip(points, places, strict=True):
        half, boxes = np.array([2.4 * len(name) + 1, 5]), np.array(taken)
        centres = place + _SIDES * (half + 5.5)
        overlaps = np.maximum(half + boxes[:, 2:] - np.abs(centres[:, None] - boxes[:, :2]), 0)
        outside = ((centres - half < corners[0]) | (centres + half > corners[1] + 6)).any(axis=1)
        best = np.argmin(overlaps.prod(axis=2).sum(axis=1) + 1e4 * outside)
        taken.append(np.array([*centres[best], *half]))
        leader = _LEADER if abs(_SIDES[best, 1]) > 1 else None
        axes.annotate(
            name,
            (seconds, size),
            centres[best] - place,
            textcoords="offset points",
            arrowprops=leader,
            **_LABEL,
        )
