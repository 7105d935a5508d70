"""Delimited text to records: finding the separator, and splitting with line numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bayeslin.core.errors import InputError
from bayeslin.inputs.cells import is_number
from bayeslin.inputs.spelling import quote

SAMPLE = 200
"""Records from which the layout of a file is judged."""
_SPELT_OUT = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "\\s+": " ",
    "comma": ",",
    "semicolon": ";",
}


class Record(NamedTuple):
    line: int
    cells: list[Any]
    """Text; from a workbook, numbers too."""

    @property
    def filled(self) -> dict[int, str]:
        """The cells that are not empty, by position."""
        return {index: text for index, cell in enumerate(self.cells) if (text := str(cell).strip())}


def check_sep(sep: str | None) -> str | None:
    sep = _SPELT_OUT.get(sep.lower(), sep) if isinstance(sep, str) else sep
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1 and sep not in '"\r\n\0'):
        raise InputError(f"--sep must be one character, or tab or space, not {quote(sep)}.")
    return sep


def split_records(text: str, sep: str, name: str, first_line: int = 1) -> Iterator[Record]:
    """A blank line is a record with no cells. A space as separator means any run of blanks."""
    raw: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text):
            raw.append(line.strip().replace("\t", " ") + "\n" if sep == " " else line)
            yield raw[-1]

    line = first_line
    try:
        for cells in csv.reader(lines(), delimiter=sep, skipinitialspace=True):
            if len(raw) > 1:  # A stray quote would swallow the rows up to the next one.
                joined = re.sub(f'" +(?={re.escape(sep)}|$)', '"', "".join(raw))
                list(csv.reader([joined], delimiter=sep, skipinitialspace=True, strict=True))
            yield Record(line, cells if len(cells) > 1 or raw[0].strip() else [])
            line += len(raw)
            raw.clear()
    except csv.Error:
        raise InputError(
            f"A quote that opens on line {line} of {name} is not closed at the end of its cell, or the cell "
            'is over 128 kB. Close it, and write a quote inside a cell as "".'
        ) from None


def find_sep(text: str, header: bool = True) -> str:
    """The separator that splits most lines evenly. Commas yield to the others, being in numbers too."""
    head = "".join(islice(io.StringIO(text[: 1 << 22]), SAMPLE))
    even: dict[str, int] = {}
    for sep in "\t;|, ":
        rows = _sample(head, sep)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        first = next(row for row in rows if len(row) == width)
        named = 2 * sum(map(is_number, first[:50])) < len(first[:50])
        if sep == " ":
            numeric = any(is_number(cell) for row in rows if len(row) == width for cell in row[:50])
            if numeric and 2 * count > len(rows) and (not header or not any(map(is_number, first[:50]))):
                even[sep] = count - 1
        elif named and count > 1 and 5 * count >= 4 * len(rows):
            return sep
        elif not (header and sep == "," and not named and _one_column(rows)):
            even[sep] = count if count > 1 or len(rows[0]) > 1 or len(rows) < 3 else 0
    best = max(even, key=lambda sep: even[sep], default=None)
    # Text that has no separator is one column, which a tab leaves whole.
    return best if best and even[best] else "\t"


def _sample(head: str, sep: str) -> list[list[str]]:
    rows = []
    with suppress(InputError):  # A quote that is out of place under one separator may be right under another.
        for record in split_records(head, sep, ""):
            if record.cells:
                rows.append(record.cells)
    return rows


def _one_column(rows: list[list[str]]) -> bool:
    """One name above numbers with commas in them."""
    return len(rows[0]) == 1 and all(is_number(",".join(row)) for row in rows if len(row) > 1)
