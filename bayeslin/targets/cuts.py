"""The prior of an ordinal model's cuts, in terms of the intercept and the logs of the gaps between cuts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.targets.factors import Factors
from bayeslin.terms.likelihoods.ordinal import Ordinal


@dataclass(frozen=True, eq=False, kw_only=True)
class CutFactors(Factors):
    """One symmetric term for each cut, which is its distance from the anchor less the intercept."""

    likelihood: Ordinal

    fixed = False

    def given(self, hyper: Array) -> Factors:
        location = self.axis_map.location + self.likelihood.given(hyper).cuts
        return Factors(self.term, replace(self.axis_map, location=location), self.counts, self.is_prior)

    def log(self, u: Array, hyper: Array) -> Array:
        return self.given(hyper).log(u, hyper)

    def gradient(self, u: Array, hyper: Array) -> tuple[Array, Any]:
        by_hyper = differences.along_axes(lambda moved: self.log(u, moved), hyper, self.likelihood.hyper_axes)
        return self.given(hyper).gradient(u, hyper)[0], by_hyper


class GapJacobian:
    """The gaps have no prior of their own. This is the Jacobian from their logarithms to the cuts."""

    tail = np.inf
    inverse_gamma = None

    def log(self, points: Array) -> Array:
        return points.sum(axis=-1)

    def gradient(self, points: Array) -> Array:
        return np.ones_like(points)
