"""Directions in which data say nothing (collinearity) or never say stop (separation).

Both questions are settled on a few thousand rows. The other rows are read only to check a
direction that those few allow, and any row that rules it out joins them.
"""

import numpy as np

from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.cones import recession_direction
from bayeslin.numerics.rank import column_basis


def dependent_columns(matrix: Array) -> list[tuple[int, ...]]:
    """Disjoint groups of columns that are linearly dependent to rounding; [] at full rank.

    Dependencies that share a column form one group. A column of zeros is a group of one.
    """
    basis = column_basis(matrix[_spanning_rows(matrix, _spread(np.arange(len(matrix)), matrix))])
    labels = np.arange(matrix.shape[1])
    involved = np.zeros(matrix.shape[1], dtype=bool)
    involved[basis.others] = True
    for column, uses in zip(basis.columns, basis.combinations != 0, strict=True):
        if uses.any():
            involved[column] = True
            labels[np.isin(labels, labels[basis.others[uses]])] = labels[column]
    groups = (np.flatnonzero(labels == label) for label in np.unique(labels[involved]))
    return sorted(tuple(group.tolist()) for group in groups)


def recession_columns(matrix: Array, signs: Array) -> tuple[int, ...] | None:
    """The columns of a sparse w along which a likelihood rises for ever, or None.

    That is a w with signsᵢ xᵢᵀw ≥ 0 where the (n,) `signs` are ±1, xᵢᵀw = 0 where they are 0, and
    xᵢᵀw ≠ 0 somewhere: complete or quasi-complete separation (Albert and Anderson, 1984). The
    columns include the intercept when the boundary does not pass through the origin.
    Raises `cones.Undecided` if it cannot tell.
    """
    if not signs.any() or not matrix.size:
        return None
    rows = np.concatenate([_spread(np.flatnonzero(signs == sign), matrix) for sign in (-1, 0, 1)])
    rows = _spanning_rows(matrix, rows)
    while (direction := recession_direction(matrix[rows], signs[rows])) is not None:
        violating = _violating_rows(matrix, signs, direction, rows)
        if not violating.size:
            return tuple(np.flatnonzero(direction).tolist())
        rows = np.concatenate([rows, violating])
    return None


def _spread(rows: Array, matrix: Array) -> Array:
    """Evenly spaced `rows`: all, or enough to settle most questions about these columns."""
    size = 500 + 10 * matrix.shape[1]
    return rows if len(rows) <= 2 * size else rows[np.linspace(0, len(rows) - 1, size).astype(int)]


def _spanning_rows(matrix: Array, rows: Array) -> Array:
    """`rows`, and as many more as it takes to span the rows of the whole matrix."""
    rank = -1
    while len(rows) < len(matrix):
        basis = column_basis(matrix[rows])
        if not basis.others.size or len(basis.columns) <= rank:
            break
        rank = len(basis.columns)
        rows = np.union1d(rows, _largest_rows(matrix, basis.null_vectors()))
    return rows


def _largest_rows(matrix: Array, vectors: Array) -> Array:
    """For each column v of `vectors`, a few rows x with the largest |xᵀv|."""
    places, sizes = [], []
    for rows in blocks(len(matrix), len(vectors), cells=1 << 19):
        values = np.abs(matrix[rows] @ vectors)
        places.append(rows.start + values.argmax(axis=0))
        sizes.append(values.max(axis=0))
    return np.take_along_axis(np.array(places), np.argsort(sizes, axis=0)[-16:], axis=0).ravel()


def _violating_rows(matrix: Array, signs: Array, direction: Array, known: Array) -> Array:
    """The rows that break their inequality along `direction` by the most."""
    used = np.flatnonzero(direction)
    values = matrix[:, used] @ direction[used] if len(used) <= 2 else matrix @ direction
    shortfall = np.where(signs == 0, np.abs(values), -signs * values)
    # The known rows were accepted, so they show how much of a shortfall is only rounding.
    rows = np.flatnonzero(shortfall > 10 * max(shortfall[known].max(), 0))
    return rows[np.argsort(shortfall[rows])[-(200 + 4 * matrix.shape[1]) :]]
