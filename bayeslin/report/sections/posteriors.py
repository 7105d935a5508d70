"""The posteriors side by side."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.grading.grades import GOOD, OF_STATISTIC
from bayeslin.grading.measures import spread_rows
from bayeslin.report.figures.arviz_panels import overlay_marginals
from bayeslin.report.figures.interval_panel import interval_panel
from bayeslin.report.figures.legend import entry_key
from bayeslin.report.figures.pair import pair_figure
from bayeslin.report.fit_words import parameter_rows
from bayeslin.report.gaps import gap_text
from bayeslin.report.kit.blocks import Cell, Figure, Inline, Key, Panel, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import canvas, fitting, panel
from bayeslin.report.kit.styles import REFERENCE, Style
from bayeslin.report.kit.words import count, fixed, listing, number, shorten
from bayeslin.report.quantity_words import tone_at

_SPARSE = Style("#B3340B", None, "D")

_MOST_ROWS = 12
_MOST_COEFFICIENTS = 24


def posterior_section(analysis: Analysis) -> Section:
    comparison = analysis.comparison
    blocks: list[Part] = [_marginals(analysis)] if analysis.parameters and analysis.entries else []
    if comparison.trusted:
        blocks += [*_error_table(comparison), *_sparse(analysis), *pair_figure(analysis)]
    elif not comparison.methods:
        untrusted = f"Do not rely on these estimates: {comparison.reference_name} is not trusted."
        table = Tabular(*parameter_rows(comparison.reference.summary.to_dict(comparison.names)))
        blocks += [Text(untrusted, "warning"), *table.cut(_MOST_ROWS, "parameters")]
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
    ranked = comparison.trusted and bool(analysis.methods)
    which = "each parameter"
    if len(chosen) < len(comparison.names):
        total = count(len(comparison.names), "parameter")
        which = (
            f"the {len(chosen)} worst approximated of {total}"
            if ranked
            else f"the first {len(chosen)} of {total}"
        )
    if not analysis.methods:
        parts = [
            f"The posterior of {which}, by {comparison.reference_name}, above its 95% interval and {centre}."
        ]
    else:
        parts = [
            f"The posterior of {which}{_worst(analysis) if ranked else ''}.",
            "Each curve is one method's density, and the lines below are 95% intervals with their "
            f"{centre}s.",
        ]
    if ranked:
        parts.append(
            "A good method follows the shaded reference; a narrower one is too sure, and may be cut off."
        )
    if ranked and (aside := [shorten(m.name) for m in analysis.methods if m not in analysis.telling]):
        parts.append(
            f"The order leaves out {listing(aside)}, as a method that ignores correlation is always worst "
            "where that is strongest."
        )
    if len(analysis.methods) < len(comparison.methods):
        shown = f"{len(analysis.methods)} of the {len(comparison.methods)}"
        parts.append(f"Figures show {shown} methods; the scorecard has all.")
    title = "Marginals and intervals, worst parameter first" if ranked else "Marginals and intervals"
    return Figure(title, " ".join(parts), panels, keys)


def _worst(analysis: Analysis) -> str:
    """A clause on the first panel."""
    first = analysis.parameters[0]
    method = max(analysis.telling, key=lambda method: method.grade.severity[first])
    if method.grade.verdict not in ("fair", "poor") or not method.grade.severity[first] > 1:
        return ""
    statistic = int(np.nanargmax(np.abs(method.grade.gaps[:, first]) / GOOD[OF_STATISTIC]))
    return f": under {shorten(method.name)}, {gap_text(analysis.comparison, method, statistic, first)}"


def _error_table(comparison: Comparison) -> list[Tabular]:
    methods = comparison.methods.values()
    if not methods:
        return []
    header = ["parameter", *(shorten(method.name, 20) for method in methods)]
    rows: list[list[Inline]] = [
        [name, *(_severity(method, at) for method in methods)] for at, name in enumerate(comparison.names)
    ]
    caption = "Each method's largest error in each parameter, divided by the limit for good. Up to 1 is good."
    if np.isnan(comparison.reference.summary.sd).any():
        caption += " Where the posterior has no sd, the unit is that of a normal with the same 95% interval."
    return [Tabular(header, rows, caption, folded="Each method's error in each parameter")]


def _severity(method: Graded, at: int) -> Cell:
    size = method.grade.severity[at]
    return Cell(fixed(size, 2) if size < 100 else number(size), tone=tone_at(method.grade, at, [0, 1, 2, 3]))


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
    # Just below its interval, so that it does not hide the median.
    below = np.arange(len(shown)) + 0.3
    axes.plot(mode.coefficients[shown] / summary.spread[shown], below, **_SPARSE.point, markersize=4)
    zeros = int((mode.coefficients[kinked] == 0).sum())
    sigma = analysis.symptoms.noise
    held = (
        ""
        if sigma is None
        else f", with {comparison.names[sigma]} held at its posterior median, {number(mode.medians[sigma])}"
    )
    caption = (
        f"The posterior's mode (MAP) puts {zeros} of {count(len(kinked), 'coefficient')} at exactly zero. "
        f"Under a Laplace prior it is the Lasso's estimate{held}. The posterior, shown by its medians and "
        "95% intervals, is not sparse: it gives an exact zero no probability at all."
    )
    if len(shown) < len(kinked):
        caption += f" {len(shown)} are shown, from the clearest to the least clear."
    picture = panel(axes, f"Posterior intervals beside the sparse MAP, which has {count(zeros, 'zero')}.")
    keys = [Key("posterior", REFERENCE), Key("sparse MAP", _SPARSE)]
    return [Figure("The sparse MAP beside the posterior", caption, [picture], keys)]
