"""Run the methods and the reference on a model, and grade the one by the other."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable, Note
from bayeslin.core.fit import Fit, Settings, check_gradable
from bayeslin.core.summary import Summary
from bayeslin.grading import measures
from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.grading.few_draws import allow_for_repeats, has_few_draws
from bayeslin.grading.grades import grade
from bayeslin.grading.missing_mass import remedy
from bayeslin.grading.trust import fit_reference, summarise
from bayeslin.methods.table import METHODS
from bayeslin.models.model import DataModel, Model
from bayeslin.numerics.arrays import Array

_DRAWS = 10_000


@np.errstate(all="ignore")
def run_comparison(
    model: Model, reference_name: str, names: Sequence[str], outside: Mapping[str, Array], settings: Settings
) -> Comparison:
    """`outside` holds other tools' (chains, draws, parameters) draws.

    NumPy does not warn here: a number that does not exist is reported as missing.
    """
    check_gradable(model.target.dimension)
    entries, declined = _approximate(model, names, settings)
    for name, draws in outside.items():
        summary = allow_for_repeats(Summary.of_chains(draws), draws.reshape(-1, draws.shape[2]))
        entries.append(Entry(name, name, summary.within(model.target.tails), draws, None))
    others = {entry.name: entry.fit for entry in entries if entry.fit}
    found = fit_reference(METHODS[reference_name], model, settings, others)
    fit, floor, doubts = found.fit, found.noise_floor, found.doubts
    reference = _entry(reference_name, fit, found.summary, model, settings)
    settings.progress("Grading")
    methods = _grade_all(entries, reference, not doubts, model, settings)
    notes = [*model.notes, *(note for e in (*entries, reference) if e.fit for note in e.fit.notes)]
    if doubts:
        notes = [note for note in notes if note.code != "not-converged" or note not in fit.notes]
        notes.append(_untrusted(reference_name, fit, doubts))
    notes += [_too_few(m) for m in methods.values() if m.grade.verdict == "unknown" and not doubts]
    if not methods:
        notes.append(_all_declined(reference_name, not doubts))
    recommended = _recommend(methods, reference_name if not doubts else "nuts")
    return Comparison(
        model,
        settings.seed,
        reference,
        doubts,
        floor,
        methods,
        declined,
        recommended,
        tuple(dict.fromkeys(notes)),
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
    posterior = fit.posterior
    if (points := posterior.as_chains()) is not None:
        flat = model.target.parameters.constrain(np.concatenate(points))
        chains = len(points)
        if chains == 1:
            summary = allow_for_repeats(summary, flat)
    else:
        flat = model.target.parameters.constrain(posterior.draw(settings.rng(f"draws of {name}"), _DRAWS))
        chains = 1
    return Entry(name, METHODS[name].title, summary, flat.reshape(chains, len(flat) // chains, -1), fit)


def _grade_all(
    entries: list[Entry], reference: Entry, trusted: bool, model: Model, settings: Settings
) -> dict[str, Graded]:
    assert reference.fit is not None
    edges, evidence = measures.bin_edges(reference.flat), reference.fit.log_evidence
    expected = (
        measures.predicted(model, reference.fit.posterior)
        if isinstance(model, DataModel) and trusted
        else None
    )
    methods = {}
    for entry in entries:
        fit = entry.fit
        found = dict.fromkeys(
            ("marginal_accuracy", "correlation_error", "prediction_error", "log_evidence_error"), np.nan
        )
        found["khat"] = (
            np.nan
            if fit is None
            else fit.diagnostics.get("khat") or measures.khat(fit, model.target, settings.rng("khat"))
        )
        if trusted:
            found["marginal_accuracy"] = measures.marginal_accuracy(entry.flat, edges)
            found["correlation_error"] = measures.correlation_error(entry.flat, reference.flat)
        if fit and expected and isinstance(model, DataModel):
            found["prediction_error"] = measures.prediction_error(
                measures.predicted(model, fit.posterior), expected
            )
        if fit and trusted and fit.log_evidence is not None and evidence is not None:
            found["log_evidence_error"] = fit.log_evidence - evidence
        few = fit is None or has_few_draws(fit)
        result = grade(entry.summary, reference.summary, trusted, forgive_noise=few)
        methods[entry.name] = Graded(entry.name, entry.title, entry.summary, entry.draws, fit, result, found)
    return methods


def _recommend(methods: dict[str, Graded], otherwise: str) -> str:
    """Cheapness is the table's order, not the clock, so that a seed always gives the same advice."""
    good = (name for name, m in methods.items() if m.grade.verdict == "good" and m.fit and m.fit.converged)
    return "exact" if "exact" in methods else next(good, otherwise)


def _untrusted(reference: str, fit: Fit, doubts: tuple[str, ...]) -> Note:
    usual = (
        "Try tighter priors, or another parametrisation." if reference == "nuts" else "Run compare instead."
    )
    message = (
        f"The reference ({METHODS[reference].title}) is not trusted: {'; '.join(doubts)}. "
        f"No method is graded. {remedy(fit) or usual}"
    )
    return Note("reference-untrusted", message)


def _all_declined(reference: str, trusted: bool) -> Note:
    message = "Every method that was tried declined this model, so there is nothing to grade."
    if trusted:
        message += f" Use the estimates of the reference ({METHODS[reference].title})."
    return Note("all-declined", f"{message} If --methods was given, leave it out to try the others.")


def _too_few(method: Graded) -> Note:
    action = "Give more." if method.fit is None else "Do not rely on its numbers."
    return Note(
        "too-few-draws", f"{method.name} has too few effective draws to tell good from poor. {action}"
    )
