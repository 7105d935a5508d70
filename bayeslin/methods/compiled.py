"""A target at many points, by NUTS's kernel where that repays the half second of loading numba.

The choice depends only on the target and the number of points, so a seed always gives the same numbers.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array, blocks, on_threads
from bayeslin.targets.latent import as_latent

LIBRARY = "bayeslin.kernels.program"
_LEAST_SAVING = 20_000_000
"""In evaluations of a logistic term by NumPy, which takes about 0.2 s over so many."""
_EFFORT_OF_TERM = 0.35
_EFFORT_OF_COLUMN = 0.025
"""The kernel's own. It takes one point at a time, so with many columns NumPy's products of matrices win."""
_MOST_CELLS = 10_000_000
"""A program holds a copy of the design."""
_LEAST_DIFFERENCED_TERMS = 100
_SHARD = 1 << 19
"""Evaluations of a term that are worth a task of their own."""

Evaluate = Callable[[Array], Array]


def density_for(target: Target, count: int) -> Evaluate:
    """`target.log_density`, or the same by the kernel if it is wanted at so many points."""
    latent = as_latent(target)
    if latent is None:
        return target.log_density
    cells = sum(len(group.counts) * group.map.row_size for group in latent.factors)
    effort = sum(len(group.counts) * group.term.effort for group in latent.factors)
    compiled_effort = _EFFORT_OF_TERM * latent.cost + _EFFORT_OF_COLUMN * cells
    if cells > _MOST_CELLS or count * (effort - compiled_effort) < _LEAST_SAVING:
        return partial(_in_shards, target)
    from bayeslin.kernels.program import values_of

    program = values_of(
        lambda points, _: sum(part(points) for part in target.summands()), target.dimension, 0
    )
    return partial(_on_all_cores, program)


def compiles_gradient(target: Target) -> bool:
    """NumPy gets the slopes in a likelihood's own parameters from differences, at ten times the cost."""
    latent = as_latent(target)
    if latent is None or latent.cost < _LEAST_DIFFERENCED_TERMS:
        return False
    return not all(group.fixed or group.scaled for group in latent.factors)


def density_and_gradient(target: Target) -> Evaluate:
    """(m, d) points → (m, 1 + d): the log density, and then its gradient."""
    if not compiles_gradient(target):
        return lambda points: np.column_stack([target.log_density(points), target.gradient(points)])
    from bayeslin.kernels.program import value_and_gradient

    return value_and_gradient(target.summands(), lambda points: (points, 0.0), target.dimension)


def _in_shards(target: Target, points: Array) -> Array:
    """By NumPy, on all cores. The shards are the same on any number of them, and so is the rounding."""
    shards = [points[some] for some in blocks(len(points), target.cost, max(_SHARD, 8 * target.cost))]
    return np.concatenate(list(on_threads(target.log_density, shards)))


def _on_all_cores(program: Evaluate, points: Array) -> Array:
    cores = os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        values = np.concatenate(list(pool.map(program, np.array_split(points, cores))))[:, 0]
    return np.where(np.isnan(values), -np.inf, values)
