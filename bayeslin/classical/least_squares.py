"""Least squares, and its Gauss–Markov form for noise of a known covariance."""

import numpy as np
from scipy.linalg import solve_triangular

from bayeslin.classical.checks import finite_or_none, number, refuse_trials, require_full_rank
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import RegressionRule
from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.triangles import solve_least_squares

_ALTERNATIVE = "use --method ridge"


def least_squares(design: Design, options: Options) -> Estimate:
    """ŵ = (ΦᵀΦ)⁻¹Φᵀt with covariance σ²(ΦᵀΦ)⁻¹. Unless σ is given, σ² = RSS / (N − columns)."""
    refuse_trials(design, "least-squares")
    known = None if options.noise_sd is None else number(options.noise_sd, "--noise-sd")
    require_full_rank(design, "least-squares", _ALTERNATIVE)
    target, counts = regression_target(design), design.counts
    solution, residuals, root = solve_least_squares(design.matrix, target[:, None], counts)
    coefficients, squares = solution[:, 0], counts @ residuals[:, 0] ** 2
    freedom = float(counts.sum() - len(coefficients))
    residual_sd = float(np.sqrt(squares / freedom)) if freedom > 0 else np.nan
    centre = 0 if design.intercept is None else target[0] + np.average(target - target[0], weights=counts)
    total = counts @ (target - centre) ** 2
    details = {
        "residual_sd": finite_or_none(residual_sd),
        "degrees_of_freedom": max(freedom, 0),
        "r_squared": float(1 - squares / total) if total > 0 else None,
    }
    if known is not None:
        return regression_estimate(design, RegressionRule(coefficients, known * root, known), details)
    if freedom > 0:
        rule = RegressionRule(coefficients, residual_sd * root, residual_sd, freedom)
        return regression_estimate(design, rule, details)
    message = (
        "There are no more observations than columns, so the noise cannot be estimated and there are "
        "no standard errors. Use fewer columns, or give --noise-sd."
    )
    return regression_estimate(design, RegressionRule(coefficients), details, Note("saturated", message))


def generalised_least_squares(design: Design, options: Options) -> Estimate:
    """ŵ = (ΦᵀR⁻¹Φ)⁻¹ΦᵀR⁻¹t with covariance (ΦᵀR⁻¹Φ)⁻¹: least squares after whitening by R = LLᵀ."""
    refuse_trials(design, "gls")
    if (options.noise_cov is None) == (options.noise_sd is None):
        raise InputError(
            "gls needs the known noise: give either --noise-cov or --noise-sd. "
            "If the noise is unknown, use --method least-squares."
        )
    if options.noise_cov is None:
        return least_squares(design, options)
    if design.weights is not None:
        raise InputError(
            "gls takes no --weights beside --noise-cov: the covariance does not say how a row's repeats "
            "are correlated. Write the rows out, each with its row of the covariance."
        )
    require_full_rank(design, "gls", _ALTERNATIVE)
    both = np.column_stack([design.matrix, regression_target(design)])
    white = solve_triangular(np.linalg.cholesky(options.noise_cov), both, lower=True)
    solution, residuals, root = solve_least_squares(white[:, :-1], white[:, -1:], design.counts)
    details = {"chi_squared": float(np.sum(residuals**2)), "degrees_of_freedom": len(both) - len(root)}
    # R says nothing of a new row's noise, so the rule gives no interval for a new observation.
    return regression_estimate(design, RegressionRule(solution[:, 0], root), details)


def regression_target(design: Design) -> Array:
    """What the columns have to explain."""
    return design.response if design.offset is None else design.response - design.offset


def regression_estimate(design: Design, rule: RegressionRule, details: dict, *notes: Note) -> Estimate:
    root = rule.covariance_root
    se = np.full(len(design.names), np.nan) if root is None else np.linalg.norm(root, axis=1)
    return Estimate(design.names, rule.coefficients, se, details, rule, notes)
