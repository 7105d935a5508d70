"""The curvature AᵀWA + Q of rows with levels, its factorisation, and the covariances that the rows need.

A level of the nest meets only the levels that hold it and the columns outside the nest, w. Its front
is its part of the matrix: a row for each of its own and its holders' columns, and a column for each of
those and of w. Fronts are eliminated finest first, all of one grouping at once. Where w is so long that
they would be mostly zeros, `numerics/sparse.py` does the same with sparse matrices.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.levels import LevelRows, Levels
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.numerics.sparse import (
    Diagonal,
    EliminatedRoot,
    block_root,
    dense_root,
    eliminate,
)

_NARROW = 64
"""Fronts serve if w is no longer than this for each column that a row has in the nest."""
_SMALL = 1000
"""They also serve if they hold no more numbers than this many times `_NARROW`."""


@dataclass(frozen=True, eq=False)
class LevelCurvature:
    """Aᵀ diag(`weights`) A + diag(`diagonal`), plus one block for all the levels of some groupings."""

    rows: LevelRows
    weights: Array
    diagonal: Array
    blocks: tuple[tuple[Diagonal, Array], ...] = ()

    @property
    def entries(self) -> Any:
        """As a sparse matrix."""
        rows = self.rows
        own = [self._own(group.place) for group in rows.groups]
        return rows.gram(self.weights) + rows.block_diagonal(self.diagonal[: len(rows.fixed)], own)

    @property
    def matrix(self) -> Array:
        return self.entries.toarray()

    def plus_diagonal(self, diagonal: Array) -> "LevelCurvature":
        return LevelCurvature(self.rows, self.weights, self.diagonal + diagonal, self.blocks)

    def plus_block(self, place: Diagonal, block: Array) -> "LevelCurvature":
        return LevelCurvature(self.rows, self.weights, self.diagonal, (*self.blocks, (place, block)))

    def without_fixed(self) -> "LevelCurvature":
        size = len(self.rows.fixed)
        blocks = tuple((replace(place, start=place.start - size), block) for place, block in self.blocks)
        return LevelCurvature(self.rows.without_fixed, self.weights, self.diagonal[size:], blocks)

    def fixed_columns(self) -> Array:
        """(all columns, X's)."""
        found = np.array([self.rows.transposed_times(self.weights * each) for each in self.rows.fixed])
        return (found + np.eye(*found.shape) * self.diagonal).T

    def convexified(self) -> "LevelCurvature":
        """With a diagonal large enough to outweigh the rest of each row, on unit scales."""
        entries = self.entries
        units = np.sqrt(np.abs(entries.diagonal()) + 1e-300)
        return self.plus_diagonal(2 * units * (abs(entries) @ (1 / units)))

    def inverse_root(self) -> CovarianceRoot:
        rows = self.rows
        if not has_fronts(rows):
            return eliminate(self.entries, tuple(group.place for group in rows.nested))
        fronts, corner = self._fronts(), self._corner()
        if not np.isfinite(fronts).all():
            raise NotPositiveDefinite
        stages = []
        for number, group in enumerate(rows.nested):
            size, path = group.place.size, fronts.shape[1]
            inner = block_root(fronts[:, :size, :size] + self._own(group.place))
            whitened = _product(inner.parts.mT, fronts[:, :size, size:])
            stages.append((inner, _product(inner.parts, whitened)))
            to_dense = whitened[..., path - size :].reshape(group.place.count * size, -1)
            corner -= to_dense.T @ to_dense
            if path > size:
                left = fronts[:, size:, size:] - _product(whitened[..., : path - size].mT, whitened)
                fronts = _totals(left, rows.parents[number], rows.nested[number + 1].place.count)
        root: CovarianceRoot = dense_root(corner) if len(corner) else stages.pop()[0]
        for number, (inner, coupling) in reversed(list(enumerate(stages))):
            start = _position(rows, number, rows.nested[number].place.start)
            root = EliminatedRoot(start, inner, _as_matrix(rows, number, coupling), root)
        return root

    def _own(self, place: Diagonal) -> Array:
        """Q's (levels, columns, columns) blocks for one grouping."""
        found = self.diagonal[place.start : place.stop].reshape(place.count, place.size, 1)
        return found * np.eye(place.size) + sum(block for at, block in self.blocks if at == place)

    def _fronts(self) -> Array:
        """Of the finest levels, without Q."""
        rows = self.rows
        finest = rows.nested[0]
        path = [column for group in rows.nested for column in group.columns]
        fronts = np.empty((finest.place.count, len(path), len(path) + len(rows.dense)))
        for a, column in enumerate(path):
            weighted = self.weights * column
            fronts[:, a, :a] = fronts[:, :a, a]
            for c, other in enumerate([*path[a:], *rows.fixed], a):
                fronts[:, a, c] = finest.total(weighted * other)
            for group, span in _crossed_spans(rows, len(path)):
                fronts[:, a, span] = _table(finest, weighted, group)
        return fronts

    def _corner(self) -> Array:
        """The matrix on w."""
        rows = self.rows
        size = len(rows.fixed)
        corner = np.zeros((len(rows.dense),) * 2)
        corner[:size, :size] = (rows.fixed * self.weights) @ rows.fixed.T + np.diag(self.diagonal[:size])
        spans = _crossed_spans(rows)
        for number, (group, span) in enumerate(spans):
            own = self._own(group.place)
            places = np.arange(span.start, span.stop).reshape(group.place.count, -1)
            for a, column in enumerate(group.columns):
                weighted = self.weights * column
                for c, other in enumerate(rows.fixed):
                    corner[places[:, a], c] = group.total(weighted * other)
                for c, other in enumerate(group.columns):
                    corner[places[:, a], places[:, c]] = own[:, a, c] + group.total(weighted * other)
                for earlier, its_span in spans[:number]:
                    corner[places[:, a], its_span] = _table(group, weighted, earlier)
            corner[: span.start, span] = corner[span, : span.start].T
        return corner


@dataclass(frozen=True, eq=False)
class RowCovariances:
    variances: Array
    """Of each row's a = A u."""
    with_effects: list[Array]
    """For each grouping, (columns, rows): the covariance of a with the effects of the row's level."""
    of_effects: list[Array]
    """For each grouping, (levels, columns, columns)."""


def has_fronts(rows: LevelRows) -> bool:
    cells = rows.nested[0].place.count * sum(group.place.size for group in rows.nested) * len(rows.dense)
    return len(rows.dense) <= _NARROW or cells <= _SMALL * _NARROW


def row_variances(rows: LevelRows, root: CovarianceRoot) -> Array:
    """`root` is that of a curvature with these levels."""
    return row_covariances(rows, root).variances if has_fronts(rows) else root.variances(rows.matrix)


def row_covariances(rows: LevelRows, root: CovarianceRoot) -> RowCovariances:
    """`root` is that of a curvature with these levels."""
    if not has_fronts(rows):
        return _from_variances(rows, root)
    fronts, corner, own = _inverse_fronts(rows, root)
    size, path = len(rows.fixed), fronts.shape[1]
    finest = rows.nested[0].index
    nested = [(group, a) for group in rows.nested for a in range(group.place.size)]
    crossed = [(group, a) for group in rows.crossed for a in range(group.place.size)]
    places = []
    for group, span in _crossed_spans(rows):
        places += [span.start + group.index * group.place.size + a for a in range(group.place.size)]
        each = np.arange(span.start, span.stop).reshape(group.place.count, -1)
        own[group] = corner[each[:, :, None], each[:, None, :]]
    columns = [group.columns[a] for group, a in nested + crossed]
    # Each of a row's effects, with the row's part Xβ and with its part Zb.
    with_fixed = np.zeros((len(columns), len(finest)))
    with_random = np.zeros_like(with_fixed)
    for a in range(len(columns)):
        if size:
            table, at = (fronts[:, a, path:], finest) if a < path else (corner, places[a - path])
            with_fixed[a] = np.einsum("nc,cn->n", table[:, :size].take(at, axis=0), rows.fixed)
        for c in range(a, len(columns)):
            if c < path:
                entry = fronts[:, a, c][finest]
            elif a < path:
                entry = fronts.take((finest * path + a) * fronts.shape[2] + path + places[c - path])
            else:
                entry = corner.take(places[a - path] * len(corner) + places[c - path])
            with_random[a] += entry * columns[c]
            if c > a:
                with_random[c] += entry * columns[a]
    whole = with_fixed + with_random
    variances = np.einsum("cn,cn->n", corner[:size, :size] @ rows.fixed, rows.fixed)
    variances += np.einsum("cn,cn->n", whole + with_fixed, columns)
    first = {group: at for at, (group, a) in enumerate(nested + crossed) if not a}
    with_effects = [whole[first[group] : first[group] + group.place.size] for group in rows.groups]
    return RowCovariances(np.maximum(variances, 0), with_effects, [own[group] for group in rows.groups])


def _inverse_fronts(rows: LevelRows, root: Any) -> tuple[Array, Array, dict[Levels, Array]]:
    """The inverse on the finest fronts, on w, and on each nested level, by Takahashi's recursion."""
    stages = []
    for number, group in enumerate(rows.nested):
        if number == len(rows.nested) - 1 and not len(rows.dense):
            stages.append((root, np.empty((group.place.count, group.place.size, 0))))
        else:
            stages.append((root.inner, _as_fronts(rows, number, root.coupling)))
            root = root.rest
    corner = root.matrix @ root.matrix.T if len(rows.dense) else np.empty((0, 0))
    fronts = np.empty((0, 0, 0))
    own = {}
    for number, (inner, coupling) in reversed(list(enumerate(stages))):
        count, size, width = coupling.shape
        path = width - len(corner)
        to_dense = coupling[..., path:]
        cross = -(to_dense.reshape(count * size, -1) @ corner).reshape(to_dense.shape)
        if path:
            above = fronts[rows.parents[number]]
            cross = np.concatenate([-_product(to_dense, above[..., path:].mT), cross], axis=2)
            cross -= _product(coupling[..., :path], above)
        block = _product(inner.parts, inner.parts.mT) - np.einsum("law,lcw->lac", cross, coupling)
        own[rows.nested[number]] = block
        fronts = np.concatenate([block, cross], axis=2)
        if path:
            fronts = np.concatenate([fronts, np.concatenate([cross[..., :path].mT, above], axis=2)], axis=1)
    return fronts, corner, own


def _from_variances(rows: LevelRows, root: CovarianceRoot) -> RowCovariances:
    """A covariance is half of Var(x + y) − Var(x) − Var(y). It is taken with y standardised."""
    variances = root.variances(rows.matrix)
    every = sparse.eye_array(rows.width, format="csr")
    with_effects, of_effects = [], []
    for group in rows.groups:
        place = group.place
        picks = [every[place.start + a : place.stop : place.size] for a in range(place.size)]
        sds = np.sqrt([root.variances(pick) for pick in picks])
        picks = [sparse.diags_array(1 / sd) @ pick for pick, sd in zip(picks, sds, strict=True)]
        correlations = np.tile(np.eye(place.size), (place.count, 1, 1))
        for a, c in zip(*np.tril_indices(place.size, -1), strict=True):
            correlations[:, a, c] = correlations[:, c, a] = root.variances(picks[a] + picks[c]) / 2 - 1
        of_effects.append(correlations * sds.T[:, :, None] * sds.T[:, None, :])
        sums = np.array([root.variances(rows.matrix + pick[group.index]) for pick in picks])
        with_effects.append((sums - variances - 1) / 2 * sds[:, group.index])
    return RowCovariances(variances, with_effects, of_effects)


def _crossed_spans(rows: LevelRows, before: int = 0) -> list[tuple[Levels, slice]]:
    """Where each crossed grouping lies in w, after so many other columns."""
    spans = []
    start = before + len(rows.fixed)
    for group in rows.crossed:
        spans.append((group, slice(start, start + group.place.count * group.place.size)))
        start = spans[-1][1].stop
    return spans


def _table(group: Levels, weighted: Array, other: Levels) -> Array:
    """(levels, the other's effects): sums of `weighted` times the other's columns."""
    cells = group.index * other.place.count + other.index
    count = group.place.count * other.place.count
    sums = [np.bincount(cells, weighted * column, count) for column in other.columns]
    return np.stack(sums, axis=1).reshape(group.place.count, -1)


def _product(left: Array, right: Array) -> Array:
    """Of two stacks of small matrices."""
    return left * right if left.shape[2] == 1 else left @ right


def _totals(fronts: Array, parents: Array, count: int) -> Array:
    width = fronts[0].size
    cells = parents[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), fronts.ravel(), count * width).reshape(count, *fronts.shape[1:])


