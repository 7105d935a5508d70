"""A likelihood p(y | η): a term that owns its parameters, its predictions and its PyMC twin."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from bayeslin.core.parameters import Parameters, Positive
from bayeslin.core.posterior import Projection
from bayeslin.core.summary import LEVELS
from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.mixtures import continuous_quantile, count_quantile

POINTS = 1000
"""How many values of η stand for its distribution in a predictive interval."""
_MOST_LOG = 300.0
_MOST_DRAWS = 4000
"""More draws than this add nothing to an interval that a likelihood's own parameters widen."""
_SETTLED = 0.02
"""A variance of η, as a share of that which one observation leaves."""


@dataclass(frozen=True, eq=False)
class Likelihood(Term):
    """Each parameter of its own is a positive field of the subclass, and a key of `default_priors`.

    `given` sets such a field to an (m, 1) array for m points.
    """

    y: Array = field(default_factory=lambda: np.empty(0))
    free: Parameters = Parameters()
    """The blocks of those of its parameters that are unknown, placed among the hyperparameters."""

    name: ClassVar[str]
    kind: ClassVar[Literal["numeric", "binary", "count", "positive", "proportion", "ordered"]]
    link: ClassVar[Literal["identity", "log", "logit", "probit", "cloglog"]]
    formula: ClassVar[str]
    """The model in one line of text, for reports."""
    discrete: ClassVar[bool] = False
    """Whether it gives y a probability, and not a density."""
    conjugate: ClassVar[bool] = False
    """Whether it is Gaussian in η, with the sd `sigma`."""
    default_priors: ClassVar[dict[str, str]] = {}
    """As a user would write them."""

    # The distribution of y, given η and its own parameters.

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """E[y | η]: the activation function."""

    @abstractmethod
    def variance(self, eta: Array) -> Array:
        """Var[y | η], which may be infinite."""

    @abstractmethod
    def cdf(self, y: Array, eta: Array) -> Array:
        """P(a new response ≤ y | η). For a discrete one, y may be −1."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        """A new y for each η."""

    @abstractmethod
    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        """The same likelihood as an unnamed PyMC distribution, given PyMC's variables for its parameters."""

    def pymc_error(self) -> Any:
        """How far PyMC's own formula may be from each row's true log density, where it loses digits."""
        return np.zeros_like(self.y)

    def probabilities(self, eta: Array) -> Array:
        """If it classifies: each class's, along a new last axis."""
        raise NotImplementedError

    @property
    def classifies(self) -> bool:
        return self.kind in ("binary", "ordered")

    # What a search, or a proof that the posterior exists, needs to know of it.

    def guesses(self, counts: Array, offset: Array) -> list[dict[str, Any]]:
        """Values of its own parameters to start from, given the y that it observes."""
        return [{name: getattr(self, name) for name in self.default_priors}]

    def decay(self, name: str, counts: Array) -> float:
        """As this parameter of its own grows, the likelihood falls at least as this power of it."""
        return float(counts.sum())

    def recession(self, y: Array, trials: Array | int) -> Array | None:
        """For each row, the way that η can run off at no cost: +1, −1, or 0. None if it never can."""
        return None

    def linked(self) -> Array:
        """For a density: the η at which each row would be fitted exactly."""
        return self.landmark()[0]

    # Its data and its parameters.

    def with_unknown(self, names: Iterable[str]) -> Self:
        free = Parameters()
        for name in names:
            free = free.plus(name, [name], 1, Positive(), "hyperparameter")
        return replace(self, free=free)

    def reported(
        self, coefficients: Parameters, classes: Sequence[str] | None = None
    ) -> tuple[Parameters, Parameters]:
        """The coefficients and its own parameters, as people read them."""
        return coefficients, Parameters().then(self.free)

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

    def axis_of(self, name: str) -> int | None:
        """Where one of its parameters is among the hyperparameters, if it is unknown."""
        return next((block.span.start for block in self.free.blocks if block.variable == name), None)

    # Predictions, averaged over a posterior.

    def moments(self, eta: Projection) -> tuple[Array, Array]:
        """The posterior mean and sd of E[y | η]."""
        if eta.variance.any():
            variance = np.maximum(np.broadcast_to(eta.variance, eta.mean.shape), 1e-20)
            each: Any = np.reshape(
                self.normal_moments(eta.mean.ravel(), variance.ravel()), (2, *variance.shape)
            )
        else:
            means = self.mean(eta.mean)
            each = means, means**2
        first, second = (eta.weights @ part for part in each)
        return first, np.sqrt(np.maximum(second - first**2, 0))

    def normal_moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The first two moments of the activation, for η ~ N(mean, variance)."""
        result = np.empty((2, len(mean)))
        for index, offsets, weights in self.observing(np.ones_like(mean)).averaging(mean, variance):
            activation = self.mean(mean[index] + offsets)
            result[:, index] = [(weights * activation**k).sum(axis=0) for k in (1, 2)]
        return result[0], result[1]

    def class_probabilities(self, eta: Projection) -> Array:
        """If it classifies: (n, classes)."""
        raise NotImplementedError

    def interval(self, eta: Projection, levels: Sequence[float] = LEVELS) -> Array:
        """(levels, n): those quantiles of a new number."""
        points = self._points(eta)
        each = self.given(points.hyper)

        def cdf(linked: Array, rows: Array) -> Array:
            return points.weights @ each.cdf(self.mean(linked), points.mean[:, rows])

        centre, variance = points.moments()
        return self.mean(np.array([continuous_quantile(cdf, centre, np.sqrt(variance), p) for p in levels]))

    def _points(self, eta: Projection) -> Projection:
        """Where the noise is far wider than the doubt about η, few points do as well as many."""
        if not self.hyper_axes:
            return eta.as_points(POINTS)
        centre, variance = eta.moments()
        typical = self.given(eta.weights @ eta.hyper).observing(self.mean(centre))
        settled = (variance * typical.scoring_precision(centre)).max() < _SETTLED
        points = eta.as_points(POINTS // 8 if settled else POINTS)
        most = _MOST_DRAWS // 8 if settled else _MOST_DRAWS
        return points.resampled(most) if len(points.mean) > most else points


class IdentityLink(Likelihood):
    """y is η plus noise."""

    kind = "numeric"
    link = "identity"

    def mean(self, eta: Array) -> Array:
        return eta

    def moments(self, eta: Projection) -> tuple[Array, Array]:
        mean, variance = eta.moments()
        return mean, np.sqrt(variance)


class Binary(Likelihood):
    """y is 0 or 1. Binomial counts are weights on those."""

    kind = "binary"
    discrete = True

    @abstractmethod
    def pymc_log_odds(self, eta: Any) -> Any:
        """From log odds, PyMC's density stays finite in both tails."""

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        if trials is None:
            return pm.Bernoulli.dist(logit_p=self.pymc_log_odds(eta))
        return pm.Binomial.dist(n=trials.astype(int), logit_p=self.pymc_log_odds(eta))

    def variance(self, eta: Array) -> Array:
        return self.mean(eta) * (1 - self.mean(eta))

    def cdf(self, y: Array, eta: Array) -> Array:
        return np.where(y < 0, 0, np.where(y < 1, 1 - self.mean(eta), 1))

    def probabilities(self, eta: Array) -> Array:
        return np.stack([1 - self.mean(eta), self.mean(eta)], axis=-1)

    def class_probabilities(self, eta: Projection) -> Array:
        event = self.moments(eta)[0] if eta.variance.any() else eta.weights @ self.mean(eta.mean)
        event = np.clip(event, 0, 1)
        return np.column_stack([1 - event, event])

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return np.asarray(rng.binomial(1 if trials is None else trials.astype(int), self.mean(eta)), float)

    def recession(self, y: Array, trials: Array | int) -> Array:
        return (y == trials).astype(int) - (y == 0)


