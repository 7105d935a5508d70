"""The joint shape of two parameters: each method's 95% region over the reference's draws."""

import numpy as np
from contourpy import contour_generator

from bayeslin.grading.explain import correlations
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.focus import Focus
from bayeslin.report.kit.blocks import Figure, Key
from bayeslin.report.kit.drawing import LARGE, canvas, panel
from bayeslin.report.kit.styles import Style
from bayeslin.report.kit.words import correlation, number, shorten

_DRAW = Style("#aab2bc", None, "o")
_NEEDLE = 0.97
"""Beyond this correlation every outline would look like the same line."""


def pair_figure(focus: Focus) -> list[Figure]:
    reference = focus.comparison.reference
    if (found := _worst_pair(focus)) is None:
        return []
    pair, strength = found
    names, shear = [shorten(focus.comparison.names[at], 34) for at in pair], np.eye(2)
    caption = (
        f"The worst parameter, {names[0]}, against {names[1]}, whose correlation with it "
        f"({correlation(strength)}) is the strongest or the most misjudged. Each outline holds 95% of one "
        "method's draws. A good one follows the reference's; one of another size or tilt misses the spread "
        "or the correlation, and a shifted one the skew."
    )
    if abs(strength) > _NEEDLE:
        slope = strength * reference.flat[:, pair[1]].std() / reference.flat[:, pair[0]].std()
        shear[0, 1], sign = -slope, "−" if slope > 0 else "+"
        names[1] = f"{shorten(names[1], 12)} {sign} {number(abs(slope))} {shorten(names[0], 12)}"
        caption += (
            " The draws lie nearly on a line, so its slope is taken out of the vertical axis to open them up."
        )
    axes, draws = canvas(names[0], names[1], LARGE), reference.flat[:, pair] @ shear
    axes.plot(
        *draws[spread_rows(len(draws), 1200)].T, **_DRAW.point, markersize=2, markeredgewidth=0, alpha=0.7
    )
    for entry in focus.entries:
        for outline in region(entry.flat[:, pair] @ shear):
            axes.plot(*outline.T, **focus.style(entry).line, linewidth=1.1 if entry is reference else 1.7)
    low, high = np.quantile(draws, [0.02, 0.98], axis=0)
    low, high = low - 0.38 * (high - low), high + 0.38 * (high - low)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    keys = [Key(key.label, Style(key.style.colour, key.style.dash)) for key in map(focus.key, focus.entries)]
    picture = panel(axes, f"Each method's 95% region for {names[0]} and {names[1]}.")
    return [
        Figure(
            "The worst pair's joint shape", caption, [picture], [Key(f"{reference.name} draws", _DRAW), *keys]
        )
    ]


def _worst_pair(focus: Focus) -> tuple[list[int], float] | None:
    """The two parameters, and their correlation in the reference."""
    if len(focus.parameters) < 2 or not focus.methods:
        return None
    first = focus.parameters[0]
    true = correlations(focus.comparison.reference, first)
    missed = np.max([np.abs(correlations(entry, first) - true) for entry in focus.entries], axis=0)
    # Parameters tied by a constraint lie on a line, which has no shape to draw.
    usable = (true != 0) & (np.abs(true) < 1 - 1e-12)
    second = int(np.where(usable, missed + np.abs(true) / 4, -1).argmax())
    return ([first, second], float(true[second])) if usable.any() else None


def region(draws: Array) -> list[Array]:
    """(points, 2) outlines of the densest 95%: a contour of a smoothed histogram of whitened draws."""
    low, centre, high = np.quantile(draws, [0.01, 0.5, 0.99], axis=0)
    if not (high > low).all():
        return []
    scaled = (draws - centre) / (high - low)
    variances, directions = np.linalg.eigh(np.cov(scaled[(np.abs(scaled) < 1).all(axis=1)].T))
    root = directions * np.sqrt(np.maximum(variances, 1e-18))
    white, edges = np.linalg.solve(root, scaled.T), np.linspace(-6, 6, 81)
    middles = (edges[1:] + edges[:-1]) / 2
    kernel = np.exp(-0.5 * ((middles[:, None] - middles) / (1.7 * len(draws) ** (-1 / 6))) ** 2)
    density = kernel @ np.histogram2d(white[0], white[1], [edges, edges])[0] @ kernel
    cells = np.clip(np.searchsorted(edges, white) - 1, 0, len(middles) - 1)
    lines = contour_generator(middles, middles, density.T).lines(np.quantile(density[*cells], 0.05))
    return [centre + (high - low) * (np.asarray(line) @ root.T) for line in lines]
