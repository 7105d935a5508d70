"""Run the methods and the reference on a model, and grade the one by the other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable, Note
from bayeslin.core.fit import Fit, Settings, check_gradable
from bayeslin.core.progress import metered
from bayeslin.core.summary import Summary
from bayeslin.grading import measures
from bayeslin.grading.ahead import begin_fit
from bayeslin.grading.comparison import Comparison, Entry, Graded, describe_model, effect_names
from bayeslin.grading.criticism import criticise
from bayeslin.grading.few_draws import allow_for_repeats, has_few_draws
from bayeslin.grading.grades import grade, grade_effects
from bayeslin.grading.joint import JointReference
from bayeslin.grading.loo import loo
from bayeslin.grading.quantities import Quantities
from bayeslin.grading.quantities.grades import floor_with_quantities, with_quantities
from bayeslin.grading.quantities.samples import points_of
from bayeslin.grading.quantities.summaries import notes_of
from bayeslin.grading.trust import Reference, as_reference, summarise
from bayeslin.methods.table import METHODS, REFERENCES, Method
from bayeslin.models.model import DataModel, Model
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.groups.target import as_grouped

_DRAWS = 10_000
_MEASURES = ("marginal_accuracy", "correlation_error", "prediction_error", "log_evidence_error", "khat")


@np.errstate(all="ignore")
def run_comparison(
    model: Model,
    reference_name: str,
    names: Sequence[str],
    outside: Mapping[str, Array],
    settings: Settings,
    quantities: Quantities | None = None,
) -> Comparison:
    """`outside` holds other tools' (chains, draws, parameters) draws. Any of the group effects come last.

    NumPy does not warn here: a number that does not exist is reported as missing.
    """
    check_gradable(model.target.dimension)
    method = METHODS[reference_name]
    reference_fit = begin_fit(method, model, settings)
    entries, declined = _approximate(model, names, settings)
    entries += [_outside_entry(name, draws, model, settings) for name, draws in outside.items()]
    settings.progress("Leaving out each row in turn")
    in_turn = metered(entries, settings.progress, "Leaving out each row in turn", "methods")
    entries = [_with_loo(each, model, settings) for each in in_turn]
    others = {entry.name: entry.fit for entry in entries if entry.fit}
    found = as_reference(method, reference_fit(), model, settings, others)
    fit, doubts = found.fit, found.doubts
    reference = _entry(reference_name, fit, found.summary, model, settings)
    if quantities:
        reference, *entries = (_with_quantities(each, quantities, settings) for each in (reference, *entries))
    if not doubts:
        settings.progress(f"Leaving out each row in turn, under {reference_name}")
        reference = _with_loo(reference, model, settings)
    settings.progress("Grading")
    if model.data_model and not doubts:
        reference, *entries = (_predicting(entry, model.data_model) for entry in (reference, *entries))
    methods = _grade_all(entries, reference, not doubts, model, settings)
    exact = next((each for each in entries if each.traits.exact and each.converged), None)
    criticism = _criticism([reference] if not doubts else entries, model, settings)
    notes = [
        *model.notes,
        *criticism,
        *(note for e in (*entries, reference) if e.fit for note in e.fit.notes),
    ]
    if doubts:
        notes = [note for note in notes if note.code != "not-converged" or note not in fit.notes]
        notes.append(_untrusted(method, found, exact))
    else:
        notes += [_too_few(m) for m in methods.values() if m.grade.verdict == "unknown"]
    if not methods:
        notes.append(_all_declined(method, not doubts))
    reported = entries if doubts else [reference, *entries]
    notes += notes_of({each.name: each.quantities for each in reported if each.quantities})
    return Comparison(
        model,
        describe_model(model),
        model.target.parameters.names,
        settings.seed,
        reference,
        doubts,
        found.codes,
        floor_with_quantities(found.noise_floor, reference.quantities),
        methods,
        declined,
        _recommend(methods, REFERENCES["compare"] if doubts else method),
        None if exact else found.remedy,
        tuple(dict.fromkeys(notes)),
        effect_names=effect_names(model),
        coefficients=tuple(model.target.parameters.positions("coefficient").tolist()),
        level=settings.level,
        criticism=criticism,
    )


def _approximate(
    model: Model, names: Sequence[str], settings: Settings
) -> tuple[list[Entry], dict[str, str]]:
    entries, declined = [], {}
    for name in names:
        settings.progress(f"Fitting {name}")
        try:
            fit = METHODS[name].fit(model, settings)
            entries.append(_entry(name, fit, summarise(fit, model, settings), model, settings))
        except (NotApplicable, ComputationError) as reason:
            declined[name] = str(reason)
    return entries, declined


def _entry(name: str, fit: Fit, summary: Summary, model: Model, settings: Settings) -> Entry:
    chains = fit.posterior.as_chains()
    if chains is None:
        points = fit.posterior.draw(settings.rng(f"draws of {name}"), _DRAWS)
        return Entry(name, summary, model.target.parameters.constrain(points)[None], fit, effects=fit.effects)
    flat = model.target.parameters.constrain(np.concatenate(chains))
    if len(chains) == 1:
        summary = allow_for_repeats(summary, flat)
    return Entry(name, summary, flat.reshape(*chains.shape[:2], -1), fit, effects=fit.effects)


def _outside_entry(name: str, draws: Array, model: Model, settings: Settings) -> Entry:
    def summary(values: Array, tails: Array | float) -> Summary:
        flat = values.reshape(-1, values.shape[2])
        return allow_for_repeats(Summary.of_chains(values, settings.levels), flat).within(tails)

    population, rest = np.split(draws, [len(model.target.parameters.names)], axis=2)
    grouped = as_grouped(model.target)
    effects = summary(rest, grouped.effect_tails) if grouped and rest.size else None
    return Entry(name, summary(population, model.target.tails), population, None, effects=effects)


def _with_quantities(entry: Entry, quantities: Quantities, settings: Settings) -> Entry:
    settings.progress(f"Working out the quantities under {entry.name}")
    if entry.fit:
        return replace(entry, quantities=quantities.of_fit(entry.fit, settings))
    return replace(entry, quantities=quantities.of_draws(entry.draws, settings))


def _with_loo(entry: Entry, model: Model, settings: Settings) -> Entry:
    """Another tool's draws of the population parameters alone say nothing of a row in a group."""
    fit = entry.fit
    if fit is None:
        points = None if as_grouped(model.target) else points_of(entry.flat, model.target.parameters)
        if points is None:
            return entry
        fit = Fit(Draws.unweighted(points))
    return replace(entry, loo=loo(model, fit, settings))


