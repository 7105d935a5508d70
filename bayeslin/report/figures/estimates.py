"""The estimates drawn: a forest plot, and each input's effect on the response."""

import numpy as np
from matplotlib.axes import Axes

from bayeslin.grading.estimates import Estimates
from bayeslin.grading.input_effects import InputEffect, InputEffects
from bayeslin.grading.scales import Scale
from bayeslin.numerics.arrays import Array
from bayeslin.report.estimate_words import interval_name, value_text
from bayeslin.report.figures.data_panels import class_style
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.forest import forest
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, SMALL, TINY, canvas, log_axis, panel
from bayeslin.report.kit.styles import INK, SERIES, SHADE, Style
from bayeslin.report.kit.words import count, listing, number, probability, shorten

_MOST_TREES = 24
_MOST_LEVELS = 12
_WIDEST = 12.0
"""A ratio's axis ends at exp of this, so that one unbounded interval does not crush the rest."""


def forest_figure(estimates: Estimates) -> list[Figure]:
    scale, every = estimates.scale, forest(estimates)
    if scale is None or not every:
        return []
    largest = sorted(every, key=lambda tree: -np.nan_to_num(abs(tree.change.centre)))[:_MOST_TREES]
    trees = [tree for tree in every if any(tree is other for other in largest)]
    values = np.array([(tree.change.centre, tree.change.low, tree.change.high) for tree in trees]).T
    labels = [tree.row.name for tree in trees]
    sizes = [tree.size for tree in trees]
    if scale.ratio:
        axes = _ratio_panel(labels, values, scale.ratio, sizes)
    else:
        axes = interval_panel(
            labels, values[0], values[1:], shorten(f"change, in {scale.units}", 32), 0, sizes
        )
    clear = sum(not tree.change.low <= 0 <= tree.change.high for tree in every)
    none = "1" if scale.ratio else "0"
    what = f"Each {scale.ratio or 'coefficient'} with its {interval_name(estimates)}"
    caption = (
        f"{what}: {clear:,} of {len(every):,} {'excludes' if clear == 1 else 'exclude'} {none}, the upright "
        "line, which is no effect."
    )
    if len(every) == 1:
        caption = (
            f"The {scale.ratio or 'coefficient'} with its {interval_name(estimates)}. The upright line is no "
            "effect."
        )
    if any(tree.per_sd for tree in trees):
        caption += (
            " A numeric column is drawn for the rise that its label gives: about one sd, or the gap if it "
            "has only two values."
        )
    if scale.by_class:
        caption += f" Each class is set against {shorten(scale.classes[0])}."
    if scale.ratio:
        caption += " The axis is logarithmic."
        if cut := [shorten(labels[at]) for at in np.flatnonzero((np.abs(values) > _WIDEST).any(axis=0))]:
            caption += (
                f" An arrow marks where the interval of {listing(cut)} runs on. An estimate beyond the arrow "
                "has no dot."
            )
    uncompared = [row for row in estimates.rows if row.role == "coefficient" and row.meaning is None]
    if not scale.by_class and any(row.name != "Intercept" for row in uncompared):
        caption += " A column that cannot move by itself, such as a spline's, is left out."
    if len(trees) < len(every):
        caption += f" The {len(trees)} largest are drawn."
    return [Figure("Forest plot", caption, [panel(axes, f"{what}.")])]


def _ratio_panel(labels: list[str], logs: Array, ratio: str, sizes: list[str]) -> Axes:
    """`logs` is (3, labels): the centres, and the two ends."""
    ratios = np.exp(np.clip(logs, -_WIDEST, _WIDEST))
    centres = np.where(np.abs(logs[0]) > _WIDEST, np.nan, ratios[0])
    axes = interval_panel(labels, centres, ratios[1:], ratio, 1, sizes)
    for side, arrow in ((-1, "<"), (1, ">")):
        if len(places := np.flatnonzero((side * logs > _WIDEST).any(axis=0))):
            axes.plot(np.full(len(places), np.exp(side * _WIDEST)), places, arrow, color=INK, markersize=6)
    log_axis(axes, "x")
    return axes


def input_figure(estimates: Estimates, found: InputEffects | None) -> list[Figure]:
    scale = estimates.scale
    if found is None or scale is None:
        return []
    effects = found.effects
    several = effects[0].centre.shape[1] > 1
    size = TINY if len(effects) > 3 else SMALL if len(effects) == 3 else (LARGE[0], 2.4)
    what = _predicted_name(scale)
    limits = _limits(effects)
    panels = []
    for effect in effects:
        label = "probability" if scale.classes else scale.response
        axes = canvas(effect.name, "" if size == TINY else label, size)
        _draw(axes, effect, several, size[0])
        axes.set_ylim(limits)
        panels.append(panel(axes, f"{what[0].upper()}{what[1:]} against {shorten(effect.name)}."))
    keys = []
    if several:
        keys = [Key(shorten(name), class_style(k)) for k, name in enumerate(scale.classes[:_MOST_LEVELS])]
    return [Figure(f"Each input's effect on {what}", _caption(estimates, found, scale), panels, keys)]


