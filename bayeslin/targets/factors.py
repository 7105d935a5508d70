"""A target that is a product of terms, each of one linear projection of u.

    log p(u) = constant + Σₙ cₙ log tₙ(aₙ),    a = X u + offset

Priors, residuals and likelihoods all have this form, so a method is written once for all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.core.parameters import Chart
from bayeslin.core.target import HeavyPriors, Target
from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array, blocks, sum_blocks
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion, maximise, polish
from bayeslin.numerics.roots import Scale, multiply
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.coordinates import Coordinates
from bayeslin.terms.priors.normal import Normal
from bayeslin.terms.priors.student import StudentT


@dataclass(frozen=True, eq=False)
class RowMap:
    """a = Φ T u + offset. Φ T is formed a block at a time, so the design is never copied."""

    matrix: Array
    coordinates: Coordinates
    offset: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __getitem__(self, rows: Any) -> Array:
        return self.coordinates.design_rows(self.matrix[rows])

    def apply(self, u: Array) -> Array:
        return self.change(u) + self.offset

    def change(self, step: Array) -> Array:
        return self.coordinates.coefficients(step) @ self.matrix.T

    def pull(self, gradient: Array) -> Array:
        """From a gradient in a to one in u."""
        # With so short a result, `@` keeps the interpreter's lock and threads would queue for it.
        pulled = np.einsum("n,nd->d", gradient, self.matrix) if gradient.ndim == 1 else gradient @ self.matrix
        return self.coordinates.rows(pulled)

    def variances(self, scale: Scale) -> Array:
        count, size = self.shape
        return np.concatenate([scale.variances(self[rows]) for rows in blocks(count, size, 1 << 18)])

    def subset(self, index: Any) -> "RowMap":
        return RowMap(self.matrix[index], self.coordinates, self.offset[index])

    def divided(self, by: float) -> "RowMap":
        return RowMap(self[:] / by, Coordinates(self.shape[1]), self.offset / by)


@dataclass(frozen=True, eq=False)
class AxisMap:
    """a = (u[axes] − location) / scale."""

    axes: Array
    location: Array
    scale: Array
    size: int

    def apply(self, u: Array) -> Array:
        return (u[..., self.axes] - self.location) / self.scale

    def change(self, step: Array) -> Array:
        return step[..., self.axes] / self.scale

    def pull(self, gradient: Array) -> Array:
        result = np.zeros((*gradient.shape[:-1], self.size))
        result[..., self.axes] = gradient / self.scale
        return result

    def variances(self, scale: Scale) -> Array:
        return scale.variances(Coordinates(self.size).matrix[self.axes]) / self.scale**2

    def subset(self, index: Any) -> "AxisMap":
        return AxisMap(self.axes[index], self.location[index], self.scale[index], self.size)

    def divided(self, by: float | Array) -> "AxisMap":
        return replace(self, scale=self.scale * by)


@dataclass(frozen=True, eq=False)
class Factors:
    """n factors of one kind. A count of c is c copies of the factor."""

    term: Term
    map: RowMap | AxisMap
    counts: Array

    @property
    def gaussian(self) -> bool:
        return isinstance(self.term, Normal)

    def __getitem__(self, index: Any) -> "Factors":
        return Factors(self.term[index], self.map.subset(index), self.counts[index])

    def expand(self, u: Array) -> tuple[float, Array, Array]:
        """Σ cₙ log tₙ, its gradient in u, and each −(log tₙ)″. One pass over the rows."""
        bends = np.empty(len(self.counts))

        def part(block: slice) -> Array:
            some = self[block]
            logs, first, second = some.term.derivatives(some.map.apply(u))
            bends[block] = -second
            return np.append(logs @ some.counts, some.map.pull(some.counts * first))

        width = len(u) if isinstance(self.map, RowMap) else 1
        total = np.zeros(len(u) + 1) + sum_blocks(part, len(bends), width, 1 << 20)
        return float(total[0]), total[1:], bends

    def marginals(self, q: Gaussian) -> tuple[Array, Array]:
        """The mean and variance of each projection."""
        return self.map.apply(q.mean), self.map.variances(q.scale)


def curvature_of(factors: Sequence[Factors], precisions: Sequence[Array]) -> RowCurvature:
    """Σ cₙ τₙ xₙxₙᵀ over all groups, of which one is of rows."""
    diagonal: Any = 0.0
    for group, precision in zip(factors, precisions, strict=True):
        if isinstance(group.map, RowMap):
            rows, weights = group.map, group.counts * precision
        else:
            diagonal = diagonal + group.map.pull(group.counts * precision / group.map.scale)
    return RowCurvature(diagonal + np.zeros(rows.shape[1]), rows, weights)


@dataclass(frozen=True, eq=False)
class FactorTarget(Target):
    factors: tuple[Factors, ...]
    constant: float
    chart: Chart
    dimension: int
    proper: bool = True
    tails: Array | float = np.inf

    @property
    def cost(self) -> int:  # type: ignore[override]
        return sum(len(group.counts) for group in self.factors)

    @property
    def smooth(self) -> bool:  # type: ignore[override]
        return all(group.term.smooth for group in self.factors)

    def _log_density(self, points: Array) -> Array:
        return self.constant + np.sum(
            [g.term.log(g.map.apply(points)) @ g.counts for g in self.factors], axis=0
        )

    def _gradient(self, points: Array) -> Array:
        pulls = [g.map.pull(g.counts * g.term.first_derivative(g.map.apply(points))) for g in self.factors]
        return np.sum(pulls, axis=0)

    def expand(self, point: Array) -> Expansion:
        """For logistic regression, the gradient Φᵀ(T − Y) and curvature ΦᵀRΦ, plus the prior's."""
        parts = [group.expand(point) for group in self.factors]
        value, gradient = sum(part[0] for part in parts), np.sum([part[1] for part in parts], axis=0)
        return Expansion(
            self.constant + value, gradient, lambda: curvature_of(self.factors, [p[2] for p in parts])
        )

    def combine(self, precisions: Sequence[Array], shifts: Sequence[Array], near: Array) -> Gaussian:
        """The Gaussian made by putting exp(νa − τa²/2) for each term, as a step from a point `near`."""
        scale = curvature_of(self.factors, precisions).inverse_root()
        sites = zip(self.factors, precisions, shifts, strict=True)
        gradient = np.sum(
            [g.map.pull(g.counts * (nu - tau * g.map.apply(near))) for g, tau, nu in sites], axis=0
        )
        return Gaussian(near + multiply(scale, gradient), scale)

    def softened(self, widen: float | Array = 1.0) -> "FactorTarget":
        """With a normal, `widen` times as wide, for each non-Gaussian prior: smooth, with one mode."""
        return replace(self, factors=soften(self.factors, widen))

    @property
    def heavy_tailed(self) -> bool:
        return any(isinstance(group.term, StudentT) for group in self.factors)

    def heavy_priors(self, point: Array) -> HeavyPriors | None:
        parts = [
            (g.map.axes, g.term.df, g.map.location, g.map.scale)
            for g in self.factors
            if isinstance(g.term, StudentT) and isinstance(g.map, AxisMap)
        ]
        return HeavyPriors(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    def starts(self) -> list[Array]:
        if self.heavy_tailed:
            # A heavy-tailed prior can keep one mode near its centre and another near the data's.
            softened = [self.softened(widen) for widen in (0.3, 300.0)]
            return [maximise(target.expand, target.starts()[0], 1e-2).point for target in softened]
        return [self._near_mode(self.tolerance)]

    def _near_mode(self, tolerance: float) -> Array:
        """With many rows, a subsample's mode and curvature save all but one pass for the Hessian."""
        stride, point = 10, None
        if self.smooth and self.cost >= stride * max(2000, 100 * self.dimension):
            thinned = replace(self, factors=tuple(_thinned(group, stride) for group in self.factors))
            found = maximise(thinned.expand, thinned._near_mode(10.0), 10.0, iterations=20)
            if found.converged and found.scale is not None:
                point = polish(self.expand, found.point, found.scale, tolerance)
        return np.zeros(self.dimension) if point is None else point


def soften(factors: Sequence[Factors], widen: float | Array) -> tuple[Factors, ...]:
    return tuple(
        Factors(Normal(), g.map.divided(np.take(widen, g.map.axes) if np.ndim(widen) else widen), g.counts)
        if isinstance(g.map, AxisMap) and not g.gaussian
        else g
        for g in factors
    )


def _thinned(group: Factors, stride: int) -> Factors:
    if isinstance(group.map, AxisMap):
        return group
    # Runs of rows spread evenly: quick to gather, and blind neither to order nor to a short period.
    run, count = 61, len(group.counts)
    rows = np.add.outer(np.arange(0, count - run, run * stride), np.arange(run)).ravel()
    subset = RowMap(group.map.matrix.T.take(rows, axis=1).T, group.map.coordinates, group.map.offset[rows])
    return Factors(group.term[rows], subset, group.counts[rows] * stride)
