"""The regime map and its curves, as matplotlib axes. Call these inside `drawing()`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslin.report.kit.drawing import LARGE, canvas, log_axis
from bayeslin.report.kit.styles import INK, MUTED, SHADE, VERDICT_COLOURS, VERDICT_TINTS, Style, style_of
from bayeslin.studies.regimes.record import Regimes, verdict_of

SIGNS = {"good": "✓", "fair": "≈", "poor": "✕", "unknown": "?", "declined": "–"}
FILLS = VERDICT_TINTS | {"good": "#bfe3e1", "fair": "#f3c766", "poor": VERDICT_COLOURS["poor"]}
"""From light to dark, so that the map reads in grey too."""
_CELL, _GAP = 0.25, 0.35
"""A cell's height in inches, and the gap between groups in cells."""
_COLUMN_TICKS = (3, 6, 10)
"""Beside those that were simulated, to read between them."""


def draw_map(found: Regimes, method: str) -> Axes:
    """One method's verdicts: a line for each scenario, and a column for each number of rows."""
    cells = found.cells[method]
    groups = list(dict.fromkeys(label.varies for label in found.scenarios))
    places = [at + _GAP * groups.index(label.varies) for at, label in enumerate(found.scenarios)]
    height = 0.54 + _CELL * (places[-1] + 1)
    axes = canvas(found.unit, "", (3.5, height))
    axes.set_position((0.295, 0.46 / height, 0.695, 1 - 0.54 / height))
    for y, line in zip(places, cells, strict=True):
        verdicts = [verdict_of(cell) for cell in line]
        fills = [FILLS.get(verdict, "white") for verdict in verdicts]
        axes.bar(range(len(line)), 0.92, 0.94, y - 0.46, color=fills, linewidth=0)
        for x, (verdict, cell) in enumerate(zip(verdicts, line, strict=True)):
            agreed = all(each.verdict == verdict for each in cell)
            sign = SIGNS[verdict] if agreed else f"({SIGNS[verdict]})"
            ink = "white" if verdict == "poor" else MUTED if verdict == "declined" else INK
            axes.text(x, y, sign, color=ink, ha="center", va="center_baseline")
    crowded = len(found.rows) > 8
    axes.set_xticks(range(len(found.rows)), map(_short, found.rows), fontsize=6.5 if crowded else 8.5)
    axes.set_yticks(places, [label.text for label in found.scenarios])
    for tick, label in zip(axes.get_yticklabels(), found.scenarios, strict=True):
        tick.set(color=INK if label.usual else MUTED, fontweight="bold" if label.usual else "normal")
        tick.set_fontsize(8.5)
    axes.set(xlim=(-0.5, len(found.rows) - 0.5), ylim=(places[-1] + 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def draw_needs(found: Regimes) -> Axes:
    """The rows that each method needs, against the columns. A hollow mark is only a bound."""
    axes = canvas("columns", "rows needed", (LARGE[0], 3.6))
    lines = found.varying("columns")
    columns = np.array([found.scenarios[line].value for line in lines])
    table = np.array([[found.rows_needed(name, line) for line in lines] for name in found.cells], float)
    for at, name in enumerate(found.cells):
        style = style_of(name)
        bounds = (table[at] == found.rows[0]) | np.isinf(table[at])
        needs = np.minimum(table[at], found.rows[-1])
        # Methods that share a bound would hide each other, so the later ones step aside.
        places = columns * 1.05 ** (bounds * (table[:at] == table[at]).sum(axis=0))
        axes.plot(places, needs, **style.line)
        axes.plot(places[~bounds], needs[~bounds], **style.point)
        axes.plot(places[bounds], needs[bounds], markerfacecolor="white", **style.point)
    for which in "xy":
        log_axis(axes, which)
    ticks = sorted({*columns, *_COLUMN_TICKS})
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(found.rows, [f"{rows:,}" for rows in found.rows])
    axes.set(xlim=(columns[0] / 1.3, columns[-1] * 1.3), ylim=(found.rows[0] / 1.3, found.rows[-1] * 1.3))
    axes.grid(color=SHADE, linewidth=0.6)
    return axes


def draw_errors(found: Regimes, curves: Sequence[tuple[Style, list[float]]]) -> Axes:
    """Median errors against the rows."""
    axes = canvas(found.unit, "error ÷ limit of good", LARGE)
    for style, errors in curves:
        axes.plot(found.rows, errors, marker=style.marker, **style.line)
    for which in "xy":
        log_axis(axes, which)
    values = np.array([0.5, 2, *np.ravel([errors for _, errors in curves])])
    low = max(np.nanmin(values) / 1.3, 1e-3)
    axes.axhspan(low, 1, color=VERDICT_TINTS["good"], linewidth=0, zorder=0)
    axes.set(xlim=(found.rows[0] / 1.3, found.rows[-1] * 1.3), ylim=(low, np.nanmax(values) * 1.3))
    return axes


def _short(rows: int) -> str:
    return str(rows) if rows < 1000 else f"{float(f'{rows / 1000:.2g}'):g}k"
