"""Rows with a few dense columns, and then each grouping's columns at one of its levels.

    A = [X, Z₁, Z₂, …]

Products with A are gathers and sums over levels, so no sparse matrix need be built for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.sparse import Diagonal, block_diagonal


@dataclass(frozen=True, eq=False)
class Levels:
    """One grouping's Z."""

    place: Diagonal
    index: Array
    """(rows,): each row's level."""
    columns: Array
    """(columns, rows)."""

    def of(self, u: Array) -> Array:
        """(levels, columns): its part of a vector."""
        return u[self.place.start : self.place.stop].reshape(self.place.count, self.place.size)

    def total(self, values: Array) -> Array:
        """For each level, the sum over its rows."""
        return np.bincount(self.index, values, self.place.count)


@dataclass(eq=False)
class LevelRows:
    fixed: Array
    """(columns, rows): Xᵀ."""
    groups: tuple[Levels, ...]
    nest: tuple[int, ...]
    """Among the groups: the one to eliminate first, and then ever coarser ones that hold it whole."""
    parents: tuple[Array, ...]
    """For each of those but the last, the level of the next that holds each of its levels."""
    source: "tuple[LevelRows, Sequence[Array]] | None" = field(default=None, init=False, repr=False)
    """The rows that these were turned from, and by what."""
    _last_gram: list[tuple[Array, Any]] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, fixed: Array, groups: Sequence[Levels], nest: Sequence[int]) -> "LevelRows":
        """`fixed` is X."""
        parents = []
        for child, parent in zip(nest, nest[1:], strict=False):
            parents.append(np.zeros(groups[child].place.count, int))
            parents[-1][groups[child].index] = groups[parent].index
        return cls(np.ascontiguousarray(fixed.T), tuple(groups), tuple(nest), tuple(parents))

    @property
    def width(self) -> int:
        return self.groups[-1].place.stop

    @cached_property
    def nested(self) -> tuple[Levels, ...]:
        return tuple(self.groups[at] for at in self.nest)

    @cached_property
    def crossed(self) -> tuple[Levels, ...]:
        return tuple(group for at, group in enumerate(self.groups) if at not in self.nest)

    @cached_property
    def dense(self) -> Array:
        """The columns outside the nest."""
        crossed = (np.arange(group.place.start, group.place.stop) for group in self.crossed)
        return np.concatenate([np.arange(len(self.fixed)), *crossed])

    @cached_property
    def matrix(self) -> Any:
        return sparse_matrix(self.fixed.T, self.groups)

    @cached_property
    def without_fixed(self) -> "LevelRows":
        size = len(self.fixed)
        groups = tuple(replace(g, place=replace(g.place, start=g.place.start - size)) for g in self.groups)
        return replace(self, fixed=self.fixed[:0], groups=groups)

    def __getitem__(self, rows: Any) -> "LevelRows":
        groups = tuple(Levels(g.place, g.index[rows], g.columns[:, rows]) for g in self.groups)
        return replace(self, fixed=self.fixed[:, rows], groups=groups)

    def scaled(self, by: Array) -> "LevelRows":
        """With each row multiplied by its own number."""
        groups = tuple(replace(group, columns=group.columns * by) for group in self.groups)
        return replace(self, fixed=self.fixed * by, groups=groups)

    def turned(self, roots: Sequence[Array]) -> "LevelRows":
        """With each level's columns multiplied by its grouping's matrix."""
        pairs = zip(self.groups, roots, strict=True)
        rows = replace(self, groups=tuple(Levels(g.place, g.index, np.dot(r.T, g.columns)) for g, r in pairs))
        rows.source = self, roots
        return rows

    def gram(self, weights: Array) -> Any:
        """Aᵀ diag(weights) A, sparse. Under Gaussian noise the weights change only by a factor."""
        if self.source is not None:
            rows, roots = self.source
            turn = self.block_diagonal(np.ones(len(self.fixed)), roots)
            return turn.T.tocsr() @ rows.gram(weights) @ turn
        for last, gram in self._last_gram:
            if last[0] > 0 and np.allclose(weights, weights[0] / last[0] * last, rtol=1e-15, atol=0):
                return weights[0] / last[0] * gram
        weighted = self.matrix.copy()
        weighted.data *= np.repeat(weights, np.diff(weighted.indptr))
        gram = (self.matrix.T @ weighted).T
        self._last_gram = [(weights.copy(), gram)]
        return gram

    def block_diagonal(self, diagonal: Array, blocks: Sequence[Array]) -> Any:
        """The sparse matrix with a diagonal on X's columns, and a block for each level of each grouping."""
        parts = [diagonal[:, None, None]]
        for group, block in zip(self.groups, blocks, strict=True):
            parts.append(np.broadcast_to(block, (group.place.count, group.place.size, group.place.size)))
        return sparse.block_diag([block_diagonal(part) for part in parts if len(part)], format="csr")

    def times(self, u: Array) -> Array:
        """A u, for vectors along the last axis."""
        if u.ndim > 1:
            return self.times(u[0])[None] if len(u) == 1 else (self.matrix @ u.T).T
        total = np.dot(u[: len(self.fixed)], self.fixed)
        for group in self.groups:
            for effects, column in zip(group.of(u).T, group.columns, strict=True):
                total += effects[group.index] * column
        return total

    def transposed_times(self, x: Array) -> Array:
        """Aᵀ x, for vectors along the last axis."""
        if x.ndim > 1:
            return self.transposed_times(x[0])[None] if len(x) == 1 else (self.matrix.T @ x.T).T
        result = np.empty(self.width)
        result[: len(self.fixed)] = self.fixed @ x
        for group in self.groups:
            for effects, column in zip(group.of(result).T, group.columns, strict=True):
                effects[:] = group.total(x * column)
        return result


def sparse_matrix(fixed: Array, groups: Sequence[Levels]) -> Any:
    """A, from X. A row whose level is negative has zeros for that grouping."""
    rows, size = fixed.shape
    columns = [np.broadcast_to(np.arange(size), fixed.shape)]
    entries = [fixed]
    for group in groups:
        first = group.place.start + np.maximum(group.index, 0) * group.place.size
        columns.append(first[:, None] + np.arange(group.place.size))
        entries.append(np.where(group.index >= 0, group.columns, 0).T)
    stacked = np.hstack(entries)
    ends = np.arange(rows + 1) * stacked.shape[1]
    shape = (rows, groups[-1].place.stop)
    matrix = sparse.csr_array((stacked.ravel(), np.hstack(columns).ravel(), ends), shape=shape)
    matrix.eliminate_zeros()
    return matrix
