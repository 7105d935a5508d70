"""Tasks on Dask. Only this module imports it."""

import logging
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import distributed
from distributed.client import FutureCancelledError

from bayeslin import __version__
from bayeslin.core.errors import BayeslinError, ComputationError, InputError
from bayeslin.core.quiet import quiet_libraries
from bayeslin.parallel.workers import Item, Lost, Value, Workers

CONNECT_SECONDS = 15.0
NO_WORKER_SECONDS = 300.0
"""Long enough for a cluster that adds workers on demand."""
_ONE_AT_A_TIME = threading.Lock()
_LOOPBACK = "127.0.0.1"
_SAME_INSTALLATION = "Install the same Python, bayeslin and Dask on the scheduler and on every worker."


@dataclass(frozen=True, eq=False)
class Cluster(Workers):
    client: Any
    progress: Callable[[str], None]
    check: Callable[[], None] = lambda: None
    """Raises if there will never be a worker."""

    def each(self, task: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[tuple[int, Any]]:
        """Only a few tasks for each worker are out at once, so that items need not all be in memory."""
        waiting = enumerate(items)
        running: dict[Any, int] = {}
        counted_at, had_workers_at = -math.inf, time.monotonic()
        while True:
            if (now := time.monotonic()) - counted_at > 1:
                counted_at = now
                if count := self._working():
                    had_workers_at = now
                else:
                    self._keep_waiting(had_workers_at)
            for position, item in islice(waiting, max(3 * max(count, 2) - len(running), 0)):
                # As bytes, or Dask would search the item for tasks and rebuild its records.
                sealed = cloudpickle.dumps(item)
                if self.client.status != "running":
                    raise _gone()
                running[self.client.submit(run_alone, __version__, task, sealed, pure=False)] = position
            if not running:
                return
            time.sleep(0.005)  # `distributed.wait` would need this to be the caller's default client.
            for future in [future for future in running if future.done()]:
                yield running.pop(future), _result(future)

    def _working(self) -> int:
        """A worker near its memory limit pauses, and may never go on."""
        with suppress(OSError):
            if self.client.status == "running":
                identity = self.client.sync(self.client.scheduler.identity, n_workers=-1)
                return sum(worker["status"] == "running" for worker in identity["workers"].values())
        raise _gone()

    def _keep_waiting(self, since: float) -> None:
        self.check()
        self.progress("Waiting for a Dask worker to be ready")
        if time.monotonic() - since > NO_WORKER_SECONDS:
            raise ComputationError(
                f"No Dask worker has been able to work for {NO_WORKER_SECONDS:.0f} seconds. Start one with "
                "`dask worker ADDRESS` or, if they have paused, raise their --memory-limit."
            )


def run_alone(version: str, task: Callable[[Item], Value], sealed: bytes) -> Value:
    """On a worker. Its threads take turns: PyMC, the warning filters and BLAS belong to the process."""
    if version != __version__:
        raise InputError(
            f"A worker has bayeslin {__version__}, and this is {version}, so their numbers could differ. "
            "Install the same version everywhere."
        )
    with _ONE_AT_A_TIME:
        return task(cloudpickle.loads(sealed))


def _result(future: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        return Lost(
            "Every Dask worker that tried this task died, most likely for want of memory. Raise the "
            "workers' --memory-limit, or use fewer of them."
        )
    except (FutureCancelledError, distributed.comm.CommClosedError):
        raise _gone() from None
    except (BayeslinError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise ComputationError(
            f"A task failed on the Dask cluster ({cause}). {_SAME_INSTALLATION}"
        ) from error


def _gone() -> ComputationError:
    return ComputationError("The Dask scheduler has gone. Start it again, and rerun the command.")


@contextmanager
def joined(address: str, progress: Callable[[str], None]) -> Iterator[Cluster]:
    """A cluster that is already running. It is left running."""
    progress(f"Connecting to {address}")
    with _quiet():
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({str(error).partition(chr(10))[0][:120]}). "
                "Give the address that `dask scheduler` printed, such as tcp://127.0.0.1:8786."
            ) from None
        try:
            yield Cluster(client, progress)
        finally:
            with suppress(OSError):
                client.close(timeout=5)


@contextmanager
def started(count: int, progress: Callable[[str], None]) -> Iterator[Cluster]:
    """A scheduler in this process, and `count` worker processes, all on the loopback interface.

    The workers are started as a command. `multiprocessing` would run the caller's script again in
    each, unless that had a main guard.
    """
    progress(f"Starting {count} workers")
    with _quiet(), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        scheduler = distributed.LocalCluster(
            n_workers=0,
            host=_LOOPBACK,
            protocol="tcp://",
            scheduler_port=0,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
        )
        stack.enter_context(scheduler)
        client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        process = stack.enter_context(_worker_processes(scheduler.scheduler_address, count, folder))

        def check() -> None:
            if process.poll() is not None:
                last = ["no message", *(folder / "log").read_text(errors="replace").splitlines()][-1]
                raise ComputationError(f"The Dask workers stopped ({last}). Try --jobs 1.")

        yield Cluster(client, progress, check)


@contextmanager
def _worker_processes(address: str, count: int, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", address, "--host", _LOOPBACK]
    command += ["--nworkers", str(count), "--nthreads", "1", "--memory-limit", "0", "--death-timeout", "60"]
    command += ["--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0", "--local-directory", str(folder)]
    # By default Dask has the allocator hand every small array back to the system, to be faulted in again.
    allocator = {"MALLOC_TRIM_THRESHOLD_": str(1 << 26), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}
    environment = allocator | dict(os.environ)
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    with (folder / "log").open("wb") as log:
        # In a session of their own they do not see Ctrl-C. They stop by themselves if the scheduler does.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs each death of a worker as an error, though it recovers from it."""
    with quiet_libraries():
        logging.disable(logging.CRITICAL)
        yield
