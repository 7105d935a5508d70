"""One panel of a lesson's figure: matplotlib's axes, with a legend that the page sets as text."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.patches import Ellipse
from scipy.ndimage import gaussian_filter1d

from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.blocks import Key
from bayeslin.report.kit.drawing import LARGE, SMALL, canvas, log_axis
from bayeslin.report.kit.styles import INK, MUTED, VERDICT_COLOURS, VERDICT_TINTS, Style, style_of

_LOOKS = {
    "black": Style(INK, (), "o"),
    "truth": Style(INK, (3, 2), "X"),
    "grey": Style("#8a94a1", (), "o"),
    "guide": Style(MUTED, (1, 2), "d"),
    "blue": Style("#0072B2", (), "o"),
    "orange": Style("#D55E00", (4, 1.6), "^"),
    "green": Style("#009E73", (5, 1.4, 1, 1.4), "D"),
    "purple": Style("#AA4499", (1.5, 1.2), "s"),
}
_UPRIGHT = Style("#b9a27a")
_SIZES = {"large": LARGE, "small": SMALL, "square": (3.98, 3.64)}
"""Inches. A square panel's axes are as tall as they are wide."""
_TWO_CLASSES = LinearSegmentedColormap.from_list("classes", ["#bcdaec", "#ffffff", "#f6d0b4"])
BORDERLINE = " (borderline)"
"""What follows a verdict that Monte Carlo error could change."""
Limits = tuple[float, float] | None


