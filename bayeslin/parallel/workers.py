"""Running independent tasks. A task holds all that it needs, seed included, so it can run anywhere."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from bayeslin.core.errors import ComputationError

Item = TypeVar("Item")
Value = TypeVar("Value")


class Lost(ComputationError):
    """Every worker that tried a task died."""


class Workers:
    """This process alone. `Cluster` does the same on Dask."""

    def each(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[tuple[int, Any]]:
        """(position, result), as they finish. A task that keeps killing workers gives a `Lost`."""
        return enumerate(map(task, items))

    def map(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """The results in the items' order, so that a sum of them is always rounded alike."""
        early = {}
        due = 0
        for position, result in self.each(task, items):
            if isinstance(result, Lost):
                raise result
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1
