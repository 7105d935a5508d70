"""Group effects in rank order, with their shrinkage."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.effects import EffectSet
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, canvas, dots, panel
from bayeslin.report.kit.styles import INK, MUTED, Style
from bayeslin.report.kit.words import percent, shorten

_MOST_LEVELS = 100
_MOST_SETS = 6
_CENTRE = Style(INK, None, "o")
_INTERVAL = Style("#9aa3ae")
_POPULATION = Style("#0072B2", (4, 2))


def effects_figure(
    sets: Sequence[EffectSet], source: str, beside: Sequence[tuple[Key, Array]] = ()
) -> Figure:
    """`beside` has other methods' means of all the effects, in the model's order."""
    interval = f"{percent(sets[0].level)} interval"
    panels = []
    for effects in sets[:_MOST_SETS]:
        shown = spread_rows(len(effects.levels), _MOST_LEVELS)
        ranks = len(effects.levels) - shown
        size = 5 if len(shown) < 40 else 2.8
        term = shorten(effects.term, 60)
        axes = _by_rank(effects, "effect")
        axes.axhline(0, color=MUTED, linewidth=0.7)
        axes.vlines(ranks, *effects.values[2:, shown], color=_INTERVAL.colour, linewidth=size / 3.5)
        axes.plot(ranks, effects.unshrunk[shown], **_POPULATION.line, linewidth=1.3)
        for key, means in beside:
            dots(axes, (ranks, means[effects.positions[shown]]), key.style, size, 1)
        dots(axes, (ranks, effects.values[0, shown]), _CENTRE, size, 1)
        panels.append(panel(axes, f"The effects of {term} in rank order, with {interval}s.", term))
        axes = _by_rank(effects, "shrinkage, %")
        axes.set_ylim(-3, 103)
        dots(axes, (ranks, 100 * effects.shrinkage[shown]), _CENTRE, size, 1)
        panels.append(panel(axes, f"The shrinkage of each effect of {term}.", f"{term}: shrinkage"))
    centre = "posterior mean" if sets[0].bayesian else "estimate"
    caption = (
        f"Each level's {centre} and {interval}, by {source}. The dashed curve is where as many draws from "
        "the population of groups would lie: the more the effects are shrunk, the less the dots spread. "
        "Shrinkage is the effect's variance as a share of the population's. Near 0% a level's own rows "
        "settle its effect, and near 100% they say little."
    )
    if sets[0].bayesian:
        caption += " It includes doubt about the coefficients."
    if any(len(effects.levels) > _MOST_LEVELS for effects in sets):
        caption += f" Of a larger factor, {_MOST_LEVELS} evenly spaced ranks are drawn, from first to last."
    if len(sets) > _MOST_SETS:
        caption += f" These are the first {_MOST_SETS} of {len(sets)} sets of effects."
    keys = [
        Key(centre, _CENTRE),
        Key(interval, _INTERVAL),
        Key("the population", _POPULATION),
        *(key for key, _ in beside),
    ]
    return Figure("The effects in rank order", caption, panels, keys)


def _by_rank(effects: EffectSet, label: str) -> Axes:
    size = len(effects.levels)
    axes = canvas("rank, highest effect first", label, (LARGE[0], 2.3))
    margin = max(0.5, 0.02 * size)
    axes.set_xlim(1 - margin, size + margin)
    axes.set_xticks(np.unique(np.linspace(1, size, 3).round()))
    return axes
