"""Standard output is for results; progress and warnings go to standard error."""

import argparse
import json
import re
import secrets
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Literal

from bayeslin.core.progress import duration
from bayeslin.report.kit.words import clean
from bayeslin.storage.files import check_folder

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 5.0
_LONGEST_QUIET_SECONDS = 60.0
_STALE_SECONDS = 2.0
_TICK_SECONDS = 0.5
_UNNAMED = "Working"


def warn(text: str) -> None:
    """Users' text may hold control characters, which a terminal would obey."""
    print(_CONTROL.sub(lambda found: repr(found[0])[1:-1], text), file=sys.stderr)


def print_warnings(result: dict[str, Any], where: str = "", beside_table: bool = False) -> None:
    """The table gives the warnings about the model in full, and a screen needs them only once."""
    from bayeslin.grading.criticism import MODEL_WARNINGS

    shown = MODEL_WARNINGS if beside_table and sys.stdout.isatty() else ()
    for note in result.get("warnings", ()):
        if note["code"] not in shown:
            warn(f"Warning{where} ({note['code']}): {note['message']}")


def print_table(rows: Sequence[Sequence[str]], justify: Literal["left", "right"], sentence: str) -> None:
    """The first row is the header. Users' text is printed, never obeyed, and no row is wrapped."""
    from rich.console import Console
    from rich.table import Column, Table

    table = Table.grid(Column(), *(Column(justify=justify) for _ in rows[0][1:]), padding=(0, 2))
    for row in rows:
        table.add_row(*map(clean, row))
    for line in Console(width=10_000, markup=False, emoji=False).render_lines(table, pad=False):
        print("".join(segment.text for segment in line).rstrip())
    print(f"\n{textwrap.fill(clean(sentence), 80, break_on_hyphens=False)}")


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


class _Status:
    """What the run is doing. On a terminal, one line that is rewritten. In a log, a line now and then."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty()
        self._lock = threading.Lock()
        self._message = ""
        self._started = time.monotonic()
        self._heard = self._started
        self._logged = self._started

    def show(self, message: str) -> None:
        with self._lock:
            self._message = message
            self._heard = time.monotonic()
        self.refresh()

    def refresh(self) -> None:
        """A step that has said nothing for a while is shown with its age, as a sign of life."""
        with self._lock:
            now = time.monotonic()
            age = f" [{duration(now - self._heard)}]" if now - self._heard > _STALE_SECONDS else ""
            if self._is_live:
                self._rewrite(age)
            elif now - self._logged > self._log_pause(now):
                self._logged = now
                warn(f"{self._message or _UNNAMED}{age}")

    def clear(self) -> None:
        if self._is_live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _rewrite(self, age: str) -> None:
        if not self._message and not age:
            return
        line = f"{_CONTROL.sub(' ', self._message or _UNNAMED)} …{age}"
        width = shutil.get_terminal_size().columns - 1
        if len(line) > width:
            # The end has the counts and the time left.
            start = width // 3
            line = f"{line[:start]}…{line[len(line) - (width - start - 1) :]}"
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    def _log_pause(self, now: float) -> float:
        """A fifth of the run so far, within limits."""
        return min(max((now - self._started) / 5, _QUIET_SECONDS), _LONGEST_QUIET_SECONDS)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A `progress` function that writes to standard error.

    Meanwhile whatever else prints, such as a user's model file, is kept off standard output.
    """
    status = _Status()
    ended = threading.Event()

    def keep_alive() -> None:
        while not ended.wait(_TICK_SECONDS):
            status.refresh()

    ticker = threading.Thread(target=keep_alive, daemon=True)
    ticker.start()
    try:
        with redirect_stdout(sys.stderr):
            yield status.show
    finally:
        ended.set()
        ticker.join()
        status.clear()


def output_folder(arguments: argparse.Namespace, label: str | None) -> Path | None:
    """--out, checked. Without it, and unless --json is given or there is no label, a new folder's name."""
    if arguments.out is not None:
        return check_folder(arguments.out)
    if arguments.json or label is None:
        return None
    stem = re.sub(r"[^\w-]+", "-", label).strip("-")[:40] or "report"
    # The random part keeps apart two runs that start in the same second.
    return check_folder(f"bayeslin-reports/{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
