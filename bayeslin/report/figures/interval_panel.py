"""Named intervals, one above another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.drawing import LARGE, canvas
from bayeslin.report.kit.styles import INK, MUTED
from bayeslin.report.kit.words import shorten


def interval_panel(names: Sequence[str], centres: Array, ends: Array, label: str, origin: float = 0) -> Axes:
    """The k-th name is at the height k, from the top. `ends` is (2, names)."""
    labels, places = [shorten(name, 27) for name in names], np.arange(len(names))
    axes = canvas(label, size=(LARGE[0], 0.9 + 0.2 * len(names)))
    box, left = axes.get_position(), (0.25 + 0.068 * max(map(len, labels))) / LARGE[0]
    axes.set_position((left, box.y0, box.x1 - left, box.height))
    axes.axvline(origin, color=MUTED, linewidth=0.7)
    axes.hlines(places, ends[0], ends[1], color=INK, linewidth=1.3)
    axes.plot(centres, places, "o", color=INK, markersize=4.5)
    axes.set_yticks(places, labels, color=INK)
    axes.set_ylim(len(names) - 0.4, -0.6)
    return axes
