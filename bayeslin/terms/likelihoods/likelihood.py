"""A likelihood p(y | η): a term that owns its parameters, its predictions and its PyMC twin."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from bayeslin.core.parameters import Parameters, Positive
from bayeslin.core.posterior import Projection
from bayeslin.core.summary import LEVELS
from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.mixtures import count_quantile

POINTS = 1000
"""How many values of η stand for its distribution in a predictive interval."""


@dataclass(frozen=True, eq=False)
class Likelihood(Term):
    """Each parameter of its own is a positive field of the subclass, and a key of `default_priors`.

    Such a field's default is where searches start. `given` sets it to an (m, 1) array for m points.
    """

    y: Array = field(default_factory=lambda: np.empty(0))
    free: Parameters = Parameters()
    """The blocks of those of its parameters that are unknown, placed among the hyperparameters."""

    name: ClassVar[str]
    kind: ClassVar[Literal["numeric", "binary", "count"]]
    formula: ClassVar[str]
    """The model in one line of text, for reports."""
    conjugate: ClassVar[bool] = False
    """Whether it is Gaussian in η, with the sd `sigma`."""
    default_priors: ClassVar[dict[str, str]] = {}
    """As a user would write them."""

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """E[y | η]: the activation function."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        """A new y for each η."""

    @abstractmethod
    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        """The same likelihood as an unnamed PyMC distribution, given PyMC's variables for its parameters."""

    def interval(self, eta: Projection) -> Array:
        """(2, n): the 2.5% and 97.5% points of a new number, averaged over a posterior."""
        raise NotImplementedError

    def recession(self, y: Array, trials: Array | int) -> Array | None:
        """For each row, the way that η can run off at no cost: +1, −1, or 0. None if it never can."""
        return None

    def with_unknown(self, names: Iterable[str]) -> Self:
        free = Parameters()
        for name in names:
            free = free.plus(name, [name], 1, Positive(), "hyperparameter")
        return replace(self, free=free)

    def observing(self, y: Array) -> Self:
        return replace(self, y=y)

    def __getitem__(self, index: Any) -> Self:
        return self.observing(self.y[index])

    def given(self, hyper: Array) -> Self:
        """With its unknown parameters set from (m, ·) points of the hyperparameters, or from one."""
        values: dict[str, Any] = {block.variable: block.constrain(hyper) for block in self.free.blocks}
        return replace(self, free=Parameters(), **values)

    @property
    def hyper_axes(self) -> list[int]:
        return [axis for block in self.free.blocks for axis in range(block.span.start, block.span.stop)]

    def moments(self, eta: Projection) -> tuple[Array, Array]:
        """The posterior mean and sd of E[y | η]."""
        if eta.variance.any():
            variance = np.maximum(np.broadcast_to(eta.variance, eta.mean.shape), 1e-20)
            each = np.reshape(self.normal_moments(eta.mean.ravel(), variance.ravel()), (2, *variance.shape))
        else:
            each = np.array([self.mean(eta.mean), self.mean(eta.mean) ** 2])
        first, second = eta.weights @ each
        return first, np.sqrt(np.maximum(second - first**2, 0))

    def normal_moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The first two moments of the activation, for η ~ N(mean, variance)."""
        result = np.empty((2, len(mean)))
        for index, offsets, weights in self.observing(np.ones_like(mean)).averaging(mean, variance):
            activation = self.mean(mean[index] + offsets)
            result[:, index] = [(weights * activation**k).sum(axis=0) for k in (1, 2)]
        return result[0], result[1]


class Binary(Likelihood):
    """y is 0 or 1. Binomial counts are weights on those."""

    kind = "binary"

    @abstractmethod
    def pymc_log_odds(self, eta: Any) -> Any:
        """From log odds, PyMC's density stays finite in both tails."""

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        if trials is None:
            return pm.Bernoulli.dist(logit_p=self.pymc_log_odds(eta))
        return pm.Binomial.dist(n=trials.astype(int), logit_p=self.pymc_log_odds(eta))

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return np.asarray(rng.binomial(1 if trials is None else trials.astype(int), self.mean(eta)), float)

    def recession(self, y: Array, trials: Array | int) -> Array:
        return (y == trials).astype(int) - (y == 0)


class Count(Likelihood):
    """y is a whole number, with mean exp(η)."""

    kind = "count"

    @abstractmethod
    def cdf(self, count: Array, eta: Array) -> Array:
        """P(y ≤ count | η)."""

    def mean(self, eta: Array) -> Array:
        return np.exp(np.minimum(eta, 300.0))

    def recession(self, y: Array, trials: Array | int) -> Array:
        return -(y == 0).astype(int)

    def normal_moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return self.mean(mean + variance / 2), self.mean(2 * mean + 2 * variance)

    def interval(self, eta: Projection) -> Array:
        points = eta.as_points(POINTS)
        each = self.given(points.hyper)
        typical = self.mean(points.weights @ points.mean)

        def cdf(count: Array) -> Array:
            return points.weights @ each.cdf(count, points.mean)

        return np.array([count_quantile(cdf, typical, level) for level in LEVELS])
