"""The cumulative logit likelihood of ordered levels 0, 1, …: P(y ≤ k) = σ(cutₖ − η).

Where the cuts lie together is as much a part of η as an intercept is, and the methods treat it as one.
So here one cut, the anchor, is at zero and η has an intercept. Only the gaps between cuts are
hyperparameters. The cuts that are reported are these less the intercept, which is not reported.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from bayeslin.core.parameters import Curved, Linear, Parameters
from bayeslin.core.posterior import Projection
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.sigmoid import log_sigmoid
from bayeslin.terms.likelihoods.likelihood import Likelihood
from bayeslin.terms.likelihoods.logistic import Logistic


@dataclass(frozen=True, eq=False)
class Ordinal(Likelihood):
    gaps: Array = field(default_factory=lambda: np.ones(1))
    """(…, levels − 2): from each cut to the next."""
    anchor: int = 0

    name = "ordinal"
    effort = 3
    kind = "ordered"
    link = "logit"
    discrete = True
    formula = "P(y ≤ level k) = 1 / (1 + exp(η − cut k))"

    @classmethod
    def for_levels(cls, y: Array, counts: Array, levels: int) -> Self:
        """With unknown gaps. The anchor is the cut nearest the median, which the data fix best."""
        below = _below(y, counts, levels)
        return cls(gaps=np.diff(logit(below)), anchor=int(np.abs(below - 0.5).argmin())).with_unknown(
            ["gaps"]
        )

    def with_unknown(self, names: Any) -> Self:
        size = self.levels - 2
        labels = [f"gap[{k + 1}]" for k in range(size)]
        return replace(self, free=Parameters().plus("gaps", labels, size, Curved(np.exp), "hyperparameter"))

    @property
    def levels(self) -> int:
        return self.gaps.shape[-1] + 2

    @property
    def cuts(self) -> Array:
        """(…, levels − 1), with the anchor at zero."""
        ends = np.cumsum(np.insert(self.gaps, 0, 0, axis=-1), axis=-1)
        return ends - ends[..., self.anchor, None]

    def reported(self, coefficients: Parameters, classes: Any = None) -> tuple[Parameters, Parameters]:
        """The slopes, and the cuts. The intercept is the first coefficient."""
        (block,) = coefficients.blocks
        matrix = block.transform.matrix
        slopes = Parameters().plus("w", block.names[1:], matrix.shape[1], Linear(matrix[1:]), block.role)
        names = [f"cut[{low}|{high}]" for low, high in pairwise(classes or range(self.levels))]
        cuts = Curved(lambda logs: replace(self, gaps=np.exp(logs)).cuts)
        shift = -matrix[[0]].toarray()[0]
        return slopes, Parameters().plus("cut", names, self.levels - 2, cuts, "hyperparameter", shift)

    def to_pymc(self, eta: Any, trials: Array | None, **own: Any) -> Any:
        import pymc as pm

        return pm.OrderedLogistic.dist(eta=eta, cutpoints=own["cuts"])

    def _cut(self, level: Array) -> Array:
        """The cut above each level: −inf for the level −1, and inf for the last."""
        cuts = np.insert(self.cuts, [0, self.levels - 1], [-np.inf, np.inf], axis=-1)
        return _at_levels(cuts, level + 1)

    def log(self, a: Array) -> Array:
        """σ(upper − η) − σ(lower − η) is a product of three factors, so nothing cancels."""
        by_level = np.insert(np.log(-np.expm1(-self.gaps)), [0, self.levels - 2], 0, axis=-1)
        sides = log_sigmoid(self._cut(self.y) - a) + log_sigmoid(a - self._cut(self.y - 1))
        return sides + _at_levels(by_level, self.y)

    def first_derivative(self, a: Array) -> Array:
        return expit(self._cut(self.y - 1) - a) - expit(a - self._cut(self.y))

    def derivatives(self, a: Array) -> tuple[Array, Array, Array]:
        under, over = self._cut(self.y - 1) - a, a - self._cut(self.y)
        second = -expit(under) * expit(-under) - expit(over) * expit(-over)
        return self.log(a), expit(under) - expit(over), second

    def landmark(self) -> tuple[Array, float]:
        lower = self._cut(np.maximum(self.y - 1, 0))
        upper = self._cut(np.minimum(self.y, self.levels - 2))
        return (lower + upper) / 2, 1.0

    def recession(self, y: Array, trials: Array | int) -> Array:
        return (y == self.levels - 1).astype(int) - (y == 0)

    def cdf(self, y: Array, eta: Array) -> Array:
        return expit(self._cut(y) - eta)

    def _above(self, eta: Array) -> list[Array]:
        """P(y > k), for each cut k."""
        return [expit(eta - self.cuts[..., k, None]) for k in range(self.levels - 1)]

    def mean(self, eta: Array) -> Array:
        """Of the level's number, counted from zero."""
        return np.sum(self._above(eta), axis=0)

    def variance(self, eta: Array) -> Array:
        return sum((2 * k + 1) * above for k, above in enumerate(self._above(eta))) - self.mean(eta) ** 2

    def probabilities(self, eta: Array) -> Array:
        return _between(np.stack(self._above(eta), axis=-1))

    def class_probabilities(self, eta: Projection) -> Array:
        cuts = self.given(eta.hyper).cuts
        moved = (replace(eta, mean=eta.mean - cuts[..., k, None]) for k in range(self.levels - 1))
        return _between(np.column_stack([Logistic().class_probabilities(each)[:, 1] for each in moved]))

    def draw(self, rng: np.random.Generator, eta: Array, trials: Array | None) -> Array:
        return np.sum(rng.random(eta.shape) < np.array(self._above(eta)), axis=0, dtype=float)

    def guesses(self, counts: Array, offset: Array) -> list[dict[str, Any]]:
        return [{"gaps": np.diff(logit(_below(self.y, counts, self.levels)))}]


def _at_levels(values: Array, level: Array) -> Array:
    """From one value for each level, along the last axis, to one for each row."""
    index = np.asarray(level).astype(int)
    if index.ndim <= 1:
        return values[..., np.atleast_1d(index)]
    return np.take_along_axis(
        values.reshape((1,) * (index.ndim - values.ndim) + values.shape), index, axis=-1
    )


def _below(y: Array, counts: Array, levels: int) -> Array:
    """The share of the rows below each cut, with half a row added to every level."""
    totals = np.bincount(y.astype(int), counts, levels) + 0.5
    return np.cumsum(totals)[:-1] / totals.sum()


def _between(above: Array) -> Array:
    """From P(y > k) for each cut, along the last axis, to each level's probability."""
    return np.maximum(-np.diff(above, axis=-1, prepend=1, append=0), 0)