def _predicted_name(scale: Scale) -> str:
    if scale.event:
        return f"the probability of {shorten(scale.event)}"
    if scale.classes:
        return (
            f"the probability of each {'level' if scale.cumulative else 'class'} of {shorten(scale.response)}"
        )
    return f"the mean of {shorten(scale.response)}"


def _caption(estimates: Estimates, found: InputEffects, scale: Scale) -> str:
    effects = found.effects
    named = estimates.strongest and estimates.strongest.name
    widest = max(effects, key=lambda effect: (effect.name == named, effect.reach))
    curve = int(np.ptp(widest.centre, axis=0).argmax())
    ends = widest.centre[:, curve].min(), widest.centre[:, curve].max()
    low, high = (probability(end) if scale.classes else number(end, widest.reach) for end in ends)
    what = _predicted_name(scale)
    if widest.centre.shape[1] > 1:
        what = f"the probability of {shorten(scale.response)} = {shorten(scale.classes[curve])}"
    parts = [f"Over the values of {shorten(widest.name)} in the data, {what} spans {low} to {high}."]
    if found.inputs > 1:
        parts.append("Each panel moves one input, and holds the others at their median or commonest value.")
    if widest.band is None:
        parts.append("These are the fitted values, with no interval.")
    else:
        marks = {"bars" if effect.discrete else "bands" for effect in effects}
        parts.append(
            f"The {' and '.join(sorted(marks))} are {interval_name(estimates)}s, about the posterior median."
        )
        if not scale.classes:
            parts.append("They are for the mean, so single rows scatter more widely.")
    if estimates.grouped:
        parts.append("This is for a typical group, whose effects are zero.")
    if found.in_offset:
        movers = listing([shorten(name) for name in found.in_offset])
        parts.append(f"The offset moves with {movers}, and is otherwise held at its median.")
    elif found.has_offset:
        parts.append("The offset is held at its median.")
    if len(effects) < found.inputs:
        parts.append(f"Of the {count(found.inputs, 'input')}, {len(effects)} are drawn, chosen by strength.")
    if len(scale.classes) > len(SERIES):
        parts.append(f"There are {len(scale.classes):,} curves, so some share a look.")
    return " ".join(parts)


def _limits(effects: list[InputEffect]) -> tuple[float, float]:
    """One vertical scale for all the panels. A band that runs far off is cut."""
    centres = np.concatenate([effect.centre.ravel() for effect in effects])
    bands = np.concatenate([centres, *(effect.band.ravel() for effect in effects if effect.band is not None)])
    bands = bands[np.isfinite(bands)]
    reach = 2 * max(np.ptp(centres), np.ptp(np.quantile(bands, [0.25, 0.75])))
    low = max(bands.min(), centres.min() - reach)
    high = min(bands.max(), centres.max() + reach)
    margin = 0.05 * (high - low) or 1.0
    return low - margin, high + margin


def _draw(axes: Axes, effect: InputEffect, several: bool, width: float) -> None:
    curves = effect.centre.shape[1]
    x = np.arange(len(effect.values)) if effect.discrete else effect.values
    for k in range(curves):
        style = class_style(k) if several else Style(INK, (), "o")
        if not effect.discrete:
            axes.plot(x, effect.centre[:, k], **style.line)
            if effect.band is not None:
                look = {"color": style.colour, "alpha": 0.15} if several else {"color": SHADE}
                axes.fill_between(x, *effect.band[..., k], linewidth=0, zorder=1, **look)  # type: ignore[arg-type]
            continue
        beside = x + 0.5 * ((k + 0.5) / curves - 0.5)
        axes.plot(beside, effect.centre[:, k], **style.point, markersize=5 if len(x) <= _MOST_LEVELS else 2.5)
        if effect.band is not None:
            axes.vlines(beside, *effect.band[..., k], color=style.colour, linewidth=1.2)
    if effect.discrete:
        _name_levels(axes, effect, width)
    else:
        axes.locator_params(axis="x", nbins=3 if width == TINY[0] else 5)


def _name_levels(axes: Axes, effect: InputEffect, width: float) -> None:
    """As many as there is room for."""
    size = len(effect.values)
    room = int(14 * (width - 0.75))
    labels = [value_text(value) for value in effect.values]
    places = np.arange(size)
    if size > _MOST_LEVELS or room // size < min(4, max(map(len, labels))):
        places = np.unique(np.linspace(0, size - 1, max(room // 8, 2)).round().astype(int))
    each = max(room // len(places), 3)
    axes.set_xticks(
        places, [labels[at] if len(labels[at]) <= each else f"{labels[at][: each - 1]}…" for at in places]
    )
    axes.set_xlim(-0.5, size - 0.5)
