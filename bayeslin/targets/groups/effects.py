"""Group effects as factors: the sparse map to the linear predictor, and the effects' Gaussian prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.numerics.sparse import Diagonal, SparseCurvature, block_diagonal
from bayeslin.targets.factors import Factors
from bayeslin.targets.groups.covariance import Covariance, as_array


@dataclass(frozen=True, eq=False)
class Effects:
    """One grouping's effects. In u they lie level by level, and within a level column by column."""

    place: Diagonal
    covariance: Covariance
    index: Array
    """(rows,): each row's level; negative for one that has no effect in u."""
    values: Array
    """(rows, columns)."""

    def columns_of(self, u: Array) -> list[Array]:
        """One (…, levels) array for each column."""
        return [
            u[..., self.place.start + a : self.place.stop : self.place.size] for a in range(self.place.size)
        ]

    def nests_in(self, other: "Effects") -> bool:
        parents = np.zeros(self.place.count, int)
        parents[self.index] = other.index
        return bool((parents[self.index] == other.index).all())


def sparse_rows(fixed: Array, groups: Sequence[Effects]) -> Any:
    """A, with η = A u + offset."""
    rows, size = fixed.shape
    columns = [np.broadcast_to(np.arange(size), fixed.shape)]
    entries = [fixed]
    for group in groups:
        first = group.place.start + np.maximum(group.index, 0) * group.place.size
        columns.append(first[:, None] + np.arange(group.place.size))
        entries.append(np.where(group.index[:, None] >= 0, group.values, 0))
    stacked = np.hstack(entries)
    ends = np.arange(rows + 1) * stacked.shape[1]
    shape = (rows, groups[-1].place.stop)
    matrix = sparse.csr_array((stacked.ravel(), np.hstack(columns).ravel(), ends), shape=shape)
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True, eq=False)
class SparseMap:
    """a = A u + offset, for a sparse A."""

    matrix: Any
    offset: Array
    plan: tuple[Diagonal, ...] = ()
    """For the data's map, which starts the sum of curvatures: what is block-diagonal in that sum."""

    @property
    def row_size(self) -> int:
        return max(self.matrix.nnz // self.matrix.shape[0], 1)

    def apply(self, u: Array) -> Array:
        return self.change(u) + self.offset

    def change(self, step: Array) -> Array:
        return (self.matrix @ step.T).T

    def transpose(self, gradient: Array) -> Array:
        return (self.matrix.T @ gradient.T).T

    def variances(self, root: CovarianceRoot) -> Array:
        return root.variances(self.matrix)

    def add_curvature(self, total: Any, weights: Array) -> Any:
        weighted = self.matrix.copy()
        weighted.data *= np.repeat(weights, np.diff(weighted.indptr))
        entries = (self.matrix.T @ weighted).T
        return SparseCurvature(entries, self.plan) if self.plan else total.plus_sparse(entries)

    def subset(self, index: Any) -> "SparseMap":
        offset = self.offset[index]
        if isinstance(index, slice) and len(offset) == len(self.offset):
            return self
        return SparseMap(self.matrix[index], offset, self.plan)

    def divided(self, by: float) -> "SparseMap":
        return replace(self, matrix=self.matrix / by, offset=self.offset / by)


@dataclass(frozen=True, eq=False, kw_only=True)
class EffectFactors(Factors):
    """b ~ N(0, Λ Λᵀ) for each level: standard normal terms of Λ⁻¹ b. `map` is that for Λ = I."""

    effects: Effects
    width: int
    """Of u."""

    fixed = False

    def given(self, hyper: Array) -> Factors:
        place = self.effects.place
        inverse = as_array(self.effects.covariance.inverse_root(hyper))
        matrix = block_diagonal(np.tile(inverse, (place.count, 1, 1)), place.start, self.width)
        return Factors(self.term, SparseMap(matrix, np.zeros(len(self.counts))), self.counts, is_prior=True)

    def log_constant(self, hyper: Array) -> Any:
        inverse = self.effects.covariance.inverse_root(hyper)
        return self.effects.place.count * sum(np.log(row[i][..., 0]) for i, row in enumerate(inverse))

    def log(self, u: Array, hyper: Array) -> Array:
        whole = self.effects.covariance.log_density(hyper, self.effects.columns_of(u)).sum(axis=-1)
        return whole - self.log_constant(hyper)

    def gradient(self, u: Array, hyper: Array) -> tuple[Array, Any]:
        by_u = np.zeros_like(u)
        columns = self.effects.columns_of(u)
        for row, target in zip(
            self.effects.covariance.precision(hyper), self.effects.columns_of(by_u), strict=True
        ):
            target -= sum(entry * column for entry, column in zip(row, columns, strict=True))
        axes = range(hyper.shape[-1])
        return by_u, differences.along_axes(lambda h: self.log(u, h) + self.log_constant(h), hyper, axes)
