"""Measures shown beside a verdict. They never decide it."""

from collections.abc import Callable
from itertools import chain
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
from bayeslin.numerics.arrays import Array, by_columns

_BINS = 25
_PREDICTED_ROWS = 300
Predicted = tuple[Array, Array | None]
AnyRule = TypeVar("AnyRule", bound=Rule)


def bin_edges(reference: Array) -> Array:
    """(bins − 1, parameters): bins that are equally likely under the reference."""
    levels = np.arange(1, _BINS) / _BINS
    return np.hstack(by_columns(reference, lambda columns, _: np.quantile(np.sort(columns), levels, axis=1)))


def marginal_accuracy(draws: Array, edges: Array) -> float:
    """The worst 1 − total variation between marginals. Sampling noise alone costs about 0.03."""

    def distances(columns: Array, places: slice) -> list[float]:
        pairs = zip(np.sort(columns), edges.T[places], strict=True)
        ends = [np.searchsorted(column, cuts, "right") for column, cuts in pairs if cuts[0] < cuts[-1]]
        shares = np.diff(np.reshape(ends, (-1, _BINS - 1)), prepend=0, append=len(draws)) / len(draws)
        return list(np.abs(shares - 1 / _BINS).sum(axis=1) / 2)

    return 1 - float(max(chain(*by_columns(draws, distances)), default=np.nan))


def correlations(draws: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.corrcoef(draws, rowvar=False)


def correlation_error(draws: Array, reference: Array) -> float:
    """The largest difference from the reference's `correlations`."""
    return float(np.fmax.reduce(np.abs(correlations(draws) - reference), axis=None))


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
