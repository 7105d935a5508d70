"""Symmetric matrices of the form diag(a) + Xᵀ diag(w) X, and the square roots of their inverses.

Three routes give the same answer: Cholesky, which is quick; QR of the weighted rows, when forming
XᵀX would lose too many digits; and a low-rank update, when X has far fewer rows than columns.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array, blocks, sum_blocks
from bayeslin.numerics.roots import DenseScale, LowRankScale, Scale

WIDE_FROM = 256
"""Fewer columns than this are quick by any route."""
_SMALLEST_CHOLESKY_PIVOT = 1e-3
_SMALLEST_QR_PIVOT = 1e-14


class NotPositiveDefinite(ArithmeticError):
    """The matrix has a direction of zero or negative curvature."""


@dataclass(frozen=True, eq=False)
class DenseCurvature:
    matrix: Array

    def inverse_root(self) -> Scale:
        """S with S Sᵀ the inverse of this matrix."""
        return _invert(_cholesky(self.matrix)[0])

    def convexified(self) -> "DenseCurvature":
        """A positive definite neighbour, for steps far from an optimum: eigenvalues change sign."""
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

    @property
    def matrix(self) -> Array:
        def part(block: slice) -> Array:
            rows, weights = self.rows[block], self.weights[block]
            if weights.min() < 0:
                return (rows.T * weights) @ rows
            rows = rows * np.sqrt(weights)[:, None]
            return rows.T @ rows

        size = len(self.diagonal)
        return np.diag(self.diagonal) + sum_blocks(part, len(self.weights), size, max(1 << 17, size**2))

    def inverse_root(self) -> Scale:
        """S with S Sᵀ the inverse of this matrix."""
        count, size = self.rows.shape
        apart = self.diagonal <= 0
        if size >= WIDE_FROM and count + apart.sum() < size / 2:
            return self._by_low_rank(np.flatnonzero(apart))
        try:
            upper, pivot = _cholesky(self.matrix)
        except NotPositiveDefinite:
            pivot = 0.0
        return _invert(upper) if pivot >= _SMALLEST_CHOLESKY_PIVOT else self._by_qr()

    def convexified(self) -> "RowCurvature":
        return replace(self, diagonal=np.abs(self.diagonal), weights=np.maximum(self.weights, 0))

    def _by_qr(self) -> Scale:
        if not (np.isfinite(self.diagonal).all() and np.isfinite(self.weights).all()):
            raise NotPositiveDefinite
        upper = np.diag(np.sqrt(np.maximum(self.diagonal, 0)))
        negative = [np.diag(np.sqrt(np.abs(self.diagonal)))[self.diagonal < 0]]
        for block in blocks(len(self.weights), len(upper), max(1 << 18, 4 * len(upper) ** 2)):
            weights = self.weights[block]
            rows = self.rows[block] * np.sqrt(np.abs(weights))[:, None]
            upper = triangle(np.vstack([rows[weights > 0], upper]))
            negative.append(rows[weights < 0])
        if not (np.abs(np.diag(upper)) > _SMALLEST_QR_PIVOT * np.linalg.norm(upper, axis=0)).all():
            raise NotPositiveDefinite
        root = _invert(upper).matrix
        removed = np.vstack(negative) @ root
        if len(removed):
            root = root @ _invert(_cholesky(np.eye(len(root)) - removed.T @ removed)[0]).matrix
        return DenseScale(root)

    def _by_low_rank(self, apart: Array) -> LowRankScale:
        """With D^-½ Xᵀ = QR, the matrix is D^½ (I + Q R W Rᵀ Qᵀ) D^½."""
        rows = self.rows[:]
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
        if values[0] <= 1e-15 * values[-1]:
            raise NotPositiveDefinite
        return LowRankScale(diagonal**-0.5, q @ vectors, values**-0.5)


Curvature = DenseCurvature | RowCurvature


def triangle(rows: Array) -> Array:
    """The R of QR: the upper triangle with RᵀR = rowsᵀrows."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _cholesky(matrix: Array) -> tuple[Array, float]:
    """U with UᵀU = matrix, and the smallest pivot once the diagonal is scaled to one."""
    if not np.isfinite(matrix).all():
        raise NotPositiveDefinite
    try:
        upper = np.linalg.cholesky(matrix).T
    except np.linalg.LinAlgError:
        raise NotPositiveDefinite from None
    return upper, float(np.min(np.diag(upper) / np.sqrt(np.diag(matrix))))


def _invert(upper: Array) -> DenseScale:
    return DenseScale(np.linalg.inv(upper))
