"""One sheet of a workbook as records, and the cells that only look empty."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.core.progress import Meter
from bayeslin.inputs.spelling import fold, listing, quote
from bayeslin.inputs.tables.decoding import check_size
from bayeslin.inputs.tables.records import SAMPLE, Record
from bayeslin.inputs.tables.sheets import Area, Hidden, Sheet, ods_sheets, xls_sheets, xlsx_sheets
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _XLS))


def read_sheet(
    data: bytes, sheet: str | int | None, name: str, progress: Callable[[str], None]
) -> tuple[list[Record], str, Hidden]:
    """The records, all of one length, and the sheet's title. Formulas give their saved values."""
    if data.startswith(_XLS):
        read, fault = xls_sheets, "has a password, or is not an xls workbook"
    else:
        read = ods_sheets if _ODS in data[:200] else xlsx_sheets
        fault = "is a zip archive but not an xlsx or ods workbook"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sheets = read(data, name)
            chosen = _only_table(sheets, name) if sheet is None else _named(sheets, sheet, name)
            meter = Meter(progress, f"Reading {name}", chosen.length, "rows")
            rows = []
            for row in chosen.rows():
                rows.append(_trimmed(row))
                meter.advance()
            hidden = chosen.hidden()
    except InputError:
        raise
    except Exception:  # The libraries pass on whatever their zip and XML parsers raise.
        raise InputError(f"{name} {fault}, or is damaged. Save the table as xlsx or CSV.") from None
    width = max(map(len, rows), default=0)
    check_size(8 * width * len(rows), name)
    records = [Record(index + 1, row + [""] * (width - len(row))) for index, row in enumerate(rows)]
    return records, chosen.title, hidden


def with_causes_of_gaps(table: Table, hidden: Hidden) -> Table:
    """The table, which will name merged cells and unsaved formulas once their column is used."""
    faults, remarks = {}, {}
    place = table.origin.place
    down = [replace(area, top=area.top + 1) for area in hidden.merged]
    across = [replace(area, left=area.left + 1) for area in hidden.merged]
    for position, column in enumerate(table.header):
        cell = f"column {quote(column)},"
        if len(rows := _covered(table, position, across)):
            remarks[column] = Note(
                "merged-cells",
                f"The cell in {place(rows[0])}, {cell} is merged with the one to its left, so it "
                f"counts as missing{_others(rows)}. Unmerge such cells, and fill in each.",
            )
        if len(rows := _covered(table, position, hidden.unsaved)):
            message = (
                f"The formula in {place(rows[0])}, {cell} has no saved value, so it counts as "
                f"missing{_others(rows)}. Open the workbook in a spreadsheet program, and save it again."
            )
            remarks[column] = Note("unsaved-formulas", message)
            if (table.frame.iloc[:, position] == "").all():
                faults[column] = message
        if len(rows := _covered(table, position, down)):
            faults[column] = (
                f"The cell in {place(rows[0])}, {cell} is merged with the one above, so it has no "
                f"value of its own{_others(rows)}. Unmerge such cells, and fill in each."
            )
    return replace(table, faults=faults, remarks=remarks)


def _covered(table: Table, position: int, areas: list[Area]) -> Array:
    """The data rows whose cell in this column is empty and in one of the areas."""
    assert table.origin.lines is not None and table.blank is not None
    inside = np.zeros(len(table), dtype=bool)
    for area in areas:
        if area.left <= position + 1 <= area.right:
            start, stop = np.searchsorted(table.origin.lines, [area.top, area.bottom + 1])
            inside[start:stop] = True
    rows = np.flatnonzero(inside & ~table.blank)
    return rows[table.frame.iloc[rows, position].to_numpy() == ""]


def _others(rows: Array) -> str:
    return f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""


def _trimmed(row: Iterable[Any]) -> list[Any]:
    values = ["" if value is None else value for value in row]
    while values and values[-1] == "":
        values.pop()
    return values


def _named(sheets: list[Sheet], sheet: str | int, name: str) -> Sheet:
    """By title, or else by position from 1."""
    for spelling in (lambda index, each: fold(each.title), lambda index, each: str(index + 1)):
        for index, each in enumerate(sheets):
            if spelling(index, each) == fold(str(sheet)):
                return each
    titles = listing((each.title for each in sheets), 20)
    raise InputError(f"There is no sheet {quote(sheet)} in {name}. Give --sheet one of {titles}.")


def _only_table(sheets: list[Sheet], name: str) -> Sheet:
    """The one visible sheet with a table on it; a sheet of notes has only one column."""
    visible = [each for each in sheets if each.visible] or sheets
    if len(visible) == 1:
        return visible[0]
    widths = [
        [sum(value not in (None, "") for value in row) for row in islice(each.rows(), SAMPLE)]
        for each in visible
    ]
    tables = [
        each for each, rows in zip(visible, widths, strict=True) if sum(width > 1 for width in rows) > 1
    ]
    tables = tables or [each for each, rows in zip(visible, widths, strict=True) if any(rows)] or visible[:1]
    if len(tables) > 1:
        titles = listing((each.title for each in tables), 20)
        raise InputError(f"{name} has data on several sheets: {titles}. Choose one with --sheet.")
    return tables[0]
