"""Where tasks run, as --jobs and --scheduler ask. Dask is optional, so it is imported only for a cluster."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from bayeslin.core.errors import InputError
from bayeslin.core.fit import silent
from bayeslin.models.request import whole
from bayeslin.parallel.workers import Workers

MOST_JOBS = 256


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
            f"`{shlex.quote(sys.executable)} -m pip install 'dask[distributed]'`, or give --jobs 1 to work "
            "in this process."
        )


@contextmanager
def open_workers(
    jobs: int | None = None, scheduler: str | None = None, progress: Callable[[str], None] = silent
) -> Iterator[Workers]:
    check_placement(jobs, scheduler)
    if scheduler is None and (jobs or 1) == 1:
        yield Workers()
        return
    from bayeslin.parallel.cluster import joined, started

    with started(int(jobs or 1), progress) if scheduler is None else joined(scheduler, progress) as workers:
        yield workers
