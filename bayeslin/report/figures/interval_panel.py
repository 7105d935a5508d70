"""Named intervals, one above another."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from matplotlib.axes import Axes

from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.drawing import LARGE, canvas
from bayeslin.report.kit.styles import INK, MUTED
from bayeslin.report.kit.words import shorten

_LONGEST = 27


def interval_panel(
    names: Sequence[str],
    centres: Array,
    ends: Array,
    label: str,
    origin: float = 0,
    notes: Sequence[str] = (),
) -> Axes:
    """The k-th name is at the height k, from the top. `ends` is (2, names). A note follows its name."""
    lines = [
        [shorten(name, _LONGEST), note] if note else [shorten(name, _LONGEST)]
        for name, note in zip_longest(names, notes)
    ]
    stacked = any(len(", ".join(parts)) > _LONGEST for parts in lines)
    labels = [("\n" if stacked else ", ").join(parts) for parts in lines]
    places = np.arange(len(names))
    axes = canvas(label, size=(LARGE[0], 0.9 + (0.34 if stacked else 0.2) * len(names)))
    box = axes.get_position()
    left = (0.25 + 0.068 * max(map(len, "\n".join(labels).split("\n")))) / LARGE[0]
    axes.set_position((left, box.y0, box.x1 - left, box.height))
    axes.axvline(origin, color=MUTED, linewidth=0.7)
    axes.hlines(places, ends[0], ends[1], color=INK, linewidth=1.3)
    axes.plot(centres, places, "o", color=INK, markersize=4.5)
    axes.set_yticks(places, labels, color=INK)
    axes.set_ylim(len(names) - 0.4, -0.6)
    return axes
