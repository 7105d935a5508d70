"""Section 6: why the reference is trusted or not, and how to run it all again."""

import numpy as np

from bayeslin.core.fit import Fit
from bayeslin.core.weights import khat_limit
from bayeslin.grading.measures import spread_rows
from bayeslin.methods.importance import sampler as importance
from bayeslin.methods.nuts import sampler as nuts
from bayeslin.posteriors.draws import Draws
from bayeslin.report.figures.arviz_panels import overlay_ranks
from bayeslin.report.focus import Focus
from bayeslin.report.kit.blocks import Cell, Facts, Figure, Inline, Key, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import LARGE, canvas, fitting, panel
from bayeslin.report.kit.styles import INK, MUTED, SERIES, Style
from bayeslin.report.kit.words import count, fixed, listing, shorten

_RANKED_DRAWS = 500
_BAND = "#eef1f4"
Rule = tuple[str, str, str, bool]
"""A diagnostic, its value, what trust needs, and whether it has that."""


def diagnostics_section(focus: Focus) -> Section:
    comparison, fit = focus.comparison, focus.comparison.reference.fit
    assert fit is not None
    chains = comparison.reference.name == "nuts"
    trust = "It is trusted." if comparison.trusted else f"It is not trusted: {'; '.join(comparison.doubts)}."
    rows: list[list[Inline]] = [
        [name, Cell(value, tone="" if met else "poor"), needed, "yes" if met else Cell("no", tone="strong")]
        for name, value, needed, met in (_nuts_rules(fit) if chains else _importance_rules(fit))
    ]
    blocks: list[Part] = [
        f"{_on_nuts(fit) if chains else _on_importance(fit)} {trust}",
        Tabular(["diagnostic", "value", "needed", "met"], rows),
        _rank_figure(focus) if chains else _weight_figure(fit),
        Text("To reproduce it", "heading"),
        *([Text(comparison.command, "code")] if comparison.command else []),
        Facts(
            {
                "Seed": str(comparison.seed),
                "Versions": listing([" ".join(pair) for pair in comparison.versions.items()], 99),
            }
        ),
    ]
    return Section("The reference", blocks)


def _on_nuts(fit: Fit) -> str:
    found = fit.diagnostics

    return (
        f"The reference is NUTS on the PyMC model: {found['draws']:,} draws in {found['chains']} dispersed "
        f"chains, after {found['warmup']:,} steps of warm-up each, aiming to accept "
        f"{found['target_accept']:g}."
    )


def _nuts_rules(fit: Fit) -> list[Rule]:
    found, least = fit.diagnostics, nuts.LEAST_ESS
    return [
        ("Largest R-hat", fixed(found["rhat_max"], 4), "< 1.01", found["rhat_max"] < 1.01),
        ("Least bulk ESS", f"{found['ess_min']:,.0f}", f"≥ {least}", found["ess_min"] >= least),
        ("Least tail ESS", f"{found['ess_tail_min']:,.0f}", f"≥ {least}", found["ess_tail_min"] >= least),
        ("Divergences", f"{found['divergences']:,}", "0", not found["divergences"]),
        ("Least E-BFMI", fixed(found["bfmi_min"], 2), "> 0.3", found["bfmi_min"] > 0.3),
    ]


def _on_importance(fit: Fit) -> str:
    return (
        "The reference is importance sampling, with no MCMC: "
        f"{count(fit.diagnostics['draws'], 'weighted draw')}, from a proposal adapted by "
        f"{fit.diagnostics['adaptation']}."
    )


def _importance_rules(fit: Fit) -> list[Rule]:
    found, limit, least = fit.diagnostics, khat_limit(fit.diagnostics["draws"]), importance.LEAST_ESS
    return [
        ("Pareto k-hat", fixed(found["khat"], 2), f"< {limit:.2f}", found["khat"] < limit),
        ("ESS", f"{found['ess_min']:,.0f}", f"≥ {least:,}", found["ess_min"] >= least),
    ]


def rank_limit(chains: int, draws: int, parameters: int) -> float:
    """What 1 run in 100 of mixed chains would pass anywhere: Kolmogorov's tail 2 exp(−2x²), shared
    among all chains and parameters. A chain is part of the pool, so its variance is (1 − 1/chains)/draws."""
    return float(np.sqrt((1 - 1 / chains) / draws * np.log(2 * chains * parameters / 0.01) / 2))


def _rank_figure(focus: Focus) -> Figure:
    comparison, reference = focus.comparison, focus.comparison.reference
    assert reference.fit is not None
    draws, found = reference.draws, reference.fit.diagnostics
    # The band is for independent draws, so keep no more than the chains are worth.
    kept = int(np.clip(min(found["ess_min"], found["ess_tail_min"]) / len(draws), 100, _RANKED_DRAWS))
    apart = np.nan_to_num(draws.mean(axis=1).std(axis=0) / reference.flat.std(axis=0), nan=-1)
    chosen = [at for at in np.argsort(-apart, kind="stable")[:3] if np.ptp(draws[..., at]) > 0] or [0]
    thinned = draws[:, spread_rows(draws.shape[1], kept)][..., chosen]
    canvases, panels = [canvas("fractional rank", "excess share", fitting(len(chosen))) for _ in chosen], []
    overlay_ranks(canvases, thinned)
    limit = rank_limit(len(draws), thinned.shape[1], draws.shape[2])
    for axes, at in zip(canvases, chosen, strict=True):
        axes.axhspan(-limit, limit, color=_BAND, linewidth=0, zorder=0)
        reach = 1.15 * max(limit, *(np.abs(line.get_ydata()).max() for line in axes.lines))
        axes.set(xlim=(0, 1), ylim=(-reach, reach))
        name = shorten(comparison.names[at], 70)
        panels.append(panel(axes, f"The rank plot of {name}.", name))
    caption = (
        "The draws of all chains are ranked together. Each line is the share of one chain's draws below a "
        "rank, less the share expected. Chains that have mixed wander near zero, and leave the band in "
        "about 1 run in 100; one that is stuck bows far out of it. These are the parameters whose chains "
        f"differ most, thinned to {thinned.shape[1]} draws a chain."
    )
    keys = [
        Key(f"chain {at + 1}", Style(style.colour, style.dash))
        for at, style in enumerate(SERIES[: len(draws)])
    ]
    return Figure("Rank plots", caption, panels, keys)


def _weight_figure(fit: Fit) -> Figure:
    assert isinstance(fit.posterior, Draws)
    weights = np.sort(fit.posterior.weights)[::-1]
    steps = np.unique(np.append(0, np.geomspace(1, len(weights), 300).round())).astype(int)
    axes = canvas("share of the draws, heaviest first", "share of the weight", LARGE)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
    axes.plot(steps / len(weights), np.append(0, weights.cumsum())[steps], color=INK)
    caption = (
        "If the proposal were the posterior, all draws would weigh the same and the curve would follow the "
        "dotted line. A curve that leaps up at the left means that a few draws decide everything. Here the "
        f"heaviest 1% of the draws carry {weights[: len(weights) // 100].sum():.1%} of the weight. Weights "
        "cannot reveal a region that no draw reached."
    )
    return Figure(
        "Importance weights", caption, [panel(axes, "The share of the weight that the heaviest draws carry.")]
    )
