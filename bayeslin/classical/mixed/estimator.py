"""From a model to its estimates, their standard errors, the conditional modes and the warnings."""

from dataclasses import replace
from typing import cast

import numpy as np

from bayeslin.classical.checks import finite_or_none, require_full_rank
from bayeslin.classical.joint.estimator import put_limits, reported
from bayeslin.classical.joint.limits import Summit, highest
from bayeslin.classical.mixed.integral import has_other_modes, laplace_integral
from bayeslin.classical.mixed.likelihoods import (
    Optimum,
    Progress,
    coefficient_root,
    gaussian_optimum,
    generalised_optimum,
)
from bayeslin.classical.mixed.rule import effect_scale, forecast
from bayeslin.classical.mixed.spherical import Spherical
from bayeslin.classical.records import Estimate
from bayeslin.classical.separation import require_overlap
from bayeslin.core.errors import ComputationError, InputError, NotApplicable, Note
from bayeslin.core.fit import silent
from bayeslin.methods.groups.laplace import Integral
from bayeslin.methods.groups.quadrature import require_separate_groups
from bayeslin.models.groups.model import GroupedModel
from bayeslin.models.request import suitable_threads, whole
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import GroupedTarget

MOST_NODES = 100
_MOST_CELLS = 50_000_000
"""Rows times combinations of nodes. Several arrays are that large."""
_FLOOR = 1e-9
"""Under the diagonal of Λ, where it must have an inverse. Its square is lost in rounding."""
_STEP = 1e-5


def maximum_likelihood(model: GroupedModel, nodes: int = 1, progress: Progress = silent) -> Estimate:
    """As lmer with REML = FALSE, or as glmer with nAGQ = `nodes`. The model's priors are not used."""
    nodes = whole(nodes, "--nodes", 1, MOST_NODES)
    if nodes > 1:
        _require_quadrature(model, nodes)
    found = _estimate(model, "ml", False, nodes, progress)
    return replace(found, details=found.details | {"nodes": nodes})


def restricted_likelihood(model: GroupedModel, progress: Progress = silent) -> Estimate:
    """As lmer. The sds maximise the likelihood with the coefficients integrated out."""
    if not model.likelihood.conjugate:
        raise NotApplicable(f"reml is only for the gaussian family, not {model.family}. Use --method ml.")
    return _estimate(model, "reml", True, 1, progress)


@np.errstate(all="ignore")
@suitable_threads()
def _estimate(model: GroupedModel, method: str, restricted: bool, nodes: int, progress: Progress) -> Estimate:
    _require_maximum(model, method)
    try:
        notes: list[Note] = []
        if model.likelihood.conjugate:
            spherical = Spherical(model)
            optimum = gaussian_optimum(spherical, restricted, progress)
        else:
            spherical, optimum, notes = _best_search(model, method, nodes, progress)
        progress("Finding the conditional modes")
        found = _describe(spherical, optimum, method, nodes)
        return replace(found, notes=(*found.notes, *notes))
    except (ArithmeticError, np.linalg.LinAlgError):
        raise ComputationError(
            f"{method} broke down: a matrix was singular to machine precision. "
            "Try --standardize, fewer nearly collinear columns, or a Bayesian method."
        ) from None


def _best_search(
    model: GroupedModel, method: str, nodes: int, progress: Progress
) -> tuple[Spherical, Optimum, list[Note]]:
    """One search from each guess of the likelihood's own parameters."""
    first = model.group_priors.parameters.dimension
    searches = {}
    for guess in dict.fromkeys(tuple(hyper[first:]) for hyper in model.target.prior.guesses):
        spherical = Spherical(model, np.array(guess))
        optimum = generalised_optimum(spherical, nodes, progress)
        searches[cast(Summit, optimum.summit)] = spherical, optimum
    best, notes = highest(list(searches), model.likelihood, method)
    return *searches[best], notes


