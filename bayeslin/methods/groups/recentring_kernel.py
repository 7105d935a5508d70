"""The compiled change of variables u = mean(h) + root(h) z, and its derivatives.

The precision of u is a sum of fixed sparse matrices, each times a function of h. Its Cholesky factor L
is held column by column: first the diagonal, and last one more row that carries the shift, which
becomes y = Lᵀ mean. Then u = L⁻ᵀ(y + z). The gradient runs the same steps backwards.
"""

from typing import NamedTuple

import numba
import numpy as np

from bayeslin.kernels.graph import Routine
from bayeslin.kernels.machine import ROUTINE
from bayeslin.numerics.arrays import Array

_STEP = 1e-6
_HEADER = 10
_compiled = numba.njit(error_model="numpy", no_cpython_wrapper=True)


class Layout(NamedTuple):
    starts: Array
    """Of each column among the entries."""
    rows: Array
    updates: Array
    """For each column, and each pair of its entries in turn, the later entry that their product changes."""
    entries: Array
    multipliers: Array
    values: Array
    """Entry `entries[i]` of the precision gains `values[i]` times multiplier number `multipliers[i]`."""
    sets: Array
    """For each set of correlated columns: its size, and the places in h of its correlations and log sds."""
    noise_axis: int
    """Negative if the noise is not a hyperparameter."""
    log_noise: float
    """At which the rows' precision is given."""


