"""What ridge and the Lasso share: Σ(t − wᵀφ)² + λ Σ|wⱼ|ᵖ, or Σ|wⱼ|ᵖ ≤ η, with a free intercept."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayeslin.classical.checks import finite_or_none, number, refuse_trials, require_full_rank
from bayeslin.classical.least_squares import regression_target
from bayeslin.classical.records import Options
from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.degeneracy import dependent_columns
from bayeslin.numerics.rank import ROUNDING, column_lengths
from bayeslin.numerics.triangles import triangle

Shrinkage = tuple[Literal["penalty", "bound", "cv"], float]


@dataclass(frozen=True, eq=False)
class Problem:
    """‖target − matrix w‖² over the penalised w, with the free intercept at its best for each."""

    matrix: Array
    target: Array
    sizes: Array
    """The columns' lengths before centring, which set the size of their rounding."""
    free: int | None
    means: Array
    """Of the penalised columns and, last, the target; zeros if no intercept is free."""

    @classmethod
    def of(cls, factor: Array, free: int | None) -> "Problem":
        """From any F with FᵀF = [Φ t]ᵀ diag(counts) [Φ t]. Centring is projecting out the ones."""
        rest = factor if free is None else np.delete(factor, free, axis=1)
        sizes, means = column_lengths(rest), np.zeros(rest.shape[1])
        if free is not None:
            ones = factor[:, free]
            means = ones @ rest / (ones @ ones)
            rest = rest - np.outer(ones, means)
            rest[:, np.linalg.norm(rest, axis=0) <= ROUNDING * sizes] = 0
        return cls(np.ascontiguousarray(rest[:, :-1]), rest[:, -1].copy(), sizes[:-1], free, means)

    def coefficients(self, weights: Array) -> Array:
        """Put the intercept back among the penalised `weights`, along the last axis."""
        if self.free is None:
            return weights
        return np.insert(weights, self.free, self.means[-1] - weights @ self.means[:-1], axis=-1)


def pose(design: Design, options: Options, method: str) -> tuple[Problem, Shrinkage]:
    """Check the options. Returns the problem, and how the amount of shrinkage is to be set."""
    free = None if options.penalize_intercept else design.intercept
    shrinkage = _shrinkage(design, options, method, free)
    return Problem.of(triangle(design.counts, design.matrix, regression_target(design)), free), shrinkage


def _shrinkage(design: Design, options: Options, method: str, free: int | None) -> Shrinkage:
    refuse_trials(design, method)
    if (options.penalty is None) == (options.bound is None):
        raise InputError(
            f"{method} needs exactly one of --penalty and --bound. "
            "To choose the penalty by cross-validation, give --penalty cv."
        )
    if options.penalize_intercept and design.intercept is None:
        raise InputError("The formula has no intercept to penalise. Leave out --penalize-intercept.")
    if len(design.names) == (0 if free is None else 1):
        raise InputError(f"{method} has no coefficient to penalise. Add a predictor to the formula.")
    if options.bound is not None:
        return "bound", number(options.bound, "--bound", zero=True)
    if isinstance(options.penalty, str) and options.penalty == "cv":
        if (design.counts != np.round(design.counts)).any():
            raise InputError(
                "Cross-validation holds out whole observations, but some --weights are fractions. "
                "Give --penalty a number."
            )
        if design.counts.sum() < 3:
            raise InputError("Cross-validation needs at least 3 rows. Give --penalty a number.")
        return "cv", np.nan
    penalty = number(options.penalty, "--penalty (a number, or cv)", zero=True)
    if penalty == 0:
        require_full_rank(design, f"{method} with no penalty", "give a --penalty above 0")
    return "penalty", penalty


def describe(
    design: Design, shrinkage: Shrinkage, penalty: float, reached: float
) -> tuple[dict[str, Any], list[Note]]:
    """The penalty and the bound that it `reached`; and a note if a bound that was given does not bind."""
    form, value = shrinkage
    details = {"penalty": finite_or_none(penalty), "bound": value if form == "bound" else reached}
    if form != "bound" or penalty:
        return details, []
    message = f"The bound {value:g} does not bind: least squares needs only {reached:g}, so the penalty is 0."
    if dependent_columns(design.matrix):
        message += " The columns are collinear, so this is only the smallest of many equally good fits."
    return details, [Note("bound-inactive", message)]


def path_details(design: Design, penalties: Array, bounds: Array, coefficients: Array) -> dict[str, Any]:
    """The path, by falling penalty. A column that is zero all along is left out."""
    moving = np.flatnonzero(coefficients.any(axis=0))
    estimates = {design.names[column]: coefficients[:, column].tolist() for column in moving}
    return {"penalty": penalties.tolist(), "bound": bounds.tolist(), "estimates": estimates}


def best_penalty(penalties: Array, errors: Array, ses: Array, folds: int) -> tuple[float, dict[str, Any]]:
    """The penalty with the least held-out error, and the curve. `penalties` fall."""
    best = int(errors.argmin())
    simplest = int(np.argmax(errors <= errors[best] + ses[best]))
    curve = {"folds": folds, "penalty": penalties.tolist(), "error": errors.tolist(), "se": ses.tolist()}
    return float(penalties[best]), curve | {"penalty_one_se": float(penalties[simplest])}
