"""A faster form of the logistic model's PyMC density, which the compiler can vectorise.

PyMC's form calls exp and log once a row. Here exp is a polynomial, and the logs of a block of
rows are one log of a product. Every run checks its value and gradient against the PyMC writing.
"""

import math
from dataclasses import MISSING, fields
from typing import Any

import numba
import numpy as np

from bayeslin.numerics.arrays import Array

BLOCK = 256
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14, -1, -1))
_FLAGS = {"reassoc", "contract", "nsz", "arcp", "nnan", "ninf"}
_HEADER = 8
_NUMBERS, _SIZE = numba.types.CPointer(numba.float64), numba.uint64


@numba.njit(cache=True, fastmath=_FLAGS, error_model="numpy")
def log_density(
    z: Array, slopes: Array, margins: Array, prior: Array, constant: float
) -> tuple[float, Array]:
    """constant − ½‖prior · (z, 1)‖² + Σ log σ(margin + slope · z), and its gradient.

    `slopes` is (blocks, d, rows of a block) and `margins` (blocks, rows). Padding has huge margins.
    """
    size, rows = len(z), margins.shape[1]
    gradient, margin, total = np.zeros(size), np.empty(rows), constant
    for k in range(len(prior)):
        residual = prior[k, size]
        for j in range(size):
            residual += prior[k, j] * z[j]
        total -= residual * residual / 2
        for j in range(size):
            gradient[j] -= residual * prior[k, j]
    for block in range(len(margins)):
        for i in range(rows):
            margin[i] = margins[block, i]
        for j in range(size):
            for i in range(rows):
                margin[i] += slopes[block, j, i] * z[j]
        product = 1.0
        for i in range(rows):
            # exp(−|m|) as exp(−|m|/64)⁶⁴; below exp(−40) it no longer changes 1 + exp.
            x, small = max(-abs(margin[i]), -40.0) / 64, 0.0
            for coefficient in _TAYLOR:
                small = small * x + coefficient
            for _ in range(6):
                small *= small
            total += min(margin[i], 0.0)
            product *= 1 + small
            margin[i] = (small if margin[i] > 0 else 1.0) / (1 + small)
        total -= math.log(product)
        for j in range(size):
            slope = 0.0
            for i in range(rows):
                slope += slopes[block, j, i] * margin[i]
            gradient[j] += slope
    return total, gradient


@numba.cfunc(numba.int64(_SIZE, _NUMBERS, _NUMBERS, _NUMBERS, _NUMBERS), cache=True)
def _entry(dimension: int, point: Any, gradient: Any, value: Any, packed: Any) -> int:
    """The C function that nutpie calls. A positive status is a divergence."""
    size, blocks, rows, priors = np.int64(dimension), int(packed[0]), int(packed[1]), int(packed[2])
    first, second = _HEADER + blocks * size * rows, _HEADER + blocks * (size + 1) * rows
    data, z = numba.carray(packed, second + priors * (size + 1)), numba.carray(point, size)
    for j in range(size):
        if not abs(z[j]) < 1e100:
            return 4
    slopes, margins = (
        data[_HEADER:first].reshape(blocks, size, rows),
        data[first:second].reshape(blocks, rows),
    )
    value[0], result = log_density(z, slopes, margins, data[second:].reshape(priors, size + 1), packed[3])
    for j in range(size):
        gradient[j] = result[j]
    return 0


@numba.cfunc(numba.int64(_SIZE, _SIZE, _NUMBERS, _NUMBERS, _NUMBERS), cache=True)
def _record(dimension: int, count: int, point: Any, kept: Any, packed: Any) -> int:
    for j in range(dimension):
        kept[j] = point[j]
    return 0


def for_nutpie(slopes: Array, margins: Array, prior: Array, constant: float) -> Any:
    """The record that `nutpie.compile_pymc_model` makes, around these functions.

    nutpie's route for Python functions takes the interpreter's lock at every step, which halves the
    speed and leaves one core. This route's calling convention is why nutpie's version is bounded.
    """
    from nutpie.compile_pymc import CompiledPyMCModel

    size, header = slopes.shape[1], np.zeros(_HEADER)
    header[:4] = *margins.shape, len(prior), constant
    given = {
        "compiled_logp_func": _entry,
        "compiled_expand_func": _record,
        "initial_point_func": lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
        "user_data": np.concatenate([header, slopes.ravel(), margins.ravel(), prior.ravel()]),
        "n_expanded": size,
        "shape_info": (["z"], [slice(0, size)], [(size,)]),
        "dims": {},
        "_n_dim": size,
        "_shapes": {"z": (size,)},
        "_coords": {},
    }
    unused = {field.name: None for field in fields(CompiledPyMCModel) if field.default is MISSING}
    return CompiledPyMCModel(**unused | given)
