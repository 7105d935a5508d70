"""One-dimensional quadrature rules, for many integrals at once."""

from functools import cache

import numpy as np

from bayeslin.numerics.arrays import Array


@cache
def hermite(order: int) -> tuple[Array, Array]:
    """Nodes and weights for averaging over a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, weights / weights.sum()


def scrambled_normals(dimension: int, count: int, seed: int) -> Array:
    """Sobol points, spread evenly over the standard normal. `count` is a power of two."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    return ndtri(np.clip(qmc.Sobol(dimension, seed=seed).random(count), 1e-12, 1))


def balanced_sobol(dimension: int, count: int) -> Array:
    """2 × `count` points with exactly the standard normal's first three moments, and nearly its others."""
    z = scrambled_normals(dimension, count, seed=0)
    z = z @ np.linalg.inv(np.linalg.cholesky(z.T @ z / len(z))).T
    return np.vstack([z, -z])


def normal_cubature(dimension: int) -> tuple[Array, Array]:
    """(nodes, dimension) nodes and their weights, for averaging over standard normals."""
    if dimension == 1:
        nodes, weights = hermite(40)
        return nodes[:, None], weights
    return balanced_sobol(dimension, 256), np.full(512, 1 / 512)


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
