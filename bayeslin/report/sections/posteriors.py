"""Section 4: the posteriors side by side."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.grading.grades import OF_STATISTIC, POOR
from bayeslin.grading.measures import spread_rows
from bayeslin.report.figures.arviz_panels import overlay_marginals
from bayeslin.report.figures.cost import cost_figure
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.figures.legend import entry_key
from bayeslin.report.figures.pair import pair_figure
from bayeslin.report.kit.blocks import Cell, Figure, Inline, Key, Panel, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import canvas, fitting, panel
from bayeslin.report.kit.styles import REFERENCE, Style
from bayeslin.report.kit.words import count, fixed, number, shorten
from bayeslin.report.sections.scorecard import tone

_SPARSE = Style("#B3340B", None, "D")

_MOST_ROWS, _MOST_COEFFICIENTS = 12, 24


def posterior_section(analysis: Analysis) -> Section:
    comparison = analysis.comparison
    blocks: list[Part] = [_marginals(analysis)] if analysis.parameters and analysis.entries else []
    if comparison.trusted:
        blocks += [
            *_parameter_tables(analysis),
            *_sparse(analysis),
            *pair_figure(analysis),
            *cost_figure(analysis),
        ]
    elif not comparison.methods:
        blocks.append(
            Text(
                f"Do not rely on these estimates: {comparison.reference_name} is not trusted.",
                "warning",
            )
        )
        blocks += _parameter_tables(analysis)
    return Section("The posteriors", blocks or ["No method gave a posterior to draw."])


def marginal_panels(
    comparison: Comparison, entries: list[Entry], chosen: list[int]
) -> tuple[list[Panel], list[Key], str]:
    """A panel for each chosen parameter, the legend, and whether the mean or the median is marked."""
    heavy = any(np.isnan(entry.summary.sd[chosen]).any() for entry in entries)
    centre = "median" if heavy else "mean"
    canvases = [canvas(y=None, size=fitting(len(chosen))) for _ in chosen]
    keys = [entry_key(comparison, entry) for entry in entries]
    draws = [entry.flat[:, chosen] for entry in entries]
    overlay_marginals(canvases, draws, [key.style for key in keys], centre, comparison.trusted)
    names = [shorten(comparison.names[at], 70) for at in chosen]
    panels = [
        panel(axes, f"Each method's density and 95% interval for {name}.", name)
        for axes, name in zip(canvases, names, strict=True)
    ]
    return panels, keys, centre


def _marginals(analysis: Analysis) -> Figure:
    comparison, chosen = analysis.comparison, analysis.parameters
    panels, keys, centre = marginal_panels(comparison, analysis.entries, chosen)
    caption = (
        "Each curve is one method's density. Below it, in the legend's order, are the 95% intervals and "
        f"{centre}s. "
    )
    if not analysis.methods:
        caption = (
            f"The density according to {comparison.reference_name}, above its 95% interval and {centre}. "
        )
    elif comparison.trusted:
        caption += "A good method follows the shaded reference; one that is taller and narrower is too sure. "
    caption += "Very tall peaks are cut off."
    ranked = comparison.trusted and bool(analysis.methods)
    if len(chosen) < len(comparison.names):
        which = "the worst" if ranked else "the first"
        caption += f" These are {which} {len(chosen)} of {count(len(comparison.names), 'parameter')}."
    if len(analysis.methods) < len(comparison.methods):
        shown = f"{len(analysis.methods)} of the {len(comparison.methods)}"
        caption += f" Figures show {shown} methods; the scorecard has all."
    title = "Marginals and intervals, worst parameter first" if ranked else "Marginals and intervals"
    return Figure(title, caption, panels, keys)


def _parameter_tables(analysis: Analysis) -> list[Tabular]:
    comparison, summary = analysis.comparison, analysis.comparison.reference.summary
    header = ["parameter", "mean", "sd", "2.5%", "97.5%", *(shorten(m.name, 20) for m in analysis.methods)]
    rows: list[list[Inline]] = [
        [
            comparison.names[at],
            *(number(value, summary.spread[at]) for value in summary.values[:, at]),
            *(_severity(method, at) for method in analysis.methods),
        ]
        for at in analysis.order
    ]
    caption = f"The posterior according to {comparison.reference_name}"
    if analysis.methods:
        caption += ", worst parameter first; then each method's largest error in that parameter"
        caption += ", as a multiple of the limit for good"
    caption += "."
    if np.isnan(summary.values).any():
        caption += (
            " A dash marks a moment that does not exist, as the tails are too heavy. Errors are then in sds "
            "of a normal with the same 95% interval."
        )
    return Tabular(header, rows, caption).cut(_MOST_ROWS, "parameters")


def _severity(method: Graded, at: int) -> Cell:
    size = method.grade.severity[at]
    poor = (np.abs(method.grade.gaps[:, at]) > POOR[OF_STATISTIC]).any()
    text = fixed(size, 1) if size < 100 else number(size)
    return Cell(f"{text}×", tone=tone(method.grade, size > 1, bool(poor)))


def _sparse(analysis: Analysis) -> list[Part]:
    comparison, mode = analysis.comparison, analysis.sparse_mode
    if mode is None:
        why = analysis.why_no_sparse_mode
        return [Text(f"The sparse MAP is not marked: {why}.", "note")] if why else []
    summary, kinked = comparison.reference.summary, np.flatnonzero(mode.kinked)
    middles, ends = mode.medians / summary.spread, summary.interval / summary.spread
    ranked = kinked[np.argsort(-np.abs(middles[kinked]), kind="stable")]
    shown = ranked[spread_rows(len(ranked), _MOST_COEFFICIENTS)]
    names = [comparison.names[at] for at in shown]
    axes = interval_panel(names, middles[shown], ends[:, shown], "coefficient, in posterior sds")
    axes.plot(
        mode.coefficients[shown] / summary.spread[shown], np.arange(len(shown)), **_SPARSE.point, markersize=5
    )
    zeros = int((mode.coefficients[kinked] == 0).sum())
    sigma = analysis.symptoms.sigma
    held = (
        "" if sigma is None else f", with sigma held at its posterior median, {number(mode.medians[sigma])}"
    )
    caption = (
        f"Under a Laplace prior the mode is the Lasso's estimate{held}. It puts {zeros} of "
        f"{count(len(kinked), 'coefficient')} at exactly zero. The posterior, shown by its medians and 95% "
        "intervals, is not sparse: it gives an exact zero no probability at all."
    )
    if len(shown) < len(kinked):
        caption += f" {len(shown)} are shown, from the clearest to the least clear."
    picture = panel(axes, f"Posterior intervals beside the sparse MAP, which has {count(zeros, 'zero')}.")
    keys = [Key("posterior", REFERENCE), Key("sparse MAP", _SPARSE)]
    return [Figure("The sparse MAP beside the posterior", caption, [picture], keys)]
