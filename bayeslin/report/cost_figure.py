"""Error against time."""

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.grades import GOOD
from bayeslin.report.blocks import Figure
from bayeslin.report.drawing import LARGE, canvas, log_axis, panel
from bayeslin.report.focus import Focus
from bayeslin.report.styles import INK, MUTED, VERDICT_COLOURS, VERDICT_TINTS


def cost_figure(focus: Focus) -> list[Figure]:
    comparison, reference = focus.comparison, focus.comparison.reference
    floor = float((comparison.noise_floor / GOOD).max())
    errors = {m: float(m.grade.severity.max()) for m in comparison.methods.values()}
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
        axes.plot(seconds, size, **focus.style(entry).point, markersize=7)
    _label(axes, [(entry.name, seconds, size) for entry, seconds, size in points])
    caption = (
        "Lower is closer to the reference, and further left is quicker; both axes are logarithmic. Each method's "
        "largest error is divided by the limit for good, so those in the shaded band are good. The dotted line is the "
        "noise floor, where the reference itself is drawn. Times are from this one run, and are rough."
    )
    return [
        Figure("Error against time", caption, [panel(axes, "Each method's worst error against its time.")])
    ]


def _label(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """Put each name on the side of its point where it covers least. Sizes are in points."""
    to_points = 72 / axes.figure.dpi
    places = axes.transData.transform([point[1:] for point in points]) * to_points
    left, _, right, _ = axes.bbox.extents * to_points
    taken = [np.array([*place, 5, 5]) for place in places]
    for (name, *at), place in zip(points, places, strict=True):
        half = np.array([2.3 * len(name) + 1, 5])
        sides = [
            (1, 0),
            (0, 1),
            (0, -1),
            (-1, 0),
            (0.8, 1),
            (0.8, -1),
            (-0.8, 1),
            (-0.8, -1),
            (0, 2),
            (0, -2),
        ]
        centres = place + np.array(sides) * (half + 5.5)
        boxes = np.array(taken)
        covered = (
            np.maximum(half + boxes[:, 2:] - np.abs(centres[:, None] - boxes[:, :2]), 0)
            .prod(axis=2)
            .sum(axis=1)
        )
        best = centres[
            np.argmin(
                covered + 1e4 * ((centres[:, 0] - half[0] < left) | (centres[:, 0] + half[0] > right + 8))
            )
        ]
        taken.append(np.array([*best, *half]))
        axes.annotate(
            name,
            (at[0], at[1]),
            best - place,
            textcoords="offset points",
            size=8.5,
            color=INK,
            ha="center",
            va="center",
        )
