"""The check against PyMC is part of every run. A caller may put it off, and must then make it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Check = Callable[[], None]
_POSTPONED: ContextVar[list[Check] | None] = ContextVar("postponed_checks", default=None)


def now_or_later(check: Check) -> None:
    postponed = _POSTPONED.get()
    if postponed is None:
        check()
    else:
        postponed.append(check)


@contextmanager
def postponed_checks() -> Iterator[list[Check]]:
    """The checks that the runs in this block are still owed."""
    checks: list[Check] = []
    token = _POSTPONED.set(checks)
    try:
        yield checks
    finally:
        _POSTPONED.reset(token)
