"""Weighted points that stand for a posterior, and smaller sets that keep their moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit
from bayeslin.core.posterior import Posterior
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian

POOL_DRAWS = 16_000
POINTS_PER_AXIS = 4
"""Fewer points could be given a covariance only by losing their shape."""
_FEWEST_DRAWS = 100
"""With fewer, no k-hat can be told."""
_DRAWS_PER_CONTROL = 40
_LEAST_SPREAD = 1e-3


@dataclass(frozen=True, eq=False)
class Pool:
    points: Array
    weights: Array
    """They are positive, and sum to one."""
    ess: float
    """How many independent draws they are worth."""

    @classmethod
    def of(cls, posterior: Posterior, fit: Fit, rng: np.random.Generator) -> "Pool":
        try:
            points, weights = posterior.representatives()
        except NotImplementedError:
            points, weights = posterior.draw(rng, POOL_DRAWS), np.ones(POOL_DRAWS)
        return cls.weighted(points, weights, fit)

    @classmethod
    def weighted(cls, points: Array, weights: Array, fit: Fit) -> "Pool":
        if not weights.all():
            points, weights = points[weights > 0], weights[weights > 0]
        if len(points) < _FEWEST_DRAWS:
            raise NotApplicable(f"it needs at least {_FEWEST_DRAWS} draws, and there are {len(points)}")
        weights = weights / weights.sum()
        ess = min(1 / (weights @ weights), fit.diagnostics.get("ess_min") or np.inf)
        return cls(points, weights, float(ess))

    @cached_property
    def gaussian(self) -> Gaussian | None:
        """With the same mean and covariance, if there are points enough to tell those."""
        if len(self.points) < POINTS_PER_AXIS * self.points.shape[1]:
            return None
        try:
            return Gaussian.matching(self.points, self.weights)
        except (NotPositiveDefinite, np.linalg.LinAlgError):
            return None

    def matched(self, rng: np.random.Generator, size: int) -> Array | None:
        """Equally weighted points, moved a little to have exactly the pool's mean and covariance."""
        if self.gaussian is None:
            return None
        z = self.gaussian.root.whiten(Draws(self.points, self.weights).draw(rng, size) - self.gaussian.mean)
        z -= z.mean(axis=0)
        variances, axes = np.linalg.eigh(z.T @ z / size)
        if not variances.min() > _LEAST_SPREAD:
            return None
        return self.gaussian.mean + self.gaussian.root.apply(z @ (axes / np.sqrt(variances)) @ axes.T)

    def thinned(self, rng: np.random.Generator, size: int) -> "Thinned":
        """Points worth about `size` equally weighted ones. They stay where they are, and keep the tails."""
        count = round(size * len(self.weights) * (self.weights @ self.weights))
        if count >= len(self.weights):
            return Thinned(self.points, self.weights, 0.0, None)
        chosen = rng.choice(len(self.weights), count, replace=False)
        points = self.points[chosen]
        weights = self.weights[chosen] / self.weights[chosen].sum()
        left_out = 1 - count / len(self.weights)
        if count < _DRAWS_PER_CONTROL * points.shape[1] or self.gaussian is None:
            return Thinned(points, weights, left_out, None)
        # Tilting the weights back to the pool's mean removes the noise that is linear in the points.
        z = self.gaussian.root.whiten(points - self.gaussian.mean)
        weights = weights * np.exp(-np.clip(z @ (weights @ z), -1, 1))
        return Thinned(points, weights / weights.sum(), left_out, z)


@dataclass(frozen=True, eq=False)
class Thinned:
    points: Array
    weights: Array
    left_out: float
    """The share of the pool that is not here."""
    controls: Array | None
    """The whitened points, if the weights were tilted to give them a mean of zero."""

    def added_variance(self, values: Array) -> float:
        """What thinning adds to the variance of the weighted mean of some values at the points."""
        gaps = values - self.weights @ values
        if self.controls is not None:
            gaps = gaps - self.controls @ ((self.weights * gaps) @ self.controls)
        return self.left_out * float(np.square(self.weights * gaps).sum())
