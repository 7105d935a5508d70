"""Posteriors p(h) p(u | h), in which u is Gaussian once the hyperparameters h are given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.special import gammainccinv, gammaln, stdtrit

from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior, Projection
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.mixtures import normal_quantile
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian


class Marginal(Protocol):
    """p(h). Points are (m, hyperparameters)."""

    @property
    def points(self) -> Array:
        """Quadrature nodes for averaging over h."""

    @property
    def weights(self) -> Array: ...

    @property
    def sample(self) -> Draws:
        """Weighted points that lie close enough together for quantiles."""

    def draw(self, rng: np.random.Generator, size: int) -> Array: ...

    def summarise(self, parameters: Parameters, levels: Levels = LEVELS) -> Summary: ...

    def log_density(self, points: Array) -> Array | None: ...


class Conditional(Protocol):
    """p(u | h), for each of m points h."""

    @property
    def gaussian(self) -> Gaussian:
        """At a typical h."""

    def place(self, hyper: Array, z: Array, /) -> Array:
        """u, from standard normal z."""

    def log_density(self, hyper: Array, u: Array, /) -> Array: ...

    def project(self, hyper: Array, rows: Any, /) -> tuple[Array, Array]:
        """The (m, rows) means and variances of rows @ u."""


@dataclass(frozen=True, eq=False)
class Nearest:
    """u | h is the Gaussian that was fitted at the nearest of some points. With one point, it ignores h."""

    points: Array
    gaussians: tuple[Gaussian, ...]
    follows: tuple[int, ...] = ()
    """Axes of h along which u's mean also moves between the points, by its regression on them."""

    @property
    def gaussian(self) -> Gaussian:
        return self.gaussians[len(self.gaussians) // 2]

    def place(self, hyper: Array, z: Array) -> Array:
        result = np.empty_like(z)
        nearest = self.nearest(hyper)
        for k in np.unique(nearest):
            result[nearest == k] = self.gaussians[k].mean + self.gaussians[k].root.apply(z[nearest == k])
        return result + self._steps(hyper, nearest) @ self._slopes

    def log_density(self, hyper: Array, u: Array) -> Array:
        result = np.empty(len(u))
        nearest = self.nearest(hyper)
        u = u - self._steps(hyper, nearest) @ self._slopes
        for k in np.unique(nearest):
            result[nearest == k] = self.gaussians[k].log_density(u[nearest == k])
        return result

    def project(self, hyper: Array, rows: Any) -> tuple[Array, Array]:
        each = np.array([(rows @ q.mean, q.root.variances(rows)) for q in self.gaussians])
        nearest = self.nearest(hyper)
        return each[nearest, 0] + self._steps(hyper, nearest) @ (rows @ self._slopes.T).T, each[nearest, 1]

    def _steps(self, hyper: Array, nearest: Array) -> Array:
        return (hyper - self.points[nearest])[:, self.follows]

    @cached_property
    def _slopes(self) -> Array:
        """(axes that it follows, u)."""
        if not self.follows:
            return np.empty((0, len(self.gaussian.mean)))
        means = np.array([q.mean for q in self.gaussians])
        slopes = np.linalg.lstsq(self.points - self.points.mean(axis=0), means - means.mean(axis=0))[0]
        return slopes[list(self.follows)]

    def nearest(self, hyper: Array) -> Array:
        tree, whitening = self._search
        return tree.query(np.clip(hyper, -1e100, 1e100) @ whitening)[1]

    @cached_property
    def _search(self) -> tuple[Any, Array]:
        """Distance is measured in the points' own spread."""
        from scipy.spatial import KDTree

        count, size = self.points.shape
        whitening = np.eye(size)
        if count > size > 1:
            whitening = Gaussian.matching(self.points).root.whiten(whitening)
        return KDTree(self.points @ whitening), whitening


@dataclass(frozen=True, eq=False)
class Mixture(Posterior):
    marginal: Marginal
    conditional: Conditional

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        hyper = self.marginal.draw(rng, size)
        z = rng.standard_normal((size, len(self.conditional.gaussian.mean)))
        return np.hstack([self.conditional.place(hyper, z), hyper])

    def log_density(self, points: Array) -> Array | None:
        u, hyper = np.split(points, [len(self.conditional.gaussian.mean)], axis=1)
        marginal = self.marginal.log_density(hyper)
        return None if marginal is None else marginal + self.conditional.log_density(hyper, u)

    def project(self, rows: Any) -> Projection:
        mean, variance = self.conditional.project(self.marginal.points, rows)
        return Projection(self.marginal.weights, mean, variance, self.marginal.points)

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        hyper = self.marginal.summarise(parameters.hyper, levels)
        last = parameters.blocks[-1]
        if last.shift is not None:
            sample = self.marginal.sample
            mean, variance = self.conditional.project(sample.points, last.shift[None])
            mean = mean + parameters.hyper.blocks[-1].constrain(sample.points)
            shifted = _of_normals(Projection(sample.weights, mean, variance, sample.points), levels)
            hyper = Summary.exact(*np.hstack([hyper.rows[:, : -len(last.names)], shifted.rows]))
        return Summary.joined([_of_normals(self.project(parameters.latent.matrix), levels), hyper])


def _of_normals(parts: Projection, levels: Levels) -> Summary:
    mean, variance = parts.moments()
    ends = [normal_quantile(parts.weights, parts.mean, parts.variance, level) for level in levels]
    return Summary.exact(mean, np.sqrt(variance), *ends)


@dataclass(frozen=True, eq=False)
class NormalInverseGamma(Mixture):
    """The conjugate case: σ² ~ InverseGamma(shape, rate) and u | σ ~ N(m, σ² V), so u is Student-t."""

    shape: float
    rate: float

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        a, b = self.shape, self.rate
        typical = np.array([[np.log(b / a) / 2]])
        (mean,), (variance,) = self.conditional.project(typical, parameters.latent.matrix)
        ends = mean + np.outer(stdtrit(2 * a, levels), np.sqrt(variance))
        sd = np.sqrt(variance * (a / (a - 1) if a > 1 else np.nan))
        sigma = np.sqrt(b) * np.exp(gammaln(a - 0.5) - gammaln(a)) if a > 0.5 else np.nan
        # b/(a − 1) − (E σ)² cancels when there are many rows; the quadrature does not.
        tabulated = self.marginal.summarise(parameters.hyper, levels)
        sigma_sd = np.sqrt(b / (a - 1) - sigma**2) if 1 < a < 100 else tabulated.sd[0]
        noise = [sigma, sigma_sd, *np.sqrt(b / gammainccinv(a, levels))]
        return Summary.exact(*np.column_stack([[mean, sd, *ends], noise]))


@dataclass(frozen=True, eq=False)
class Scattered:
    """p(h) for several hyperparameters: a few quadrature nodes, and many weighted points for quantiles."""

    points: Array
    weights: Array
    sample: Draws

    @classmethod
    def of_nodes(cls, points: Array, weights: Array) -> "Scattered":
        return cls(points, weights, Draws(points, weights))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.sample.draw(rng, size)

    def summarise(self, parameters: Parameters, levels: Levels = LEVELS) -> Summary:
        """The points are evenly spread and not random, so there is no Monte Carlo error to report."""
        return Summary.exact(
            *Summary.of_draws(parameters.constrain(self.sample.points), self.sample.weights, levels).rows
        )

    def log_density(self, points: Array) -> None:
        return None
