"""The model: what was fitted to what, its priors, and how well it fits."""

from bayeslin.grading.analysis import Analysis
from bayeslin.grading.comparison import Comparison
from bayeslin.report.advice import best_name, is_generative
from bayeslin.report.figures.decisions import adequacy_figure
from bayeslin.report.kit.blocks import Facts, Section
from bayeslin.report.kit.words import count, exists, fixed, sentence
from bayeslin.report.model_words import contrasts_note, design_facts, folded_priors, why_no_loo
from bayeslin.report.sections.sensitivity import sensitivity_blocks


def model_section(analysis: Analysis) -> Section:
    comparison, found = analysis.comparison, analysis.consequences
    facts = {"Likelihood": analysis.likelihood}
    if comparison.described["formula"]:
        facts["Formula"] = comparison.described["formula"]
    if found:
        facts |= design_facts(found.design, analysis.class_sizes)
    if comparison.credit:
        facts["Data"] = comparison.credit
    if loo := _loo_fact(comparison):
        facts["Leave-one-out (LOO)"] = loo
    blocks = [
        Facts(facts),
        *folded_priors(analysis.priors),
        *contrasts_note(analysis.estimates),
        *sensitivity_blocks(analysis.sensitivity),
        *(adequacy_figure(found) if found else []),
    ]
    return Section("The model", blocks)


def _loo_fact(comparison: Comparison) -> str:
    best = comparison.best
    if best is None or best.loo is None or not exists(best.loo.elpd):
        return ""
    loo = best.loo
    if loo.meaningless:
        return sentence(why_no_loo(loo))
    what = "row's inputs and class" if is_generative(comparison.described) else "response"
    rows = count(loo.counts.sum(), "observation")
    text = (
        f"{fixed(loo.elpd, 1)} ± {fixed(loo.se, 1)} by {best_name(comparison)}, with {fixed(loo.p_loo, 1)} "
        f"effective parameters. It is the log probability, or density, of each {what} given the others, "
        f"summed over all {rows} (elpd). Of two models of the same data, the higher predicts better."
    )
    if is_generative(comparison.described):
        text += " It cannot be compared with a logistic or softmax model's."
    if loo.unreliable_rows:
        text += (
            f" The estimate is unreliable for {count(loo.unreliable_rows, 'row')}, so the sum may be much "
            "too high. The command choose refits such rows."
        )
    return text
