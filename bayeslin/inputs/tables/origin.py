"""A table's cells as they came, and what its columns need to know about where they came from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import pandas as pd

from bayeslin.inputs.tables import cells
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Origin:
    frame: pd.DataFrame
    """Text from a text file, typed from the other sources."""
    name: str
    decimal: str | None = None
    sep: str | None = None
    lines: Array | None = None
    """The line of the file on which each row starts."""
    header_line: int | None = None
    positions: Array | None = None
    """Where the rows are in the whole data set, if they are only a batch of it."""

    @property
    def file_name(self) -> str:
        """`name` without the folder; empty if the data did not come from a file."""
        path, mark, sheet = self.name.partition(" (sheet ")
        return "" if path in ("the data", "standard input") else PurePath(path).name + mark + sheet

    def place(self, row: int) -> str:
        """Where a data row (from 0) is, in the user's terms."""
        if self.lines is not None:
            return f"line {self.lines[row]} of {self.name}"
        position = row if self.positions is None else self.positions[row]
        return f"row {position + 1} of {self.name}"

    @cached_property
    def decimals_shown(self) -> set[str]:
        """The decimal marks that some column of numbers shows beyond doubt."""
        shown = set()
        for _, series in self.frame.head(1000).items():
            sample = [cells.tidy(cell) for cell in series.unique() if isinstance(cell, str)]
            if 2 * sum(map(cells.is_number, sample)) > len(sample):
                shown.add(cells.decimal_shown(sample))
        return {mark for mark in shown if mark}
