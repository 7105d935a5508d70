"""The array type, and working through many rows in bounded memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Item = TypeVar("Item")
Value = TypeVar("Value")

_SHARDS = 8


def blocks(count: int, width: int, cells: int = 1 << 17) -> Iterator[slice]:
    """Slices of `count` rows, each few enough that rows × `width` floats stay in the cache."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def sum_blocks(function: Callable[[slice], Array], count: int, width: int, cells: int = 1 << 17) -> Any:
    """The sum of `function` over blocks of rows, on several threads if there are many.

    The shards are the same on any number of cores, and so is the rounding.
    """

    def total(some: list[slice]) -> Any:
        return sum(map(function, some))

    every = list(blocks(count, width, cells))
    if len(every) < 2 * _SHARDS:
        return total(every)
    return sum(on_threads(total, [every[k::_SHARDS] for k in range(_SHARDS)]))


def on_threads(function: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """`map`, on all cores. It pays if each call spends its time in NumPy, on large arrays."""
    if len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(min(_SHARDS, os.cpu_count() or 1)) as pool:
        # The context carries NumPy's handling of floating-point errors.
        context = copy_context()
        yield from pool.map(lambda item: context.copy().run(function, item), items)


def by_rows(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function` of the arrays, a block of their rows at a time. The last is the widest."""
    places = list(blocks(len(arrays[-1]), arrays[-1].shape[1], 1 << 18))
    if len(places) < 2:
        return function(*arrays)
    return np.concatenate(list(on_threads(lambda some: function(*(each[some] for each in arrays)), places)))


def by_columns(matrix: Array, function: Callable[[Array, slice], Value]) -> list[Value]:
    """`function` of each few columns, as contiguous rows, and of their places."""
    places = list(blocks(matrix.shape[1], len(matrix), 1 << 19))

    def turned(some: slice) -> Value:
        columns = np.empty((some.stop - some.start, len(matrix)), matrix.dtype)
        # Turning a tall matrix at once would read a cache line for each number.
        for rows in blocks(len(matrix), len(columns), 1 << 14):
            columns[:, rows] = matrix[rows, some].T
        return function(columns, some)

    return list(on_threads(turned, places))
