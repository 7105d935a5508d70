"""Rows and named columns. A column is interpreted, and can be at fault, only once it is used."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.spelling import fold, in_formula, listing, nearest, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.column import Column, Labels, Rows, read_column
from bayeslin.inputs.tables.origin import Origin
from bayeslin.numerics.arrays import Array

_WHOLE = re.compile(r"[.,]0{1,2}$")


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` returns."""

    origin: Origin
    header: tuple[str, ...]
    """One name for each column of the frame; empty for an unnamed one, such as an index."""
    blank: Array | None = None
    """Rows of empty cells: not observations, but each keeps its place among predictions."""
    advice: str = ""
    """What was guessed in reading the file, for when a column cannot be found."""
    file_notes: tuple[Note, ...] = ()
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a column cannot be used, by its header."""
    remarks: Mapping[str, Note] = field(default_factory=dict)
    """What to warn of if a column is used, by its header."""
    _read: dict[str, Column] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def frame(self) -> pd.DataFrame:
        return self.origin.frame

    @property
    def notes(self) -> tuple[Note, ...]:
        """The warnings about the file, and about the columns that have been used so far."""
        used = {column.name: column for column in self._read.values()}
        remarks = [self.remarks[name] for name in used if name in self.remarks]
        return (*self.file_notes, *remarks, *(note for column in used.values() for note in column.notes))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.header if name)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.header):
            if name:
                positions[fold(name)].append(position)
        return dict(positions)

    def has(self, name: str) -> bool:
        return fold(name) in self._positions

    def find(self, name: str) -> str:
        """The header that a name means: itself, or the only one alike but for case and padding."""
        return self.header[self._position(name)]

    def column(self, name: str) -> Column:
        if name not in self._read:
            position = self._position(name)
            if fault := self.faults.get(self.header[position]):
                raise InputError(fault)
            self._read[name] = read_column(self.frame.iloc[:, position], self.header[position], self.origin)
        return self._read[name]

    def identifiers(self, name: str, rows: Rows) -> Labels:
        """A column's labels. Numbers with more digits than a float holds are taken as they are written."""
        column = self.column(name)
        if column.is_text or not column.all_numbers:
            return column.labels(rows)
        codes, distinct = pd.factorize(self.frame.iloc[:, self._position(name)].iloc[rows])
        texts = np.array([_WHOLE.sub("", str(cell).strip()) for cell in distinct.tolist()], object)
        merged, spellings = pd.factorize(texts, sort=True)
        written = Labels(merged[codes], spellings.tolist())
        if np.abs(column.numbers()[rows]).max() >= limits.EXACT_BELOW:
            return written
        labels = column.labels(rows)
        if len(written.levels) > len(labels.levels):
            raise InputError(_two_spellings(name, labels, written))
        return labels

    def missing(self, names: Sequence[str]) -> Array:
        """The rows that lack a value in any of these columns."""
        missing = np.zeros(len(self), dtype=bool)
        for name in names:
            if (gaps := self.column(name).gaps) is not None:
                missing |= gaps
        return missing

    def _position(self, name: str) -> int:
        alike = self._positions.get(fold(name), [])
        found = [position for position in alike if self.header[position] == name] or alike
        if not found:
            raise InputError(self._unknown(name))
        if len(found) == 1:
            return found[0]
        names = dict.fromkeys(self.header[position] for position in found)
        if len(names) > 1:
            raise InputError(
                f"{quote(name)} could mean any of {listing(names)}. Spell it as the header does."
            )
        origin = self.origin
        where = f"line {origin.header_line} of {origin.name}" if origin.header_line else origin.name
        raise InputError(
            f"The header {quote(name)} is repeated in {where}, in columns {found[0] + 1} and "
            f"{found[1] + 1}. Give each column its own name."
        )

    def _unknown(self, name: str) -> str:
        message = f"There is no column {quote(name)} in {self.origin.name}."
        if self.origin.lines is not None and self.origin.header_line:
            for line, row in zip(self.origin.lines, self.frame.head(50).to_numpy(), strict=False):
                if any(fold(str(cell)) == fold(name) for cell in row):
                    return f"{message} If the header is line {line}, which has it, give --skip {line - 1}."
        within = [column for column in self.columns if fold(name) in re.split(r"\W+", fold(column))]
        close = nearest(name, self.columns) or next(iter(within), None)
        if close and close.isprintable() and not re.search("[;|]", close):
            message += f" Did you mean {in_formula(close)}?"
        message += f" Its columns are {listing(self.columns, 12)}."
        if self.columns and 2 * sum(map(cells.is_number, self.columns)) >= len(self.columns):
            message += (
                " These look like data: the first row must be a header, or --names must name the columns."
            )
        return f"{message} {self.advice}".strip()


def _two_spellings(name: str, labels: Labels, written: Labels) -> str:
    """Such as 1.1 and 1.10, or 7 and 007."""
    level_of = np.empty(len(written.levels), int)
    level_of[written.codes] = labels.codes
    alike = np.flatnonzero(level_of == np.bincount(level_of).argmax())
    return (
        f"In the column {quote(name)}, {listing(written.levels[at] for at in alike)} are the same number, "
        "but may name different groups. Spell them alike if they are one group; otherwise put a letter "
        "before each label."
    )
