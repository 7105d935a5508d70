"""What the user says of a file's header, and whether a short header leaves room for R's row names."""

import csv
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.inputs.spelling import quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.records import SAMPLE, Record

MOST_HEADER_ROWS = SAMPLE // 2


@dataclass(frozen=True)
class Heading:
    skip: int | None
    names: list[str] | None
    rows: int | None

    @classmethod
    def of(cls, skip: Any, names: Any, rows: Any) -> "Heading":
        if skip is not None and (not isinstance(skip, int) or skip < 0):
            raise InputError(f"--skip is the number of lines above the header, 0 or more, not {quote(skip)}.")
        if rows is not None and not (
            isinstance(rows, numbers.Integral) and 1 <= int(rows) <= MOST_HEADER_ROWS
        ):
            raise InputError(
                f"--header-rows is the number of rows in the header, from 1 to {MOST_HEADER_ROWS}, not "
                f"{quote(rows)}. For a file with no header, give --names."
            )
        return cls(
            skip, None if names is None else _checked_names(names), None if rows is None else int(rows)
        )

    @property
    def guessed(self) -> bool:
        """Whether to look for the header under a title."""
        return self.skip is None and self.names is None and self.rows is None

    @property
    def row_count(self) -> int:
        """How many rows stand above the data, once lines have been skipped."""
        return self.rows or (1 if self.names is None else 0)

    def refuse_for(self, source: str) -> None:
        """For a source that has no rows of header."""
        if self.names is not None or self.rows is not None:
            raise InputError(
                f"The columns of {source} have their names already. Leave out --names and --header-rows, "
                "which are for text files and workbooks."
            )


def _checked_names(given: Any) -> list[str]:
    if isinstance(given, str):
        names = next(csv.reader([" ".join(given.splitlines())], skipinitialspace=True), [])
    else:
        names = list(given) if isinstance(given, Iterable) and not isinstance(given, set) else []
    if not all(isinstance(name, str) for name in names) or not "".join(names).strip():
        raise InputError(f"--names is {quote(given)}. Give the columns' names in order, such as y,x,group.")
    return [cells.as_text(name) for name in names]


def has_row_names(header: Record, rows: list[Record], written: Mapping[int, str], source: str) -> bool:
    """Whether rows that have one cell more than the header start with their names, as R writes them.

    The other causes are a separator at the end of each row, and a decimal comma that is not in quotes.
    """
    lines = [written[row.line].strip(" ") for row in (header, *rows) if row.line in written]
    quoted = len(lines) > 1 and all(line.startswith('"') for line in lines)
    if any(len(header.cells) in row.filled for row in rows):
        split = all(_has_split_number(row, written[row.line]) for row in rows if row.line in written)
        return quoted or (_could_be_names(rows) and not split)
    if quoted and all(line.endswith('""') for line in lines[1:]):
        return True
    if not _could_be_names(rows):
        return False
    if quoted:
        # R quotes a row's name even if it is a number, and no other number.
        counted = all(row.cells[0].isdigit() for row in rows)
        others = [cell for cell in rows[0].cells[1:] if cells.is_number(cell)]
        if counted and any(f'"{cell}"' not in lines[1][1:] for cell in others):
            return True
    raise InputError(
        f"Every row of {source} has one cell more than the header on line {header.line}, and its last is "
        "empty. Either the rows start with R's row names, or they end in a separator. Add a separator to the "
        "header: at its start for row names, or else at its end. Or give --header-rows 1, and --names with "
        "a name for every cell."
    )


def _could_be_names(rows: list[Record]) -> bool:
    """Row names are all different, and are words or the numbers of rows."""
    names = [row.cells[0].strip() for row in rows]
    counted = all(name.isdigit() and not name.startswith("0") for name in names)
    words = all(name and not cells.is_number(name) and not cells.is_date(name) for name in names)
    return len(set(names)) == len(names) and (counted or words)


def _has_split_number(row: Record, line: str) -> bool:
    joined = map(",".join, pairwise(row.cells))
    return any(pair in line and cells.is_number(pair) for pair in joined)