def _describe(spherical: Spherical, optimum: Optimum, method: str, nodes: int) -> Estimate:
    model = spherical.model
    target = model.target
    size = target.coefficients
    roots = spherical.roots(optimum.shape, _FLOOR)
    point = np.append(optimum.latent[:size], spherical.hyper)
    given = spherical.target(roots, optimum.own)
    integral = laplace_integral(given, point, optimum.latent)
    root = coefficient_root(optimum, integral)
    estimate, se = _population(spherical, optimum, root)

    scale = effect_scale(spherical, spherical.roots(optimum.shape))
    modes = (scale @ integral.latent[size:]).tolist()
    sds = (optimum.sigma * np.sqrt(integral.root.variances(scale))).tolist()
    effects = zip(target.effect_names, modes, sds, strict=True)
    converged = optimum.converged and optimum.shape_root is not None
    singular = _singular(spherical, optimum.shape)
    details = {
        "group_effects": {name: {"estimate": mode, "se": finite_or_none(sd)} for name, mode, sd in effects},
        "log_likelihood": float(optimum.log_likelihood),
        "aic": float(2 * (len(estimate) - optimum.log_likelihood)),
        "singular": bool(singular),
        "converged": converged,
        "iterations": optimum.iterations,
    }
    notes = singular if converged else (_not_converged(method, optimum), *singular)
    notes += _rough_integral(given, integral, optimum, nodes)
    rule = forecast(spherical, roots, optimum.sigma, optimum.own, integral, root)
    return Estimate(target.parameters.names, estimate, se, details, rule, notes)


def _population(spherical: Spherical, optimum: Optimum, coefficient_root: Array) -> tuple[Array, Array]:
    """The parameters that people read, and their standard errors."""
    model = spherical.model
    parameters = model.target.parameters
    size = model.target.coefficients
    # θ with the groups' coordinates at zero gives the coefficients and the likelihood's own parameters.
    axes = np.r_[:size, parameters.dimension - len(optimum.own) : parameters.dimension]
    point = np.zeros(parameters.dimension)
    point[axes] = np.append(optimum.latent[:size], optimum.own)
    known = coefficient_root if optimum.joint_root is None else optimum.joint_root
    root = np.zeros((len(point), known.shape[1]))
    root[axes[: len(known)]] = known
    estimate, se = reported(parameters, point, root)
    first = len(parameters.positions("coefficient"))
    spreads, errors = _spreads(spherical, optimum)
    estimate[first : first + len(spreads)] = spreads
    se[first : first + len(spreads)] = errors
    if optimum.joint_root is None:
        se[first + len(spreads) :] = np.nan
    if optimum.summit is not None:
        put_limits(optimum.summit, model.likelihood.free.names, parameters.names, estimate, se)
    return estimate, se


def _spreads(spherical: Spherical, optimum: Optimum) -> tuple[Array, Array]:
    """The sds, correlations and sigma, and their standard errors by the delta method."""
    has_sigma = spherical.model.target.noise_axis is not None

    def at(move: Array, log_sigma_move: float = 0.0) -> Array:
        sigma = optimum.sigma * np.exp(np.sum(move * optimum.sigma_slope) + log_sigma_move)
        roots = [sigma * root for root in spherical.roots(optimum.shape + move)]
        return np.append(spherical.sds_and_correlations(roots), [sigma] if has_sigma else [])

    still = np.zeros_like(optimum.shape)
    values = at(still)
    if optimum.shape_root is None:
        return values, np.full_like(values, np.nan)
    changes = [at(move) - at(-move) for move in _STEP * optimum.shape_root.T]
    changes.append(at(still, _STEP * optimum.sigma_error) - at(still, -_STEP * optimum.sigma_error))
    errors = np.linalg.norm(changes, axis=0) / (2 * _STEP)
    # On the boundary an estimate is far from normal, and a standard error would mislead.
    names = spherical.model.hyper.names[: len(values)]
    groups = spherical.model.design.groups
    correlations = {name for g in groups for columns in g.sets for name in g.correlation_names(columns)}
    is_correlation = np.array([name in correlations for name in names])
    perfect = is_correlation & np.isclose(np.abs(values), 1, rtol=0, atol=1e-12)
    values[perfect] = np.sign(values[perfect])
    errors[perfect | (~is_correlation & (values == 0)) | np.isnan(values)] = np.nan
    return values, errors


