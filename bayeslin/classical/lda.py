"""The Gaussian generative classifier, by maximum likelihood (Bishop, section 4.2.2)."""

import numpy as np

from bayeslin.classical import classes
from bayeslin.classical.checks import listing, refuse_offset
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import GaussianClassesRule
from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.degeneracy import dependent_columns
from bayeslin.numerics.triangles import inverse_triangle, merge_triangles, triangle


def lda(design: Design, options: Options) -> Estimate:
    """πₖ = Nₖ/N, μₖ the class's mean, and Σ the scatter within classes with divisor N.

    The estimate is the logistic weights that they imply: log p(k | x) is, but for a constant,
    μₖᵀΣ⁻¹x − ½μₖᵀΣ⁻¹μₖ + log πₖ. Two classes give the event's log odds; more, weights that sum to
    zero over the classes.
    """
    rule, sizes = gaussian_classes(design, "lda")
    inputs, means, root = rule.inputs, rule.means, rule.covariance_triangle
    contrasts = np.array([[-1.0, 1.0]]) if len(sizes) == 2 else np.eye(len(sizes)) - 1 / len(sizes)
    inverse = inverse_triangle(root)
    implied = [_implied(design, rule, inverse, sizes, contrast) for contrast in contrasts]
    estimate, se = np.concatenate(implied, axis=1)
    labels = design.classes or ()
    details = {
        "classes": list(labels),
        "inputs": [design.names[column] for column in inputs],
        "class_priors": rule.priors.tolist(),
        "means": means.tolist(),
        "covariance": (root.T @ root).tolist(),
    }
    names = classes.names_by_class(classes.names_with_intercept(design), labels)
    return Estimate(names, estimate, se, details, rule)


def gaussian_classes(design: Design, method: str) -> tuple[GaussianClassesRule, Array]:
    """The estimates, and the classes' sizes."""
    refuse_offset(design, method, "it models the inputs, and has no linear predictor to add it to")
    counts = classes.require_every_class(design, method)
    inputs, sizes = classes.input_columns(design), counts.sum(axis=0)
    if not inputs.size:
        raise InputError(f"{method} models the inputs, but the formula has none. Add a predictor.")
    # A triangle of [1 x] for each class holds its mean in the first row and its scatter in the rest.
    factors = []
    for count in counts.T:
        rows = np.flatnonzero(count)
        factors.append(triangle(count[rows], np.ones(len(rows)), design.matrix[np.ix_(rows, inputs)]))
    _require_spread(factors, [design.names[column] for column in inputs], method)
    means = np.array([factor[0, 1:] / factor[0, 0] for factor in factors])
    scatter = merge_triangles([factor[1:, 1:] for factor in factors])
    root = scatter * np.sign(scatter.diagonal())[:, None] / np.sqrt(sizes.sum())
    return GaussianClassesRule(inputs, sizes / sizes.sum(), means, root), sizes


def _require_spread(factors: list[Array], names: list[str], method: str) -> None:
    """Σ is singular if the inputs and the classes' indicators are collinear."""
    count = len(factors)
    rows = [np.hstack([np.outer(f[:, 0], np.arange(count) == k), f[:, 1:]]) for k, f in enumerate(factors)]
    groups = dependent_columns(np.vstack(rows))
    if columns := [column - count for group in groups for column in group if column >= count]:
        fault = "are collinear" if len(columns) > 1 else "is constant"
        few = ", for there are too few rows" if sum(map(len, factors)) - count < len(names) else ""
        raise InputError(
            f"{method}'s covariance is singular: within each class, {listing(names, columns)} {fault}{few}. "
            "Drop columns from the formula, or use --family generative with --method exact."
        )


def _implied(
    design: Design, rule: GaussianClassesRule, inverse: Array, sizes: Array, contrast: Array
) -> Array:
    """The weights of Σₖ cₖ log p(k | x), and their standard errors by the delta method.

    In coordinates where Σ = I, the means have variances 1/Nₖ, log πₖ adds cₖ²/Nₖ, and aᵀΣb has
    variance (‖a‖²‖b‖² + (aᵀb)²)/N. All three are independent.
    """
    means, total, shares = rule.means @ inverse, sizes.sum(), contrast**2 / sizes
    centre = rule.priors @ rule.means
    gaps = (rule.means - centre) @ inverse
    shift = contrast @ gaps
    weights = inverse @ shift
    intercept = contrast @ (np.log(rule.priors) - np.sum(gaps**2, axis=1) / 2) - centre @ weights
    variances = np.sum(inverse**2, axis=1) * (shares.sum() + shift @ shift / total) + weights**2 / total
    second_moment = (means.T * contrast) @ means
    variance = shares @ (1 + np.sum(means**2, axis=1)) + np.sum(second_moment**2) / (2 * total)
    se = np.sqrt(classes.with_intercept(design, variance, variances))
    return np.array([classes.with_intercept(design, intercept, weights), se])
