"""How a loop says how far it is. What it says is a line of text, so any `progress` function can take it."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

_PAUSE_SECONDS = 1.0
"""A loop says nothing in its first second, and at most one line in each second after it."""
_MOST_SECONDS = 90
_MOST_MINUTES = 90


def duration(seconds: float) -> str:
    if seconds < _MOST_SECONDS:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 60 * _MOST_MINUTES:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


class Meter:
    """The progress of one loop, timed from when this is made. A report costs a reading of the clock.

    With `may_end_early`, `total` is only a limit, and so is the time left. A loop that runs until it
    converges has None, and its time left comes from the errors that it gives to `converge`.
    """

    def __init__(
        self,
        progress: Callable[[str], None],
        label: str,
        total: int | None,
        unit: str,
        may_end_early: bool = False,
    ) -> None:
        self._progress = progress
        self._label = label
        self._total = total
        self._unit = unit
        self._may_end_early = may_end_early
        self._done = 0
        self._started = time.monotonic()
        self._spoke = self._started
        self._gaps: list[tuple[float, float]] = []
        """The time of each new least error, and the log of that error over the tolerance."""

    def converge(self, error: float, tolerance: float) -> None:
        if not tolerance < error < math.inf:
            self._gaps.clear()
            return
        gap = math.log(error / tolerance)
        if not self._gaps or gap < self._gaps[-1][1]:
            self._gaps.append((time.monotonic() - self._started, gap))

    def expect(self, more: int) -> None:
        """For work whose size becomes known only as it goes."""
        self._total = self._done + more

    def advance(self, count: int = 1, detail: str = "") -> None:
        self.reach(self._done + count, detail)

    def reach(self, done: int, detail: str = "") -> None:
        self._done = done
        now = time.monotonic()
        if now - self._spoke >= _PAUSE_SECONDS:
            self._spoke = now
            line = f"{self._label}: {self._how_far(now - self._started)}"
            self._progress(f"{line}; {detail}" if detail else line)

    def _how_far(self, seconds: float) -> str:
        if not self._total or self._done > self._total:
            return f"{self._done:,} {self._unit} in {duration(seconds)}{self._until_converged(seconds)}"
        limit = "at most " if self._may_end_early else ""
        counts = f"{self._done:,} of {limit}{self._total:,} {self._unit}"
        if self._done in (0, self._total):
            return counts
        left = duration(seconds * (self._total - self._done) / self._done)
        if self._may_end_early:
            return f"{counts}, up to {left} left"
        return f"{counts} ({100 * self._done // self._total}%), about {left} left"

    def _until_converged(self, seconds: float) -> str:
        """Supposing that the error goes on falling as fast as in the later half of its falls."""
        if len(self._gaps) < 2:
            return ""
        then, earlier = self._gaps[(len(self._gaps) - 1) // 2]
        gap = self._gaps[-1][1]
        return f", roughly {duration((seconds - then) * gap / (earlier - gap))} left"


def metered(
    items: Collection[Item], progress: Callable[[str], None], label: str, unit: str
) -> Iterator[Item]:
    """The items, each counted as done when the next is asked for."""
    meter = Meter(progress, label, len(items), unit)
    for item in items:
        yield item
        meter.advance()


_CURRENT: ContextVar[Callable[[str], None]] = ContextVar("progress", default=lambda line: None)


@contextmanager
def reporting(progress: Callable[[str], None]) -> Iterator[None]:
    """Where loops that lie too deep to be handed `progress` report, while this lasts."""
    token = _CURRENT.set(progress)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current_progress() -> Callable[[str], None]:
    return _CURRENT.get()
