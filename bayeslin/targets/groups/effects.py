"""Group effects as factors: the map to the linear predictor, and the effects' Gaussian prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.numerics import differences
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.fronts import LevelCurvature, row_variances
from bayeslin.numerics.levels import LevelRows, Levels, sparse_matrix
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.numerics.sparse import Diagonal, block_diagonal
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
    return sparse_matrix(fixed, [Levels(group.place, group.index, group.values.T) for group in groups])


def level_rows(fixed: Array, groups: Sequence[Effects], nest: Sequence[int]) -> LevelRows:
    """The same, for rows whose levels are all known. `nest` counts among the groups."""
    levels = [Levels(g.place, g.index.astype(np.intp), np.ascontiguousarray(g.values.T)) for g in groups]
    return LevelRows.of(fixed, levels, nest)


@dataclass(frozen=True, eq=False)
class DataMap:
    """a = (A u + offset) / divisor. It starts the sum of curvatures."""

    rows: LevelRows
    offset: Array
    divisor: float = 1.0

    @property
    def row_size(self) -> int:
        return len(self.rows.fixed) + sum(group.place.size for group in self.rows.groups)

    def apply(self, u: Array) -> Array:
        return self.change(u) + self.offset / self.divisor

    def change(self, step: Array) -> Array:
        return self.rows.times(step / self.divisor)

    def transpose(self, gradient: Array) -> Array:
        return self.rows.transposed_times(gradient) / self.divisor

    def variances(self, root: CovarianceRoot) -> Array:
        return row_variances(self.rows, root) / self.divisor**2

    def add_curvature(self, total: Any, weights: Array) -> Any:
        return LevelCurvature(self.rows, weights / self.divisor**2, np.zeros(self.rows.width))

    def subset(self, index: Any) -> "DataMap":
        offset = self.offset[index]
        if isinstance(index, slice) and len(offset) == len(self.offset):
            return self
        return DataMap(self.rows[index], offset, self.divisor)

    def divided(self, by: float) -> "DataMap":
        return replace(self, divisor=self.divisor * by)


@dataclass(frozen=True, eq=False)
class EffectMap:
    """a = M b, for each level's effects b. Its factors all have the same curvature."""

    place: Diagonal
    block: Array
    """M."""
    width: int
    """Of u."""

    @property
    def row_size(self) -> int:
        return self.place.size

    def apply(self, u: Array) -> Array:
        return self._times(u[..., self.place.start : self.place.stop], self.block.T)

    def change(self, step: Array) -> Array:
        return self.apply(step)

    def transpose(self, gradient: Array) -> Array:
        result = np.zeros((*gradient.shape[:-1], self.width))
        result[..., self.place.start : self.place.stop] = self._times(gradient, self.block)
        return result

    def variances(self, root: CovarianceRoot) -> Array:
        parts = np.tile(self.block, (self.place.count, 1, 1))
        return root.variances(block_diagonal(parts, self.place.start, self.width))

    def add_curvature(self, total: Any, weights: Array) -> Any:
        return total.plus_block(self.place, weights[0] * self.block.T @ self.block)

    def subset(self, index: Any) -> "EffectMap":
        raise NotImplementedError("A prior's factors are taken all at once.")

    def divided(self, by: float) -> "EffectMap":
        return replace(self, block=self.block / by)

    def _times(self, x: Array, matrix: Array) -> Array:
        return np.dot(x.reshape(-1, self.place.size), matrix).reshape(x.shape)


@dataclass(frozen=True, eq=False)
class _StandardEffects(Factors):
    """Standard normal terms of an `EffectMap`, taken all at once."""

    def expand(self, u: Array) -> tuple[float, Array, Array]:
        logs, first, second = self.term.derivatives(self.map.apply(u))
        return float(logs.sum()), self.map.transpose(first), np.broadcast_to(-second, logs.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class EffectFactors(Factors):
    """b ~ N(0, Λ Λᵀ) for each level: standard normal terms of Λ⁻¹ b. `map` is that for Λ = I."""

    effects: Effects
    width: int
    """Of u."""

    fixed = False

    def given(self, hyper: Array) -> Factors:
        inverse = as_array(self.effects.covariance.inverse_root(hyper))
        standardise = EffectMap(self.effects.place, inverse, self.width)
        return _StandardEffects(self.term, standardise, self.counts, is_prior=True)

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
