"""Standard output is for results; progress and warnings go to standard error."""

import argparse
import json
import re
import secrets
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Literal

from bayeslin.report.kit.words import clean
from bayeslin.storage.files import check_folder

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 5.0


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


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """On a terminal, one line that is rewritten. In a log, a line now and then, once a run is long.

    Meanwhile whatever else prints, such as a user's model file, is kept off standard output.
    """
    live = sys.stderr.isatty()
    last = time.monotonic()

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


def output_folder(arguments: argparse.Namespace, label: str | None) -> Path | None:
    """--out, checked. Without it, and unless --json is given or there is no label, a new folder's name."""
    if arguments.out is not None:
        return check_folder(arguments.out)
    if arguments.json or label is None:
        return None
    stem = re.sub(r"[^\w-]+", "-", label).strip("-")[:40] or "report"
    # The random part keeps apart two runs that start in the same second.
    return check_folder(f"bayeslin-reports/{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
