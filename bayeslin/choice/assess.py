"""Everything that one model needs by itself: its fits, their evidence and LOO, and its own warnings."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.choice.ranking import Score
from bayeslin.choice.records import Answer, Assessment
from bayeslin.choice.widths import evidence_by_width, evidence_of
from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.core.fit import Fit, Settings, check_gradable
from bayeslin.grading.comparison import describe_asked, describe_quantities
from bayeslin.grading.criticism import criticise
from bayeslin.grading.few_draws import has_few_draws
from bayeslin.grading.grades import grade
from bayeslin.grading.loo import loo_or_reason
from bayeslin.grading.quantities import Quantities
from bayeslin.grading.trust import fit_reference, summarise
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array

CHOICE_ESS = 4000
"""The log evidence then has a Monte Carlo error of about 0.01, far below any gap that matters."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What is done with every model."""

    methods: tuple[str, ...]
    reference: str | None
    """None for the exact posterior where it has a closed form, and importance sampling elsewhere."""
    refits: int
    blocks: Array | None
    """Each row's group, if groups are left out."""
    settings: Settings


@np.errstate(all="ignore")
def assess(model: DataModel, quantities: Quantities | None, plan: Plan) -> Assessment:
    """Raises an error if the model has no posterior, or its reference cannot run."""
    settings = plan.settings
    parameters = model.target.parameters
    check_gradable(parameters.dimension)
    fits, declined = _approximate(model, plan)
    reference, can_grade = _reference(model, fits, plan)
    scores = {name: _score(model, fit, plan) for name, fit in fits.items()}
    verdicts = {
        name: grade(summarise(fit, model, settings), reference.summary, can_grade, has_few_draws(fit)).verdict
        for name, fit in fits.items()
    }
    found = Assessment(
        reference,
        methods=scores,
        verdicts=verdicts,
        declined=declined,
        coefficients={parameters.names[at]: int(at) for at in parameters.positions("coefficient")},
        names=parameters.names,
        hyperparameters=tuple(parameters.names[at] for at in parameters.positions("hyperparameter")),
        proper=model.target.proper,
        grouped=bool(model.design.groups),
        notes=model.notes,
    )
    if reference.doubts:
        return found
    fit = reference.fit
    own = quantities.of_fit(fit, settings) if quantities else None
    return replace(
        found,
        score=scores.get(reference.method) or _score(model, fit, plan),
        widths=evidence_by_width(model, METHODS[reference.method], fit, settings),
        asked=describe_quantities(own) | describe_asked(own, settings.level),
        notes=(*model.notes, *fit.notes, *criticise(model, fit, settings), *(own.notes if own else ())),
    )


def _approximate(model: DataModel, plan: Plan) -> tuple[dict[str, Fit], dict[str, str]]:
    fits, declined = {}, {}
    for name in plan.methods:
        plan.settings.progress(f"Fitting {name}")
        try:
            fits[name] = METHODS[name].fit(model, plan.settings)
        except (NotApplicable, ComputationError) as reason:
            declined[name] = str(reason)
    return fits, declined


def _reference(model: DataModel, fits: dict[str, Fit], plan: Plan) -> tuple[Answer, bool]:
    """And whether it can grade the methods. Its noise may forbid that, and still leave its evidence good."""
    if plan.reference is None and (exact := _exact(model, fits, plan.settings)):
        return exact, True
    method = REFERENCES["check"] if plan.reference is None else METHODS[plan.reference]
    found = fit_reference(method, model, plan.settings, fits)
    return Answer(method.name, found.fit, found.summary, found.fit.doubts, found.remedy), not found.doubts


def _exact(model: DataModel, fits: dict[str, Fit], settings: Settings) -> Answer | None:
    """With group effects the exact evidence is a numerical integral of unknown error, so it is not used."""
    if model.design.groups:
        return None
    method = next(each for each in METHODS.values() if each.exact)
    try:
        fit = fits.get(method.name) or method.fit(model, settings)
    except (NotApplicable, ComputationError):
        return None
    return Answer(method.name, fit, summarise(fit, model, settings), ()) if fit.converged else None


def _score(model: DataModel, fit: Fit, plan: Plan) -> Score:
    if not fit.converged:
        return Score(withheld="the method did not converge", converged=False)
    plan.settings.progress("Cross-validating")
    found = loo_or_reason(model, fit, plan.settings, refits=plan.refits, leave_out=plan.blocks)
    if isinstance(found, str):
        return Score(evidence_of(fit), withheld=found)
    if not np.isfinite(found.elpd):
        return Score(evidence_of(fit), withheld="some of the data have no density when they are left out")
    return Score(evidence_of(fit), found)