def _position(rows: LevelRows, gone: int, column: Any) -> Any:
    """Where a column stands once so many groupings of the nest have been taken out."""
    places = [group.place for group in rows.nested[:gone]]
    return column - sum((column >= place.stop) * (place.stop - place.start) for place in places)


def _front_order(rows: LevelRows, number: int) -> Array:
    """What sorts a front's columns, other than the level's own, into the matrix's order."""
    holders = [group.place.start + np.arange(group.place.size) for group in rows.nested[number + 1 :]]
    return np.argsort(np.concatenate([*holders, rows.dense]))


def _as_matrix(rows: LevelRows, number: int, coupling: Array) -> Any:
    """(its effects, all that is left), from a grouping's (levels, columns, front) coupling."""
    count, size, width = coupling.shape
    if width == len(rows.dense):
        return coupling.reshape(count * size, width)
    holders = np.arange(count)
    parts = []
    for parents, group in zip(rows.parents[number:], rows.nested[number + 1 :], strict=True):
        holders = parents[holders]
        parts.append(group.place.start + holders[:, None] * group.place.size + np.arange(group.place.size))
    parts.append(np.broadcast_to(rows.dense, (count, len(rows.dense))))
    order = _front_order(rows, number)
    columns = np.repeat(_position(rows, number + 1, np.hstack(parts)[:, order]), size, axis=0)
    shape = count * size, _position(rows, number + 1, rows.width)
    ends = np.arange(count * size + 1) * width
    return sparse.csr_array((coupling[..., order].ravel(), columns.ravel(), ends), shape=shape)


def _as_fronts(rows: LevelRows, number: int, coupling: Any) -> Array:
    """The inverse of `_as_matrix`."""
    place = rows.nested[number].place
    if number == len(rows.nested) - 1:
        return coupling.reshape(place.count, place.size, -1)
    return coupling.data.reshape(place.count, place.size, -1)[..., np.argsort(_front_order(rows, number))]
