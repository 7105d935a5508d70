"""Every number on a comparison's page. They are computed only when a page is wanted."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.grading import decisions, diagnostics, explain
from bayeslin.grading.adequacy import class_sizes
from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.grading.criticism.sensitivity import Sensitivity, sensitivity
from bayeslin.grading.effects import EffectSet, effect_sets
from bayeslin.grading.estimates import Estimates, comparison_estimates
from bayeslin.grading.groups import GroupFindings
from bayeslin.grading.input_effects import InputEffects, input_effects
from bayeslin.grading.pair import Pair, worst_pair
from bayeslin.inputs.datasets import DATASETS
from bayeslin.numerics.arrays import Array

_METHODS = 4
_PANELS = (3, 6)
"""How many parameters figures show: the fewer, unless methods fail in more places or have no grades."""


@dataclass(frozen=True, eq=False)
class Analysis:
    comparison: Comparison
    """For its grades, summaries and draws. A page uses neither its model nor its posteriors."""
    data_name: str
    estimates: Estimates | None
    """None if no posterior can be trusted."""
    input_effects: InputEffects | None
    likelihood: str
    priors: dict[str, str]
    sensitivity: Sensitivity | None
    proper: bool
    class_sizes: Array
    methods: list[Graded]
    """Those that figures show."""
    entries: list[Entry]
    """The same, after the reference. An untrusted one is left out, as the eye would grade by it."""
    telling: list[Graded]
    """Those of them whose errors choose the parameters and the pair to draw."""
    parameters: list[int]
    """Those that figures show, worst first; with no grades, in the model's order."""
    symptoms: explain.Symptoms
    pair: Pair | None
    sparse_mode: explain.SparseMode | None
    why_no_sparse_mode: str
    signs: decisions.Signs | None
    consequences: decisions.Consequences | None
    """None for a PyMC model, which has no design."""
    conditions: list[diagnostics.Condition]
    ranks: diagnostics.Ranks | None
    carried_weight: Array
    groups: GroupFindings | None
    effects: list[EffectSet]
    """Of the best posterior."""


@np.errstate(all="ignore")
def analyse(comparison: Comparison) -> Analysis:
    model, reference, best = comparison.model, comparison.reference, comparison.best
    assert reference.fit is not None
    methods = _shown_methods(comparison)
    entries = [entry for entry in comparison.entries if entry is reference or entry in methods]
    # A method that ignores correlation is worst wherever that is strongest, which says little of the rest.
    telling = [method for method in methods if method.traits.rests_on != "independence"] or methods
    parameters = _shown_parameters(telling, entries, len(comparison.names))
    estimates = comparison_estimates(comparison)
    paired = comparison.trusted and methods and len(parameters) > 1
    return Analysis(
        comparison,
        _data_name(comparison),
        estimates,
        _input_effects(comparison, estimates),
        model.likelihood_text,
        model.prior_text,
        sensitivity(model, best.fit, Settings(comparison.seed)) if best and best.fit else None,
        model.target.proper,
        class_sizes(model.data_model.design) if model.data_model else np.empty(0),
        methods,
        entries,
        telling,
        parameters,
        explain.symptoms(comparison),
        worst_pair(reference, entries[1:], telling, parameters[0]) if paired else None,
        *explain.find_sparse_mode(comparison),
        decisions.signs(comparison),
        decisions.consequences(comparison, model.data_model, _with_curves(comparison, methods))
        if model.data_model
        else None,
        diagnostics.conditions(comparison, reference.fit),
        diagnostics.ranks(reference, reference.fit) if reference.traits.chains else None,
        diagnostics.carried_weight(reference.fit),
        comparison.group_findings,
        _effects(comparison),
    )


def _data_name(comparison: Comparison) -> str:
    """The title of an embedded data set, or else the file's name."""
    model = comparison.model.data_model
    titles = [each.title for each in DATASETS.values() if comparison.credit.startswith(each.title)]
    return titles[0] if titles else model.design.source if model else ""


def _input_effects(comparison: Comparison, estimates: Estimates | None) -> InputEffects | None:
    model, best = comparison.model.data_model, comparison.best
    if estimates is None or model is None or best is None:
        return None
    return input_effects(estimates, model.design, lambda: best.flat)


def _effects(comparison: Comparison) -> list[EffectSet]:
    best = comparison.best
    if best is None or best.effects is None:
        return []
    return effect_sets(
        best.summary.to_dict(comparison.names),
        best.effects.to_dict(comparison.effect_names),
        comparison.level,
    )


def _shown_methods(comparison: Comparison) -> list[Graded]:
    """The recommended one, the user's own, the baseline, those asked for, then the simplest that fail."""
    varies = comparison.reference.summary.spread > 0
    # A point estimate passed off as draws has no density to draw.
    methods = {name: m for name, m in comparison.methods.items() if (m.summary.spread > 0)[varies].all()}
    outside = [name for name, m in methods.items() if m.fit is None][:3]
    baseline = [name for name, m in methods.items() if m.traits.baseline]
    paired = [each for name, m in methods.items() if m.traits.optimum for each in (name, m.traits.optimum)]
    asked = [name for name, m in methods.items() if m.traits.needs_pymc and m.traits.approximate]
    failing = [name for name, m in methods.items() if m.grade.verdict != "good"]
    wanted = dict.fromkeys([comparison.recommended, *outside, *baseline, *paired, *asked, *failing, *methods])
    most = _METHODS + 1 if outside or paired else _METHODS
    chosen = [name for name in wanted if name in methods][:most]
    return [method for name, method in methods.items() if name in chosen]


def _with_curves(comparison: Comparison, methods: list[Graded]) -> list[Entry]:
    """Enough for one row of panels. A second good method would only repeat the first."""
    ranked = sorted(methods, key=lambda m: (m.name != comparison.recommended, m.grade.verdict == "good"))
    return [comparison.reference, *ranked[: _PANELS[0]]]


def _shown_parameters(methods: list[Graded], entries: list[Entry], size: int) -> list[int]:
    """The worst few that vary, among them the worst of each method that fails."""
    severity = np.max([np.zeros(size), *(method.grade.severity for method in methods)], axis=0)
    order = np.argsort(-severity, kind="stable")
    named = [m.grade.severity.argmax() for m in methods if m.grade.verdict in ("fair", "poor")]
    varying = np.all([np.ones(size), *(entry.summary.spread > 0 for entry in entries)], axis=0)
    few, many = _PANELS
    graded = any(method.grade.verdict != "unknown" for method in methods)
    most = few if graded and len(set(named)) <= few else many
    chosen = [at for at in dict.fromkeys([*named, *order]) if varying[at]][:most]
    return [int(at) for at in order if at in chosen]
