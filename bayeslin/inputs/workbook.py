"""One sheet of an xlsx workbook as records."""

import io
import warnings
import zipfile
from itertools import islice
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.inputs.decoding import check_size
from bayeslin.inputs.records import SAMPLE, Record
from bayeslin.inputs.spelling import fold, listing, quote


def read_sheet(data: bytes, sheet: str | int | None, name: str) -> tuple[list[Record], str]:
    """The records, all of one length, and the sheet's title. Formulas give their saved values."""
    import openpyxl

    try:
        with warnings.catch_warnings(), zipfile.ZipFile(io.BytesIO(data)) as archive:
            warnings.simplefilter("ignore")
            check_size(sum(member.file_size for member in archive.infolist()), name)
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            for each in book.worksheets:
                each.reset_dimensions()  # Some programs record them wrongly.
            chosen = (
                _only_table(book.worksheets, name) if sheet is None else _named(book.worksheets, sheet, name)
            )
            rows = [_trimmed(row) for row in chosen.iter_rows(values_only=True)]
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{name} is a zip archive but not an xlsx workbook, or is damaged. Save the table as xlsx or CSV."
        ) from None
    width = max(map(len, rows), default=0)
    check_size(8 * width * len(rows), name)
    records = [Record(index + 1, row + [""] * (width - len(row))) for index, row in enumerate(rows)]
    return records, chosen.title


def _trimmed(row: Any) -> list[Any]:
    values = ["" if value is None else value for value in row]
    while values and values[-1] == "":
        values.pop()
    return values


def _named(sheets: list[Any], sheet: str | int, name: str) -> Any:
    """By title, or else by position from 1."""
    for spelling in (lambda index, each: fold(each.title), lambda index, each: str(index + 1)):
        for index, each in enumerate(sheets):
            if spelling(index, each) == fold(str(sheet)):
                return each
    titles = listing((each.title for each in sheets), 20)
    raise InputError(f"There is no sheet {quote(sheet)} in {name}. Give --sheet one of {titles}.")


def _only_table(sheets: list[Any], name: str) -> Any:
    """The one visible sheet with a table on it; a sheet of notes has only one column."""
    visible = [each for each in sheets if each.sheet_state == "visible"] or sheets
    widths = [
        [sum(value is not None for value in row) for row in islice(each.iter_rows(values_only=True), SAMPLE)]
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
