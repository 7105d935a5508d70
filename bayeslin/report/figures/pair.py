"""The joint shape of two parameters: each method's 95% region over the reference's draws."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.figures.legend import entry_key
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, canvas, dots, panel
from bayeslin.report.kit.styles import Style
from bayeslin.report.kit.words import correlation, number, shorten

_DRAW = Style("#aab2bc", None, "o")
_LABEL_ROOM = 26
"""Characters for both names, on the vertical axis."""


def pair_figure(analysis: Analysis) -> list[Figure]:
    comparison, pair = analysis.comparison, analysis.pair
    if pair is None:
        return []
    names = [shorten(comparison.names[at], 34) for at in pair.parameters]
    caption = (
        f"How {names[0]}, the worst parameter, varies with {names[1]}: their correlation is "
        f"{correlation(pair.correlation)}. Each outline holds 95% of one method's draws. A good one follows "
        "the reference's; one of another size or tilt misses the spread or the correlation."
    )
    if pair.slope:
        sign = "−" if pair.slope > 0 else "+"
        less = f"{sign} {number(abs(pair.slope))}"
        caption += (
            f" The draws lie nearly on a line, so the vertical axis is {names[1]} {less} {names[0]}, which "
            "opens them up."
        )
        first = shorten(names[0], max(12, _LABEL_ROOM - len(names[1])))
        names[1] = f"{shorten(names[1], _LABEL_ROOM - len(first))} {less} {first}"
    axes = canvas(names[0], names[1], LARGE)
    dots(axes, pair.draws[spread_rows(len(pair.draws), 1200)].T, _DRAW, 2)
    keys = [Key(f"{comparison.reference.name} draws", _DRAW)]
    for entry in analysis.entries:
        key = entry_key(comparison, entry)
        keys.append(Key(key.label, key.style.without_marker))
        for outline in pair.regions[entry.name]:
            axes.plot(*outline.T, **key.style.line, linewidth=1.1 if entry is comparison.reference else 1.7)
    outlines = [outline for entry in analysis.entries for outline in pair.regions[entry.name]]
    points = np.vstack([pair.draws.mean(axis=0), *outlines])
    low, high = _limits(pair.draws, points)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if ((points < low) | (points > high)).any():
        caption += " An outline that lies far from the reference's is cut off."
    picture = panel(axes, f"Each method's 95% region for {names[0]} and {names[1]}.")
    return [Figure("The worst pair's joint shape", caption, [picture], keys)]


def _limits(draws: Array, outlines: Array) -> tuple[Array, Array]:
    """They take in the outlines, unless that would leave the reference too small to read."""
    low, high = np.quantile(draws, [0.02, 0.98], axis=0)
    span = high - low
    return (
        np.clip(outlines.min(axis=0) - 0.05 * span, low - 1.5 * span, low - 0.38 * span),
        np.clip(outlines.max(axis=0) + 0.05 * span, high + 0.38 * span, high + 1.5 * span),
    )
