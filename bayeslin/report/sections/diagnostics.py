"""Section 6: why the reference is trusted or not, and how to run it all again."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.diagnostics import Ranks
from bayeslin.numerics.arrays import Array
from bayeslin.report.figures.arviz_panels import overlay_ranks
from bayeslin.report.kit.blocks import Cell, Facts, Figure, Inline, Key, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import LARGE, canvas, fitting, panel
from bayeslin.report.kit.styles import INK, MUTED, SERIES
from bayeslin.report.kit.words import count, fixed, listing, shorten

_BAND = "#eef1f4"


def diagnostics_section(analysis: Analysis) -> Section:
    comparison, fit = analysis.comparison, analysis.comparison.reference.fit
    assert fit is not None
    found = fit.diagnostics
    if analysis.ranks:
        figure = _rank_figure(analysis.ranks, comparison.names)
        how = (
            f" on the PyMC model: {found['draws']:,} draws in {found['chains']} dispersed chains, after "
            f"{found['warmup']:,} steps of warm-up each, aiming to accept {found['target_accept']:g}"
        )
    else:
        figure = _weight_figure(analysis.carried_weight)
        draws = count(found["draws"], "weighted draw")
        adapted = "that works" if analysis.groups else "adapted by"
        how = f", with no MCMC: {draws}, from a proposal {adapted} {found['adaptation']}"
    trust = "It is trusted." if comparison.trusted else f"It is not trusted: {'; '.join(comparison.doubts)}."
    rows: list[list[Inline]] = []
    for name, value, decimals, needed, met in analysis.conditions:
        shown = Cell(fixed(value, decimals) if decimals else f"{value:,.0f}", tone="" if met else "poor")
        rows.append([name, shown, needed, "yes" if met else Cell("no", tone="strong")])
    versions = listing([" ".join(pair) for pair in comparison.versions.items()], 99)
    blocks: list[Part] = [
        f"The reference is {comparison.reference_name}{how}. {trust}",
        Tabular(["diagnostic", "value", "needed", "met"], rows),
        figure,
        Text("To reproduce it", "heading"),
        *([Text(comparison.command, "code")] if comparison.command else []),
        Facts({"Seed": str(comparison.seed), "Versions": versions}),
    ]
    return Section("The reference", blocks)


def _rank_figure(ranks: Ranks, names: tuple[str, ...]) -> Figure:
    chosen, limit = ranks.parameters, ranks.limit
    chains, kept, _ = ranks.draws.shape
    canvases = [canvas("fractional rank", "excess share", fitting(len(chosen))) for _ in chosen]
    overlay_ranks(canvases, ranks.draws)
    panels = []
    for axes, at in zip(canvases, chosen, strict=True):
        axes.axhspan(-limit, limit, color=_BAND, linewidth=0, zorder=0)
        reach = 1.15 * max(limit, *(np.abs(line.get_ydata()).max() for line in axes.lines))
        axes.set(xlim=(0, 1), ylim=(-reach, reach))
        name = shorten(names[at], 70)
        panels.append(panel(axes, f"The rank plot of {name}.", name))
    caption = (
        "The draws of all chains are ranked together. Each line is the share of one chain's draws below a "
        "rank, less the share expected. Chains that have mixed wander near zero, and leave the band in "
        "about 1 run in 100; one that is stuck bows far out of it. These are the parameters whose chains "
        f"differ most, thinned to {kept} draws a chain."
    )
    keys = [Key(f"chain {at + 1}", style.without_marker) for at, style in enumerate(SERIES[:chains])]
    return Figure("Rank plots", caption, panels, keys)


def _weight_figure(carried: Array) -> Figure:
    draws = len(carried) - 1
    steps = np.unique(np.append(0, np.geomspace(1, draws, 300).round())).astype(int)
    axes = canvas("share of the draws, heaviest first", "share of the weight", LARGE)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
    axes.plot(steps / draws, carried[steps], color=INK)
    caption = (
        "If the proposal were the posterior, all draws would weigh the same and the curve would follow the "
        "dotted line. A curve that leaps up at the left means that a few draws decide everything. Here the "
        f"heaviest 1% of the draws carry {carried[draws // 100]:.1%} of the weight. Weights "
        "cannot reveal a region that no draw reached."
    )
    picture = panel(axes, "The share of the weight that the heaviest draws carry.")
    return Figure("Importance weights", caption, [picture])
