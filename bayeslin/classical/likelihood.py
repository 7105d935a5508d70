"""The estimators `ml` and `reml`, with or without group terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslin.classical.checks import refuse_trials, require_full_rank
from bayeslin.classical.irls import IRLS_FAMILIES, irls
from bayeslin.classical.joint.estimator import joint_estimate
from bayeslin.classical.least_squares import least_squares, regression_target
from bayeslin.classical.mixed import maximum_likelihood, restricted_likelihood
from bayeslin.classical.multiclass import generative_estimate, softmax_estimate
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import RegressionRule
from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.models import DEFAULT_FAMILY, FAMILIES
from bayeslin.models.groups.model import GroupedModel, with_groups
from bayeslin.numerics.triangles import inverse_triangle, triangle
from bayeslin.posteriors.gaussian import LOG_TWO_PI

_EXACT_FIT = 1e-13
"""Residuals this small beside the response are rounding."""


def ml(design: Design, options: Options) -> Estimate:
    nodes = 1 if options.nodes is None else options.nodes
    name = options.family or DEFAULT_FAMILY[design.kind]
    family = FAMILIES[name]
    if not family.takes_known_noise and (options.noise_sd is not None or design.noise_sd is not None):
        raise InputError(
            f"The {name} family has no known noise. Leave out --noise-sd, or give --family gaussian."
        )
    if design.groups:
        return maximum_likelihood(_grouped(design, options), nodes, options.progress)
    if nodes != 1:
        raise InputError("--nodes is for integrating group effects out, and there are none. Leave it out.")
    if family.takes_known_noise:
        return _linear(design, options, "ml", restricted=False)
    if name in IRLS_FAMILIES:
        return irls(design, options, "ml")
    model: Any = family.build(design, None, None)
    if family.generative:
        return generative_estimate(model, "ml")
    if model.single_predictor is None:
        return softmax_estimate(model, "ml")
    return joint_estimate(model, "ml", options.progress)


def reml(design: Design, options: Options) -> Estimate:
    refuse_trials(design, "reml")
    if design.groups:
        return restricted_likelihood(_grouped(design, options), options.progress)
    return _linear(design, options, "reml", restricted=True)


def _grouped(design: Design, options: Options) -> GroupedModel:
    family = FAMILIES[options.family or DEFAULT_FAMILY[design.kind]]
    return with_groups(family.build(design, None, options.noise_sd))


def _linear(design: Design, options: Options, method: str, restricted: bool) -> Estimate:
    """Least squares. The residuals' squares are divided by N, or for REML by N less the columns."""
    require_full_rank(design, method, "use --method ridge")
    fitted = least_squares(design, options)
    size = len(design.names)
    target, counts = regression_target(design), design.counts
    squares = counts @ (target - design.matrix @ fitted.estimate) ** 2
    freedom = counts.sum() - size if restricted else counts.sum()
    sigma = options.noise_sd
    if sigma is None:
        if counts.sum() <= size or squares <= _EXACT_FIT**2 * (counts @ target**2):
            raise InputError(
                f"{method} has no estimate: the formula fits {design.response_name} exactly, so the "
                "likelihood rises for ever as sigma falls. Give --noise-sd, or use --method least-squares."
            )
        sigma = float(np.sqrt(squares / freedom))
    root = inverse_triangle(triangle(counts, design.matrix))
    log_likelihood = -(freedom * (LOG_TWO_PI + 2 * np.log(sigma)) + squares / sigma**2) / 2
    if restricted:
        log_likelihood += np.log(np.abs(np.diag(root))).sum()
    rule = fitted.rule if restricted else RegressionRule(fitted.estimate, sigma * root, sigma)
    found = Estimate(design.names, fitted.estimate, sigma * np.linalg.norm(root, axis=1), {}, rule)
    if options.noise_sd is None:
        if "sigma" in design.names:
            raise InputError("The column sigma has the name of the noise. Rename it, or write I(sigma).")
        found = replace(
            found,
            names=(*found.names, "sigma"),
            estimate=np.append(found.estimate, sigma),
            se=np.append(found.se, sigma / np.sqrt(2 * freedom)),
        )
    details = {"log_likelihood": float(log_likelihood), "aic": float(2 * (len(found.names) - log_likelihood))}
    return replace(found, details=details)
