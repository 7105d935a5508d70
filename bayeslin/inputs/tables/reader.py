"""Files and frames to a `Table`, however they were saved."""

import io
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.core.fit import silent
from bayeslin.inputs.spelling import quote
from bayeslin.inputs.tables.decoding import decode, read_bytes
from bayeslin.inputs.tables.delimited import line_start, read_delimited
from bayeslin.inputs.tables.frames import from_frame
from bayeslin.inputs.tables.heading import Heading
from bayeslin.inputs.tables.layout import Body, Layout, blank_rows, find_layout, gather_body, is_total
from bayeslin.inputs.tables.matrix import square_matrix
from bayeslin.inputs.tables.origin import Origin
from bayeslin.inputs.tables.packages import Saved, find_format
from bayeslin.inputs.tables.parquet import read_parquet
from bayeslin.inputs.tables.records import check_sep, find_sep, split_records
from bayeslin.inputs.tables.table import Table
from bayeslin.inputs.tables.workbook import is_workbook, read_sheet, with_causes_of_gaps
from bayeslin.numerics.arrays import Array

_PARQUET = b"PAR1"


def read_table(
    source: Any,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    skip: int | None = None,
    names: str | Sequence[str] | None = None,
    header_rows: int | None = None,
    progress: Callable[[str], None] = silent,
) -> Table:
    """Read a local file, "-" for standard input, an open file, a data frame or a dict of columns.

    A file's format is told from its content. Whatever is not given is worked out; `skip` is the
    number of lines above the header. `names` stand in for a header, or replace its `header_rows`.
    """
    if isinstance(source, Table):
        return source
    sep, decimal = check_sep(sep), _check_decimal(decimal)
    heading = Heading.of(skip, names, header_rows)
    if isinstance(source, io.IOBase):
        content = source.read()
        data, name = content.encode(errors="replace") if isinstance(content, str) else content, "the data"
    elif isinstance(source, str | os.PathLike):
        path = os.fsdecode(source)
        if _is_parquet(path):
            heading.refuse_for(path)
            return read_parquet(str(Path(path).expanduser().absolute()), decimal, path)
        data, name = read_bytes(path), "standard input" if path == "-" else path
    else:
        heading.refuse_for("the data")
        return from_frame(source, decimal)
    if data.startswith(_PARQUET) and data.endswith(_PARQUET):
        heading.refuse_for(name)
        return read_parquet(data, decimal, name)
    if found := find_format(data):
        heading.refuse_for(name)
        return found.read(Saved(data, name, decimal, encoding, sheet))
    if is_workbook(data):
        records, title, hidden = read_sheet(data, sheet, name, progress)
        records, name = records[skip:], f"{name} (sheet {quote(title)})"
        layout = find_layout(records, name, heading, {})
        table = _table(layout, gather_body(records, layout, name), name, None, decimal)
        return with_causes_of_gaps(table, hidden)
    text, guessed = decode(data, encoding, name)
    del data
    table = _from_text(text, name, sep, decimal, heading, progress)
    advice = f"{table.advice} It was read as cp1252; --encoding sets another code page."
    return replace(table, advice=advice) if guessed else table


def read_matrix(path: Any, *, decimal: str | None = None, encoding: str | None = None) -> Array:
    """A square matrix of numbers with no header. A title, or labels along the edges, are passed over."""
    name = os.fsdecode(path)
    data = read_bytes(name)
    if is_workbook(data):
        records, sep = read_sheet(data, None, name, silent)[0], None
    else:
        text, first_line, sep = _from_line(decode(data, encoding, name)[0], None, None)
        sep = sep or find_sep(text, header=False)
        records = list(split_records(text, sep, name, first_line))
    return square_matrix(records, name, sep, _check_decimal(decimal))


def _check_decimal(decimal: str | None) -> str | None:
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be a point or a comma, not {quote(decimal)}.")
    return decimal


def _is_parquet(path: str) -> bool:
    """A folder, or a file to leave to Arrow rather than to hold in memory twice."""
    try:
        file = Path(path).expanduser()
        if path in ("-", "") or not file.is_file():  # A pipe can be read only once.
            return path not in ("-", "") and file.is_dir()
        with file.open("rb") as opened:
            return opened.read(5) == _PARQUET + b"\x15"
    except (OSError, ValueError, RuntimeError):
        return False


def _from_line(text: str, skip: int | None, sep: str | None) -> tuple[str, int, str | None]:
    """The text after the skipped lines, or after Excel's "sep=;", with its first line's number."""
    if told := re.match(r'"?sep=([^"\n])"?[^\w\n]*\n', text):
        skip, sep = skip or 1, sep or told[1]
    return text[line_start(text, skip or 0) :], 1 + (skip or 0), sep


def _from_text(
    text: str,
    name: str,
    sep: str | None,
    decimal: str | None,
    heading: Heading,
    progress: Callable[[str], None],
) -> Table:
    text, first_line, sep = _from_line(text, heading.skip, sep)
    sep = sep or find_sep(text, header=heading.names is None)
    layout, body = read_delimited(text, sep, name, first_line, heading, progress)
    return _table(layout, body, name, sep, decimal)


def _table(layout: Layout, body: Body, name: str, sep: str | None, decimal: str | None) -> Table:
    frame, notes = body.frame, list(body.notes)
    blank = blank_rows(frame) if len(layout.names) > 1 else np.zeros(len(frame), dtype=bool)
    end = len(frame) - int(np.argmin(blank[::-1])) if not blank.all() else 0
    if is_total(frame.iloc[:end]):
        notes.append(
            Note("lines-ignored", f"Ignored the row of totals on line {body.lines[end - 1]} of {name}.")
        )
        end = int(np.flatnonzero(~blank[: end - 1]).max(initial=-1)) + 1
    first_named = next((index for index, header in enumerate(layout.names) if header), 0)
    for index, header in enumerate(layout.names if layout.line else ()):
        if not header and index > first_named and not blank_rows(frame.iloc[:end, [index]]).all():
            notes.append(Note("column-ignored", f"Ignored column {index + 1} of {name}, which has no name."))
    advice = f"The header was taken from line {layout.line}; if it is elsewhere, give --skip."
    if layout.line is None:
        advice = "They were taken from --names."
    elif sep and sum(map(bool, layout.names)) == 1:
        advice += " No separator was found in it; if there is one, give --sep."
    origin = Origin(frame.iloc[:end], name, decimal, sep, body.lines[:end], layout.line)
    return Table(origin, tuple(layout.names), blank[:end], advice, tuple(notes))