def _singular(spherical: Spherical, shape: Array) -> tuple[Note, ...]:
    faults = []
    for grouping, root in zip(spherical.model.design.groups, spherical.roots(shape), strict=True):
        for columns in grouping.sets:
            if np.diag(root)[list(columns)].all():
                continue
            if still := [grouping.sd_names[column] for column in columns if not root[column].any()]:
                faults += [f"{name} is 0" for name in still]
            elif len(columns) == 2:
                sign = np.sign(root[columns[0]] @ root[columns[1]])
                faults.append(f"{grouping.correlation_names(columns)[0]} is {sign:+.0f}")
            else:
                faults.append(f"one of the effects of {grouping.factor} is a combination of the others")
    if not faults:
        return ()
    message = (
        f"The fit is singular: {'; '.join(faults)}. The likelihood is highest on that boundary, but the data "
        "seldom rule out other values, and the standard errors take no account of them. Simplify the "
        "group terms, or use --method auto, which averages over those values."
    )
    return (Note("singular-fit", message),)


def _rough_integral(
    target: GroupedTarget, integral: Integral, optimum: Optimum, nodes: int
) -> tuple[Note, ...]:
    """Noise that is not log-concave can leave a group's effect far from normal, unless it is in its limit."""
    if target.likelihood.log_concave or (
        optimum.summit is not None and np.inf in optimum.summit.limits.values()
    ):
        return ()
    if has_other_modes(target, integral):
        message = (
            "Some groups' effects have several modes, as when a group's rows disagree on which is the "
            "outlier. The integral over the effects is centred on one of them, so the estimates and standard "
            "errors are rough. More --nodes reach further, and --method auto weighs all the modes."
        )
    elif nodes == 1 and target.likelihood.link == "identity":
        message = (
            "With heavy-tailed noise, the Laplace approximation to the integral over the effects can move "
            "the estimates by a standard error or more, above all where groups are small. Give --nodes 25 "
            "if the factors are not crossed, or use --method auto."
        )
    else:
        return ()
    return (Note("rough-integral", message),)


def _not_converged(method: str, optimum: Optimum) -> Note:
    why = f"it had not settled after {optimum.iterations:,} iterations"
    if optimum.shape_root is None:
        why = "the likelihood is level in some direction, so the data do not settle every parameter"
    return Note(
        "not-converged",
        f"{method} did not converge: {why}. Do not rely on its numbers. Simplify the group terms, or use "
        "--method auto.",
    )


def _require_quadrature(model: GroupedModel, nodes: int) -> None:
    target = model.target
    try:
        require_separate_groups(target)
    except NotApplicable as reason:
        raise NotApplicable(
            f"--nodes {nodes} does not apply: {reason}. Leave it out to use the Laplace approximation."
        ) from None
    dimensions = sum(group.place.size for group in target.nest)
    if not model.likelihood.conjugate and nodes**dimensions * len(target.counts) > _MOST_CELLS:
        most = max(int((_MOST_CELLS / len(target.counts)) ** (1 / dimensions)), 1)
        raise InputError(
            f"--nodes {nodes} on each of {dimensions} axes makes {nodes**dimensions:,} points for every row, "
            f"which is too many to hold. Give at most {most}."
        )


def _require_maximum(model: GroupedModel, method: str) -> None:
    """Refuse data whose likelihood has no single highest point."""
    design, likelihood = model.design, model.likelihood
    if likelihood.link == "identity" and not np.ptp(design.response - model.offset):
        raise InputError(f"{design.response_name} is constant, so {method} has no sds to estimate. Check it.")
    require_full_rank(design, method, "use --method auto")
    require_overlap(design, likelihood, method)
    signs = likelihood.recession(design.response, 1 if design.trials is None else design.trials)
    if signs is None:
        return
    seen = design.counts > 0
    for grouping in design.groups:
        has_intercept = (np.ptp(grouping.values, axis=0) == 0).any()
        index = grouping.index[seen]
        if has_intercept and (np.abs(np.bincount(index, signs[seen])) == np.bincount(index)).all():
            raise InputError(
                f"{method} has no estimate: the outcomes are separated by {grouping.factor}, as no level "
                "has both, so the likelihood rises for ever as the sd grows. Keep one row for each level "
                "and leave the term out, or use --method auto."
            )
