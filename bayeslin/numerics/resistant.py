"""Planes that fit most of the rows and ignore the rest: least trimmed squares (Rousseeuw and Van Driessen).

Each starts through as few rows as fix a plane, and is refitted to the rows nearest to it.
"""

import numpy as np

from bayeslin.numerics.arrays import Array

_MOST_STARTS = 240
_MOST_WORK = 3e7
"""Multiplications in one refit of all the starts."""
_SHARES = (0.3, 0.55, 0.8)
"""Of the rows, that a plane is asked to fit."""
_REFITS = 3
_KEPT = 4
"""Planes for each share."""


def thinned(rows: int, columns: int) -> Array:
    """The same random few rows at every call, if there are many."""
    wanted = max(1000, 5 * columns)
    return np.random.default_rng(0).choice(rows, wanted, replace=False) if rows > wanted else np.arange(rows)


def resistant_fits(matrix: Array, y: Array, counts: Array) -> tuple[Array, Array]:
    """(planes, columns) coefficients, and for each the root mean square distance of its own rows."""
    rows, size = matrix.shape
    starts = int(min(_MOST_STARTS, _MOST_WORK / (len(_SHARES) * rows * size**2)))
    if rows <= size or not starts:
        return np.empty((0, size)), np.empty(0)
    units = np.maximum(np.abs(matrix).max(axis=0), 1e-300)
    basis, values, directions = np.linalg.svd(matrix / units, full_matrices=False)
    independent = values > 1e-12 * values[0]
    basis = basis[:, independent]
    # Rows that alone hold a column, as a rare level's do, are the likelier to be picked.
    keys = np.random.default_rng(0).gumbel(size=(starts, rows)) + np.log(
        np.square(basis).sum(axis=1) + 1e-300
    )
    picked = _nearest(-keys, np.ones(rows), basis.shape[1])
    products = (basis[:, :, None] * basis[:, None, :]).reshape(rows, -1)
    first = _refitted(basis, products, y, picked, np.zeros((starts, basis.shape[1])))
    planes, scales = [], []
    for share in _SHARES:
        wanted = basis.shape[1] + share * (counts.sum() - basis.shape[1])
        found = first
        for _ in range(_REFITS):
            weights = _nearest(np.abs(y - found @ basis.T), counts, wanted)
            found = _refitted(basis, products, y, weights, found)
        distances = np.abs(y - found @ basis.T)
        weights = _nearest(distances, counts, wanted)
        spread = np.sqrt((weights * distances**2).sum(axis=1) / weights.sum(axis=1))
        best = _distinct(found @ basis.T, spread)
        planes.append(found[best])
        scales.append(spread[best])
    to_columns = directions[independent] / values[independent, None] / units
    return np.vstack(planes) @ to_columns, np.concatenate(scales)


def _nearest(distances: Array, counts: Array, wanted: float) -> Array:
    """For each plane, the counts of its nearest rows, and zero for the rest."""
    kept = np.zeros(distances.shape, dtype=bool)
    if counts.min() == counts.max():
        number = min(int(np.ceil(wanted / counts[0])), len(counts))
        np.put_along_axis(kept, np.argpartition(distances, number - 1, axis=1)[:, :number], True, axis=1)
    else:
        order = np.argsort(distances, axis=1)
        before = np.cumsum(counts[order], axis=1) - counts[order]
        np.put_along_axis(kept, order, before < wanted, axis=1)
    return kept * counts


def _refitted(basis: Array, products: Array, y: Array, weights: Array, planes: Array) -> Array:
    """By weighted least squares. A plane stays as it is along any direction that its rows do not fix.

    `products` holds each row's outer product with itself, flattened.
    """
    size = basis.shape[1]
    inverse = np.linalg.pinv((weights @ products).reshape(-1, size, size), hermitian=True, rcond=1e-10)
    pulls = (weights * (y - planes @ basis.T)) @ basis
    return planes + (inverse @ pulls[..., None])[..., 0]


def _distinct(fitted: Array, spread: Array) -> list[int]:
    """The tightest planes that are not within a few spreads of a tighter one."""
    kept: list[int] = []
    for index in np.argsort(spread).tolist():
        if all(np.abs(fitted[index] - fitted[other]).max() > 4 * spread[index] for other in kept):
            kept.append(index)
        if len(kept) == _KEPT:
            break
    return kept
