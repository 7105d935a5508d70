"""The joint shape of two parameters: each method's 95% region over the reference's draws."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.measures import spread_rows
from bayeslin.report.figures.legend import entry_key
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, canvas, dots, panel
from bayeslin.report.kit.styles import Style
from bayeslin.report.kit.words import correlation, number, shorten

_DRAW = Style("#aab2bc", None, "o")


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
        names[1] = f"{shorten(names[1], 12)} {sign} {number(abs(pair.slope))} {shorten(names[0], 12)}"
        caption += (
            " The draws lie nearly on a line, so its slope is taken out of the vertical axis to open them up."
        )
    axes = canvas(names[0], names[1], LARGE)
    dots(axes, pair.draws[spread_rows(len(pair.draws), 1200)].T, _DRAW, 2)
    keys = [Key(f"{comparison.reference.name} draws", _DRAW)]
    for entry in analysis.entries:
        key = entry_key(comparison, entry)
        keys.append(Key(key.label, key.style.without_marker))
        for outline in pair.regions[entry.name]:
            axes.plot(*outline.T, **key.style.line, linewidth=1.1 if entry is comparison.reference else 1.7)
    low, high = np.quantile(pair.draws, [0.02, 0.98], axis=0)
    low, high = low - 0.38 * (high - low), high + 0.38 * (high - low)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    picture = panel(axes, f"Each method's 95% region for {names[0]} and {names[1]}.")
    return [Figure("The worst pair's joint shape", caption, [picture], keys)]