class Plot:
    """A look is a method's name, or black, truth, grey, guide, blue, orange, green or purple.

    Whatever has a label enters the legend, and a method is labelled with its name by default.
    Further keywords go to matplotlib, and `axes` is there for anything else.
    """

    def __init__(
        self,
        title: str,
        x: str,
        y: str | None,
        xlim: Limits = None,
        ylim: Limits = None,
        log: str = "",
        size: str = "large",
    ) -> None:
        """`y` is None for a density, whose scale is not shown. `log` is "x", "y" or "xy"."""
        self.title = title
        self.axes = canvas(x, y, _SIZES[size])
        self.description = f"{title or 'a plot'}, {y or 'density'} against {x}"
        self.keys: dict[str, Key] = {}
        for axis in log:
            log_axis(self.axes, axis)
        self.axes.set(**{name: value for name, value in {"xlim": xlim, "ylim": ylim}.items() if value})

    def line(self, x: Any, y: Any, look: str, label: str | None = None, **more: Any) -> None:
        """With `marked=True`, each point also gets the look's marker."""
        style = _style(look) if more.pop("marked", False) else replace(_style(look), marker="")
        self.axes.plot(x, y, **{**style.line, "marker": style.marker, "markersize": 4.5, **more})
        self._key(look, label, style)

    def points(self, x: Any, y: Any, look: str, label: str | None = None, **more: Any) -> None:
        style = replace(_style(look), dash=None)
        self.axes.plot(x, y, **{**style.point, "markeredgewidth": 0, "zorder": 3, **more})
        self._key(look, label, style)

    def rings(self, x: Any, y: Any) -> None:
        """Circle some points that are already drawn."""
        self.axes.plot(x, y, "o", markersize=9.5, fillstyle="none", color=INK, markeredgewidth=0.8, zorder=4)

    def band(
        self, x: Any, low: Any, high: Any, look: str, label: str | None = None, tint: float = 0.18
    ) -> None:
        colour = _tinted(look, tint)
        self.axes.fill_between(x, low, high, color=colour, linewidth=0, zorder=0.5)
        self._key(look, label, Style(colour), area=True)

    def upright(self, x: float, label: str | None = None) -> None:
        """It has a look of its own, so that it is never taken for a level line that is a `guide`."""
        self.axes.axvline(x, **_UPRIGHT.line, linewidth=1.3, zorder=1)
        self._key("guide", label, _UPRIGHT)

    def ellipse(self, mean: Any, cov: Any, look: str, label: str | None = None, mass: float = 0.95) -> None:
        """The contour that holds `mass` of a Gaussian in the plane."""
        values, vectors = np.linalg.eigh(cov)
        width, height = 2 * np.sqrt(-2 * np.log1p(-mass) * values)
        angle = np.degrees(np.arctan2(vectors[1, 0], vectors[0, 0]))
        style = _style(look)
        shape = Ellipse(
            tuple(mean), width, height, angle=angle, fill=False, linewidth=1.7, zorder=3.5, **style.line
        )
        self.axes.add_patch(shape)
        self._key(look, label, replace(style, marker=""))

    def density(self, draws: Any, look: str, label: str | None = None, filled: bool = False) -> None:
        """A smoothed histogram of draws, across the panel's `xlim`."""
        x, y = _smoothed(np.asarray(draws), *self.axes.get_xlim())
        if filled:
            self.band(x, 0, y, "grey", label or look, tint=0.4)
        else:
            self.line(x, y, look, label)
        self.axes.set_ylim(0, 1.05 * self.axes.dataLim.y1)

    def contour(
        self, x: Any, y: Any, z: Any, levels: Any, look: str, label: str | None = None, width: float = 1.7
    ) -> None:
        """`z` holds one value for each point of `np.meshgrid(x, y)`, flat or not."""
        style = replace(_style(look), marker="")
        drawn = {"colors": style.colour, "linestyles": [style.linestyle], "linewidths": width}
        self.axes.contour(x, y, np.reshape(z, (len(y), len(x))), levels, **drawn)
        self._key(look, label, style)

    def shade(self, x: Any, y: Any, z: Any, levels: Any) -> None:
        """Filled contours, from blue at the first level through white to orange at the last."""
        self.axes.contourf(x, y, np.reshape(z, (len(y), len(x))), levels, cmap=_TWO_CLASSES, extend="both")

    def verdicts(self, grid: Any) -> None:
        """A data frame of verdicts as labelled tiles, with its first row at the bottom. Borderline is *."""
        for (row, column), words in np.ndenumerate(grid.to_numpy()):
            verdict = words.removesuffix(BORDERLINE)
            colours = (VERDICT_TINTS[verdict], VERDICT_COLOURS[verdict])
            fill, ink = (colours[1], "white") if verdict == "poor" else colours
            self.axes.bar(column, 0.94, 0.94, row - 0.47, color=fill)
            word = "?" if verdict == "unknown" else verdict
            if verdict != words:
                word += "*"
            self.axes.text(column, row, word, color=ink, ha="center", va="center", weight="bold", size=9)
        self.axes.set(xlim=(-0.5, grid.shape[1] - 0.5), ylim=(-0.5, grid.shape[0] - 0.5))
        self.axes.set_xticks(range(grid.shape[1]), map(str, grid.columns))
        self.axes.set_yticks(range(grid.shape[0]), map(str, grid.index))
        self.axes.spines[:].set_visible(False)
        self.axes.tick_params(length=0)

    def _key(self, look: str, label: str | None, style: Style, area: bool = False) -> None:
        if label := (look if label is None and look not in _LOOKS else label):
            self.keys[label] = Key(label, style, area)


def _smoothed(draws: Array, low: float, high: float) -> tuple[Array, Array]:
    """A kernel density estimate. The draws are first shrunk by as much as the kernel will spread them."""
    width = 1.5 * np.subtract(*np.percentile(draws, [75, 25])) / 1.35 * len(draws) ** -0.2
    shrunk = draws.mean() + (draws - draws.mean()) * np.sqrt(1 - width**2 / draws.var())
    # The bins reach past both ends, so that the smoothing sees what lies beyond them.
    counts, edges = np.histogram(shrunk, 450, (2 * low - high, 2 * high - low))
    step = edges[1] - edges[0]
    density = gaussian_filter1d(counts / (len(draws) * step), max(width / step, 0.5))
    return (edges[:-1] + step / 2)[149:301], density[149:301]


def _style(look: str) -> Style:
    return _LOOKS.get(look) or style_of(look)


def _tinted(look: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(_style(look).colour))
    return to_hex((red, green, blue))
