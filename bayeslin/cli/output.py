"""Standard output is for results; progress and warnings go to standard error."""

import json
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 5.0


def warn(text: str) -> None:
    """Users' text may hold control characters, which a terminal would obey."""
    print(_CONTROL.sub(lambda found: repr(found[0])[1:-1], text), file=sys.stderr)


def print_warnings(result: dict[str, Any]) -> None:
    for note in result.get("warnings", ()):
        warn(f"Warning ({note['code']}): {note['message']}")


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """On a terminal, one line that is rewritten. In a log, a line now and then, once a run is long.

    Meanwhile whatever else prints, such as a user's model file, is kept off standard output.
    """
    live, last = sys.stderr.isatty(), time.monotonic()

    def show(message: str) -> None:
        nonlocal last
        if live:
            line = _CONTROL.sub(" ", message)[: shutil.get_terminal_size().columns - 3]
            print(f"\r\x1b[K{line} …", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - last > _QUIET_SECONDS:
            last = time.monotonic()
            warn(message)

    try:
        with redirect_stdout(sys.stderr):
            yield show
    finally:
        if live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def new_folder(label: str) -> Path:
    """A name under bayeslin-reports/ that no other run has, or will take in the same second."""
    import secrets

    stem = re.sub(r"[^\w-]+", "-", label).strip("-")[:40] or "report"
    return Path("bayeslin-reports") / f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
