"""Delimited text to records: finding the separator, and splitting with line numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bayeslin.core.errors import InputError
from bayeslin.inputs.spelling import quote
from bayeslin.inputs.tables.cells import is_number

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
        for line in _lines(text):
            raw.append((line.strip().replace("\t", " ") if sep == " " else line.rstrip("\n")) + "\n")
            yield raw[-1]

    line = first_line
    try:
        for cells in csv.reader(lines(), delimiter=sep, skipinitialspace=True):
            if len(raw) > 1 or (cells and cells[-1].endswith("\n")):
                # A stray quote would swallow the rows up to the next one.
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
    head = "".join(islice(_lines(text[: 1 << 19]), SAMPLE))
    # Text that has no separator is one column, which a tab leaves whole.
    best, most = "\t", 0
    for sep in "\t;|, ":
        rows = _sample(head, sep) if sep in head else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or (sep == "\t" and _mixes_blanks(rows, _sample(head, " "), header)):
            continue
        width, count = widths.most_common(1)[0]
        even = [row[:50] for row in rows if len(row) == width]
        named = 2 * sum(map(is_number, even[0])) < len(even[0])
        numeric = any(is_number(cell) for row in even for cell in row)
        if sep == " ":
            headed = not header or _spaced_header(rows, width, head.startswith('"'))
            count = count - 1 if numeric and headed and 2 * count > len(rows) else 0
        elif named and numeric and count > 1 and 5 * count >= 4 * len(rows):
            return sep
        elif header and len(rows[0]) == 1 and _one_column(rows, count):
            count = 0
        if count > most:
            best, most = sep, count
    return best


def _lines(text: str) -> Iterator[str]:
    """Lazily, and only at line feeds: `splitlines` would break at other marks too."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _spaced_header(rows: list[list[str]], width: int, quoted: bool) -> bool:
    """Whether names stand right above rows split at blanks. R writes none for its row names."""
    first = next(index for index, row in enumerate(rows) if len(row) == width)
    if (
        first == 1
        and len(rows[0]) == width - 1
        and (quoted or (width > 2 and not any(map(is_number, rows[0]))))
    ):
        return True
    return not any(map(is_number, rows[first][:50])) and all(len(row) > 1 for row in rows[first:][:2])


def _mixes_blanks(tabbed: list[list[str]], spaced: list[list[str]], header: bool) -> bool:
    """Whether spaces and tabs split the table evenly, while tabs alone do not or leave numbers joined."""
    if not spaced:
        return False
    width = Counter(map(len, spaced)).most_common(1)[0][0]
    first = next(index for index, row in enumerate(spaced) if len(row) == width)
    if any(len(row) != width for row in spaced[first:]) or (header and any(map(is_number, spaced[first]))):
        return False
    while header and first + 1 < len(spaced) and not any(map(is_number, spaced[first + 1])):
        first += 1  # That was a title, with as many words as there are columns.
    rows = [row for row in tabbed if "".join(row).strip()][first:]
    joined = (cell for row in rows for cell in row[:50] if " " in cell.strip() and not is_number(cell))
    return len(set(map(len, rows))) > 1 or any(all(map(is_number, cell.split())) for cell in joined)


def _sample(head: str, sep: str) -> list[list[str]]:
    rows = []
    with suppress(InputError):  # A quote that is out of place under one separator may be right under another.
        for record in split_records(head, sep, ""):
            if record.cells:
                rows.append(record.cells)
    return rows


def _one_column(rows: list[list[str]], count: int) -> bool:
    """Whether the separator is only a chance mark in a cell, or a comma within numbers."""
    split = [row for row in rows if len(row) > 1]
    return (count == 1 and len(rows) > 2) or all(is_number(",".join(row)) for row in split)