@_compiled
def multipliers_at(layout: Layout, hyper: Array) -> Array:
    """One; the weight of the rows; and each set's precision matrix, row by row."""
    result = np.ones(2 + (layout.sets[:, 0] ** 2).sum())
    if layout.noise_axis >= 0:
        result[1] = np.exp(2 * (layout.log_noise - hyper[layout.noise_axis]))
    at = 2
    for each in layout.sets:
        size = each[0]
        inverse = np.zeros((size, size))
        for i in range(size):
            left = np.exp(hyper[each[2 + i]])
            inverse[i, i] = 1.0
            for j in range(i):
                angle = hyper[each[1] + j * size - j * (j + 1) // 2 + i - j - 1]
                for k in range(j + 1):
                    inverse[i, k] -= left * np.tanh(angle) * inverse[j, k]
                left /= np.cosh(angle)
            for k in range(i + 1):
                inverse[i, k] /= left
        for i in range(size):
            for j in range(size):
                result[at] = 0.0
                for k in range(size):
                    result[at] += inverse[k, i] * inverse[k, j]
                at += 1
    return result


@_compiled
def place(layout: Layout, point: Array) -> tuple[Array, float, Array]:
    """From (z, h): (u, h), the log Jacobian, and the factor."""
    starts, rows = layout.starts, layout.rows
    size = len(starts) - 1
    multipliers = multipliers_at(layout, point[size:])
    factor = np.zeros(len(rows))
    for i in range(len(layout.entries)):
        factor[layout.entries[i]] += layout.values[i] * multipliers[layout.multipliers[i]]
    update = 0
    for column in range(size):
        first, end = starts[column], starts[column + 1]
        factor[first] = np.sqrt(factor[first])
        for i in range(first + 1, end):
            factor[i] /= factor[first]
        for i in range(first + 1, end - 1):
            for j in range(i, end):
                factor[layout.updates[update]] -= factor[i] * factor[j]
                update += 1
    placed = point.copy()
    log_jacobian = 0.0
    for column in range(size - 1, -1, -1):
        first, end = starts[column], starts[column + 1]
        total = point[column] + factor[end - 1]
        for i in range(first + 1, end - 1):
            total -= factor[i] * placed[rows[i]]
        placed[column] = total / factor[first]
        log_jacobian -= np.log(factor[first])
    return placed, log_jacobian, factor


@_compiled
def pull_back(layout: Layout, placed: Array, factor: Array, gradient: Array) -> None:
    """Turn a function's gradient in (u, h) into that of the function plus the log Jacobian, in (z, h)."""
    starts, rows = layout.starts, layout.rows
    size = len(starts) - 1
    by_factor = np.zeros(len(rows))
    for column in range(size):
        first, end = starts[column], starts[column + 1]
        gradient[column] /= factor[first]
        by_factor[first] = -gradient[column] * placed[column] - 1 / factor[first]
        by_factor[end - 1] = gradient[column]
        for i in range(first + 1, end - 1):
            by_factor[i] = -gradient[column] * placed[rows[i]]
            gradient[rows[i]] -= gradient[column] * factor[i]
    update = len(layout.updates)
    for column in range(size - 1, -1, -1):
        first, end = starts[column], starts[column + 1]
        for i in range(end - 2, first, -1):
            for j in range(end - 1, i - 1, -1):
                update -= 1
                later = by_factor[layout.updates[update]]
                by_factor[i] -= later * factor[j]
                by_factor[j] -= later * factor[i]
        for i in range(first + 1, end):
            by_factor[i] /= factor[first]
            by_factor[first] -= by_factor[i] * factor[i]
        by_factor[first] /= 2 * factor[first]
    by_multiplier = np.zeros(2 + (layout.sets[:, 0] ** 2).sum())
    for i in range(len(layout.entries)):
        by_multiplier[layout.multipliers[i]] += by_factor[layout.entries[i]] * layout.values[i]
    # The multipliers are a few simple functions of h, so differences serve.
    hyper = placed[size:].copy()
    for axis in range(len(hyper)):
        for side in (1, -1):
            hyper[axis] = placed[size + axis] + side * _STEP
            moved = multipliers_at(layout, hyper)
            for i in range(1, len(moved)):
                gradient[size + axis] += side * by_multiplier[i] * moved[i] / (2 * _STEP)
        hyper[axis] = placed[size + axis]


def routine(layout: Layout, dimension: int) -> Routine:
    """(z, h) → (u, h), the log Jacobian and the factor. The log Jacobian must be added as it is."""
    lists = (
        layout.starts,
        layout.rows,
        layout.updates,
        layout.entries,
        layout.multipliers,
        layout.sets.ravel(),
    )
    ends = _HEADER + np.cumsum([0, *map(len, lists)])
    integers = np.concatenate([ends, [len(layout.sets), layout.noise_axis, dimension], *lists])
    numbers = np.append(layout.log_noise, layout.values)
    return Routine(_forward.address, _backward.address, integers, numbers, dimension + 1 + len(layout.rows))


@_compiled
def _unpacked(code: Array, table: Array, at: int) -> tuple[Layout, int]:
    """What `routine` packed, for the instruction at this place."""
    start = code[at + 4]
    all_ = numba.carray(code, start + code[start + 6])[start:]
    starts, rows, updates = all_[all_[0] : all_[1]], all_[all_[1] : all_[2]], all_[all_[2] : all_[3]]
    entries, multipliers = all_[all_[3] : all_[4]], all_[all_[4] : all_[5]]
    sets = all_[all_[5] :].reshape(all_[7], -1)
    numbers = numba.carray(table, code[at + 5] + 1 + len(entries))[code[at + 5] :]
    return Layout(starts, rows, updates, entries, multipliers, numbers[1:], sets, all_[8], numbers[0]), all_[
        9
    ]


@numba.cfunc(ROUTINE, cache=True, error_model="numpy")
def _forward(code: Array, table: Array, memory: Array, at: int) -> None:
    layout, size = _unpacked(code, table, at)
    out, given = code[at + 2], code[at + 3]
    placed, memory[out + size], factor = place(layout, numba.carray(memory, given + size)[given:])
    for i in range(size):
        memory[out + i] = placed[i]
    for i in range(len(factor)):
        memory[out + size + 1 + i] = factor[i]


@numba.cfunc(ROUTINE, cache=True, error_model="numpy")
def _backward(code: Array, table: Array, memory: Array, at: int) -> None:
    layout, size = _unpacked(code, table, at)
    out, given = code[at + 2], code[at + 3]
    end = size + 1 + len(layout.rows)
    inputs = numba.carray(memory, given + end + size)[given:]
    gradient = inputs[end:].copy()
    pull_back(layout, inputs[:size], inputs[size + 1 : end], gradient)
    for i in range(size):
        memory[out + i] = gradient[i]
