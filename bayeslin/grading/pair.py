"""The joint shape of the worst parameter and the one whose correlation with it matters most."""

from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from bayeslin.grading.comparison import Entry, Graded
from bayeslin.grading.explain import correlations
from bayeslin.numerics.arrays import Array

_NEEDLE = 0.97
"""Beyond this correlation every outline would look like the same line."""
_TIED = 1 - 1e-12
"""Parameters tied by a constraint lie on a line, which has no shape to draw."""


@dataclass(frozen=True, eq=False)
class Pair:
    parameters: list[int]
    correlation: float
    slope: float
    """So much of the first is taken out of the second, if the draws lie nearly on a line."""
    draws: Array
    """(draws, 2), of the reference."""
    regions: dict[str, list[Array]]


def worst_pair(reference: Entry, methods: list[Entry], telling: list[Graded], first: int) -> Pair | None:
    """Every method gets an outline, but only the `telling` ones choose the second parameter."""
    true = correlations(reference, first)
    missed = np.max([np.abs(correlations(method, first) - true) for method in telling], axis=0)
    usable = (true != 0) & (np.abs(true) < _TIED)
    if not usable.any():
        return None
    second = int(np.where(usable, missed + np.abs(true) / 4, -1).argmax())
    slope = 0.0
    if abs(true[second]) > _NEEDLE:
        slope = true[second] * reference.flat[:, second].std() / reference.flat[:, first].std()
    shear = np.array([[1, -slope], [0, 1]])
    draws = {entry.name: entry.flat[:, [first, second]] @ shear for entry in (reference, *methods)}
    regions = {name: region(each) for name, each in draws.items()}
    return Pair([first, second], true[second], slope, draws[reference.name], regions)


def region(draws: Array) -> list[Array]:
    """(points, 2) outlines of the densest 95%: a contour of a smoothed histogram of whitened draws."""
    low, centre, high = np.quantile(draws, [0.01, 0.5, 0.99], axis=0)
    if not (high > low).all():
        return []
    scaled = (draws - centre) / (high - low)
    variances, directions = np.linalg.eigh(np.cov(scaled[(np.abs(scaled) < 1).all(axis=1)].T))
    root = directions * np.sqrt(np.maximum(variances, 1e-18))
    white, edges = np.linalg.solve(root, scaled.T), np.linspace(-6, 6, 81)
    middles = (edges[1:] + edges[:-1]) / 2
    kernel = np.exp(-0.5 * ((middles[:, None] - middles) / (1.7 * len(draws) ** (-1 / 6))) ** 2)
    density = kernel @ np.histogram2d(white[0], white[1], [edges, edges])[0] @ kernel
    cells = np.clip(np.searchsorted(edges, white) - 1, 0, len(middles) - 1)
    lines = contour_generator(middles, middles, density.T).lines(np.quantile(density[*cells], 0.05))
    return [centre + (high - low) * (np.asarray(line) @ root.T) for line in lines]
