"""A second Python process, for tasks that run, one after another, beside the first's own work.

It is a new interpreter and not a fork, so threads and macOS are no danger. This module imports no
numerical library, so that the two processes can load theirs side by side.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import IO, Any

from bayeslin.core.caches import cache_error
from bayeslin.core.errors import BayeslinError, ComputationError

Progress = Callable[[str], None]
Task = Callable[..., Iterator[Any]]
"""Takes a progress function and its own arguments. It yields one answer, and may then go on to check it."""

_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
LENT: ContextVar["SecondProcess | None"] = ContextVar("second_process", default=None)
"""The process that may be given work. Only a command lends one."""


def _nothing(*_: object) -> None:
    pass


class SecondProcess:
    """It starts at once and imports `module`. Leaving the `with` block ends it, whatever it is doing."""

    def __init__(self, module: str) -> None:
        # In a session of its own it does not hear Ctrl-C, which is the first process's to answer.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, module, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self._unfinished = 0
        self._progress: Progress = _nothing
        self._meanwhile: Callable[[], object] = _nothing

    def __enter__(self) -> "SecondProcess":
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.returncode is None:
            _end(self._process.pid)
        # This closes the pipes too, and the last of a task may still be in one.
        self._listener.join()
        with suppress(BrokenPipeError), self._process:
            pass

    @contextmanager
    def lent(
        self, progress: Progress = _nothing, meanwhile: Callable[[], object] = _nothing
    ) -> Iterator[None]:
        """The block is left only when every task has ended, and with a task's error if one had any.

        `meanwhile` is work for the first process that can be done before an answer is there.
        """
        self._progress = progress
        self._meanwhile = meanwhile
        token = LENT.set(self)
        try:
            yield
        finally:
            LENT.reset(token)
        list(self._answers())

    def begin(self, task: Task, *arguments: Any) -> None:
        assert self._process.stdin is not None
        self._unfinished += 1
        # If it has died, that is reported when its answer is wanted.
        with suppress(BrokenPipeError):
            _send(self._process.stdin, (task, arguments))

    def answer(self) -> Any:
        """The earliest that has not been taken."""
        meanwhile, self._meanwhile = self._meanwhile, _nothing
        meanwhile()
        return next(self._answers())

    def _listen(self) -> None:
        assert self._process.stdout is not None
        for message in _received(self._process.stdout):
            self._messages.put(message)
        self._messages.put(None)

    def _answers(self) -> Iterator[Any]:
        while self._unfinished:
            if (message := self._messages.get()) is None:
                raise self._death()
            match pickle.loads(message):
                case "progress", line:
                    self._progress(line)
                case "answer", answer:
                    yield answer
                case "done", _:
                    self._unfinished -= 1
                case "error", error:
                    raise error

    def _death(self) -> ComputationError:
        status = self._process.wait()
        how = f"was stopped by signal {-status}" if status < 0 else f"ended with status {status}"
        return ComputationError(
            f"The second process {how}. The machine may have run out of memory: use fewer rows or columns, "
            "or a smaller --ess. In Python, bayeslin uses one process."
        )


def in_either_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """For a call whose cost is in loading a library, which a lent process has done already."""
    second = LENT.get()
    if second is None:
        return function(*arguments)
    second.begin(_calling, function, arguments)
    return second.answer()


def _calling(progress: Progress, function: Callable[..., Any], arguments: Sequence[Any]) -> Iterator[Any]:
    yield function(*arguments)


def loading(progress: Progress, modules: Sequence[str]) -> Iterator[Any]:
    """A task with no answer: to import what a later one needs, while there is nothing else to do."""
    for module in modules:
        import_module(module)
    yield from ()


def serve(module: str) -> None:
    """The second process's whole life. It ends when the first does, even if that is killed."""
    gc.set_threshold(200_000, 20, 20)
    # Whatever a library prints must not get in among the messages.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    lock = threading.Lock()

    def listen() -> None:
        for message in _received(sys.stdin.buffer):
            tasks.put(message)
        _end(os.getpid())

    def reply(kind: str, content: Any) -> None:
        with lock:
            _send(replies, (kind, content))

    threading.Thread(target=listen, daemon=True).start()
    try:
        import_module(module)
        while True:
            task, arguments = pickle.loads(tasks.get())
            for answer in task(lambda line: reply("progress", line), *arguments):
                reply("answer", answer)
            reply("done", None)
    except Exception as error:
        reply("error", _portable(error))
    _end(os.getpid())


def _end(leader: int) -> None:
    """With any compiler that it has started."""
    # macOS refuses to signal a group whose members have all ended.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _send(pipe: IO[bytes], message: Any) -> None:
    """Pickled twice, so that a listening thread imports nothing."""
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def _received(pipe: IO[bytes]) -> Iterator[bytes]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _portable(error: Exception) -> Exception:
    """A library's own errors often cannot be unpickled. A note keeps the traceback."""
    portable = cache_error(error) or error
    if isinstance(portable, MemoryError):
        portable = MemoryError()
    elif not isinstance(portable, BayeslinError | OSError):
        portable = RuntimeError(f"{type(error).__name__}: {error}")
    portable.add_note(f"In the second process:\n{''.join(traceback.format_exception(error))}")
    return portable
