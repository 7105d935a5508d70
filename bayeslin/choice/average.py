"""Predictions from a weighted average of models. It is a mixture, so its interval is not their average."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from bayeslin.core.posterior import Projection
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.mixtures import count_quantile
from bayeslin.terms.likelihoods import Likelihood

_POINTS = 4000
_ROWS_AT_ONCE = 1 << 20
"""Times the points, for each model."""
_TOLERANCE = 1e-7
"""In probability."""

Cdf = Callable[[Array, Array], Array]
"""From values, and the rows that they are for, to P(a new response ≤ the value)."""


@dataclass(frozen=True, eq=False)
class Member:
    """One regression, on the rows to predict."""

    weight: float
    rule: Any
    matrix: Array
    offset: Array
    groups: tuple[Grouping, ...]
    """Empty if the effects are set to zero."""
    own: Array
    """(2 + levels, rows): its own mean, sd and quantiles."""

    def cdf(self, rows: slice) -> Cdf:
        rule = self.rule.for_rows([each[rows] for each in self.groups]) if self.groups else self.rule
        likelihood: Likelihood = rule.likelihood
        pieces = list(rule.predictors(self.matrix[rows], self.offset[rows]))
        if not likelihood.conjugate:
            pieces = [_as_points(piece) for piece in pieces]
        eta = pieces[0]
        mean = np.hstack([piece.mean for piece in pieces])
        given: Any = likelihood.given(eta.hyper)
        if not likelihood.conjugate:
            # Another model's quantile may lie outside this one's range, as a normal's may be negative.
            support = likelihood.mean(np.array([-np.inf, np.inf]))
            return lambda y, some: eta.weights @ _cdf_within(given, support, y, mean[:, some])
        variance = np.hstack([np.broadcast_to(piece.variance, piece.mean.shape) for piece in pieces])
        sd = np.sqrt(variance + given.sigma**2)
        return lambda y, some: eta.weights @ ndtr((y - mean[:, some]) / sd[:, some])


def _cdf_within(likelihood: Likelihood, support: Array, y: Array, eta: Array) -> Array:
    return np.where(y < support[0], 0, np.where(y > support[1], 1, likelihood.cdf(y, eta)))


def _as_points(eta: Projection) -> Projection:
    points = eta.as_points(_POINTS)
    return points.resampled(_POINTS) if len(points.weights) > 2 * _POINTS else points


@np.errstate(all="ignore")
def average_regression(members: Sequence[Member], levels: Sequence[float]) -> Array:
    """(2 + levels, rows): the regression function's mean and sd, and those quantiles of a new response."""
    weights = np.array([member.weight for member in members])
    means, sds, *ends = np.stack([member.own for member in members], axis=1)
    mean = weights @ means
    sd = np.sqrt(weights @ (sds**2 + (means - mean) ** 2))
    if len(members) == 1:
        return np.array([mean, sd, *(end[0] for end in ends)])
    interval = np.empty((len(levels), len(mean)))
    for rows in blocks(len(mean), _POINTS, _ROWS_AT_ONCE):
        cdf = _mixed(weights, [member.cdf(rows) for member in members])
        for at, level in enumerate(levels):
            interval[at, rows] = _quantile(cdf, ends[at][:, rows], level, members[0].rule.likelihood.discrete)
    return np.array([mean, sd, *interval])


def _mixed(weights: Array, cdfs: list[Cdf]) -> Cdf:
    return lambda y, some: weights @ np.array([cdf(y, some) for cdf in cdfs])


def _quantile(cdf: Cdf, own: Array, level: float, discrete: bool) -> Array:
    """A mixture's quantile lies between its members' own, which are (members, rows)."""
    from scipy.optimize.elementwise import find_root

    result = np.full(own.shape[1], np.nan)
    rows = np.flatnonzero(np.isfinite(own).all(axis=0))
    low, high = own.min(axis=0)[rows], own.max(axis=0)[rows]
    if discrete:
        result[rows] = count_quantile(lambda count: cdf(count, rows), high, level)
        return result

    def excess(y: Array, some: Array) -> Array:
        return cdf(y, some.astype(int)) - level

    found = find_root(excess, (low, high), args=(rows,), tolerances={"fatol": _TOLERANCE})
    # The members' own quantiles have small errors, so the root may lie just beyond one of them.
    result[rows] = np.where(found.success, found.x, np.where(excess(low, rows) > 0, low, high))
    return result
