"""Measures shown beside a verdict. They never decide it."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

from bayeslin.core.fit import Fit, silent
from bayeslin.core.posterior import Posterior
from bayeslin.core.predictions import Rule
from bayeslin.core.target import Target
from bayeslin.core.weights import smooth
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.grouping import GroupRule
from bayeslin.methods.densities import log_densities
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array

_BINS = 25
_PREDICTED_ROWS = 300
Predicted = tuple[Array, Array | None]
AnyRule = TypeVar("AnyRule", bound=Rule)


def bin_edges(reference: Array) -> Array:
    """(bins − 1, parameters): bins that are equally likely under the reference."""
    return np.quantile(reference, np.arange(1, _BINS) / _BINS, axis=0)


def marginal_accuracy(draws: Array, edges: Array) -> float:
    """The worst 1 − total variation between marginals. Sampling noise alone costs about 0.03."""
    distances = [
        np.abs(np.bincount(np.searchsorted(cuts, column), minlength=_BINS) / len(column) - 1 / _BINS).sum()
        / 2
        for column, cuts in zip(draws.T, edges.T, strict=True)
        if cuts[0] < cuts[-1]
    ]
    return 1 - float(max(distances, default=np.nan))


def correlation_error(draws: Array, reference: Array) -> float:
    """The largest difference between the two correlation matrices."""
    with np.errstate(all="ignore"):
        gaps = np.abs(np.corrcoef(draws, rowvar=False) - np.corrcoef(reference, rowvar=False))
    return float(np.fmax.reduce(gaps, axis=None))


def spread_rows(count: int, most: int) -> Array:
    """At most `most` rows, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def in_own_groups(rule: AnyRule, design: Design, rows: Array) -> AnyRule:
    """The rule for these rows of the data, with the effects of the groups that they are in."""
    if not design.groups:
        return rule
    return cast(AnyRule, cast(GroupRule, rule).for_rows([grouping[rows] for grouping in design.groups]))


def predicted(model: DataModel, posterior: Posterior) -> Predicted:
    rows = spread_rows(len(model.design.response), _PREDICTED_ROWS)
    rule = in_own_groups(model.rule(posterior), model.design, rows)
    return rule.moments(model.design.matrix[rows], model.offset[rows])


def prediction_error(ours: Predicted, reference: Predicted) -> float:
    """The largest gap in a class probability, or in the regression function in units of its sd."""
    unit = 1.0 if reference[1] is None else np.where(reference[1] > 0, reference[1], np.nan)
    return float(np.fmax.reduce(np.abs(ours[0] - reference[0]) / unit, axis=None))


def khat(
    fit: Fit, target: Target, rng: np.random.Generator, progress: Callable[[str], None] = silent
) -> float:
    """How well the approximation would serve as an importance proposal, which is not how good it is."""
    ratios = fit.log_ratios
    if ratios is None:
        points = fit.posterior.draw(rng, 4000 if target.cost < 20_000 else 1000)
        own = fit.posterior.log_density(points)
        if own is None:
            return np.nan
        ratios = log_densities(target, points, progress, "Finding k-hat") - own
    return smooth(ratios).khat if np.ptp(ratios) > 1e-3 else np.nan
