"""Sparse precisions whose large parts are block-diagonal, and the square roots of their inverses.

    P = [[D, B], [Bᵀ, E]],    S = E − BᵀD⁻¹B

D is eliminated block by block. The same is done to S if part of it is block-diagonal too, as it is for
nested groups. What is left at the end is factorised as a dense matrix.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.roots import CovarianceRoot, DenseRoot

_NARROW = 64
"""With no more dense columns than this, D⁻¹B is quicker held in full."""


@dataclass(frozen=True)
class Diagonal:
    """Where a matrix is block-diagonal: `count` blocks of `size`, from row `start`."""

    start: int
    count: int
    size: int

    @property
    def stop(self) -> int:
        return self.start + self.count * self.size


def block_diagonal(parts: Array, start: int = 0, width: int | None = None) -> Any:
    """The sparse matrix of (count, size, size) blocks, set `start` columns in."""
    count, size, _ = parts.shape
    columns = start + np.repeat(np.arange(count * size).reshape(count, size), size, axis=0).ravel()
    ends = np.arange(count * size + 1) * size
    return sparse.csr_array((parts.ravel(), columns, ends), shape=(count * size, width or count * size))


@dataclass(frozen=True, eq=False)
class BlockRoot:
    """A block-diagonal S, whose (count, size, size) blocks are triangular."""

    parts: Array

    @property
    def size(self) -> int:
        return self.parts.shape[0] * self.parts.shape[1]

    @property
    def log_det(self) -> float:
        return float(np.log(np.diagonal(self.parts, axis1=1, axis2=2)).sum())

    def apply(self, z: Array) -> Array:
        return _by_blocks(self.parts, z)

    def apply_transpose(self, x: Array) -> Array:
        return _by_blocks(self.parts.mT, x)

    def whiten(self, x: Array) -> Array:
        return _by_blocks(_inverses(self.parts), x)

    def variances(self, rows: Any) -> Array:
        turned = sparse.csr_array(rows) @ block_diagonal(self.parts)
        return turned.power(2) @ np.ones(self.size)


class TriangularRoot(DenseRoot):
    """An upper triangular S, whose determinant and inverse cost little."""

    @property
    def log_det(self) -> float:  # type: ignore[override]
        return float(np.log(np.diag(self.matrix)).sum())

    def whiten(self, x: Array) -> Array:
        return solve_triangular(self.matrix, x.T, check_finite=False).T


@dataclass(frozen=True, eq=False)
class EliminatedRoot:
    """Some coordinates, from `start` on, are `inner` z − `coupling` x, where x is all the others."""

    start: int
    inner: CovarianceRoot
    coupling: Any
    rest: CovarianceRoot

    @property
    def log_det(self) -> float:
        return self.inner.log_det + self.rest.log_det

    def apply(self, z: Array) -> Array:
        own, others = self._split(z)
        others = self.rest.apply(others)
        return self._join(self.inner.apply(own) - (self.coupling @ others.T).T, others)

    def apply_transpose(self, x: Array) -> Array:
        own, others = self._split(x)
        others = others - (self.coupling.T @ own.T).T
        return self._join(self.inner.apply_transpose(own), self.rest.apply_transpose(others))

    def whiten(self, x: Array) -> Array:
        own, others = self._split(x)
        return self._join(self.inner.whiten(own + (self.coupling @ others.T).T), self.rest.whiten(others))

    def variances(self, rows: Any) -> Array:
        rows = sparse.csr_array(rows)
        result = np.empty(rows.shape[0])
        for block in blocks(len(result), _NARROW, cells=1 << 22):
            some = rows if block.stop - block.start == len(result) else rows[block]
            own = some[:, self.start : self._stop]
            others = some[:, self._others] - own @ self.coupling
            result[block] = self.inner.variances(own) + self.rest.variances(others)
        return result

    @property
    def _stop(self) -> int:
        return self.start + self.coupling.shape[0]

    @cached_property
    def _others(self) -> Array:
        return np.r_[: self.start, self._stop : sum(self.coupling.shape)]

    def _split(self, x: Array) -> tuple[Array, Array]:
        return x[..., self.start : self._stop], x[..., self._others]

    def _join(self, own: Array, others: Array) -> Array:
        return np.concatenate([others[..., : self.start], own, others[..., self.start :]], axis=-1)


@dataclass(frozen=True, eq=False)
class SparseCurvature:
    entries: Any
    plan: tuple[Diagonal, ...]
    """What to eliminate, in order."""

    @property
    def matrix(self) -> Array:
        return self.entries.toarray()

    def plus_diagonal(self, diagonal: Array) -> "SparseCurvature":
        return self.plus_sparse(sparse.diags_array(diagonal, format="csr"))

    def plus_sparse(self, entries: Any) -> "SparseCurvature":
        return replace(self, entries=self.entries + entries)

    def without_first(self, count: int) -> "SparseCurvature":
        plan = tuple(replace(part, start=part.start - count) for part in self.plan)
        return SparseCurvature(self.entries[count:, count:], plan)

    def inverse_root(self) -> CovarianceRoot:
        if not np.isfinite(self.entries.data).all():
            raise NotPositiveDefinite
        return _eliminate(self.entries, self.plan)

    def convexified(self) -> "SparseCurvature":
        """With a diagonal large enough to outweigh the rest of each row, on unit scales."""
        units = np.sqrt(np.abs(self.entries.diagonal()) + 1e-300)
        return self.plus_diagonal(2 * units * (abs(self.entries) @ (1 / units)))


def _eliminate(matrix: Any, plan: tuple[Diagonal, ...]) -> CovarianceRoot:
    first, *later = plan
    inner = BlockRoot(_inverses(_cholesky(_diagonal_blocks(matrix, first))).mT)
    others = np.r_[: first.start, first.stop : matrix.shape[0]]
    if not len(others):
        return inner
    border = matrix[:, others]
    corner = border[others]
    border = border[first.start : first.stop]
    if not later and len(others) <= _NARROW:
        whitened = inner.apply_transpose(border.toarray().T).T
        coupling = inner.apply(whitened.T).T
    else:
        roots = block_diagonal(inner.parts)
        whitened = roots.T.tocsr() @ border
        coupling = roots @ whitened
    schur = corner - whitened.T @ whitened
    if later:
        removed = first.stop - first.start
        moved = [replace(p, start=p.start - removed) if p.start > first.start else p for p in later]
        return EliminatedRoot(first.start, inner, coupling, _eliminate(sparse.csr_array(schur), tuple(moved)))
    upper = _cholesky(schur.toarray() if sparse.issparse(schur) else schur).T
    return EliminatedRoot(first.start, inner, coupling, TriangularRoot(np.triu(lapack.dtrtri(upper)[0])))


def _diagonal_blocks(matrix: Any, where: Diagonal) -> Array:
    result = np.empty((where.count, where.size, where.size))
    for gap in range(where.size):
        diagonal = matrix.diagonal(gap)
        for i in range(where.size - gap):
            entries = diagonal[where.start + i : where.stop - gap : where.size]
            result[:, i, i + gap] = result[:, i + gap, i] = entries
    return result


def _cholesky(matrix: Array) -> Array:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise NotPositiveDefinite from None


def _inverses(parts: Array) -> Array:
    return 1 / parts if parts.shape[1] == 1 else np.linalg.inv(parts)


def _by_blocks(parts: Array, x: Array) -> Array:
    columns = x.reshape(*x.shape[:-1], len(parts), 1, parts.shape[1])
    return (parts * columns).sum(axis=-1).reshape(x.shape)
