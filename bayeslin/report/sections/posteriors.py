"""Section 4: the posteriors side by side."""

import numpy as np

from bayeslin.grading import explain
from bayeslin.grading.comparison import Graded
from bayeslin.grading.grades import POOR
from bayeslin.grading.measures import spread_rows
from bayeslin.report.figures.arviz_panels import overlay_marginals
from bayeslin.report.figures.cost import cost_figure
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.figures.pair import pair_figure
from bayeslin.report.focus import Focus
from bayeslin.report.kit.blocks import Cell, Figure, Inline, Key, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import canvas, fitting, panel
from bayeslin.report.kit.styles import REFERENCE, Style
from bayeslin.report.kit.words import count, fixed, number, shorten
from bayeslin.report.sections.scorecard import tone

_SPARSE = Style("#B3340B", None, "D")

_MOST_ROWS, _MOST_COEFFICIENTS = 12, 24


def posterior_section(focus: Focus) -> Section:
    blocks: list[Part] = [_marginals(focus)] if focus.parameters and focus.entries else []
    if focus.comparison.trusted:
        blocks += [*_parameter_tables(focus), *_sparse(focus), *pair_figure(focus), *cost_figure(focus)]
    elif not focus.comparison.methods:
        blocks.append(Text(f"Do not rely on these estimates: {focus.reference} is not trusted.", "warning"))
        blocks += _parameter_tables(focus)
    return Section("The posteriors", blocks or ["No method gave a posterior to draw."])


def _marginals(focus: Focus) -> Figure:
    comparison, entries, chosen = focus.comparison, focus.entries, focus.parameters
    heavy = any(np.isnan(entry.summary.sd[chosen]).any() for entry in entries)
    centre, canvases = (
        "median" if heavy else "mean",
        [canvas(y=None, size=fitting(len(chosen))) for _ in chosen],
    )
    draws = [entry.flat[:, chosen] for entry in entries]
    overlay_marginals(canvases, draws, list(map(focus.style, entries)), centre, comparison.trusted)
    names = [shorten(comparison.names[at], 70) for at in chosen]
    panels = [
        panel(axes, f"Each method's density and 95% interval for {name}.", name)
        for axes, name in zip(canvases, names, strict=True)
    ]
    caption = (
        "Each curve is one method's density. Below it, in the legend's order, are the 95% intervals and "
        f"{centre}s. "
    )
    if not focus.methods:
        caption = f"The density according to {focus.reference}, above its 95% interval and {centre}. "
    elif comparison.trusted:
        caption += "A good method follows the shaded reference; one that is taller and narrower is too sure. "
    caption += "Very tall peaks are cut off."
    ranked = comparison.trusted and bool(focus.methods)
    if len(chosen) < len(comparison.names):
        which = "the worst" if ranked else "the first"
        caption += f" These are {which} {len(chosen)} of {count(len(comparison.names), 'parameter')}."
    if len(focus.methods) < len(comparison.methods):
        caption += (
            f" Figures show {len(focus.methods)} of the {len(comparison.methods)} methods; the scorecard has "
            "all."
        )
    title = "Marginals and intervals, worst parameter first" if ranked else "Marginals and intervals"
    return Figure(title, caption, panels, list(map(focus.key, entries)))


def _parameter_tables(focus: Focus) -> list[Tabular]:
    comparison, summary = focus.comparison, focus.comparison.reference.summary
    header = ["parameter", "mean", "sd", "2.5%", "97.5%", *(shorten(m.name, 20) for m in focus.methods)]
    rows: list[list[Inline]] = [
        [
            comparison.names[at],
            *(number(value, summary.spread[at]) for value in summary.values[:, at]),
            *(_severity(method, at) for method in focus.methods),
        ]
        for at in focus.order
    ]
    caption = (
        f"The posterior according to {focus.reference}, worst parameter first; then each method's largest "
        "error in that parameter, as a multiple of the limit for good."
    )
    if not focus.methods:
        caption = f"The posterior according to {focus.reference}."
    if np.isnan(summary.values).any():
        caption += (
            " A dash marks a moment that does not exist, as the tails are too heavy. Errors are then in sds "
            "of a normal with the same 95% interval."
        )
    return Tabular(header, rows, caption).cut(_MOST_ROWS, "parameters")


def _severity(method: Graded, at: int) -> Cell:
    size, poor = method.grade.severity[at], (np.abs(method.grade.gaps[:, at]) > POOR[[0, 1, 2, 2]]).any()
    text = fixed(size, 1) if size < 100 else number(size)
    return Cell(f"{text}×", tone=tone(method, size > 1, bool(poor)))


def _sparse(focus: Focus) -> list[Part]:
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
        f"Under a Laplace prior the mode is the Lasso's estimate{held}. It puts {zeros} of "
        f"{count(len(kinked), 'coefficient')} at exactly zero. The posterior, shown by its medians and 95% "
        "intervals, is not sparse: it gives an exact zero no probability at all."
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
