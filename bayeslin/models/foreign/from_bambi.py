"""A Bambi model's parameters as Bambi reports them, which is not as it samples them."""

from typing import Any

from bayeslin.core.errors import Note
from bayeslin.models.foreign.text import distribution_text, named_parents
from bayeslin.numerics.arrays import Array

_JOINT_MODE = Note(
    "joint-mode",
    "Laplace here is a Gaussian at the joint mode of all the parameters, group effects included. It is "
    "not the Laplace approximation of lme4 or glmmTMB, which integrate the group effects out, so its "
    "grade says nothing about theirs. Give bayeslin the formula and the data in place of the Bambi model, "
    "and its methods integrate them out too.",
)


def notes_of(given: Any) -> tuple[Note, ...]:
    return (_JOINT_MODE,) if _group_terms(given) else ()


def reported_of(given: Any) -> tuple[dict[str, Any], dict[str, str]]:
    """For each reported variable, its graph and the text of its prior."""
    model = given.backend.model
    centred = _centring(given)
    deterministics = {each.name: each for each in model.deterministics}
    reported, priors = {}, {}
    for variable in model.free_RVs:
        name = variable.name.removesuffix("_offset")
        if name in deterministics and name.startswith(_group_terms(given)):
            # Group effects are sampled as standard normal offsets, and multiplied by their sd.
            scale = [each for each in named_parents(model, deterministics[name]) if each != variable.name]
            reported[name] = deterministics[name]
            priors[name] = f"Normal(0, {', '.join(scale)})"
        elif variable.name in centred:
            reported[variable.name] = _uncentred(model, variable, *centred[variable.name])
            priors[variable.name] = f"{distribution_text(model, variable)} with the predictors at their means"
        else:
            reported[variable.name] = variable
            priors[variable.name] = distribution_text(model, variable)
    return reported, priors


def _group_terms(given: Any) -> tuple[str, ...]:
    parts = given.backend.distributional_components.values()
    return tuple(t.alias or t.name for part in parts for t in part.component.group_specific_terms.values())


def _centring(given: Any) -> dict[str, tuple[Array, list[str]]]:
    """For each intercept that is sampled at the predictors' means: those means, and their coefficients."""
    centred = {}
    for part in given.backend.distributional_components.values():
        terms = part.component
        if given.center_predictors and terms.intercept_term and terms.common_terms:
            slopes = [term.alias or term.name for term in terms.common_terms.values()]
            intercept = terms.intercept_term.alias or terms.intercept_term.name
            centred[intercept] = part.design_matrix_without_intercept.mean(axis=0), slopes
    return centred


def _uncentred(model: Any, variable: Any, means: Array, slopes: list[str]) -> Any:
    import pytensor.tensor as pt

    stacked = pt.concatenate([model[name].reshape((-1, variable.size)) for name in slopes])
    return variable - pt.dot(means, stacked).reshape(variable.shape, ndim=variable.ndim)
