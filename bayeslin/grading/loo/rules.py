"""Rules for ∫ f(z) dz over a group's standardised effects, from the cheapest to the finest."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.quadrature import balanced_sobol, hermite

_HERMITE_ORDERS = (3, 5, 8)
_GRID_ORDERS = (13, 19, 29, 45, 71, 111, 175, 275)
_MOST_NODES = 4000
_MOST_ON_GRID = 4
"""Axes. More get evenly spread points."""
_SOBOL_PAIRS = (64, 256, 1024)
_SOBOL_WIDTH = 1.1
_BEND = 3.0
"""A grid is even within about this many sds of the mode, and then ever wider."""


@dataclass(frozen=True, eq=False)
class Rule:
    nodes: Array
    """(nodes, axes)."""
    log_weights: Array
    """Against dz / (2π)^(axes / 2), so that they need no constant beside a standard normal prior."""


@cache
def ladder(axes: int, one_mode: bool) -> tuple[Rule, ...]:
    """Gauss–Hermite rules cannot see a second mode, so they are offered only where there is none."""
    if axes > _MOST_ON_GRID or (axes > 2 and not one_mode):
        return tuple(_sobol(axes, pairs) for pairs in _SOBOL_PAIRS)
    lines = [_hermite(order) for order in _HERMITE_ORDERS if one_mode]
    lines += [_stretched(order) for order in _GRID_ORDERS]
    return tuple(_product(*line, axes) for line in lines if len(line[0]) ** axes <= _MOST_NODES)


def _hermite(order: int) -> tuple[Array, Array]:
    nodes, weights = hermite(order)
    return nodes, np.log(weights) + nodes**2 / 2


def _stretched(order: int) -> tuple[Array, Array]:
    """The trapezoid rule after a sinh. Skew and heavy tails slow it far less than they do Gauss–Hermite."""
    step = 2.9 / np.sqrt(order)
    even = step * (np.arange(order) - (order - 1) / 2) / _BEND
    return _BEND * np.sinh(even), np.log(step * np.cosh(even) / np.sqrt(2 * np.pi))


def _product(nodes: Array, log_weights: Array, axes: int) -> Rule:
    chosen = np.array(list(product(range(len(nodes)), repeat=axes)))
    return Rule(nodes[chosen], log_weights[chosen].sum(axis=1))


def _sobol(axes: int, pairs: int) -> Rule:
    z = balanced_sobol(axes, pairs)
    return Rule(_SOBOL_WIDTH * z, np.square(z).sum(axis=1) / 2 + axes * np.log(_SOBOL_WIDTH) - np.log(len(z)))
