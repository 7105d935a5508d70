"""The section on a model's groups: their sds, their effects, and what lme4 would report."""

from collections.abc import Sequence

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison
from bayeslin.grading.effects import EffectSet
from bayeslin.grading.groups import GroupFindings
from bayeslin.report.advice import best_name
from bayeslin.report.figures.effects import effects_figure
from bayeslin.report.figures.legend import entry_style
from bayeslin.report.group_words import classical_line, classical_name, effect_rows, which_levels
from bayeslin.report.kit.blocks import Figure, Folded, Key, Part, Section, Tabular, Text
from bayeslin.report.kit.words import fixed, number, shorten
from bayeslin.report.sections.posteriors import marginal_panels

_EACH_END = 15


def groups_section(analysis: Analysis) -> Section | None:
    comparison, found = analysis.comparison, analysis.groups
    if found is None:
        return None
    blocks: list[Part] = [*_sd_figure(comparison, found)]
    if blocks and set(found.sds) & set(analysis.parameters):
        blocks = [Folded("Every sd, under every method", blocks)]
    if not analysis.effects:
        note = f"The effects are not drawn, as {comparison.reference_name} is not trusted."
        return Section("The groups", [*blocks, Text(f"{note} result.json has each method's.", "note")])
    usual = comparison.baseline
    beside = []
    if usual and usual.effects:
        beside.append((Key(usual.name, entry_style(comparison, usual).without_line), usual.effects.mean))
    blocks = [
        effects_figure(analysis.effects, best_name(comparison), beside),
        *effect_tables(analysis.effects),
        *blocks,
    ]
    if comparison.trusted:
        blocks += [classical_line(comparison, found), *_classical_table(comparison, found)]
    return Section("The groups", blocks)


def _sd_figure(comparison: Comparison, found: GroupFindings) -> list[Figure]:
    chosen = list(found.sds)
    entries = [entry for entry in comparison.entries if (entry.summary.spread[chosen] > 0).all()]
    if not entries:
        return []
    panels, keys, centre = marginal_panels(comparison, entries, chosen)
    caption = (
        "The posterior of each sd, which says how much the groups differ. Each curve is one method's "
        f"density, and the lines below are 95% intervals with their {centre}s."
    )
    return [Figure("The sd of the effects, under each method", caption, panels, keys)]


def effect_tables(sets: Sequence[EffectSet]) -> list[Part]:
    """One folded table for each set."""
    tables: list[Part] = []
    for effects in sets:
        caption = "result.json has every level." if len(effects.levels) > 2 * _EACH_END else ""
        label = f"{shorten(effects.term, 60)}: {which_levels(effects, _EACH_END)}"
        tables.append(Tabular(*effect_rows(effects, _EACH_END), caption, folded=label))
    return tables


def _classical_table(comparison: Comparison, found: GroupFindings) -> list[Part]:
    classical, summary = found.classical, comparison.reference.summary
    if classical.refusal:
        return []
    rows = []
    for at, name in enumerate(comparison.names):
        values = (classical.estimate[at], classical.se[at], summary.mean[at], summary.sd[at])
        numbers = [number(value, summary.spread[at]) for value in values]
        rows.append([name, *numbers, fixed(classical.gaps[at], 2, "+")])
    header = ["parameter", "estimate", "se", "posterior mean", "posterior sd", "gap, in sds"]
    caption = (
        f"lme4's default for this model, {classical_name(found)}, beside {comparison.reference_name}. It is "
        "not graded: it uses no priors, and it is a maximum and not a mean, so some gap is to be expected, "
        "most of all in an sd or a correlation."
    )
    return [Tabular(header, rows, caption, folded="Every parameter beside the lme4-style estimate")]
