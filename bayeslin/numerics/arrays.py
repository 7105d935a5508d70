"""The array type, and working through many rows in bounded memory."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def blocks(count: int, width: int, cells: int = 1 << 17) -> Iterator[slice]:
    """Slices of `count` rows, each few enough that rows × `width` floats stay in the cache."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
