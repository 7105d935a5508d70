"""Linear maps from the latent variables u to the arguments a of some terms.

Vectors lie along the last axis.
"""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from bayeslin.numerics.arrays import Array, blocks, on_threads
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.targets.coordinates import Coordinates

_LARGE = 1 << 16
_UNLOCKED = 500
"""NumPy lets other threads run during a product whose result is longer than this."""


class LinearMap(Protocol):
    """a = X u + offset."""

    @property
    def row_size(self) -> int:
        """How many numbers one row of X holds."""

    def apply(self, u: Array) -> Array:
        """X u + offset."""

    def change(self, step: Array) -> Array:
        """X step."""

    def transpose(self, gradient: Array) -> Array:
        """Xᵀ gradient: from a gradient in a to one in u."""

    def variances(self, root: CovarianceRoot) -> Array:
        """Of each a, when u has this covariance."""

    def add_curvature(self, total: RowCurvature, weights: Array) -> RowCurvature:
        """total + Xᵀ diag(weights) X."""

    def subset(self, index: Any) -> "LinearMap":
        """Some of the rows."""

    def divided(self, by: float) -> "LinearMap":
        """The map to a / by."""


@dataclass(frozen=True, eq=False)
class RowMap:
    """a = Φ T u + offset. Φ T is formed a block at a time, so the design is never copied."""

    matrix: Array
    coordinates: Coordinates
    offset: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    @property
    def row_size(self) -> int:
        return self.matrix.shape[1]

    def __getitem__(self, rows: Any) -> Array:
        return self.coordinates.design_rows(self.matrix[rows])

    def apply(self, u: Array) -> Array:
        return self.change(u) + self.offset

    def change(self, step: Array) -> Array:
        return self.coordinates.coefficients(step) @ self.matrix.T

    def transpose(self, gradient: Array) -> Array:
        if gradient.ndim > 1 or self.matrix.size < _LARGE:
            return self.coordinates.rows(gradient @ self.matrix)
        # `@` keeps the interpreter's lock if its result is short, and threads would queue for it.
        count, size = self.shape
        runs = _UNLOCKED // max(size, 1) + 1
        whole = count - count % runs
        parts = gradient[:whole].reshape(runs, 1, count // runs) @ self.matrix[:whole].reshape(
            runs, count // runs, size
        )
        return self.coordinates.rows(parts.sum(axis=(0, 1)) + gradient[whole:] @ self.matrix[whole:])

    def variances(self, root: CovarianceRoot) -> Array:
        count, size = self.shape
        places = list(blocks(count, size, 1 << 18))
        return np.concatenate(list(on_threads(lambda rows: root.variances(self[rows]), places)))

    def add_curvature(self, total: RowCurvature, weights: Array) -> RowCurvature:
        return total.plus_rows(self, weights)

    def subset(self, index: Any) -> "RowMap":
        # The design is stored by columns, and `take` gathers from it quickest that way round.
        rows = self.matrix[index] if isinstance(index, slice) else self.matrix.T.take(index, axis=1).T
        return RowMap(rows, self.coordinates, self.offset[index])

    def divided(self, by: float) -> "RowMap":
        return RowMap(self[:] / by, Coordinates(self.shape[1]), self.offset / by)


@dataclass(frozen=True, eq=False)
class AxisMap:
    """a = (u[axes] − location) / scale."""

    axes: Array
    location: Array
    scale: Array
    size: int

    row_size = 1

    def apply(self, u: Array) -> Array:
        return (u[..., self.axes] - self.location) / self.scale

    def change(self, step: Array) -> Array:
        return step[..., self.axes] / self.scale

    def transpose(self, gradient: Array) -> Array:
        result = np.zeros((*gradient.shape[:-1], self.size))
        result[..., self.axes] = gradient / self.scale
        return result

    def variances(self, root: CovarianceRoot) -> Array:
        return root.variances(Coordinates(self.size).matrix[self.axes]) / self.scale**2

    def add_curvature(self, total: RowCurvature, weights: Array) -> RowCurvature:
        return total.plus_diagonal(self.transpose(weights / self.scale))

    def subset(self, index: Any) -> "AxisMap":
        return replace(self, axes=self.axes[index], location=self.location[index], scale=self.scale[index])

    def divided(self, by: float | Array) -> "AxisMap":
        return replace(self, scale=self.scale * by)


class SharedAxisMap(AxisMap):
    """Every a is of the same axis."""

    def transpose(self, gradient: Array) -> Array:
        result = np.zeros((*gradient.shape[:-1], self.size))
        result[..., self.axes[0]] = (gradient / self.scale).sum(axis=-1)
        return result
