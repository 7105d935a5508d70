"""Standard output and error that never stop the work, whatever becomes of their readers."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

_CLOSED = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EINVAL)
"""The reader has gone, as `head` does. Windows reports that as EINVAL."""


class Stream:
    """After a write fails, the rest is discarded."""

    def __init__(self, stream: TextIO, title: str) -> None:
        self._stream = stream
        self.title = title
        self.failure: OSError | None = None
        """Why text was lost that a reader still wanted."""
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        with self._discarding():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discarding():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _discarding(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _CLOSED:
                self.failure = error
            # Python flushes again as it exits, and child processes inherit the descriptor.
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def guarded_streams() -> Iterator[tuple[Stream, Stream]]:
    """Standard output and error. Python has None for one that was closed from the start."""
    with ExitStack() as stack:
        out = Stream(sys.stdout or stack.enter_context(Path(os.devnull).open("w")), "standard output")
        err = Stream(sys.stderr or stack.enter_context(Path(os.devnull).open("w")), "standard error")
        stack.callback(err.flush)
        stack.callback(out.flush)
        with redirect_stdout(out), redirect_stderr(err):
            yield out, err
