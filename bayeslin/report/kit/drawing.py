"""From matplotlib to images embedded in a page.

They are SVG with their text left as text: small, sharp in print, and in whatever script the reader's
browser can set. Margins are fixed, because measuring text is most of what a figure would cost.
"""

import base64
import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.rcsetup import cycler
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from bayeslin.core.quiet import quiet_libraries
from bayeslin.report.kit.blocks import Panel
from bayeslin.report.kit.styles import INK, MUTED, SERIES, Style
from bayeslin.report.kit.words import number, shorten

SMALL, LARGE = (3.3, 2.4), (4.2, 3.2)
"""Inches. Three small panels fit across a page, or two large ones; either fits a phone."""
TINY = (2.1, 1.7)
"""Four fit across a page, and two across a phone."""
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "bayeslin",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa3ae",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=[style.colour for style in SERIES]),
    "axes.titley": 1.0,
    "lines.linewidth": 1.7,
    "lines.markersize": 5.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "xtick.major.size": 3,
    "ytick.major.size": 3,
    "legend.frameon": False,
}
_SETTINGS = threading.RLock()
"""matplotlib's settings belong to the whole process."""


@contextmanager
def drawing() -> Iterator[None]:
    """The house style, whatever the user's own is. Make and embed figures inside it."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with _SETTINGS, quiet_libraries(), np.errstate(all="ignore"), matplotlib.rc_context(defaults | _STYLE):
        yield


def canvas(x: str = "", y: str | None = "", size: tuple[float, float] = SMALL) -> Axes:
    """One pair of labelled axes on a figure of its own. With `y=None` there is no vertical axis."""
    width, height = size
    left, bottom = 0.16 if y is None else 0.72 if y else 0.55, 0.46 if x else 0.27
    box = (left / width, bottom / height, 1 - (left + 0.16) / width, 1 - (bottom + 0.08) / height)
    axes = Sheet(size).add_axes(box)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(_Ticks())
    axes.set_xlabel(shorten(x, int(12 * width)))
    axes.xaxis.set_label_coords(0.5, -0.27 / (box[3] * height))
    axes.set_ylabel(shorten(y or "", int(11 * height)))
    axes.yaxis.set_label_coords(-0.55 / (box[2] * width), 0.5)
    if y is None:
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
    return axes


def dots(axes: Axes, points: Any, style: Style, size: float, alpha: float = 0.7, **look: Any) -> None:
    """Markers with no edge at (2, n) points."""
    axes.plot(*points, **style.point, markersize=size, markeredgewidth=0, alpha=alpha, **look)


def fitting(panels: int) -> tuple[float, float]:
    """The size at which so many panels fill their rows."""
    return (LARGE[0], 2.8) if panels in (1, 2, 4) else SMALL


def log_axis(axes: Axes, which: str) -> None:
    """Make "x" or "y" logarithmic. matplotlib's own labels for that need mathtext, which is off."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(_Decades())
    axis.set_major_formatter(lambda value, _: _trimmed(number(value, digits=6)))
    axis.set_minor_locator(NullLocator())


def panel(drawn: Axes | Sheet, alt: str, title: str = "") -> Panel:
    """Embed a figure. The same drawing always gives the same bytes."""
    sheet = drawn.get_figure(root=True)
    assert sheet is not None
    text = io.StringIO()
    sheet.savefig(text, format="svg", dpi=200, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = re.sub(
        r"'DejaVu Sans'[^;\"]*", "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", text.getvalue()
    )
    svg = re.sub(r' d="[^"]*"', _rounded, svg[svg.index("<svg") :])
    width, height = (round(96 * inches) for inches in sheet.get_size_inches())
    return Panel(
        f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}", alt, width, height, title
    )


def _rounded(path: re.Match[str]) -> str:
    """Hundredths of a point are enough, and halve the file."""
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0]).replace(" \n", "")


def _trimmed(text: str) -> str:
    return re.sub(r"(\.\d*?)0*(?=e|$)", lambda found: found[1].rstrip("."), text).replace("-", "−")


class _Ticks(Formatter):
    """Each tick in full: an offset or a factor in a corner is easily missed."""

    def format_ticks(self, values: list[float]) -> list[str]:
        step = abs(values[1] - values[0]) if len(values) > 1 else 0.0
        labels = [_trimmed(number(0 if abs(value) < 1e-6 * step else value, step)) for value in values]
        # Labels too long to sit side by side are given to every other tick.
        axis: Any = self.axis
        crowded = False
        if getattr(axis, "axis_name", "") == "x":
            room = 48 if axis.get_figure().get_figwidth() > TINY[0] else 24
            crowded = sum(map(len, labels)) > room
        return ["" if crowded and at % 2 == 0 else label for at, label in enumerate(labels)]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _trimmed(number(x))


class _Decades(LogLocator):
    """Powers of ten; and over a short range, round numbers between them."""

    def __call__(self) -> Any:
        assert self.axis is not None
        low, high = np.log10(sorted(self.axis.get_view_interval()))
        powers = 10.0 ** np.arange(np.floor(low), high + 1)[:: max(int(np.ceil((high - low) / 5)), 1)]
        if high - low < 0.35:
            return MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(10**low, 10**high)
        if high - low < 0.55:
            return np.outer(powers, [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel()
        if high - low < 0.8:
            return np.outer(powers, [1, 1.5, 2, 3, 5, 7]).ravel()
        return np.outer(
            powers, [1] if high - low > 2.2 else [1, 3] if high - low > 1.6 else [1, 2, 5]
        ).ravel()
