"""What a likelihood adds to a term: its mean, its simulation and its PyMC twin."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Likelihood(Term):
    """p(y | η) for each row. A binary y is 0 or 1; binomial counts are weights on those."""

    y: Array

    kind: ClassVar[Literal["binary", "count"]] = "binary"
    formula: ClassVar[str]
    """The model in one line of text, for reports."""

    @staticmethod
    @abstractmethod
    def mean(eta: Array) -> Array:
        """E[y | η]: the activation function."""

    @staticmethod
    @abstractmethod
    def stock(eta: Any, trials: Array | None) -> Any:
        """The same likelihood as an unnamed PyMC distribution."""

    @classmethod
    def simulate(cls, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return np.asarray(rng.binomial(1 if trials is None else trials.astype(int), cls.mean(eta)), float)

    @classmethod
    def mean_moments(cls, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The first two moments of the activation, for η ~ N(mean, variance)."""
        result = np.empty((2, len(mean)))
        for index, offsets, weights in cls(np.ones_like(mean)).averaging(mean, variance):
            activation = cls.mean(mean[index] + offsets)
            result[:, index] = [(weights * activation**k).sum(axis=0) for k in (1, 2)]
        return result[0], result[1]


def stock_binary(log_odds: Any, trials: Array | None) -> Any:
    """PyMC's Bernoulli or binomial distribution. From log odds it stays finite in both tails."""
    import pymc as pm

    if trials is None:
        return pm.Bernoulli.dist(logit_p=log_odds)
    return pm.Binomial.dist(n=trials.astype(int), logit_p=log_odds)
