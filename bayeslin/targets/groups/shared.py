"""Results that several methods start from, made once."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Shared:
    def __init__(self) -> None:
        self._results: dict[str, tuple[Any, float]] = {}
        self._used: set[str] = set()

    def get(self, name: str, make: Callable[[], Value]) -> Value:
        """Get what `make` depends on first, so that no time is counted twice."""
        if name not in self._results:
            started = time.perf_counter()
            self._results[name] = make(), time.perf_counter() - started
        self._used.add(name)
        return self._results[name][0]

    def begin(self) -> set[str]:
        """Start a method. Returns the names of what has been made already."""
        self._used = set()
        return set(self._results)

    def seconds_of(self, names: set[str]) -> float:
        """What it took to make those of them that the method has used."""
        return sum(self._results[name][1] for name in names & self._used)
