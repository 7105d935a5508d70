"""Factors: n terms of one kind, each of one linear projection of the latent variables u.

    Σₙ cₙ log tₙ(aₙ),    a = X u + offset

Priors, residuals and likelihoods all have this form, so a method is written once for all of them.
Factors may depend on the hyperparameters, and `given` then fixes those.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from bayeslin.core.term import Term
from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array, blocks, sum_blocks
from bayeslin.targets.maps import AxisMap, LinearMap
from bayeslin.terms.likelihoods import Likelihood

_PIECE = 1024
_MANY_ROWS = 65_536
"""Pieces grow with the rows, so that there are never more than 64 to trace."""


@dataclass(frozen=True, eq=False)
class Factors:
    """Factors that depend on no hyperparameter. Points are (m, ·) arrays, or one vector."""

    term: Term
    map: LinearMap
    counts: Array
    """A count of c is c copies of the factor."""
    is_prior: bool = False

    fixed: ClassVar[bool] = True
    """Whether they depend on no hyperparameter."""
    scaled: ClassVar[bool] = False
    """Whether they depend on one hyperparameter, the log of their scale."""

    def __getitem__(self, index: Any) -> Self:
        return replace(self, term=self.term[index], map=self.map.subset(index), counts=self.counts[index])

    def pieces(self, dimension: int) -> list[Self]:
        """Rows in runs whose vectors stay in the cache. Each also costs a vector of this dimension."""
        count = len(self.counts)
        size = max(_PIECE * (1 + count // _MANY_ROWS), 4 * dimension)
        if self.is_prior or count < 2 * size:
            return [self]
        return [self[some] for some in blocks(count, 1, size)]

    @property
    def axis_map(self) -> AxisMap:
        """The map of a coefficients' prior."""
        assert isinstance(self.map, AxisMap)
        return self.map

    def given(self, hyper: Array) -> "Factors":
        return self

    def log_constant(self, hyper: Array) -> Any:
        """The part of their log that depends on the hyperparameters alone."""
        return 0.0

    def log(self, u: Array, hyper: Array) -> Array:
        """Their log, less `log_constant`."""
        return self.term.log(self.map.apply(u)) @ self.counts

    def gradient(self, u: Array, hyper: Array) -> tuple[Array, Any]:
        """Of their whole log, in u and in the hyperparameters."""
        return self.map.transpose(self.counts * self.term.first_derivative(self.map.apply(u))), 0.0

    def pymc_error(self, hyper: Array) -> Any:
        return 0.0

    def expand(self, u: Array) -> tuple[float, Array, Array]:
        """Of fixed factors, in one pass: their log, its gradient, and each term's −(log t)″."""
        curvatures = np.empty(len(self.counts))

        def part(block: slice) -> Array:
            some = self[block]
            logs, first, second = some.term.derivatives(some.map.apply(u))
            curvatures[block] = -second
            return np.append(logs @ some.counts, some.map.transpose(some.counts * first))

        total = np.zeros(len(u) + 1) + sum_blocks(part, len(curvatures), self.map.row_size, 1 << 20)
        return float(total[0]), total[1:], curvatures


@dataclass(frozen=True, eq=False, kw_only=True)
class ScaledFactors(Factors):
    """Factors t(a/σ) / σ, where log σ is a hyperparameter: residuals, or a prior that scales with σ."""

    axis: int
    """Where log σ stands among the hyperparameters."""
    copies: float
    """The power of 1/σ. It exceeds the counts' sum where a few residuals stand for many rows."""

    fixed = False
    scaled = True

    def given(self, hyper: Array) -> Factors:
        return Factors(self.term, self.map.divided(np.exp(hyper[self.axis])), self.counts, self.is_prior)

    def log_constant(self, hyper: Array) -> Any:
        return -self.copies * hyper[..., self.axis]

    def log(self, u: Array, hyper: Array) -> Array:
        return self.term.log(self.map.apply(u) / np.exp(hyper[..., self.axis, None])) @ self.counts

    def gradient(self, u: Array, hyper: Array) -> tuple[Array, Any]:
        sigma = np.exp(hyper[..., self.axis, None])
        a = self.map.apply(u) / sigma
        first = self.counts * self.term.first_derivative(a)
        by_hyper = np.zeros_like(hyper)
        by_hyper[..., self.axis] = -(first * a).sum(axis=-1) - self.copies
        return self.map.transpose(first / sigma), by_hyper


@dataclass(frozen=True, eq=False)
class LikelihoodFactors(Factors):
    """A likelihood whose own parameters, such as a dispersion, are hyperparameters."""

    term: Likelihood

    fixed = False

    def given(self, hyper: Array) -> Factors:
        return Factors(self.term.given(hyper), self.map, self.counts)

    def log(self, u: Array, hyper: Array) -> Array:
        return self.given(hyper).log(u, hyper)

    def pymc_error(self, hyper: Array) -> Any:
        return self.term.given(hyper).pymc_error() @ self.counts

    def gradient(self, u: Array, hyper: Array) -> tuple[Array, Any]:
        """A likelihood need give no derivatives in its own parameters: they come from differences."""
        eta = self.map.apply(u)
        by_hyper = differences.along_axes(
            lambda moved: self.term.given(moved).log(eta) @ self.counts, hyper, self.term.hyper_axes
        )
        return self.given(hyper).gradient(u, hyper)[0], by_hyper
