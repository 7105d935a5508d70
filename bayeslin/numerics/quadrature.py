"""One-dimensional quadrature rules, for many integrals at once."""

from functools import cache

import numpy as np

from bayeslin.numerics.arrays import Array


@cache
def hermite(order: int) -> tuple[Array, Array]:
    """Nodes and weights for averaging over a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, weights / weights.sum()


@cache
def _legendre(order: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def panels(breaks: Array, order: int = 8) -> tuple[Array, Array]:
    """Gauss–Legendre nodes and weights between neighbouring `breaks`, sorted along the last axis."""
    nodes, weights = _legendre(order)
    lengths = np.diff(breaks)[..., None]
    shape = (*breaks.shape[:-1], -1)
    return (breaks[..., :-1, None] + lengths * nodes).reshape(shape), (lengths * weights).reshape(shape)


def both_sides(*distances: float) -> Array:
    """Zero, and each distance to the left and right of it, in order."""
    return np.array([*(-d for d in reversed(distances)), 0.0, *distances])
