"""The map of a design that is mostly one factor's columns, of which a row has at most one.

    a = value × u[column] + G V u + offset

G holds the design's few other columns. A pass over the rows then costs nothing for each level, and the
curvature is a diagonal plus a few rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.numerics.triangles import triangle
from bayeslin.targets.maps import LinearMap, RowMap

_LEAST_LEVELS = 32
_LEVELS_FOR_EACH_OTHER = 2
_SAMPLED_ROWS = 100


@dataclass(frozen=True, eq=False)
class LevelMap(RowMap):
    axes: Array
    """Of the levels, in u. They are neighbours."""
    column: Array
    """Each row's axis."""
    value: Array
    """Each row's entry there: 0 for a row that has no level, as those of the base level have not."""
    dense: Array
    """G."""
    border: Array
    """V. It picks out the other axes, and takes the levels' share of a centred intercept back."""

    @property
    def row_size(self) -> int:
        return self.dense.shape[1] + 1

    def change(self, step: Array) -> Array:
        result = step.take(self.column, axis=-1)
        result *= self.value
        result += step @ self.border.T @ self.dense.T
        return result

    def transpose(self, gradient: Array) -> Array:
        return self.by_level(gradient * self.value) + gradient @ self.dense @ self.border

    def by_level(self, values: Array) -> Array:
        """From (…, rows) values, their sums on each axis of u."""
        return (self._membership @ values.T).T

    def variances(self, root: CovarianceRoot) -> Array:
        from scipy import sparse

        basis, loadings = self._orthogonal
        whitened = root.apply_transpose(loadings)
        own = root.variances(sparse.eye_array(self.shape[1], format="csr"))[self.column]
        between = root.apply(whitened).T[self.column]
        others = basis @ (whitened @ whitened.T) + 2 * self.value[:, None] * between
        return np.maximum(self.value**2 * own + np.einsum("nk,nk->n", others, basis), 0)

    def add_curvature(self, total: RowCurvature, weights: Array) -> RowCurvature:
        """It is diag(d) + NᵀV + VᵀN, and a sum of two such products is a difference of two squares."""
        weighted = self.dense.T * weights
        gram = weighted @ self.dense
        crossed = self.by_level(weighted * self.value) + gram @ self.border / 2
        # The other axes borrow their own diagonal, so that all the rows have the scale of the whole.
        sizes = np.abs(np.diag(gram))
        scales = np.sqrt(np.where(sizes > 0, sizes, 1))[:, None]
        picks = self.border.copy()
        picks[:, self.axes] = 0
        left, right = crossed / scales, self.border * scales
        brief = total.plus_diagonal(self.by_level(weights * self.value**2) + sizes @ picks).plus_rows(
            np.vstack([left + right, left - right, picks]),
            np.concatenate([np.repeat([0.5, -0.5], len(sizes)), -sizes]),
        )
        if not (weights >= 0).all():
            return replace(total.plus_rows(self, weights), brief=brief)
        rotated = _RotatedRows(self, weights)
        return replace(total.plus_rows(rotated, np.ones(rotated.shape[0])), brief=brief)

    def subset(self, index: Any) -> "LevelMap":
        if isinstance(index, slice) and len(self.offset[index]) == len(self.offset):
            return self
        some = super().subset(index)
        parts = self.column[index], self.value[index], self.dense[index]
        return LevelMap(some.matrix, self.coordinates, some.offset, self.axes, *parts, self.border)

    @cached_property
    def _membership(self) -> Any:
        from scipy import sparse

        count, size = self.shape
        return sparse.csr_array((np.ones(count), (self.column, np.arange(count))), shape=(size, count))

    @cached_property
    def _orthogonal(self) -> tuple[Array, Array]:
        """G V again, with orthonormal columns on the left: nearly collinear ones would cancel."""
        basis, triangle = np.linalg.qr(self.dense)
        return basis, triangle @ self.border


@dataclass(frozen=True, eq=False)
class _RotatedRows:
    """The weighted rows, rotated within each level: one row for it, and a few for all that is left over.

    Nothing cancels, so these serve where QR is needed. They are made only then.
    """

    source: LevelMap
    weights: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.source.axes) + self.source.dense.shape[1], self.source.shape[1]

    def __getitem__(self, rows: slice) -> Array:
        return self._matrix[rows]

    @cached_property
    def _matrix(self) -> Array:
        source = self.source
        levels = len(source.axes)
        sizes = source.by_level(self.weights * source.value**2)
        means = source.by_level(source.dense.T * self.weights * source.value) / np.where(sizes > 0, sizes, 1)
        left = triangle(self.weights, source.dense - (means[:, source.column] * source.value).T)
        matrix = np.zeros(self.shape)
        matrix[:levels] = means[:, source.axes].T @ source.border
        matrix[np.arange(levels), source.axes] += 1
        matrix[:levels] *= np.sqrt(sizes[source.axes])[:, None]
        matrix[levels : levels + len(left)] = left @ source.border
        return matrix


def with_levels(rows: RowMap) -> RowMap:
    """The same map, as a `LevelMap` if the design suits one."""
    count, size = rows.shape
    sample = rows.matrix[:: max(count // _SAMPLED_ROWS, 1)]
    mostly_zero = np.count_nonzero(sample) < sample.size / 2
    if not _LEAST_LEVELS <= size <= count or not mostly_zero or rows.coordinates.mixing is not None:
        return rows
    axes = _disjoint_columns(rows.matrix)
    others = np.setdiff1d(np.arange(size), axes)
    if (
        len(axes) < max(_LEAST_LEVELS, _LEVELS_FOR_EACH_OTHER * len(others))
        or rows.coordinates.intercept in axes
    ):
        return rows
    column, value = np.full(count, axes[0]), np.zeros(count)
    for axis in axes:
        members = np.flatnonzero(rows.matrix[:, axis])
        column[members], value[members] = axis, rows.matrix[members, axis]
    dense = rows.matrix[:, others]
    border = np.zeros((len(others), size))
    border[np.arange(len(others)), others] = 1
    if (centre := rows.coordinates.centre) is not None:
        dense = dense - centre[others]
        border[np.searchsorted(others, rows.coordinates.intercept or 0), axes] = -centre[axes]
    return LevelMap(rows.matrix, rows.coordinates, rows.offset, axes, column, value, dense, border)


def as_levels(rows: LinearMap) -> LevelMap | None:
    return rows if isinstance(rows, LevelMap) else None


def _disjoint_columns(matrix: Array) -> Array:
    """The longest run of neighbouring columns of which no two share a row. A factor's columns are one."""
    last = np.full(len(matrix), -1)
    start, longest = 0, range(0)
    for axis, column in enumerate(matrix.T):
        members = np.flatnonzero(column)
        start = max(start, last[members].max(initial=-1) + 1)
        last[members] = axis
        longest = max(longest, range(start, axis + 1), key=len)
    return np.array(longest)
