"""A Gaussian copula: each variable is a smooth increasing function of its own normal score.

It follows skew and long tails, such as the left tail of the log of an sd that may be zero.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian

QUANTILES = ndtr(np.arange(-3, 4))
"""The levels through which each function is drawn."""
_SCORES = np.concatenate([[-1e6], np.linspace(-3, 3, 601), [1e6]])


@dataclass(frozen=True, eq=False)
class Copula:
    values: Array
    """(variables, scores): each one's value at `_SCORES`. It is straight in between."""
    scores: Gaussian

    @classmethod
    def through(cls, quantiles: Array, scores: Gaussian) -> "Copula":
        """Near these (levels, variables) quantiles. The log of each slope is a spline."""
        from scipy.interpolate import CubicSpline

        slopes = np.maximum(np.diff(quantiles, axis=0), 1e-3 * np.ptp(quantiles, axis=0) + 1e-12)
        log_slope = CubicSpline(np.arange(-2.5, 3), np.log(slopes), bc_type="clamped")
        middles = np.clip((_SCORES[1:] + _SCORES[:-1]) / 2, -2.5, 2.5)
        left, right = np.split(np.exp(log_slope(middles)) * np.diff(_SCORES)[:, None], 2)
        offsets = np.vstack([-np.cumsum(left[::-1], axis=0)[::-1], 0 * left[0], np.cumsum(right, axis=0)])
        return cls((quantiles[len(quantiles) // 2] + offsets).T, scores)

    @classmethod
    def matching(cls, points: Array, weights: Array) -> "Copula":
        quantiles = np.quantile(points, QUANTILES, axis=0, weights=weights, method="inverted_cdf")
        copula = cls.through(quantiles, Gaussian.matching(points, weights))
        return replace(copula, scores=Gaussian.matching(copula._scores_of(points), weights))

    def place(self, z: Array) -> Array:
        """Points, from independent standard normal coordinates."""
        scores = self.scores.mean + self.scores.root.apply(z)
        return np.column_stack(
            [np.interp(s, _SCORES, each) for s, each in zip(scores.T, self.values, strict=True)]
        )

    def whiten(self, points: Array) -> tuple[Array, Array]:
        """The inverse of `place`, and the log density."""
        scores = self._scores_of(points)
        pieces = np.clip(np.searchsorted(_SCORES, scores) - 1, 0, len(_SCORES) - 2)
        slopes = np.take_along_axis((np.diff(self.values) / np.diff(_SCORES)).T, pieces, axis=0)
        z = self.scores.root.whiten(scores - self.scores.mean)
        return z, self.scores.log_density(scores) - np.log(slopes).sum(axis=1)

    def _scores_of(self, points: Array) -> Array:
        return np.column_stack(
            [np.interp(h, each, _SCORES) for h, each in zip(points.T, self.values, strict=True)]
        )
