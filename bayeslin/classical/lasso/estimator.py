"""The Lasso, the MAP under w ~ Laplace(0, 2σ²/λ). Every form is read off its exact path."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayeslin.classical import penalised
from bayeslin.classical.checks import listing
from bayeslin.classical.lasso.homotopy import LassoPath
from bayeslin.classical.least_squares import regression_estimate, regression_target
from bayeslin.classical.penalised import Problem, Shrinkage
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import RegressionRule
from bayeslin.core.errors import ComputationError, Note
from bayeslin.core.fit import silent
from bayeslin.core.progress import Meter, metered
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.degeneracy import dependent_columns
from bayeslin.numerics.triangles import merge_triangles, triangle

_FOLDS = 10
_KNOTS_FOLLOWED = 1000
"""Past this many knots the path is followed only as far as the answer needs."""
_KNOTS_REPORTED = 250


def _path(
    problem: Problem, shrinkage: Shrinkage, progress: Callable[[str], None], at_least: int = _KNOTS_FOLLOWED
) -> LassoPath:
    form, value = shrinkage
    # Each column that can join makes one knot. Those that leave and join again make a few more.
    knots = min(problem.matrix.shape) + 1
    meter = Meter(progress, "Following the Lasso's path", knots, "knots", may_end_early=True)

    def enough(penalty: float, weights: Array) -> bool:
        return np.abs(weights).sum() > value if form == "bound" else penalty <= value

    path = LassoPath.follow(problem.matrix, problem.target, problem.sizes, enough, at_least, meter)
    if (last := path.penalties[-1]) > 0 and not enough(last, path.weights[-1]):
        raise ComputationError(
            f"Rounding stopped the Lasso's path at a penalty of {last:g}: columns are nearly "
            "collinear. Give a larger --penalty, or use --standardize."
        )
    return path


def lasso(design: Design, options: Options) -> Estimate:
    """Minimise Σ(t − wᵀφ)² + λ Σ|wⱼ|, or the same sum subject to Σ|wⱼ| ≤ η."""
    problem, (form, value) = penalised.pose(design, options, "lasso")
    path = _path(problem, ("penalty", 0.0) if form == "cv" else (form, value), options.progress)
    penalty = float(np.interp(value, path.bounds, path.penalties)) if form == "bound" else value
    extras = {}
    if form == "cv":
        penalty, extras["cv"] = _cross_validate(design, problem, path, options)
    weights = path.at(penalty)
    details, notes = penalised.describe(design, (form, value), penalty, float(np.abs(weights).sum()))
    notes = notes or _check_optimum(design, problem, weights, penalty)
    shown = np.unique(np.linspace(0, len(path.penalties) - 1, _KNOTS_REPORTED).round().astype(int))
    along = problem.coefficients(path.weights[shown])
    details["nonzero"] = int(np.count_nonzero(weights))
    details["path"] = penalised.path_details(design, path.penalties[shown], path.bounds[shown], along)
    rule = RegressionRule(problem.coefficients(weights))
    return regression_estimate(design, rule, details | extras, *notes)


def _check_optimum(design: Design, problem: Problem, weights: Array, penalty: float) -> list[Note]:
    """At the optimum, 2 φⱼᵀ(t − Φw) is λ sign(wⱼ), or at most λ in size where wⱼ = 0.

    It is the only optimum if the columns that reach ±λ are independent (Tibshirani, 2013).
    """
    slopes = 2 * (problem.target - problem.matrix @ weights) @ problem.matrix
    excess = np.where(weights == 0, np.abs(slopes) - penalty, np.abs(slopes - penalty * np.sign(weights)))
    lengths = np.linalg.norm(problem.matrix, axis=0)
    rounding = 1e-11 * problem.sizes * (np.linalg.norm(problem.target) + lengths @ np.abs(weights))
    if (excess > 1e-6 * penalty + rounding).any():
        raise ComputationError(
            "The Lasso's answer failed its optimality check: columns are nearly collinear. "
            "Give a larger --penalty, or use --standardize."
        )
    tied = np.flatnonzero((np.abs(slopes) >= penalty * (1 - 1e-9)) & (lengths > 0))
    groups = [tied[list(group)] for group in dependent_columns(problem.matrix[:, tied])] if tied.size else []
    rivals = [column for group in groups if weights[group].any() for column in group]
    names = [name for column, name in enumerate(design.names) if column != problem.free]
    message = (
        f"{listing(names, rivals)} are collinear, and the Lasso may have other answers that share their "
        "weight differently and fit as well. Drop the redundant columns, or use --method ridge."
    )
    return [Note("collinear", message)] if rivals else []


def _cross_validate(
    design: Design, problem: Problem, path: LassoPath, options: Options
) -> tuple[float, dict[str, Any]]:
    """K-fold cross-validation. A fold's penalty is λ times its share of the rows."""
    knots = path.penalties[path.penalties > 0] if path.penalties[0] > 0 else np.ones(1)
    grid = np.geomspace(knots[0], min(knots[-1] / 10, knots[0] / 1000), 100)
    target, total = regression_target(design), design.counts.sum()
    folds = _deal(design.counts, np.random.default_rng(options.seed))
    factors = [triangle(fold[fold > 0], design.matrix[fold > 0], target[fold > 0]) for fold in folds]
    sizes, errors = folds.sum(axis=1), np.empty((len(folds), len(grid)))
    for fold, held_out in enumerate(metered(factors, options.progress, "Cross-validating", "folds")):
        training = Problem.of(merge_triangles(factors[:fold] + factors[fold + 1 :]), problem.free)
        penalties = grid * (1 - sizes[fold] / total)
        trained = _path(training, ("penalty", penalties[-1]), silent, at_least=1)
        fits = training.coefficients(np.array([trained.at(penalty) for penalty in penalties]))
        errors[fold] = np.sum((fits @ held_out[:, :-1].T - held_out[:, -1]) ** 2, axis=1) / sizes[fold]
    mean = sizes @ errors / total
    ses = np.sqrt(sizes @ (errors - mean) ** 2 / total / (len(folds) - 1))
    return penalised.best_penalty(grid, mean, ses, len(folds))


def _deal(counts: Array, rng: np.random.Generator) -> Array:
    """Shuffle the rows and deal their observations like cards. Returns (folds, rows) counts."""
    folds, order = int(min(_FOLDS, counts.sum())), rng.permutation(len(counts))
    dealt = np.append(0, np.cumsum(counts[order]))
    hands = np.empty((folds, len(counts)))
    for fold in range(folds):
        hands[fold, order] = np.diff(dealt // folds + (dealt % folds > fold))
    return hands
