"""Section 4: the posteriors side by side."""

import numpy as np

from bayeslin.grading import explain
from bayeslin.grading.comparison import Entry, Graded
from bayeslin.grading.measures import spread_rows
from bayeslin.numerics.arrays import Array
from bayeslin.report.arviz_panels import overlay_marginals
from bayeslin.report.blocks import Block, Cell, Figure, Inline, Key, Section, Table, Text
from bayeslin.report.cost_figure import cost_figure
from bayeslin.report.drawing import LARGE, canvas, panel
from bayeslin.report.focus import Focus
from bayeslin.report.interval_panel import interval_panel
from bayeslin.report.styles import INK, REFERENCE, Style
from bayeslin.report.words import count, fixed, number, shorten

_SPARSE = Style("#B3340B", None, "D")
_DRAW = Style("#aab2bc", None, "o")
_MOST_ROWS, _MOST_COEFFICIENTS = 12, 24


def posterior_section(focus: Focus) -> Section:
    blocks: list[Block] = [_marginals(focus)] if focus.parameters and focus.entries else []
    if focus.comparison.trusted:
        blocks += [*_parameter_tables(focus), *_sparse(focus), *_pair(focus), *cost_figure(focus)]
    return Section("The posteriors", blocks or ["No method gave a posterior to draw."])


def _marginals(focus: Focus) -> Figure:
    comparison, entries, chosen = focus.comparison, focus.entries, focus.parameters
    heavy = any(np.isnan(entry.summary.sd[chosen]).any() for entry in entries)
    centre, canvases = "median" if heavy else "mean", [canvas(y=None) for _ in chosen]
    draws = [entry.flat[:, chosen] for entry in entries]
    overlay_marginals(canvases, draws, list(map(focus.style, entries)), centre, comparison.trusted)
    names = [shorten(comparison.names[at], 70) for at in chosen]
    panels = [
        panel(axes, f"Each method's density and 95% interval for {name}.", name)
        for axes, name in zip(canvases, names, strict=True)
    ]
    caption = f"Each curve is one method's density. Below it, in the legend's order, are the 95% intervals and {centre}s. "
    if comparison.trusted:
        caption += "A good method follows the shaded reference; one that is taller and narrower is too sure. "
    caption += "Very tall peaks are cut off."
    if len(chosen) < len(comparison.names):
        which = "the worst" if comparison.trusted else "the first"
        caption += f" These are {which} {len(chosen)} of {count(len(comparison.names), 'parameter')}."
    if len(focus.methods) < len(comparison.methods):
        caption += f" Figures show {len(focus.methods)} of the {len(comparison.methods)} methods; the scorecard has all."
    title = "Marginals and intervals" + ", worst parameter first" * comparison.trusted
    return Figure(title, caption, panels, list(map(focus.key, entries)))


def _parameter_tables(focus: Focus) -> list[Block]:
    comparison, summary = focus.comparison, focus.comparison.reference.summary
    header: list[Inline] = [
        "parameter",
        *(Cell(name, comparison.reference.name) for name in ("mean", "sd", "2.5%", "97.5%")),
    ]
    header += [Cell(shorten(method.name, 20), "mean, sd") for method in focus.methods]
    rows: list[list[Inline]] = [
        [
            comparison.names[at],
            *(number(value, summary.spread[at]) for value in summary.values[:, at]),
            *(_gaps(method, at) for method in focus.methods),
        ]
        for at in focus.order
    ]
    caption = (
        "The reference's summaries, worst parameter first; then each method's error in the mean (in sds) and in the sd. "
        "A cell is tinted if either, or an end of the interval, is outside the limits for good."
    )
    caption += " A dash marks a moment that does not exist: the tails are too heavy." * bool(
        np.isnan(summary.values).any()
    )
    rest = rows[_MOST_ROWS:]
    more = [Table(header, rest, folded=count(len(rest), "more parameter"))] if rest else []
    return [Table(header, rows[:_MOST_ROWS], caption), *more]


def _gaps(method: Graded, at: int) -> Cell:
    mean, sd = method.grade.gaps[:2, at]
    spread = fixed(100 * sd, 0, "+") + "%" if np.isfinite(sd + method.summary.sd[at]) else fixed(None)
    return Cell(f"{fixed(mean, 2, '+')}, {spread}", tone="fair" * bool(method.grade.severity[at] > 1))


