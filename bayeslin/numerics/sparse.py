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

_MOST_CELLS = 1 << 18
"""Of a dense array that is only a step on the way."""
_FEWEST_COLUMNS = 16
"""A sparse product with fewer at a time is slow."""
_FEW = 3
"""Blocks larger than this are left to LAPACK."""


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
        own = rows[:, self.start : self._stop]
        others = rows[:, self._others]
        result = self.inner.variances(own)
        whole = getattr(self.rest, "matrix", None)
        if whole is not None and rows.shape[0] > own.shape[1]:
            # Rows share their levels, so it is less work to turn the coupling than each row.
            for some in blocks(
                whole.shape[1], rows.shape[0], max(_MOST_CELLS, _FEWEST_COLUMNS * rows.shape[0])
            ):
                part = np.ascontiguousarray(whole[:, some])
                turned = others @ part
                turned -= own @ (self.coupling @ part)
                result += np.einsum("ij,ij->i", turned, turned)
            return result
        filled = self.coupling.size // own.shape[1] + 1
        for some in blocks(len(result), filled, 4 * _MOST_CELLS):
            result[some] += self.rest.variances(others[some] - own[some] @ self.coupling)
        return result

    @property
    def _stop(self) -> int:
        return self.start + self.coupling.shape[0]

    @cached_property
    def _others(self) -> Array:
        return np.concatenate([np.arange(self.start), np.arange(self._stop, sum(self.coupling.shape))])

    def _split(self, x: Array) -> tuple[Array, Array]:
        return x[..., self.start : self._stop], x[..., self._others]

    def _join(self, own: Array, others: Array) -> Array:
        return np.concatenate([others[..., : self.start], own, others[..., self.start :]], axis=-1)


def eliminate(matrix: Any, plan: tuple[Diagonal, ...]) -> CovarianceRoot:
    """The root of a sparse matrix's inverse. `plan` says what to eliminate, in order."""
    if not np.isfinite(matrix.data).all():
        raise NotPositiveDefinite
    first, *later = plan
    inner = block_root(_diagonal_blocks(matrix, first))
    others = np.r_[: first.start, first.stop : matrix.shape[0]]
    if not len(others):
        return inner
    border = matrix[:, others]
    roots = block_diagonal(inner.parts)
    whitened = roots.T.tocsr() @ border[first.start : first.stop]
    coupling = roots @ whitened
    corner, taken = border[others], whitened.T.tocsr() @ whitened
    if later:
        removed = first.stop - first.start
        moved = [replace(p, start=p.start - removed) if p.start > first.start else p for p in later]
        return EliminatedRoot(first.start, inner, coupling, eliminate(corner - taken, tuple(moved)))
    schur = taken.toarray()
    schur *= -1
    entries = corner.tocoo()
    schur[entries.row, entries.col] += entries.data
    return EliminatedRoot(first.start, inner, coupling, dense_root(schur))


def block_root(parts: Array) -> BlockRoot:
    """Of the inverse of (count, size, size) blocks."""
    if parts.shape[1] > _FEW:
        try:
            return BlockRoot(np.linalg.inv(np.linalg.cholesky(parts)).mT)
        except np.linalg.LinAlgError:
            raise NotPositiveDefinite from None
    # Gram–Schmidt in the blocks' inner product, on all of them at once.
    root = np.zeros_like(parts)
    for a in range(parts.shape[1]):
        pivot = parts[:, a, a]
        root[:, a, a] = 1
        for c in range(a):
            share = np.einsum("lk,lk->l", root[:, :a, c], parts[:, :a, a])
            root[:, :a, a] -= share[:, None] * root[:, :a, c]
            pivot = pivot - share**2
        if not (pivot > 0).all():
            raise NotPositiveDefinite
        root[:, :, a] /= np.sqrt(pivot)[:, None]
    return BlockRoot(root)


def dense_root(matrix: Array) -> TriangularRoot:
    """Of the inverse of a symmetric matrix, which it overwrites."""
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed or not np.isfinite(lower.diagonal()).all():
        raise NotPositiveDefinite
    return TriangularRoot(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T)


def _diagonal_blocks(matrix: Any, where: Diagonal) -> Array:
    result = np.empty((where.count, where.size, where.size))
    for gap in range(where.size):
        diagonal = matrix.diagonal(gap)
        for i in range(where.size - gap):
            entries = diagonal[where.start + i : where.stop - gap : where.size]
            result[:, i, i + gap] = result[:, i + gap, i] = entries
    return result


def _inverses(parts: Array) -> Array:
    return 1 / parts if parts.shape[1] == 1 else np.linalg.inv(parts)


def _by_blocks(parts: Array, x: Array) -> Array:
    if parts.shape[1] == 1:
        return x * parts[:, 0, 0]
    columns = x.reshape(*x.shape[:-1], len(parts), 1, parts.shape[1])
    return sum(parts[..., a] * columns[..., a] for a in range(parts.shape[1])).reshape(x.shape)  # type: ignore[union-attr]