class LogLink(Likelihood):
    """y has the mean exp(η)."""

    link = "log"

    def mean(self, eta: Array) -> Array:
        return np.exp(np.minimum(eta, _MOST_LOG))

    def moments(self, eta: Projection) -> tuple[Array, Array]:
        """NaN where a moment is past what `mean` can hold."""
        mean, sd = super().moments(eta)
        counted = eta.weights[:, None] > 1e-12
        first, second = (
            np.where(counted, k * eta.mean + k**2 * eta.variance / 2, 0).max(axis=0) for k in (1, 2)
        )
        return np.where(first < _MOST_LOG, mean, np.nan), np.where(second < _MOST_LOG, sd, np.nan)

    def normal_moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        return self.mean(mean + variance / 2), self.mean(2 * mean + 2 * variance)


class Count(LogLink):
    """y is a whole number."""

    kind = "count"
    discrete = True

    def recession(self, y: Array, trials: Array | int) -> Array:
        return -(y == 0).astype(int)

    def interval(self, eta: Projection, levels: Sequence[float] = LEVELS) -> Array:
        points = self._points(eta)
        each = self.given(points.hyper)
        typical = self.mean(points.weights @ points.mean)

        def cdf(count: Array) -> Array:
            return points.weights @ each.cdf(count, points.mean)

        return np.array([count_quantile(cdf, typical, level) for level in levels])
