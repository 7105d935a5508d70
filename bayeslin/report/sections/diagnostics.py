"""The reference: why the reference is trusted or not, and how to run it all again."""

import numpy as np

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.diagnostics import Ranks
from bayeslin.numerics.arrays import Array
from bayeslin.report.figures.arviz_panels import overlay_ranks
from bayeslin.report.kit.blocks import Cell, Figure, Folded, Inline, Key, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import LARGE, canvas, fitting, panel
from bayeslin.report.kit.styles import INK, MUTED, SERIES
from bayeslin.report.kit.words import count, fixed, shorten

_BAND = "#eef1f4"
_OF_CHAINS = (
    "R-hat is near 1 if the chains agree. ESS is how many independent draws they are worth. A divergence is "
    "a step that the sampler could not follow, and a low E-BFMI means that it explores the tails slowly."
)
_OF_WEIGHTS = (
    "k-hat is high if a few draws carry most of the weight. ESS is how many independent draws they are worth."
)


def diagnostics_section(analysis: Analysis) -> Section:
    comparison, fit = analysis.comparison, analysis.comparison.reference.fit
    assert fit is not None
    found = fit.diagnostics
    if analysis.ranks:
        figure = _rank_figure(analysis.ranks, comparison.names)
        how = (
            f": {found['draws']:,} draws in {found['chains']} dispersed chains, after {found['warmup']:,} "
            f"steps of warm-up each, with a target acceptance rate of {found['target_accept']:g}"
        )
    else:
        figure = _weight_figure(analysis.carried_weight)
        draws = count(found["draws"], "weighted draw")
        adapted = "that works" if analysis.groups else "adapted by"
        how = f", with no MCMC: {draws}, from a proposal {adapted} {found['adaptation']}"
    trust = f"It is not trusted: {'; '.join(comparison.doubts)}."
    if comparison.trusted:
        trust = "It passed all its checks, and is trusted."
    rows: list[list[Inline]] = []
    for name, value, decimals, needed, met in analysis.conditions:
        shown = Cell(fixed(value, decimals) if decimals else f"{value:,.0f}", tone="" if met else "poor")
        rows.append([name, shown, needed, "yes" if met else Cell("no", tone="strong")])
    versions = ", ".join(" ".join(pair) for pair in comparison.versions.items())
    checks: list[Part] = [
        Tabular(
            ["diagnostic", "value", "needed", "met"], rows, _OF_CHAINS if analysis.ranks else _OF_WEIGHTS
        ),
        figure,
    ]
    said = [
        f"The reference is {comparison.reference_name}{how}.",
        _density(found.get("density")),
        trust,
    ]
    blocks: list[Part] = [
        " ".join(filter(None, said)),
        *([Folded("Its checks", checks)] if comparison.trusted else checks),
        Text("To reproduce it", "heading"),
        *([Text(comparison.command, "code")] if comparison.command else []),
        Text(f"Seed {comparison.seed}. {versions}", "note"),
    ]
    return Section("The reference", blocks)


def _density(density: str | None) -> str:
    """What NUTS ran on."""
    if density != "compiled":
        return "It sampled the PyMC model." if density else ""
    return (
        "It sampled a compiled copy of bayeslin's own density, and the value and gradient matched PyMC's own "
        "at the draws that were checked. With --sampler pymc it uses PyMC alone."
    )


def _rank_figure(ranks: Ranks, names: tuple[str, ...]) -> Figure:
    chosen, limit = ranks.parameters, ranks.limit
    chains, kept, _ = ranks.draws.shape
    canvases = [canvas("fractional rank", "excess share", fitting(len(chosen))) for _ in chosen]
    overlay_ranks(canvases, ranks.draws)
    panels = []
    widest = 0.0
    for axes, at in zip(canvases, chosen, strict=True):
        axes.axhspan(-limit, limit, color=_BAND, linewidth=0, zorder=0)
        own = max(np.abs(line.get_ydata()).max() for line in axes.lines)
        widest = max(widest, own)
        reach = 1.15 * max(limit, own)
        axes.set(xlim=(0, 1), ylim=(-reach, reach))
        name = shorten(names[at], 70)
        panels.append(panel(axes, f"The rank plot of {name}.", name))
    caption = (
        "The parameters whose chains differ most: "
        f"{'a chain leaves' if widest > limit else 'every chain stays within'} the band. All draws are "
        "ranked together, and each line is the share of one chain's draws below a rank, less the share "
        "expected. Chains that have mixed leave the band in about 1 run in 100; a stuck one bows far out of "
        f"it. They are thinned to {kept} draws each."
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
        f"The heaviest 1% of the draws carry {carried[draws // 100]:.1%} of the weight. If the proposal were "
        "the posterior, all would weigh the same and the curve would follow the dotted line. A curve that "
        "leaps up at the left means that a few draws decide everything. Weights cannot reveal a region that "
        "no draw reached."
    )
    picture = panel(axes, "The share of the weight that the heaviest draws carry.")
    return Figure("Importance weights", caption, [picture])
