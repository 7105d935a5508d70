"""The path of ridge or the Lasso, and the cross-validation curve."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslin.report.kit.blocks import Figure, Key, Panel
from bayeslin.report.kit.drawing import LARGE, canvas, log_axis, panel
from bayeslin.report.kit.styles import INK, SERIES, SHADE, Style
from bayeslin.report.kit.words import number, shorten

_MOST_LINES = 80
_OTHERS = Style("#b9c0c9")


def path_figure(result: dict[str, Any], sds: dict[str, float]) -> list[Figure]:
    path, chosen = result["path"], result["penalty"]
    penalties = np.array(path["penalty"], float)
    lines = {
        name: np.array(line, float) * sds[name] for name, line in path["estimates"].items() if sds[name] > 0
    }
    if not lines or not (penalties > 0).any():
        return []
    # The Lasso's path is straight between its knots in λ, and so curved in log λ.
    ends = [penalties[penalties > 0].min() / 3, penalties.max() * 1.5, chosen or penalties.max()]
    grid = np.union1d(np.geomspace(min(ends), max(ends), 150), penalties[penalties > 0])
    at_choice = {name: abs(result["parameters"][name]["estimate"] or 0) * sds[name] for name in lines}
    names = sorted(lines, key=lambda name: (-at_choice[name], -np.abs(lines[name]).max()))[:_MOST_LINES]
    styles = [*SERIES, *[_OTHERS] * len(names)]
    axes = _over_penalty("coefficient × its column's sd", chosen)
    axes.axhline(0, color=INK, linewidth=0.6)
    for name, style in reversed(list(zip(names, styles, strict=False))):
        values = np.interp(grid, penalties[::-1], lines[name][::-1])
        axes.plot(grid, values, **style.line, linewidth=0.9 if style is _OTHERS else 1.7)
    keys = [Key(shorten(name), style.without_marker) for name, style in zip(names, SERIES, strict=False)]
    if len(names) > len(keys):
        keys.append(Key(f"{len(names) - len(keys)} others", _OTHERS))
    caption = (
        "Each line is one coefficient, times its column's sd so that all share the response's units. To the "
        "right the penalty is heavier and they shrink"
    )
    caption += ", reaching zero one by one." if "nonzero" in result else "."
    if chosen:
        caption += f" The vertical line is the penalty used, {number(chosen)}."
    if len(names) < len(lines):
        caption += f" The largest {len(names)} of {len(lines):,} are drawn."
    panels = [panel(axes, "Each coefficient against the penalty.")]
    title = "The path"
    if "cv" in result:
        title += ", and the choice of penalty"
        panels.append(_cross_validation(result["cv"], chosen))
        caption += (
            " The second panel is the error on held-out rows, ± one standard error. The dotted line, at "
            f"{number(result['cv']['penalty_one_se'])}, is the heaviest penalty within one standard error of "
            "the best."
        )
    return [Figure(title, caption, panels, keys)]


def _over_penalty(label: str, chosen: float | None) -> Axes:
    axes = canvas("penalty λ", label, LARGE)
    log_axis(axes, "x")
    if chosen:
        axes.axvline(chosen, color=INK, linewidth=1)
    return axes


def _cross_validation(curve: dict[str, Any], chosen: float | None) -> Panel:
    axes = _over_penalty("held-out mean squared error", chosen)
    penalties, errors, ses = (np.array(curve[key], float) for key in ("penalty", "error", "se"))
    axes.fill_between(penalties, errors - ses, errors + ses, color=SHADE, linewidth=0)
    axes.plot(penalties, errors, color=INK)
    axes.axvline(curve["penalty_one_se"], color=INK, linewidth=1, linestyle=":")
    return panel(axes, "The cross-validated error against the penalty.")
