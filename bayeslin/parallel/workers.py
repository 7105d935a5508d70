"""Where independent tasks run: in this process, or on a Dask cluster.

A task is a function of its item alone, seed included, so where it runs changes no number.
"""

import pickle
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from bayeslin import __version__
from bayeslin.core.errors import ComputationError, InputError
from bayeslin.core.fit import silent
from bayeslin.models.request import whole

Item = TypeVar("Item")
Value = TypeVar("Value")
MOST_JOBS = 256
_ONE_AT_A_TIME = threading.Lock()


class Workers(ABC):
    @abstractmethod
    def each(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[tuple[int, Any]]:
        """(position, result), as they finish. A task that keeps killing workers gives a `Lost`."""

    def map(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """The results in the items' order, so that a sum of them is always rounded alike."""
        early, due = {}, 0
        for position, result in self.each(task, items):
            if isinstance(result, Lost):
                raise result
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1


class Lost(ComputationError):
    """Every worker that tried a task died."""


class InProcess(Workers):
    def each(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[tuple[int, Any]]:
        return enumerate(map(task, items))


def run_alone(version: str, task: Callable[[Item], Value], sealed: bytes) -> Value:
    """On a worker. Its threads take turns: PyMC, the warning filters and BLAS belong to the process."""
    if version != __version__:
        raise InputError(
            f"A worker has bayeslin {__version__}, and this is {version}, so their numbers could differ. "
            "Install the same version everywhere."
        )
    with _ONE_AT_A_TIME:
        return task(pickle.loads(sealed))


def check_placement(jobs: int | None, scheduler: str | None) -> None:
    """Refuse a request that no cluster could serve, before any work."""
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs starts a cluster and --scheduler joins one. Give only one of them.")
    if scheduler is not None and (not isinstance(scheduler, str) or not scheduler.strip()):
        raise InputError(f"--scheduler is {scheduler!r}. Give an address such as tcp://127.0.0.1:8786.")
    several = jobs is not None and whole(jobs, "--jobs", 1, MOST_JOBS) > 1
    if (several or scheduler is not None) and not (find_spec("dask") and find_spec("distributed")):
        raise InputError(
            f"{'--jobs' if several else '--scheduler'} needs Dask, which is not installed. Install it with "
            "`pip install 'dask[distributed]'`, or give --jobs 1 to work in this process."
        )


@contextmanager
def open_workers(
    jobs: int | None = None, scheduler: str | None = None, progress: Callable[[str], None] = silent
) -> Iterator[Workers]:
    check_placement(jobs, scheduler)
    if scheduler is None and (jobs or 1) == 1:
        yield InProcess()
        return
    from bayeslin.parallel.cluster import joined, started

    with started(int(jobs or 1), progress) if scheduler is None else joined(scheduler, progress) as workers:
        yield workers
