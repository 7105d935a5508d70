"""The array type, and working through many rows in bounded memory."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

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
    with ThreadPoolExecutor(min(_SHARDS, os.cpu_count() or 1)) as pool:
        # The context carries NumPy's handling of floating-point errors.
        shards = [pool.submit(copy_context().run, total, every[k::_SHARDS]) for k in range(_SHARDS)]
        return sum(shard.result() for shard in shards)