def _criticism(entries: list[Entry], model: Model, settings: Settings) -> tuple[Note, ...]:
    """By the first that converged. An approximation will do: a bad prior is a usual cause of distrust."""
    fit = next((each.fit for each in entries if each.fit and each.converged), None)
    return criticise(model, fit, settings) if fit else ()


def _predicting(entry: Entry, model: DataModel) -> Entry:
    return replace(entry, predicted=measures.predicted(model, entry.fit.posterior)) if entry.fit else entry


def _grade_all(
    entries: list[Entry], reference: Entry, trusted: bool, model: Model, settings: Settings
) -> dict[str, Graded]:
    assert reference.fit is not None
    edges, correlations = measures.bin_edges(reference.flat), measures.correlations(reference.flat)
    evidence = reference.fit.log_evidence
    together = JointReference.of(model, reference.fit, reference.summary, settings) if trusted else None
    methods = {}
    for entry in metered(entries, settings.progress, "Grading", "methods"):
        fit = entry.fit
        found = dict.fromkeys(_MEASURES, np.nan)
        if fit:
            found["khat"] = fit.diagnostics.get("khat") or measures.khat(
                fit, model.target, settings.rng("khat"), settings.progress
            )
        if trusted:
            found["marginal_accuracy"] = measures.marginal_accuracy(entry.flat, edges)
            found["correlation_error"] = measures.correlation_error(entry.flat, correlations)
        if entry.predicted and reference.predicted:
            found["prediction_error"] = measures.prediction_error(entry.predicted, reference.predicted)
        if fit and trusted and fit.log_evidence is not None and evidence is not None:
            found["log_evidence_error"] = fit.log_evidence - evidence
        forgive_noise = fit is None or has_few_draws(fit)
        result = grade(entry.summary, reference.summary, trusted, forgive_noise)
        result = with_quantities(result, entry.quantities, reference.quantities, trusted)
        joint = None
        if together:
            joint = together.of_fit(fit, settings) if fit else together.of_draws(entry.flat)
        of_groups = None
        if entry.effects and reference.effects:
            of_groups = grade_effects(entry.effects, reference.effects, trusted, forgive_noise)
        methods[entry.name] = Graded(
            **vars(entry), grade=result, measures=found, group_grade=of_groups, joint=joint
        )
    return methods


def _recommend(methods: dict[str, Graded], otherwise: Method) -> str:
    """Cheapness is the table's order, not the clock, so that a seed always gives the same advice."""
    exact = [name for name, m in methods.items() if m.traits.exact and m.converged]
    good = [name for name, m in methods.items() if m.recommendable]
    return [*exact, *good, otherwise.name][0]


def _untrusted(reference: Method, found: Reference, exact: Entry | None) -> Note:
    usual = "Try tighter priors, or another parametrisation." if reference.chains else "Run compare instead."
    action = found.remedy or usual
    if exact:
        action = f"Use {exact.name}, which is the posterior itself and needs no reference."
    message = (
        f"The reference ({reference.title}) is not trusted: {'; '.join(found.doubts)}. "
        f"No method is graded. {action}"
    )
    return Note("reference-untrusted", message)


def _all_declined(reference: Method, trusted: bool) -> Note:
    message = "Every method that was tried declined this model, so there is nothing to grade."
    if trusted:
        message += f" Use the estimates of the reference ({reference.title})."
    return Note("all-declined", f"{message} If --methods was given, leave it out to try the others.")


def _too_few(method: Graded) -> Note:
    action = "Give more." if method.fit is None else "Do not rely on its numbers."
    return Note(
        "too-few-draws", f"{method.name} has too few effective draws to tell good from poor. {action}"
    )
