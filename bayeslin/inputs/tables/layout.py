"""Where the table lies among a file's records: under any title, above any footnotes."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.spelling import fold, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.heading import Heading, has_row_names
from bayeslin.inputs.tables.records import SAMPLE, Record
from bayeslin.numerics.arrays import Array

_FOOTNOTE = re.compile(r"#|\*|```|(sources?|notes?)\b.*:|\(\d+ rows?( affected)?\)", re.IGNORECASE)
_TOTAL_ROUNDING = 0.01
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum|summe|gesamt|totale|totaal|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    start: int
    """The position among the records of the first one under the header."""
    line: int | None
    """The header's. There is none if the user gave the names."""
    names: list[str]
    """As many as a data row has cells."""

    @property
    def named(self) -> int:
        """Cells up to the last one that has a name."""
        return max((index + 1 for index, name in enumerate(self.names) if name), default=1)


@dataclass(frozen=True)
class Body:
    frame: pd.DataFrame
    lines: Array
    notes: tuple[Note, ...] = ()


def column_name(cell: object) -> str:
    """A header cell, tidied. pandas calls an index that it has saved and read back "Unnamed: 0"."""
    name = re.sub(r"\s*\n\s*", " ", cells.as_text(cell))
    return "" if re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", name) else name


def find_layout(records: list[Record], source: str, heading: Heading, written: Mapping[int, str]) -> Layout:
    """The header is the first record that is not empty or, when guessing, that is not a title.

    `written` has the first lines of a text file by number, with their quotes.
    """
    sample = list(islice(((index, record) for index, record in enumerate(records) if record.filled), SAMPLE))
    if not sample:
        raise InputError(f"There are no rows in {source}: it is empty. It needs a header and data rows.")
    start, header = sample[_header_position([record for _, record in sample]) if heading.guessed else 0]
    passed = (index + 1 for index in range(start, len(records)) if records[index].cells)
    start = max(islice(passed, heading.row_count), default=0)
    rows = list(islice((record for record in records[start:] if record.filled), SAMPLE))
    if heading.names is not None:
        return Layout(start, None, _fitted_names(heading.names, rows, source))
    names = [column_name(cell) for cell in header.cells]
    names[0] = names[0].removeprefix("# ").strip() if len(names) > 1 else names[0]  # As numpy.savetxt writes.
    layout = Layout(start, header.line, names)
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width == len(names)), default=len(names))
    full = [row for row in rows if len(row.cells) == width]
    if width == len(names) + 1 and len(names) not in widths and has_row_names(header, full, written, source):
        return Layout(start, header.line, ["", *names])
    if width < layout.named or any(max(row.filled) >= len(names) for row in full):
        return layout
    return Layout(start, header.line, (names + [""] * width)[:width])


def _fitted_names(names: list[str], rows: list[Record], source: str) -> list[str]:
    """The user's names, with an empty one for each empty column at the edges."""
    if not rows:
        return names
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    full = [row for row in rows if len(row.cells) == width]
    used = {index for row in full for index in row.filled}
    before = min(used) if width > len(names) and max(used) >= len(names) else 0
    if width < len(names) or max(used) >= before + len(names) or before + len(names) > width:
        raise InputError(
            f"--names has {len(names)}, but the row on line {full[0].line} of {source} has {width} cells. "
            "Give one name for each column. If the separator was guessed wrong, give --sep."
        )
    if [fold(cell) for cell in rows[0].filled.values()] == [fold(name) for name in names if name]:
        raise InputError(
            f"Line {rows[0].line} of {source} is a header already. Leave out --names, or give "
            "--header-rows 1 to replace it."
        )
    return ([""] * before + names + [""] * width)[:width]


