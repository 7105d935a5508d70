"""Results that several methods start from, made once."""

import time
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

from bayeslin.core.errors import BayeslinError

Value = TypeVar("Value")


class Shared:
    def __init__(self) -> None:
        self._results: dict[str, tuple[Any, BayeslinError | None, float]] = {}
        self._used: set[str] = set()

    def get(self, name: str, make: Callable[[], Value]) -> Value:
        """Get what `make` depends on first, so that no time is counted twice. A refusal is kept too."""
        if name not in self._results:
            started = time.perf_counter()
            try:
                outcome: tuple[Any, BayeslinError | None] = make(), None
            except BayeslinError as error:
                # A copy has no traceback, which would keep the data alive.
                outcome = None, copy(error)
            self._results[name] = *outcome, time.perf_counter() - started
        self._used.add(name)
        value, refusal, _ = self._results[name]
        if refusal is not None:
            raise copy(refusal)
        return value

    def begin(self) -> set[str]:
        """Start a method. Returns the names of what has been made already."""
        self._used = set()
        return set(self._results)

    def seconds_of(self, names: set[str]) -> float:
        """What it took to make those of them that the method has used."""
        return sum(self._results[name][-1] for name in names & self._used)