def _sparse(focus: Focus) -> list[Block]:
    comparison, mode = focus.comparison, explain.find_sparse_mode(focus.comparison)
    if not isinstance(mode, explain.SparseMode):
        return [Text(f"The sparse MAP is not marked: {mode}.", "note")] if mode else []
    summary, kinked = comparison.reference.summary, np.flatnonzero(mode.kinked)
    middle, unit = np.median(comparison.reference.flat, axis=0), summary.spread
    ranked = kinked[np.argsort(-np.abs(middle / unit)[kinked], kind="stable")]
    shown = ranked[spread_rows(len(ranked), _MOST_COEFFICIENTS)]
    names = [comparison.names[at] for at in shown]
    axes = interval_panel(
        names,
        middle[shown] / unit[shown],
        summary.interval[:, shown] / unit[shown],
        "coefficient, in posterior sds",
    )
    marks, zeros = mode.coefficients[shown] / unit[shown], int((mode.coefficients[kinked] == 0).sum())
    axes.plot(marks, np.arange(len(shown)), **_SPARSE.point, markersize=5)
    held = "" if mode.sigma is None else f", with sigma held at its posterior median, {number(mode.sigma)}"
    caption = (
        f"Under a Laplace prior the mode is the Lasso's estimate{held}. It puts {zeros} of {count(len(kinked), 'coefficient')} "
        "at exactly zero. The posterior, shown by its medians and 95% intervals, is not sparse: it gives an exact zero "
        "no probability at all."
    )
    caption += f" {len(shown)} are shown, from the clearest to the least clear." * (len(shown) < len(kinked))
    picture = panel(axes, f"Posterior intervals beside the sparse MAP, which has {count(zeros, 'zero')}.")
    return [
        Figure(
            "The sparse MAP beside the posterior",
            caption,
            [picture],
            [Key("posterior", REFERENCE), Key("sparse MAP", _SPARSE)],
        )
    ]


def _pair(focus: Focus) -> list[Block]:
    comparison, reference = focus.comparison, focus.comparison.reference
    if len(focus.parameters) < 2:
        return []
    first = focus.parameters[0]
    true = explain.correlations(reference, first)
    missed = np.max([np.abs(explain.correlations(entry, first) - true) for entry in focus.entries], axis=0)
    # Parameters tied by a constraint lie on a line, which has no shape to draw.
    usable = (true != 0) & (np.abs(true) < 1 - 1e-9)
    if not usable.any():
        return []
    pair = [first, int(np.where(usable, missed + np.abs(true) / 4, -1).argmax())]
    names, draws = [comparison.names[at] for at in pair], reference.flat[:, pair]
    axes = canvas(*names, size=LARGE)
    axes.plot(
        *draws[spread_rows(len(draws), 1200)].T, **_DRAW.point, markersize=2, markeredgewidth=0, alpha=0.7
    )
    for entry in focus.entries:
        for outline in region(entry, pair):
            axes.plot(*outline.T, **focus.style(entry).line, linewidth=1.1 if entry is reference else 1.7)
    low, high = np.quantile(draws, [0.005, 0.995], axis=0)
    low, high = low - 0.22 * (high - low), high + 0.22 * (high - low)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    caption = (
        "The worst parameter, against the one whose correlation with it is strongest or most misjudged "
        f"({fixed(true[pair[1]], 2)} in the reference). Each outline holds 95% of one method's draws. A good one follows "
        "the reference's; a small or upright one misses correlation, and a shifted one misses skew."
    )
    keys = [Key(f"{reference.name} draws", _DRAW), Key(focus.key(reference).label, Style(INK))]
    keys += [Key(shorten(m.name), Style(focus.style(m).colour, focus.style(m).dash)) for m in focus.methods]
    alt = f"95% regions over the reference's draws of {shorten(names[0])} and {shorten(names[1])}."
    return [Figure("The worst pair's joint shape", caption, [panel(axes, alt)], keys)]


def region(entry: Entry, pair: list[int]) -> list[Array]:
    """(points, 2) outlines of the densest 95%: a contour of a smoothed histogram of whitened draws."""
    from contourpy import contour_generator

    draws = entry.flat[:, pair]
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
