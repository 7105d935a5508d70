"""One look for each method, on every page. The colours are Okabe and Ito's, and Paul Tol's.

No two methods share a dash or a marker, so a figure can be read in grey as well.
"""

from dataclasses import dataclass
from typing import Any

INK, MUTED, SHADE = "#1c2430", "#5b6573", "#dde2e8"


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[float, ...] | None = ()
    """On and off lengths, in line widths; () is solid, and None is no line."""
    marker: str = ""
    """One of the keys of SHAPES, or none."""

    @property
    def linestyle(self) -> Any:
        return "none" if self.dash is None else (0, self.dash) if self.dash else "-"

    @property
    def line(self) -> dict[str, Any]:
        """Keywords for `axes.plot`."""
        return {"color": self.colour, "linestyle": self.linestyle}

    @property
    def point(self) -> dict[str, Any]:
        """Keywords for `axes.plot`, to draw markers alone."""
        return {"color": self.colour, "marker": self.marker or "o", "linestyle": "none"}

    @property
    def without_line(self) -> "Style":
        return Style(self.colour, None, self.marker)

    @property
    def without_marker(self) -> "Style":
        return Style(self.colour, self.dash)


SHAPES = {
    "o": "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "s": "M-4-4h8v8h-8z",
    "^": "M0-5l5 9h-10z",
    "v": "M0 5l5-9h-10z",
    "<": "M-5 0l9 5v-10z",
    ">": "M5 0l-9 5v-10z",
    "D": "M0-5l5 5-5 5-5-5z",
    "d": "M0-6l3.5 6-3.5 6-3.5-6z",
    "P": "M-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z",
    "X": "M-5-2.5l2.5-2.5 2.5 2.5 2.5-2.5 2.5 2.5-2.5 2.5 2.5 2.5-2.5 2.5-2.5-2.5-2.5 2.5-2.5-2.5 2.5-2.5z",
    "p": "M0-5l5 3.6-2 5.9h-6l-2-5.9z",
    "h": "M0-5l4.3 2.5v5l-4.3 2.5-4.3-2.5v-5z",
    "H": "M-5 0l2.5-4.3h5l2.5 4.3-2.5 4.3h-5z",
    "*": "M0-6l1.5 4.2h4.4l-3.5 2.7 1.3 4.3-3.7-2.6-3.7 2.6 1.3-4.3-3.5-2.7h4.4z",
}
"""matplotlib's markers as SVG paths, for legends."""

REFERENCE = Style(INK, (), "o")
_METHODS = {
    "exact": Style("#117733", (3, 3), "*"),
    "laplace": Style("#D55E00", (4, 1.6), "s"),
    "nested-laplace": Style("#AA4499", (6, 1.2, 1, 1.2, 1, 1.2, 1, 1.2), "d"),
    "vb": Style("#0072B2", (1, 1.3), "^"),
    "ep": Style("#009E73", (5, 1.4, 1, 1.4), "D"),
    "quadrature": Style("#1F6F8B", (10, 1.5, 3, 1.5), "H"),
    "mean-field": Style("#CC79A7", (2.2, 1.2), "v"),
    "gaussian-vb": Style("#3D9FD6", (8, 2), "P"),
    "skew-laplace": Style("#E69F00", (4, 1.2, 1, 1.2, 1, 1.2), "X"),
    "skew-ep": Style("#332288", (7, 1.4, 2.5, 1.4), "p"),
    "importance": Style("#882255", (1, 2.4), "h"),
    "pathfinder": Style("#999933", (2.5, 1.2, 1, 1.2), "<"),
    "advi": Style("#661100", (1, 1, 1, 3), ">"),
    "nuts": REFERENCE,
}
SERIES = tuple(_METHODS[name] for name in ("vb", "laplace", "ep", "mean-field", "skew-laplace", "skew-ep"))
"""For things that are not methods: classes, chains, coefficients."""
_OTHERS = (Style("#AA4499", (6, 3), "d"), Style("#44AA99", (2, 2.5), "d"), Style("#777777", (9, 1), "d"))

VERDICT_COLOURS = {"good": "#0b6e75", "fair": "#8a5a00", "poor": "#b3340b", "unknown": MUTED}
VERDICT_TINTS = {"good": "#dcf1f0", "fair": "#fdf0cd", "poor": "#fbdfd3", "unknown": "#eceff2"}


def style_of(method: str, position: int = 0) -> Style:
    """`position` tells apart the methods that are not bayeslin's own."""
    return _METHODS.get(method, _OTHERS[position % len(_OTHERS)])
