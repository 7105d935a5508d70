"""Symmetric matrices of the form diag(a) + Xᵀ diag(w) X, and the square roots of their inverses.

Three routes give the same answer: Cholesky, which is quick; QR of the weighted rows, when forming
XᵀX would lose too many digits; and a low-rank update, when X has far fewer rows than columns.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from bayeslin.numerics.arrays import Array, blocks, sum_blocks
from bayeslin.numerics.roots import CovarianceRoot, DenseRoot, LowRankRoot
from bayeslin.numerics.triangles import stacked_triangle

WIDE_FROM = 256
"""Fewer columns than this are quick by any route."""
_SMALLEST_CHOLESKY_PIVOT = 1e-3
_SMALLEST_QR_PIVOT = 1e-14
_MOST_BRIEF_STRETCH = 1e4


class NotPositiveDefinite(ArithmeticError):
    """The matrix has a direction of zero or negative curvature."""


class Curvature(Protocol):
    """Minus a Hessian, or a precision, held in whatever form makes it cheap to factorise."""

    @property
    def matrix(self) -> Array:
        """In full, for small problems."""

    def inverse_root(self) -> CovarianceRoot:
        """S with S Sᵀ the inverse of this matrix. Raises NotPositiveDefinite if there is none."""

    def convexified(self) -> "Curvature":
        """A positive definite neighbour, for steps far from an optimum."""


@dataclass(frozen=True, eq=False)
class DenseCurvature:
    matrix: Array

    def inverse_root(self) -> CovarianceRoot:
        return DenseRoot(np.linalg.inv(cholesky(self.matrix)))

    def convexified(self) -> "DenseCurvature":
        """Negative eigenvalues change sign."""
        units = np.sqrt(np.abs(np.diag(self.matrix)))
        units = np.where(units > 0, units, 1.0)
        values, vectors = np.linalg.eigh(self.matrix / np.outer(units, units))
        values = np.maximum(np.abs(values), 1e-8 * max(np.abs(values).max(), 1.0))
        return DenseCurvature((vectors * values) @ vectors.T * np.outer(units, units))


@dataclass(frozen=True, eq=False)
class RowCurvature:
    """diag(`diagonal`) + Σₙ weightsₙ xₙxₙᵀ. `rows` has a shape and gives slices of itself."""

    diagonal: Array
    rows: Any
    weights: Array
    brief: "RowCurvature | None" = None
    """The same matrix in far fewer rows. They cancel in part, so it serves only if well conditioned."""

    @classmethod
    def zero(cls, size: int) -> "RowCurvature":
        return cls(np.zeros(size), np.zeros((0, size)), np.zeros(0))

    def plus_diagonal(self, diagonal: Array) -> "RowCurvature":
        brief = self.brief and self.brief.plus_diagonal(diagonal)
        return replace(self, diagonal=self.diagonal + diagonal, brief=brief)

    def plus_rows(self, rows: Any, weights: Array) -> "RowCurvature":
        if not len(self.weights):
            return RowCurvature(self.diagonal, rows, weights)
        return RowCurvature(self.diagonal, _Stacked(self.rows, rows), np.append(self.weights, weights))

    def bordered(self, border: Array, corner: Array) -> "RowCurvature":
        """[[this, Bᵀ], [B, C]]. The k rows of B become more rows, so a wide matrix stays low-rank."""
        values, vectors = np.linalg.eigh(corner)
        roots = np.sqrt(np.maximum(np.abs(values), 1e-8))[:, None]
        # For each eigenvector, take r = (b/√c, √c). Then rrᵀ, less its top left part, is the border
        # and a corner of |c|. The last rows put right the sign of c.
        left = np.hstack([vectors.T @ border / roots, np.zeros_like(corner)])
        right = np.hstack([np.zeros_like(border), vectors.T * roots])
        ones = np.ones(len(corner))
        weights = np.concatenate([self.weights, ones, -ones, values / roots[:, 0] ** 2 - 1])
        rows = _Stacked(self.rows, np.vstack([left + right, left, right]))
        brief = self.brief and self.brief.bordered(border, corner)
        return RowCurvature(np.append(self.diagonal, 0 * ones), rows, weights, brief)

    @property
    def matrix(self) -> Array:
        if self.brief:
            return self.brief.matrix

        def part(block: slice) -> Array:
            rows, weights = self.rows[block], self.weights[block]
            if weights.min() < 0:
                return (rows.T * weights) @ rows
            rows = rows * np.sqrt(weights)[:, None]
            return rows.T @ rows

        size = len(self.diagonal)
        return np.diag(self.diagonal) + sum_blocks(part, len(self.weights), size, max(1 << 17, size**2))

    def inverse_root(self) -> CovarianceRoot:
        if self._wide:
            return self._by_low_rank()
        if self.brief and self.brief._wide:
            with suppress(NotPositiveDefinite):
                root = self.brief._by_low_rank()
                if root.stretch.max(initial=1) < _MOST_BRIEF_STRETCH * root.stretch.min(initial=1):
                    return root
        matrix = self.matrix
        with suppress(NotPositiveDefinite):
            upper = cholesky(matrix)
            if (np.diag(upper) >= _SMALLEST_CHOLESKY_PIVOT * np.sqrt(np.diag(matrix))).all():
                return DenseRoot(np.linalg.inv(upper))
        return self._by_qr()

    def convexified(self) -> "RowCurvature":
        return RowCurvature(np.abs(self.diagonal), self.rows, np.maximum(self.weights, 0))

    @property
    def _wide(self) -> bool:
        count, size = self.rows.shape
        return size >= WIDE_FROM and count + (self.diagonal <= 0).sum() < size / 2

    def _by_qr(self) -> CovarianceRoot:
        if not (np.isfinite(self.diagonal).all() and np.isfinite(self.weights).all()):
            raise NotPositiveDefinite
        upper = stacked_triangle(self._weighted_rows(1), len(self.diagonal))
        if not (np.abs(np.diag(upper)) > _SMALLEST_QR_PIVOT * np.linalg.norm(upper, axis=0)).all():
            raise NotPositiveDefinite
        root = np.linalg.inv(upper)
        if (self.weights < 0).any() or (self.diagonal < 0).any():
            removed = stacked_triangle(self._weighted_rows(-1), len(root)) @ root
            root = root @ np.linalg.inv(cholesky(np.eye(len(root)) - removed.T @ removed))
        return DenseRoot(root)

    def _weighted_rows(self, sign: int) -> Iterator[Array]:
        """Pieces A whose Σ AᵀA is the part of the matrix that has weights of this sign."""
        for block in blocks(len(self.weights), len(self.diagonal)):
            weights = sign * self.weights[block]
            yield self.rows[block][weights > 0] * np.sqrt(weights[weights > 0])[:, None]
        yield np.diag(np.sqrt(np.maximum(sign * self.diagonal, 0)))

    def _by_low_rank(self) -> LowRankRoot:
        """With D^-½ Xᵀ = QR, the matrix is D^½ (I + Q R W Rᵀ Qᵀ) D^½."""
        rows, apart = self.rows[:], np.flatnonzero(self.diagonal <= 0)
        # An axis set apart borrows a positive diagonal, and gives it back as one more row.
        diagonal = self.diagonal.astype(float)
        diagonal[apart] = np.abs(self.weights) @ rows[:, apart] ** 2 + np.abs(diagonal[apart])
        if not (diagonal > 0).all() or not np.isfinite(self.weights).all():
            raise NotPositiveDefinite
        axes = np.zeros((len(apart), len(diagonal)))
        axes[np.arange(len(apart)), apart] = 1
        weights = np.concatenate([self.weights, (self.diagonal - diagonal)[apart]])
        q, r = np.linalg.qr((np.vstack([rows, axes]) / np.sqrt(diagonal)).T)
        values, vectors = np.linalg.eigh(np.eye(len(r)) + (r * weights) @ r.T)
        if len(values) and values[0] <= 1e-15 * values[-1]:
            raise NotPositiveDefinite
        return LowRankRoot(diagonal**-0.5, q @ vectors, values**-0.5)


@dataclass(frozen=True, eq=False)
class _Stacked:
    """Two sets of rows, one above the other, padded with zeros to one width. Neither is copied whole."""

    upper: Any
    lower: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.upper.shape[0] + self.lower.shape[0], max(self.upper.shape[1], self.lower.shape[1])

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(self.shape[0])
        above = self.upper.shape[0]
        parts = self.upper[start:stop], self.lower[max(start - above, 0) : max(stop - above, 0)]
        return np.vstack([np.pad(part, ((0, 0), (0, self.shape[1] - part.shape[1]))) for part in parts])


def cholesky(matrix: Array) -> Array:
    """The upper triangle U with UᵀU = matrix. Raises NotPositiveDefinite if there is none."""
    if np.isfinite(matrix).all():
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(matrix).T
    raise NotPositiveDefinite