def _header_position(records: list[Record]) -> int:
    filled = [record.filled for record in records]
    used = {index for row in filled[len(filled) // 2 :] for index in row}
    wide = [
        position
        for position, row in enumerate(filled)
        if (2 * len(row) > len(used) or used - set(row) == {min(used)})
        and not (_is_comment(row) and position + 1 < len(filled) and _all_words(filled[position + 1]))
    ]
    first = wide[0] if wide else 0
    for position in wide:
        row, below = filled[position], filled[min(position + 1, len(filled) - 1)]
        if _all_words(row) and any(cells.is_number(below.get(index, "")) for index in row):
            return position if _is_title(records, first, position) else first
        if position > 30 or cells.is_number(row[min(row)]):
            break
    # A row of numbers is data: the line above it is a header with too few cells.
    return first - 1 if first and all(map(cells.is_number, filled[first].values())) else first


def _is_title(records: list[Record], first: int, later: int) -> bool:
    """Of two rows that could be the header, the later may be units, so it needs a sign in its favour."""
    upper, lower = records[first], records[later]
    return (
        lower.line - upper.line > later - first
        or len(lower.filled) > len(upper.filled)
        or len(upper.cells) > len(lower.cells) == len(records[later + 1].cells)
        or not _all_words(upper.filled)
    )


def _is_comment(row: dict[int, str]) -> bool:
    return len(row.get(0, "")) > 1 and row[0].startswith("#")


def _all_words(row: dict[int, str]) -> bool:
    return not any(
        cell.lower() in cells.MISSING - {"na"} or cell == "NA" or cells.is_number(cell) or cells.is_date(cell)
        for cell in row.values()
    )


def gather_body(records: list[Record], layout: Layout, source: str) -> Body:
    """The records below the header as a frame. A row of the wrong length is refused."""
    width, named = len(layout.names), layout.named
    rows = records[layout.start :]
    notes: tuple[Note, ...] = ()
    if width == 1:  # A blank line is then a missing value.
        while rows and not rows[-1].cells:
            rows.pop()
        rows = [row if row.cells else Record(row.line, [""]) for row in rows]
    else:
        rows, notes = _without_footnotes(rows, source) if sum(map(bool, layout.names)) > 1 else (rows, ())
        if rows and all(re.fullmatch(r":?-{3,}:?", cell) for cell in rows[0].filled.values() or [""]):
            del rows[0]  # A rule under the header.
    kept = []
    for row in rows:
        if len(row.cells) != width:
            if not row.cells or (len(row.cells) == 1 and _is_comment(row.filled)):
                continue
            if row.filled and len(row.cells) != named:
                raise _ragged(row, layout, source)
            row = Record(row.line, (row.cells + [""] * width)[:width])
        kept.append(row)
    frame = pd.DataFrame([row.cells for row in kept], columns=range(width), dtype=object)
    return Body(frame, np.array([row.line for row in kept], dtype=int), notes)


def _without_footnotes(rows: list[Record], source: str) -> tuple[list[Record], tuple[Note, ...]]:
    start = len(rows)
    while start and len(rows[start - 1].filled) <= 1:
        start -= 1
    for index in range(max(start, 1), len(rows)):
        text = next(iter(rows[index].filled.values()), "")
        apart = not rows[index - 1].filled and " " in text and not cells.is_number(text)
        if (apart or _FOOTNOTE.match(text)) and not any(
            cells.is_number(cell) or cell.lower() in cells.MISSING
            for row in rows[index:]
            for cell in row.filled.values()
        ):
            message = (
                f"Ignored the text under the table, from line {rows[index].line} of {source}: {quote(text)}."
            )
            return rows[:index], (Note("lines-ignored", message),)
    return rows, ()


def _ragged(row: Record, layout: Layout, source: str) -> InputError:
    count, named = len(row.cells), layout.named
    if count < named:
        fault = f"it ends before column {count + 1}, {quote(layout.names[count])}"
        remedy = "Add the missing cells, even if empty"
    else:
        fault = f"column {named + 1} holds {quote(row.cells[named])}"
        remedy = "Put quotes around a cell that contains the separator"
    size = "1 cell" if count == 1 else f"{count} cells"
    header = f"the header on line {layout.line}" if layout.line else "--names"
    return InputError(
        f"The row on line {row.line} of {source} has {size}, but {header} has "
        f"{named}: {fault}. {remedy}. If the separator or the header was guessed wrong, give --sep or "
        "--skip; --names with --header-rows 1 replaces the header."
    )


def blank_rows(frame: pd.DataFrame) -> Array:
    blank = np.ones(len(frame), dtype=bool)
    for _, column in frame.items():
        blank[blank] = (column[blank].astype(str).str.strip() == "").to_numpy(dtype=bool)
        if not blank.any():
            break
    return blank


def is_total(frame: pd.DataFrame) -> bool:
    """Whether the last row is labelled as a total, and in some column is the sum or mean of the others."""
    labels = [str(cell).strip().lower() for cell in frame.iloc[-1, :3]] if len(frame) > 2 else []
    position = next((index for index, label in enumerate(labels) if _TOTAL.fullmatch(label)), None)
    if position is None:
        return False
    average = labels[position] in ("mean", "average")
    if (frame.iloc[:-1, position] == frame.iloc[-1, position]).any():
        return False  # A level, as in poor, average, good.
    for _, column in frame.items():
        for decimal in ".,":
            values = cells.to_numbers((cells.as_text(cell, decimal) for cell in column), decimal)
            others = values[:-1][np.isfinite(values[:-1])]
            if len(others) and 0 < abs(values[-1]) < np.inf:
                summary = others.mean() if average else others.sum()
                if abs(summary - values[-1]) <= _TOTAL_ROUNDING * abs(values[-1]):
                    return True
    return False
