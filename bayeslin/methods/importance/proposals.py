"""Proposals for importance sampling, with heavier tails than the approximation that they copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from bayeslin.core.posterior import Posterior
from bayeslin.core.weights import Smoothed
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian

Part = TypeVar("Part", bound=Posterior)
_OWN_SHARE = 0.4
"""Of the draws, for the copy of the best approximation. The guards have the rest."""


@dataclass(frozen=True, eq=False)
class Student(Posterior):
    """The multivariate t with a Gaussian's centre and scale."""

    shape: Gaussian
    df: float

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        z = rng.standard_normal((size, len(self.shape.mean)))
        return self.shape.mean + self.shape.root.apply(
            z * np.sqrt(self.df / rng.chisquare(self.df, (size, 1)))
        )

    def log_density(self, points: Array) -> Array:
        size = points.shape[1]
        df = self.df
        distance = self.shape.squared_distances(points)
        constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
        return constant - self.shape.root.log_det - (df + size) / 2 * np.log1p(distance / df)

    def gradient(self, points: Array) -> Array:
        z = self.shape.root.whiten(points - self.shape.mean)
        factor = -(self.df + z.shape[1]) / (self.df + np.square(z).sum(axis=1, keepdims=True))
        return (factor * z) @ self._whitening

    @cached_property
    def _whitening(self) -> Array:
        return self.shape.root.whiten(np.eye(len(self.shape.mean))).T

    def matched(self, points: Array, smoothed: Smoothed) -> "Student":
        """Moved towards the weighted draws' moments, as far as their number can be believed."""
        z = self.shape.root.whiten(points - self.shape.mean)
        size = points.shape[1]
        mean = smoothed.weights @ z
        cov = ((z - mean).T * smoothed.weights) @ (z - mean)
        # A mean or a width takes about d draws to estimate, and a whole covariance about d².
        belief, full_belief = smoothed.ess / (smoothed.ess + np.array([size, size**2]))
        variance = belief * np.trace(cov) / size + 1 - belief
        cov = full_belief * cov + (1 - full_belief) * np.eye(size) * variance
        scale = DenseRoot(self.shape.root.apply(np.linalg.cholesky(cov).T).T)
        return Student(Gaussian(self.shape.mean + self.shape.root.apply(belief * mean), scale), self.df)


@dataclass(frozen=True, eq=False)
class Blend(Posterior, Generic[Part]):
    """A mixture. One heavy-tailed part bounds the weights wherever the others are too thin."""

    parts: tuple[Part, ...]
    shares: Array

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        # Each part gets its share to within one draw, so chance does not decide the modes' weights.
        ends = np.floor(size * np.cumsum(self.shares)[:-1] + rng.random()).astype(int)
        sizes = np.diff(np.minimum(ends, size), prepend=0, append=size)
        return np.vstack([part.draw(rng, n) for part, n in zip(self.parts, sizes, strict=True) if n])

    def log_density(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            logs = np.array([part.log_density(points) for part in self.parts])
        return logsumexp(np.where(np.isnan(logs), -np.inf, logs), b=self.shares[:, None], axis=0)

    def gradient(self: "Blend[Student]", points: Array) -> Array:
        logs = [part.log_density(points) for part in self.parts] + np.log(self.shares)[:, None]
        return np.einsum("km,kmd->md", softmax(logs, axis=0), [part.gradient(points) for part in self.parts])


def blend(own: Part, others: Sequence[tuple[Posterior, float]]) -> Part | Blend[Any]:
    if not others:
        return own
    parts, weights = zip(*others, strict=True)
    shares = (1 - _OWN_SHARE) * np.array(weights) / sum(weights)
    return Blend((own, *parts), np.append(_OWN_SHARE, shares))
